// Which processes share a clock: those of one run on one boot of one machine. A message that seems
// to arrive early among them was matched wrongly, and is no reason to move either.
#pragma once

#include <cstdint>
#include <vector>

#include "model/roles.hpp"

namespace telltale::model {

using ClockId = std::uint32_t;

class Clocks {
 public:
  struct Clock {
    trace::RunId run = 0;
    Time start = 0;      ///< That of its earliest process.
    Rank rank = nobody;  ///< The lowest among its processes.
    std::vector<StreamId> streams = {};
  };

  explicit Clocks(const trace::Reader& reader);

  [[nodiscard]] std::size_t size() const { return clocks_.size(); }
  [[nodiscard]] const Clock& operator[](ClockId clock) const { return clocks_[clock]; }
  [[nodiscard]] ClockId of_process(ProcessId process) const { return by_process_[process]; }
  [[nodiscard]] ClockId of_stream(StreamId stream) const { return by_stream_[stream]; }
  /// Whether some run has ranks on more than one clock.
  [[nodiscard]] bool may_disagree() const;

 private:
  std::vector<Clock> clocks_;
  std::vector<ClockId> by_process_;
  std::vector<ClockId> by_stream_;
};

}  // namespace telltale::model
