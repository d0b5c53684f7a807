// Finds the module that holds an address.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "telltale/reader.hpp"

namespace telltale::model {

class ModuleMap {
 public:
  explicit ModuleMap(std::vector<trace::Module> modules) : modules_(std::move(modules)) {
    std::ranges::stable_sort(modules_, {}, &trace::Module::start);
    reach_.reserve(modules_.size());
    for (const trace::Module& module : modules_) {
      reach_.push_back(std::max(module.end, reach_.empty() ? 0 : reach_.back()));
    }
  }

  /// Null also where different files were there in turn, and the trace does not number the turns.
  [[nodiscard]] const trace::Module* at(std::uint64_t address) const {
    const trace::Module* found = nullptr;
    auto i =
        std::ranges::upper_bound(modules_, address, {}, &trace::Module::start) - modules_.begin();
    while (--i >= 0 && reach_[i] > address) {
      if (address >= modules_[i].end) continue;
      if (found != nullptr && found->build_id != modules_[i].build_id) return nullptr;
      found = &modules_[i];
    }
    return found;
  }

 private:
  std::vector<trace::Module> modules_;  ///< By start.
  std::vector<std::uint64_t> reach_;    ///< The greatest end up to and including each.
};

}  // namespace telltale::model
