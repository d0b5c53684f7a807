#include "formats/mps/labels.hpp"

#include <fmt/core.h>

namespace telltale::import::mps {

void Labels::attach(trace::Time time, std::uint64_t address, std::uint64_t id) {
  // Kind User may have been off when the string was interned.
  if (!strings_.contains(id)) strings_[id] = fmt::format("unknown label {:X}", id);
  live_[address] = {id, time};
  writer_.label(process_, time, address, strings_[id]);
}

void Labels::end_object(trace::Time time, std::uint64_t address) {
  const auto found = live_.find(address);
  // Within one tick the order of kinds is unknown, and nobody names what they are about to end.
  if (found == live_.end() || found->second.since == time) return;
  live_.erase(found);
  ended_.push_back(address);
  ended_at_ = time;
}

void Labels::remove_ended() {
  for (const std::uint64_t address : ended_) {
    if (!live_.contains(address)) writer_.label(process_, ended_at_ + 1, address, "");
  }
  ended_.clear();
}

std::string_view Labels::of(std::uint64_t address) const {
  const auto found = live_.find(address);
  return found != live_.end() ? strings_.at(found->second.string) : std::string_view();
}

}  // namespace telltale::import::mps
