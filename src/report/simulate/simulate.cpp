#include <fmt/format.h>

#include <algorithm>

#include "analysis/lifetimes/report.hpp"
#include "analysis/simulation/simulation.hpp"
#include "base/drawing.hpp"
#include "base/name_list.hpp"
#include "base/table.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "report/lifetimes/heap_replay.hpp"

namespace telltale::report {
namespace {

namespace sim = analysis::simulation;

/// As --heap takes it.
std::string typed_size(std::uint64_t bytes) {
  const int shift = bytes % (1 << 20) == 0 ? 20 : bytes % (1 << 10) == 0 ? 10 : 0;
  return fmt::format("{}{}", bytes >> shift, shift == 20 ? "M" : shift == 10 ? "K" : "");
}

class SimulateResult final : public HeapReplay {
 public:
  SimulateResult(const Request& request, const sim::Sweep& sweep,
                 std::optional<std::uint64_t> process)
      : HeapReplay(request, process),
        collector_(*sweep.collector),
        simulation_(simulate(reader_, survey_, sweep, request.progress)),
        knee_(knee_of(simulation_.runs)),
        doubts_(doubts_about(survey_, simulation_.findings)) {}

  void text(Sink& out) const override {
    print_paragraph(out, "", advice());
    for (const std::string& caveat : caveats()) print_paragraph(out, "", caveat);
    const std::uint64_t costliest =
        std::ranges::max(simulation_.runs, {}, &sim::Run::traced_bytes).traced_bytes;
    std::vector<Table::Column> columns;
    for (const auto& [heading, cell] : cells_of(simulation_.runs[0]))
      columns.push_back({heading, Align::right});
    columns.emplace_back();
    out.print("\n");
    Table table(columns, 2);
    for (const sim::Run& run : simulation_.runs) {
      std::vector<std::string> cells;
      for (const auto& [heading, cell] : cells_of(run)) cells.push_back(cell);
      cells.push_back(run.out_of_memory
                          ? "out of memory"
                          : draw_bar(lifetimes::Share::ratio(run.traced_bytes, costliest), 16) +
                                (&run == knee_ ? " knee" : "") +
                                (is_too_coarse(run) ? " coarse" : ""));
      table.add(cells);
    }
    table.print(out);
  }

  void json(Json& json) const override {
    json.member("process", survey_.process);
    json.member("collector", collector_.name);
    json.member("basis", name_of(survey_.basis));
    json.member("allocated_bytes", survey_.allocated);
    json.member("least_heap_bytes", simulation_.least_heap);
    json.member("smallest_completing_bytes", smallest_completing());
    json.member("advice", advice());
    json.values("caveats", caveats());
    json.points("runs", simulation_.runs, [&](const sim::Run& run) {
      json.member("heap_bytes", run.heap_bytes);
      json.member("nursery_bytes",
                  collector_.has_nursery ? std::optional(run.nursery_bytes) : std::nullopt);
      json.member("collections", run.collections);
      json.member("full_collections", run.full_collections);
      json.member("traced_bytes", run.traced_bytes);
      json.member("copied_bytes", run.copied_bytes);
      json.member("promoted_bytes", run.promoted_bytes);
      json.member("largest_collection_bytes", run.largest_collection);
      json.member("remembered_stores", run.remembered_stores);
      json.member("remembered_objects", run.remembered_objects);
      json.member("wasted_bytes", run.wasted_bytes);
      json.member("out_of_memory", run.out_of_memory);
      json.member("too_coarse", is_too_coarse(run));
      json.member("knee", &run == knee_);
      json.member("time_ns",
                  simulation_.fit ? std::optional(simulation_.fit->time_of(run)) : std::nullopt);
    });
    json.member("time_error",
                simulation_.fit ? std::optional(simulation_.fit->error) : std::nullopt);
  }

 private:
  [[nodiscard]] std::vector<std::pair<const char*, std::string>> cells_of(
      const sim::Run& run) const {
    std::vector<std::pair<const char*, std::string>> cells;
    if (run.heap_bytes) cells.emplace_back("heap", typed_size(*run.heap_bytes));
    if (collector_.has_nursery) cells.emplace_back("nursery", typed_size(run.nursery_bytes));
    cells.emplace_back("collections", format_count(run.collections));
    if (collector_.has_nursery) cells.emplace_back("full", format_count(run.full_collections));
    cells.emplace_back("traced", format_size(run.traced_bytes));
    cells.emplace_back("largest", format_size(run.largest_collection));
    if (collector_.has_nursery) cells.emplace_back("promoted", format_size(run.promoted_bytes));
    if (collector_.has_nursery)
      cells.emplace_back("remembered", format_count(run.remembered_stores));
    if (&collector_ == &sim::mark_sweep)
      cells.emplace_back("wasted", format_size(run.wasted_bytes));
    if (simulation_.fit) cells.emplace_back("time", format_duration(simulation_.fit->time_of(run)));
    return cells;
  }

  /// What died since the last exact point is taken to be live, which may be so much.
  [[nodiscard]] bool is_too_coarse(const sim::Run& run) const {
    const bool has_exact_points = survey_.count<lifetimes::op::Exact>() != 0;
    return has_exact_points && run.collections != 0 &&
           simulation_.findings.granularity > run.traced_bytes / run.collections / 10;
  }

  [[nodiscard]] std::optional<std::uint64_t> smallest_completing() const {
    if (&collector_ == &sim::semispace) return simulation_.least_heap;
    std::optional<std::uint64_t> smallest;
    for (const sim::Run& run : simulation_.runs) {
      if (!run.out_of_memory && run.heap_bytes)
        smallest = std::min(*run.heap_bytes, smallest.value_or(UINT64_MAX));
    }
    return smallest;
  }

  [[nodiscard]] std::string advice() const {
    std::string text =
        fmt::format("The trace allocates {}, of which {} is live at most.",
                    format_size(survey_.allocated), format_size(simulation_.least_heap));
    if (const auto smallest = smallest_completing(); smallest && &collector_ != &sim::semispace) {
      text +=
          fmt::format(" The smallest of these heaps that completes is {}.", typed_size(*smallest));
    }
    if (knee_ == nullptr) return text;
    const std::string heap = knee_->heap_bytes ? "a heap of " + typed_size(*knee_->heap_bytes) : "";
    const std::string nursery =
        collector_.has_nursery ? "a nursery of " + typed_size(knee_->nursery_bytes) : "";
    return fmt::format(
        "With a {} collector, try {}{}{}: it traces {} in {}, and more memory saves less and less. "
        "{}",
        collector_.name, heap, heap.empty() || nursery.empty() ? "" : " and ", nursery,
        format_size(knee_->traced_bytes), format_count(knee_->collections, "collection"), text);
  }

  [[nodiscard]] std::vector<std::string> caveats() const {
    std::vector<std::string> all;
    if (survey_.window.from != all_time.from)
      all.emplace_back(
          "The costs are those from the start, as a heap cannot be replayed from later.");
    if (!doubts_.empty())
      all.push_back(fmt::format("This may be wrong: {}.", fmt::join(doubts_, "; ")));
    if (survey_.basis == lifetimes::Basis::frees)
      all.emplace_back(
          "Objects count as live until they were freed, so a collected heap's costs are too high.");
    if (collector_.has_nursery &&
        survey_.count<lifetimes::op::Store, lifetimes::op::StoreElement>() == 0) {
      all.emplace_back(
          "The trace has no stores, so nothing is remembered, and no dead old object keeps a young "
          "one.");
    }
    if (const auto coarse = std::ranges::count_if(
            simulation_.runs, [&](const sim::Run& run) { return is_too_coarse(run); })) {
      all.push_back(
          fmt::format("Deaths are known only to {}, which is too coarse for {} of these sizes: "
                      "they may trace over a tenth less. Scan the roots more often.",
                      format_size(simulation_.findings.granularity), coarse));
    }
    if (const auto& fit = simulation_.fit) {
      all.push_back(
          fmt::format("Times are fitted to the trace's own {}: {} each, and {:.2g} ns a byte, with "
                      "an error of {}.",
                      format_count(fit->collections, "collection"), format_duration(fit->fixed),
                      fit->per_byte, format_share(fit->error)));
    }
    return all;
  }

  const sim::CollectorKind& collector_;
  sim::Simulation simulation_;
  const sim::Run* knee_;
  std::vector<std::string> doubts_;
};

class SimulateReport final : public Report {
  void declare(Options& options) override {
    std::vector<std::string> names;
    names.reserve(sim::collector_kinds.size());
    for (const sim::CollectorKind* kind : sim::collector_kinds) names.emplace_back(kind->name);
    const auto sizes = [&](const char* name, std::vector<std::uint64_t>& target, const char* help) {
      const auto take = [&target](const std::string& list) {
        for (const std::string& size : split_names(list)) target.push_back(parse_size(size));
      };
      options.custom(name, "SIZE", help, take).repeatable();
    };
    options.choice("--collector", collector_, names, "By default generational");
    sizes("--heap", sweep_.heaps,
          "A heap to try; for semispace, one space. Give several, or none for a sweep");
    sizes("--nursery", sweep_.nurseries, "A nursery to try; by default an eighth of the heap");
    options.count("--tenure", tenure_,
                  "Minor collections that an object survives to be promoted; 1");
    options.text("--pretenure", "SITE", sweep_.pretenured_sites,
                 "Allocate this site's objects old");
    options.count("--process", process_, "Which process, by its _process number");
  }
  [[nodiscard]] const sim::CollectorKind* kind() const {
    return *std::ranges::find(sim::collector_kinds, collector_, &sim::CollectorKind::name);
  }
  void check() const override {
    constexpr std::size_t most_runs = 256;
    const auto is_unsound = [](std::uint64_t size) {
      return size == 0 || size > lifetimes::max_allocated / 4;
    };
    if (std::ranges::any_of(sweep_.heaps, is_unsound) ||
        std::ranges::any_of(sweep_.nurseries, is_unsound))
      throw UsageError("a size must be from 1 byte to 2^60");
    if (tenure_ == 0 || tenure_ > 64) throw UsageError("--tenure must be from 1 to 64");
    if (std::max<std::size_t>(sweep_.heaps.size(), 1) *
            std::max<std::size_t>(sweep_.nurseries.size(), 1) >
        most_runs)
      throw UsageError("at most 256 settings can be tried at once");
    if (!kind()->has_nursery &&
        (!sweep_.nurseries.empty() || tenure_ != 1 || !sweep_.pretenured_sites.empty())) {
      throw UsageError("--nursery, --tenure and --pretenure are for the generational collector");
    }
  }
  [[nodiscard]] std::unique_ptr<Result> run(const Request& request) const override {
    if (request.purpose == Purpose::findings) return std::make_unique<NoReplay>();
    sim::Sweep sweep = sweep_;
    sweep.collector = kind();
    sweep.policy.tenure = static_cast<std::uint32_t>(tenure_);
    return std::make_unique<SimulateResult>(request, sweep, process_);
  }

  std::string collector_ = "generational";
  sim::Sweep sweep_;
  std::uint64_t tenure_ = 1;
  std::optional<std::uint64_t> process_;
};

Definition define_simulate() {
  return {.name = "simulate",
          .summary = "Replay a heap under another collector, at many sizes",
          .details =
              "Finds what each size of heap or nursery would cost, in collections and in bytes\n"
              "traced, and which to try. It reads the `heap` domain, or a GC trace.",
          .examples =
              "telltale simulate run.tell\n"
              "telltale simulate --collector semispace --heap 4M --heap 8M run.tell\n"
              "telltale simulate --nursery 256K,1M --tenure 2 run.tell",
          .subjects = {"heap"},
          .applies =
              [](const trace::Reader& reader) {
                return has_events(reader, [](const auto& type) {
                  return type.name == "heap.exact" || type.name == "heap.root_add" ||
                         type.name == "heap.death";
                });
              },
          .spans_runs = true,
          .make = make<SimulateReport>,
          .questions = {{"simulate", {}, true}}};
}

const Registration simulate_report(define_simulate);

}  // namespace
}  // namespace telltale::report
