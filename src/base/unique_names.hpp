#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/text.hpp"

namespace telltale {
inline namespace base {

/// Names that differ in more than case.
class UniqueNames {
 public:
  /// Renames the repeats among `names`. No other name changes.
  explicit UniqueNames(std::vector<std::string>& names) {
    std::vector<std::string*> repeats;
    for (std::string& name : names) {
      if (name.empty() || !taken_.insert(folded(name)).second) repeats.push_back(&name);
    }
    for (std::string* name : repeats) *name = claim(*name);
  }

  /// `name` if it is free; otherwise the first free of `name_2`, `name_3` and so on.
  std::string claim(const std::string& name) {
    std::string candidate = name;
    for (int number = 2; candidate.empty() || !taken_.insert(folded(candidate)).second; ++number) {
      candidate = name + '_' + std::to_string(number);
    }
    return candidate;
  }

 private:
  std::set<std::string> taken_;
};

}  // namespace base
}  // namespace telltale
