// Labels as of each event. The MPS never takes a label off, so that it would pass to the next
// tenant of its address; here it ends just after the event that ends its object.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "telltale/writer.hpp"

namespace telltale::import::mps {

class Labels {
 public:
  Labels(trace::Writer& writer, trace::Writer::Process process)
      : writer_(writer), process_(process) {}

  void intern(std::uint64_t id, std::string_view text) { strings_[id] = text; }
  void attach(trace::Time time, std::uint64_t address, std::uint64_t id);
  void end_object(trace::Time time, std::uint64_t address);
  /// Before each event. Removals wait for time to move on, since on a coarse clock the next tenant
  /// can be labelled within the same tick.
  void advance(trace::Time time) {
    if (!ended_.empty() && time != ended_at_) remove_ended();
  }

  /// Empty if there is none.
  [[nodiscard]] std::string_view of(std::uint64_t address) const;

 private:
  struct Label {
    std::uint64_t string = 0;
    trace::Time since = 0;
  };

  void remove_ended();

  trace::Writer& writer_;
  trace::Writer::Process process_;
  std::unordered_map<std::uint64_t, std::string> strings_;
  std::unordered_map<std::uint64_t, Label> live_;  ///< By address.
  std::vector<std::uint64_t> ended_;
  trace::Time ended_at_ = 0;
};

}  // namespace telltale::import::mps
