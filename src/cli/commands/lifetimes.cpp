#include <charconv>

#include "base/output.hpp"
#include "cli/inputs.hpp"
#include "report/lifetimes/json.hpp"
#include "report/lifetimes/text.hpp"

namespace telltale::cli {
namespace {

std::uint64_t parse_object_id(const std::string& text) {
  if (!text.starts_with("0x")) return parse_count(text);
  std::uint64_t id = 0;
  const char* const end = text.data() + text.size();
  const auto [last, error] = std::from_chars(text.data() + 2, end, id, 16);
  if (error != std::errc{} || last != end) throw UsageError("'" + text + "' is not an id");
  return id;
}

class Lifetimes final : public Command {
  void declare(Options& options) override {
    options.flag("--json", json_, "Print JSON, with every type and site");
    options.custom("--why", "OBJECT", "Explain one object, by its id in the table `objects`",
                   [this](const std::string& text) { why_ = parse_object_id(text); });
    options.flag("--verify", verify_, "Recompute every death by brute force, which is slow");
    options.size("--nursery", nursery_, "The nursery size that sites are judged by");
    options.count("--top", top_, "Types and sites to show; 10 by default");
    options.count("--process", process_, "Which process, by its _process number");
    inputs_.declare(options);
  }

  int run() override {
    if (why_ && verify_) throw UsageError("give --why or --verify, not both");
    const trace::Reader& reader = inputs_.open();
    const lifetimes::Survey survey = lifetimes::choose_heap(reader, process_, note);
    return why_ ? explain(reader, survey, *why_) : report(reader, survey);
  }

  int report(const trace::Reader& reader, const lifetimes::Survey& survey) {
    if (verify_ && !survey.has_graph()) {
      throw trace::Error("--verify needs roots, and this trace has only frees or reported deaths");
    }
    Progress progress("Finding lifetimes");
    const auto show = [&](double fraction) { progress.update(fraction); };
    const lifetimes::Report report =
        make_report(reader, survey, {.nursery_size = nursery_, .progress = show});
    std::optional<lifetimes::Verification> verification;
    if (verify_) verification = verify(reader, survey, {}, show);
    progress.clear();

    if (json_) {
      Json json;
      json.object([&] {
        add_lifetimes(json, reader, report);
        if (verification) add_verification(json, reader, survey, *verification);
      });
    } else {
      print_lifetimes(standard_output(), reader, report, top_);
      if (verification) print_verification(standard_output(), reader, survey, *verification);
    }
    if (!verification || verification->different == 0) return 0;
    report_error("brute force gives other lifetimes");
    return 1;
  }

  int explain(const trace::Reader& reader, const lifetimes::Survey& survey,
              std::uint64_t id) const {
    Progress progress("Finding lifetimes");
    const auto explanation =
        lifetimes::explain(reader, survey, id, [&](double fraction) { progress.update(fraction); });
    progress.clear();
    if (!explanation) {
      throw trace::Error(fmt::format("there is no object {}; the table `objects` lists them", id));
    }
    if (json_) {
      Json json;
      json.object([&] { add_explanation(json, reader, survey, *explanation); });
    } else {
      print_explanation(standard_output(), reader, survey, *explanation);
    }
    return 0;
  }

  Inputs inputs_;
  bool json_ = false;
  bool verify_ = false;
  std::optional<std::uint64_t> why_;
  std::optional<std::uint64_t> process_;
  std::uint64_t nursery_ = 0;
  std::uint64_t top_ = 10;
};

const Registration lifetimes_command{
    {.name = "lifetimes",
     .group = Group::analysis,
     .summary = "Find when each object became unreachable",
     .details = "Replays the `heap` domain, or a GC trace, and dates each death with the Merlin\n"
                "algorithm. Lifetimes are in bytes allocated. The SQL table `objects` has one\n"
                "row for each object.",
     .examples = "telltale lifetimes run.tell\n"
                 "telltale lifetimes --why 1207 run.tell\n"
                 "telltale lifetimes --verify thousand.trace"},
    make<Lifetimes>};

}  // namespace
}  // namespace telltale::cli
