#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "domains/heap.hpp"
#include "domains/reader.hpp"
#include "model/runs.hpp"
#include "report/compare/measures.hpp"
#include "report/heap/output.hpp"

namespace telltale::report {
namespace {

namespace heap = analysis::heap;

struct HeapOptions {
  std::string folded;
  std::optional<std::uint64_t> pid;
  std::optional<std::uint64_t> process;
  std::size_t top = 5;
  model::SiteRules sites;
};

class HeapResult final : public Result {
 public:
  HeapResult(const Request& request, HeapOptions options)
      : reader_(request.reader),
        options_(std::move(options)),
        symbolizer_(reader_, options_.sites),
        for_page_(request.purpose == Purpose::page) {
    std::map<trace::ProcessId, heap::Profile> mapped =
        heap::profile_mappings(reader_, request.window);
    for (heap::Profile& profile :
         heap::profile(reader_, {request.window, options_.process, request.progress})) {
      const trace::ProcessId id = profile.process;
      if (options_.pid && std::cmp_not_equal(reader_.processes()[id].pid, *options_.pid)) continue;
      ProcessHeap& one = heaps_.emplace_back(ProcessHeap{std::move(profile)});
      if (mapped.contains(id)) one.mapped = std::move(mapped.at(id));
      if (options_.folded.empty()) judge_growth(one);
    }
    if ((options_.pid || options_.process) && heaps_.empty()) {
      throw std::runtime_error(fmt::format("no process {} with heap events",
                                           options_.pid ? *options_.pid : *options_.process));
    }
    coverage = model::Coverage(reader_)
                   .about({"heap", "names"})
                   .during({all_time.from, request.window.to});
    if (!options_.folded.empty()) layout = Layout::data;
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
  void judge_growth(ProcessHeap& one) {
    one.growing = growing_sites(reader_, one.objects, symbolizer_);
    std::ranges::move(growth_findings(one.objects, one.growing), std::back_inserter(findings));
    if (!one.objects.growth_unseen) return;
    unseen.push_back(
        {"heap_growth", "Too many allocations or frees are missing to say which sites grow.",
         "Record from the start with nothing dropped, or keep running totals with heap.held.",
         "heap.held", one.objects.process});
  }

  [[nodiscard]] HeapContents contents() const {
    return {reader_, heaps_, symbolizer_, options_.top};
  }

  [[nodiscard]] std::map<std::string, std::uint64_t> stacks() const {
    const auto weigh = [&](const heap::Usage& usage) -> std::uint64_t {
      if (options_.folded == "objects") return std::llround(usage.allocated.objects);
      if (options_.folded == "peak") return usage.at_peak.bytes;
      return options_.folded == "end" ? usage.at_end.bytes : usage.allocated.bytes;
    };
    std::map<std::string, std::uint64_t> folded;
    for (const ProcessHeap& one : heaps_) {
      const trace::RunId run = reader_.processes()[one.objects.process].run;
      const std::string root = reader_.runs().size() > 1 ? model::run_name(reader_, run) : "";
      fold_stacks(reader_, one.objects, symbolizer_, weigh, root, folded);
    }
    return folded;
  }

  const trace::Reader& reader_;
  HeapOptions options_;
  std::vector<ProcessHeap> heaps_;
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
    options.text("--skip", "GLOB", options_.sites.skip,
                 "A function, file or module that is never a site");
    options.text("--keep", "GLOB", options_.sites.keep,
                 "One that is never passed over as a wrapper");
  }
  [[nodiscard]] std::unique_ptr<Result> run(const Request& request) const override {
    return std::make_unique<HeapResult>(request, options_);
  }

  HeapOptions options_;
};

void measure_allocations(const Request& request, Metrics& run) {
  if (run.contains("allocated")) return;
  std::uint64_t bytes = 0;
  domains::Reader<domains::heap::Alloc>(request.reader)
      .each({.from = request.window.from, .to = request.window.to},
            [&](const trace::Event& /*event*/, const domains::heap::Alloc& alloc) {
              bytes += alloc.size;
            });
  run["allocated"] = total(Unit::bytes, bytes, "heap.alloc");
}

Definition define_heap() {
  return {.name = "heap",
          .summary = "Show who holds memory, and whose share keeps growing",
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
                return has_events(reader, [](const auto& type) {
                  return type.name == "heap.alloc" || type.name == "heap.held";
                });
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
