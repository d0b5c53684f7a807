// Watches one process's resident memory.
#pragma once

#include <optional>

#include "control/observe/context.hpp"
#include "control/observe/kernel/mappings.hpp"

namespace telltale::control::observe {

class Memory {
 public:
  Memory(Recording& recording, Recording::Stream& stream)
      : recording_(recording), stream_(stream) {}

  /// Records what has changed, if it is time to. `task` is any live thread. False if something is
  /// put off.
  bool look(const Task& task, Time now);
  /// Records the latest levels again.
  void repeat(Time now);

 private:
  bool look_at_mappings(const Task& task, Time now);

  Recording& recording_;
  Recording::Stream& stream_;
  std::optional<domains::os::Memory> levels_;
  Time next_look_ = 0;
  std::optional<MappingTotals> mappings_;
  std::uint64_t resident_at_mappings_ = 0;
  Time next_mappings_ = 0;
};

}  // namespace telltale::control::observe
