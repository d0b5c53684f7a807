#include "report/report.hpp"

#include <algorithm>

namespace telltale::report {
namespace {

const Registration* last_registration = nullptr;

}  // namespace

Registration::Registration(Definition (*function)()) noexcept
    : define(function), next(std::exchange(last_registration, this)) {}

const std::vector<Definition>& definitions() {
  static const std::vector<Definition> sorted = [] {
    std::vector<Definition> all;
    for (const Registration* each = last_registration; each != nullptr; each = each->next) {
      all.push_back(each->define());
    }
    std::ranges::sort(all, {}, &Definition::name);
    return all;
  }();
  return sorted;
}

bool has_events(const trace::Reader& reader,
                const std::function<bool(const trace::EventType&)>& wanted) {
  const std::vector<std::uint64_t>& counts = reader.totals().events_by_type;
  for (trace::TypeId id = 0; id < counts.size(); ++id) {
    if (counts[id] != 0 && wanted(reader.types()[id])) return true;
  }
  return false;
}

}  // namespace telltale::report
