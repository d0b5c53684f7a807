// All that a trace says of what its threads were doing: states, samples, pauses and fibers.
#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "analysis/threads/breakdown.hpp"
#include "analysis/threads/timelines.hpp"
#include "model/symbols/symbolizer.hpp"
#include "model/threads.hpp"

namespace telltale::analysis::threads {

/// Must not outlive the reader; and breakdowns and places must not outlive it.
class Evidence {
 public:
  /// It can answer only for periods inside the window.
  explicit Evidence(const trace::Reader& reader, Period window = all_time);

  /// A pause comes before any state, and a fiber has the states of the threads that carried it.
  [[nodiscard]] Breakdown examine(const Stretch& stretch) const;
  /// Whether there is a record of which threads carried this fiber.
  [[nodiscard]] bool follows(ThreadId fiber) const { return rides_.contains(fiber); }

  [[nodiscard]] const trace::Reader& reader() const { return reader_; }
  [[nodiscard]] const model::Threads& threads() const { return threads_; }
  [[nodiscard]] const Timelines& timelines() const { return timelines_; }
  [[nodiscard]] model::Symbolizer& symbolizer() const { return symbolizer_; }

 private:
  struct Pause {
    Period period;
    ThreadId thread = 0;
    std::uint32_t cause = 0;  ///< A symbol.
  };

  void read_pauses(Period window);
  void read_rides(Period window);

  void add_pause(Breakdown& sum, const Pause& pause, Period inside) const;
  void add_outside_world_pauses(Breakdown& sum, const Stretch& stretch) const;
  void add_fiber(Breakdown& sum, const std::vector<Stretch>& rides, Period period) const;
  void add_thread(Breakdown& sum, const Stretch& stretch) const;
  void add_slice(Breakdown& sum, ThreadId thread, const Slice& slice, const Slice* before,
                 Period period) const;
  void add_wait(Breakdown& sum, WaitId id, Time time, Period when) const;

  const trace::Reader& reader_;
  model::Threads threads_;
  Timelines timelines_;
  mutable model::Symbolizer symbolizer_;
  /// Each list is in order, with no overlaps.
  std::vector<std::vector<Pause>> world_pauses_;    ///< By process.
  std::vector<std::vector<Pause>> own_pauses_;      ///< By thread.
  std::map<ThreadId, std::vector<Stretch>> rides_;  ///< By fiber: who carried it, and when.
};

}  // namespace telltale::analysis::threads
