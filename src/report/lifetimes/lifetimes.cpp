#include <charconv>

#include "analysis/lifetimes/names.hpp"
#include "report/compare/measures.hpp"
#include "report/lifetimes/heap_replay.hpp"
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

bool names_a_group(std::string_view asked) {
  return asked.starts_with("site:") || asked.starts_with("type:");
}

struct LifetimesOptions {
  bool verify = false;
  bool fails_on_faults = false;
  std::string why;
  std::optional<std::uint64_t> process;
  std::uint64_t nursery = 0;
  std::uint64_t top = 10;
};

class AllLifetimes final : public HeapReplay {
 public:
  AllLifetimes(const Request& request, const LifetimesOptions& options)
      : HeapReplay(request, options.process), top_(options.top) {
    if (options.verify && !survey_.has_graph()) {
      throw trace::Error("--verify needs roots, and this trace has only frees or reported deaths");
    }
    report_ = make_report(reader_, survey_,
                          {.nursery_size = options.nursery, .progress = request.progress});
    if (options.verify) verification_ = verify(reader_, survey_, {}, request.progress);
    if (options.fails_on_faults && report_.findings.faulty_objects != 0) {
      failure = format_count(report_.findings.faulty_objects, "object") + " had a fault";
    }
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
  OneLifetime(const Request& request, const LifetimesOptions& options)
      : HeapReplay(request, options.process) {
    const std::uint64_t id = choose(options.why);
    auto found = lifetimes::explain(reader_, survey_, id, request.progress);
    if (!found) {
      throw trace::Error(fmt::format("there is no object {}; the table `objects` lists them", id));
    }
    explanation_ = std::move(*found);
  }

  void text(Sink& out) const override { print_explanation(out, reader_, survey_, explanation_); }
  void json(Json& json) const override { add_explanation(json, reader_, survey_, explanation_); }

 private:
  [[nodiscard]] std::uint64_t choose(const std::string& asked) const {
    if (!names_a_group(asked)) return parse_object_id(asked);
    lifetimes::Names names(reader_, survey_.process);
    const std::string_view name = std::string_view(asked).substr(asked.find(':') + 1);
    const auto example = example_of(reader_, survey_, [&](const lifetimes::Birth& birth) {
      return asked.starts_with("site:") ? names.is_from(birth, name) : names.type(birth) == name;
    });
    if (!example)
      throw trace::Error(fmt::format("no object has the {}; `lifetimes` lists them", asked));
    return *example;
  }

  lifetimes::Explanation explanation_;
};

class LifetimesReport final : public Report {
  void declare(Options& options) override {
    options.custom("--why", "OBJECT",
                   "Explain one object: by its id in `objects`, or by site:NAME or type:NAME",
                   [this](const std::string& text) {
                     if (!names_a_group(text)) parse_object_id(text);
                     options_.why = text;
                   });
    options.flag("--fail-on-faults", options_.fails_on_faults,
                 "Exit with 1 if an object was used after death or freed while reachable");
    options.flag("--verify", options_.verify,
                 "Recompute every death by brute force, which is slow");
    options.size("--nursery", options_.nursery, "The nursery size that sites are judged by");
    options.count("--top", options_.top, "Types and sites to show; 10 by default");
    options.count("--process", options_.process, "Which process, by its _process number");
  }
  void check() const override {
    if (!options_.why.empty() && options_.verify)
      throw UsageError("give --why or --verify, not both");
  }
  [[nodiscard]] std::unique_ptr<Result> run(const Request& request) const override {
    if (request.purpose == Purpose::findings) return std::make_unique<NoReplay>();
    if (!options_.why.empty()) return std::make_unique<OneLifetime>(request, options_);
    return std::make_unique<AllLifetimes>(request, options_);
  }

  LifetimesOptions options_;
};

void measure_faults(const Request& request, Metrics& run) {
  std::optional<std::uint64_t> faults;
  for (const lifetimes::Survey& survey : lifetimes::survey_heaps(request.reader, request.window)) {
    if (survey.basis == lifetimes::Basis::frees) continue;
    lifetimes::Observer nobody;
    faults = faults.value_or(0) + find_lifetimes(request.reader, survey, nobody).faulty_objects;
  }
  if (faults) run["heap_faults"] = level(Unit::count, *faults, "heap.store");
}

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
          .applies = has_heap_objects,
          .spans_runs = true,
          .make = make<LifetimesReport>,
          .questions = {{"lifetimes", {}, true}},
          .tables = {objects_table()},
          .measure = measure_faults};
}

const Registration lifetimes_report(define_lifetimes);

}  // namespace
}  // namespace telltale::report
