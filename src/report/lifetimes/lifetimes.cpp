#include <charconv>

#include "report/lifetimes/json.hpp"
#include "report/lifetimes/objects_table.hpp"
#include "report/lifetimes/text.hpp"

namespace telltale::report {
namespace {

std::uint64_t parse_object_id(const std::string& text) {
  if (!text.starts_with("0x")) return parse_count(text);
  std::uint64_t id = 0;
  const char* const end = text.data() + text.size();
  const auto [last, error] = std::from_chars(text.data() + 2, end, id, 16);
  if (error != std::errc{} || last != end) throw UsageError("'" + text + "' is not an id");
  return id;
}

struct LifetimesOptions {
  bool verify = false;
  std::optional<std::uint64_t> why;
  std::optional<std::uint64_t> process;
  std::uint64_t nursery = 0;
  std::uint64_t top = 10;
};

/// About one process's heap.
class HeapReplay : public Result {
 public:
  [[nodiscard]] std::vector<std::string> warnings() const override { return notes_; }

 protected:
  HeapReplay(const Request& request, const LifetimesOptions& options)
      : reader_(request.reader),
        survey_(lifetimes::choose_heap(
            reader_, options.process, [&](std::string_view note) { notes_.emplace_back(note); },
            request.window)) {
    coverage = model::Coverage(reader_)
                   .of(survey_.process)
                   .about({"heap"})
                   .during({all_time.from, request.window.to});
  }

  const trace::Reader& reader_;
  std::vector<std::string> notes_;
  lifetimes::Survey survey_;
};

class AllLifetimes final : public HeapReplay {
 public:
  AllLifetimes(const Request& request, const LifetimesOptions& options)
      : HeapReplay(request, options), top_(options.top) {
    if (options.verify && !survey_.has_graph()) {
      throw trace::Error("--verify needs roots, and this trace has only frees or reported deaths");
    }
    report_ = make_report(reader_, survey_,
                          {.nursery_size = options.nursery, .progress = request.progress});
    if (options.verify) verification_ = verify(reader_, survey_, {}, request.progress);
    if (verification_ && verification_->different != 0)
      failure = "brute force gives other lifetimes";
  }

  void text(Sink& out) const override {
    print_lifetimes(out, reader_, report_, top_);
    if (verification_) print_verification(out, reader_, survey_, *verification_);
  }
  void json(Json& json) const override {
    add_lifetimes(json, reader_, report_);
    if (verification_) add_verification(json, reader_, survey_, *verification_);
  }

 private:
  std::uint64_t top_;
  lifetimes::Report report_;
  std::optional<lifetimes::Verification> verification_;
};

class OneLifetime final : public HeapReplay {
 public:
  OneLifetime(const Request& request, const LifetimesOptions& options, std::uint64_t id)
      : HeapReplay(request, options) {
    auto found = lifetimes::explain(reader_, survey_, id, request.progress);
    if (!found) {
      throw trace::Error(fmt::format("there is no object {}; the table `objects` lists them", id));
    }
    explanation_ = std::move(*found);
  }

  void text(Sink& out) const override { print_explanation(out, reader_, survey_, explanation_); }
  void json(Json& json) const override { add_explanation(json, reader_, survey_, explanation_); }

 private:
  lifetimes::Explanation explanation_;
};

/// Lifetimes give no findings, so nothing is replayed to look for them.
class NoLifetimes final : public Result {
  void text(Sink& /*out*/) const override {}
  void json(Json& /*json*/) const override {}
};

class LifetimesReport final : public Report {
  void declare(Options& options) override {
    options.custom("--why", "OBJECT", "Explain one object, by its id in the table `objects`",
                   [this](const std::string& text) { options_.why = parse_object_id(text); });
    options.flag("--verify", options_.verify,
                 "Recompute every death by brute force, which is slow");
    options.size("--nursery", options_.nursery, "The nursery size that sites are judged by");
    options.count("--top", options_.top, "Types and sites to show; 10 by default");
    options.count("--process", options_.process, "Which process, by its _process number");
  }
  void check() const override {
    if (options_.why && options_.verify) throw UsageError("give --why or --verify, not both");
  }
  [[nodiscard]] std::unique_ptr<Result> run(const Request& request) const override {
    if (request.purpose == Purpose::findings) return std::make_unique<NoLifetimes>();
    if (options_.why) return std::make_unique<OneLifetime>(request, options_, *options_.why);
    return std::make_unique<AllLifetimes>(request, options_);
  }

  LifetimesOptions options_;
};

Definition define_lifetimes() {
  return {.name = "lifetimes",
          .summary = "Find when each object became unreachable",
          .details =
              "Replays the `heap` domain, or a GC trace, and dates each death with the Merlin\n"
              "algorithm. Lifetimes are in bytes allocated. The SQL table `objects` has one\n"
              "row for each object.",
          .examples =
              "telltale lifetimes run.tell\n"
              "telltale lifetimes --why 1207 run.tell\n"
              "telltale lifetimes --verify thousand.trace",
          .subjects = {"heap"},
          .applies =
              [](const trace::Reader& reader) {
                return has_events(reader,
                                  [](const auto& type) { return type.name == "heap.alloc"; });
              },
          .spans_runs = true,
          .make = make<LifetimesReport>,
          .questions = {{"lifetimes", {}, true}},
          .tables = {objects_table()}};
}

const Registration lifetimes_report(define_lifetimes);

}  // namespace
}  // namespace telltale::report
