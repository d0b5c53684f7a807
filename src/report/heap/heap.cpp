#include <cmath>

#include "base/text.hpp"
#include "domains/binding.hpp"
#include "report/compare/measures.hpp"
#include "report/heap/output.hpp"

namespace telltale::report {
namespace {

struct HeapOptions {
  std::string folded;
  std::optional<std::uint64_t> pid;
  std::optional<std::uint64_t> process;
  std::size_t top = 5;
};

class HeapResult final : public Result {
 public:
  HeapResult(const Request& request, HeapOptions options)
      : reader_(request.reader),
        options_(std::move(options)),
        profiles_(analysis::heap::profile(reader_, request.progress)),
        symbolizer_(reader_),
        for_page_(request.purpose == Purpose::page) {
    coverage = model::Coverage(reader_)
                   .about({"heap", "names"})
                   .during({all_time.from, request.window.to});
    if (!options_.folded.empty()) layout = Layout::data;
    const std::optional<std::uint64_t> wanted = options_.pid ? options_.pid : options_.process;
    if (!wanted) return;
    std::erase_if(profiles_, [&](const analysis::heap::Profile& profile) {
      return std::cmp_not_equal(
          options_.pid ? reader_.processes()[profile.process].pid : profile.process, *wanted);
    });
    if (profiles_.empty()) {
      throw std::runtime_error(fmt::format("no process {} with heap events", *wanted));
    }
  }

  void text(Sink& out) const override {
    if (options_.folded.empty()) return print_heap_text(out, contents());
    for (const auto& [frames, weight] : stacks()) out.print("{} {}\n", printable(frames), weight);
  }
  void json(Json& json) const override {
    options_.folded.empty() ? add_heap(json, contents()) : add_stacks(json, stacks(), for_page_);
  }
  [[nodiscard]] std::vector<std::string> warnings() const override {
    return symbolizer_.warnings();
  }

 private:
  [[nodiscard]] HeapContents contents() const {
    return {reader_, profiles_, symbolizer_, options_.top};
  }

  [[nodiscard]] std::map<std::string, std::uint64_t> stacks() const {
    const auto weigh = [&](const analysis::heap::Usage& usage) -> std::uint64_t {
      if (options_.folded == "objects") return std::llround(usage.allocated.objects);
      if (options_.folded == "peak") return usage.at_peak.bytes;
      return options_.folded == "end" ? usage.at_end.bytes : usage.allocated.bytes;
    };
    std::map<std::string, std::uint64_t> folded;
    for (const analysis::heap::Profile& profile : profiles_) {
      fold_stacks(reader_, profile, symbolizer_, weigh, folded);
    }
    return folded;
  }

  const trace::Reader& reader_;
  HeapOptions options_;
  std::vector<analysis::heap::Profile> profiles_;
  mutable model::Symbolizer symbolizer_;
  bool for_page_;
};

class HeapReport final : public Report {
  void declare(Options& options) override {
    options.choice("--folded", options_.folded, {"peak", "end", "allocated", "objects"},
                   "Print folded stacks for a flame graph, weighted by this");
    options.count("--top", options_.top, "How many sites and types in each ranking (5)");
    options.count("--pid", options_.pid, "Only this process");
    options.count("--process", options_.process, "The same, by its _process number");
  }
  [[nodiscard]] std::unique_ptr<Result> run(const Request& request) const override {
    return std::make_unique<HeapResult>(request, options_);
  }

  HeapOptions options_;
};

void measure_allocations(const Request& request, Metrics& run) {
  if (run.contains("allocated")) return;
  const analysis::Binding allocations(request.reader, "heap.alloc", {"size"});
  std::uint64_t bytes = 0;
  for_each_event(request.reader, allocations,
                 [&](const trace::Event& event) { bytes += allocations.value(event, 0); });
  if (bytes != 0) run["allocated"] = total(Unit::bytes, bytes);
}

Definition define_heap() {
  return {.name = "heap",
          .summary = "Show who holds memory, at the peak and at the end",
          .details =
              "Replays the heap domain: live bytes over time, and the sites and types that held\n"
              "and allocated most. Native frames are named from the program's files, found by\n"
              "build id; TELLTALE_DEBUG_PATH lists folders to look in first.",
          .examples =
              "telltale record -o run.tell --probe malloc -- ./server\n"
              "telltale heap run.tell\n"
              "telltale heap --folded peak run.tell | flamegraph.pl > peak.svg",
          .subjects = {"heap"},
          .applies =
              [](const trace::Reader& reader) {
                return has_events(reader,
                                  [](const auto& type) { return type.name == "heap.alloc"; });
              },
          .when_absent =
              "no events of the heap domain: record with --probe malloc or lua, or emit those of "
              "telltale/heap.h",
          .spans_runs = true,
          .make = make<HeapReport>,
          .questions = {{"heap", {{"--top", "50"}}},
                        {"stacks-peak", {{"--folded", "peak"}}, true},
                        {"stacks-end", {{"--folded", "end"}}, true},
                        {"stacks-allocated", {{"--folded", "allocated"}}, true}},
          .measure = measure_allocations};
}

const Registration heap_report(define_heap);

}  // namespace
}  // namespace telltale::report
