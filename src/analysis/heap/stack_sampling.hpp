// What an allocation stands for at its site, where only some allocations have a stack.
#pragma once

#include <charconv>
#include <cstdint>

#include "telltale/reader.hpp"

namespace telltale::analysis::heap {

struct Amount {
  std::uint64_t bytes = 0;
  double objects = 0;  ///< Whole unless it is an estimate.

  void operator+=(const Amount& other) { bytes += other.bytes, objects += other.objects; }
  void operator-=(const Amount& other) { bytes -= other.bytes, objects -= other.objects; }
};

/// The mean bytes between two stacks; 0 unless stacks were sampled.
inline std::uint64_t stack_interval_of(const trace::Process& process) {
  std::uint64_t interval = 0;
  if (const auto property = process.properties.find("heap.stack_interval");
      property != process.properties.end()) {
    const std::string& text = property->second;
    std::from_chars(text.data(), text.data() + text.size(), interval);
  }
  return interval;
}

/// A stack is taken with probability size / interval; dividing by that leaves no bias.
inline Amount stands_for(Amount recorded, std::uint32_t site, std::uint32_t stack,
                         std::uint64_t interval) {
  if (interval == 0 || site != 0) return recorded;
  if (stack == 0) return {};
  if (recorded.bytes >= interval || recorded.bytes == 0) return recorded;
  return {interval, static_cast<double>(interval) / static_cast<double>(recorded.bytes)};
}

}  // namespace telltale::analysis::heap
