// Shares of time, and bytes a second.
#include <algorithm>

#include "analysis/gc/steps.hpp"

namespace telltale::analysis::gc {
namespace {

using Processes = std::vector<const ProcessReport*>;

/// Those that allocated, or paused, a hundredth as much as the one that did most. If neither figure
/// tells them apart, that is all of them.
Processes working_among(Processes processes) {
  std::uint64_t allocated = 0;
  Time paused = 0;
  for (const ProcessReport* process : processes) {
    allocated = std::max(allocated, process->allocated.value_or(0));
    paused = std::max(paused, process->paused);
  }
  if (allocated == 0 && paused == 0) return processes;
  std::erase_if(processes, [&](const ProcessReport* process) {
    const bool allocates = process->allocated.value_or(0) > allocated / 100;
    // Among allocators' slow calls, which are few and short, a shell's may be the longest.
    const bool pauses =
        process->paused > std::max(paused / 100, allocated != 0 ? least_long_pause : 0);
    return !allocates && !pauses;
  });
  return processes;
}

class RateSums {
 public:
  void add_run(const Processes& processes) {
    std::vector<Period> any_whole;
    std::vector<Period> any_allocating;
    for (const ProcessReport* process : working_among(processes)) {
      whole_ += static_cast<double>(process->whole.total());
      paused_ += static_cast<double>(process->paused);
      collecting_ += static_cast<double>(process->collecting);
      any_whole.insert(any_whole.end(), process->whole.parts().begin(),
                       process->whole.parts().end());
      any_allocating.push_back(process->allocated_over);
    }
    promoting_ += static_cast<double>(Periods(std::move(any_whole)).total());
    allocating_ += static_cast<double>(Periods(std::move(any_allocating)).total());
    for (const ProcessReport* process : processes) {
      for (const Collection& collection : process->collections) {
        totals_.promoted += collection.promoted;
        if (process->whole.covered({collection.period.to - 1, collection.period.to}) != 0) {
          promoted_while_whole_ += static_cast<double>(collection.promoted);
        }
      }
      if (process->allocated)
        totals_.allocated = totals_.allocated.value_or(0) + *process->allocated;
    }
  }

  void fill(Rates& rates) const {
    rates = totals_;
    if (whole_ > 0) {
      rates.paused_share = paused_ / whole_;
      rates.collecting_share = collecting_ / whole_;
      rates.promotion_rate = promoted_while_whole_ * 1e9 / promoting_;
    }
    if (rates.allocated && allocating_ > 0) {
      rates.allocation_rate = static_cast<double>(*rates.allocated) * 1e9 / allocating_;
    }
  }

 private:
  Rates totals_;
  double promoted_while_whole_ = 0;
  double whole_ = 0;  ///< This and the rest are nanoseconds.
  double paused_ = 0;
  double collecting_ = 0;
  double promoting_ = 0;
  double allocating_ = 0;
};

}  // namespace

void add_rates(const trace::Reader& reader, Report& report) {
  std::map<trace::RunId, Processes> runs;
  for (const ProcessReport& process : report.processes) {
    runs[reader.processes()[process.id].run].push_back(&process);
  }
  RateSums all;
  for (const auto& [id, processes] : runs) {
    RunReport& run = report.runs[id];
    Period bounds = processes.front()->bounds;
    for (const ProcessReport* process : processes) {
      bounds = {std::min(bounds.from, process->bounds.from),
                std::max(bounds.to, process->bounds.to)};
      run.collections += process->collections.size();
      for (const Pause& pause : process->pauses) run.pauses.add(pause.time, pause.duration);
    }
    run.length = bounds.length();
    RateSums own;
    own.add_run(processes);
    own.fill(run);
    all.add_run(processes);
  }
  all.fill(report);
}

}  // namespace telltale::analysis::gc
