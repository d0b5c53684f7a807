#include "model/fields.hpp"

#include <array>

namespace telltale::model {

std::string_view name_of(trace::Shape shape) {
  constexpr std::array names{"instant", "span", "counter", "untimed"};
  return names.at(static_cast<std::size_t>(shape));
}

std::string_view name_of(trace::Ending ending) {
  constexpr std::array names{"closed", "recovered", "running", "excerpt", "missing"};
  return names.at(static_cast<std::size_t>(ending));
}

}  // namespace telltale::model
