// The standard domains' definitions, for bindings that cannot read a C header.
#include <array>
#include <utility>

#include "telltale/gc.h"
#include "telltale/heap.h"
#include "telltale/par.h"

namespace telltale::recorder::standard {

template <std::size_t Number>
constexpr telltale_type* type = nullptr;
constexpr std::size_t first_number = __COUNTER__ + 1;

// The headers are read again, with macros that only number the types.
#pragma push_macro("TELLTALE_DEFINE_POINT_")
#pragma push_macro("TELLTALE_DEFINE_SPAN_")
#undef TELLTALE_DEFINE_POINT_
#undef TELLTALE_DEFINE_SPAN_
#define TELLTALE_DEFINE_SPAN_(id, ...) \
  template <>                          \
  inline constexpr telltale_type* type<__COUNTER__ - first_number> = &::id##_type;
#define TELLTALE_DEFINE_POINT_(shape, timed, id, ...) TELLTALE_DEFINE_SPAN_(id, )
#undef TELLTALE_GC_H
#undef TELLTALE_HEAP_H
#undef TELLTALE_PAR_H
// NOLINTBEGIN(readability-duplicate-include)
#include "telltale/gc.h"
#include "telltale/heap.h"
#include "telltale/par.h"
// NOLINTEND(readability-duplicate-include)
#pragma pop_macro("TELLTALE_DEFINE_POINT_")
#pragma pop_macro("TELLTALE_DEFINE_SPAN_")

constexpr auto types = []<std::size_t... Number>(std::index_sequence<Number...>) {
  return std::array{type<Number>...};
}
(std::make_index_sequence<__COUNTER__ - first_number>());

}  // namespace telltale::recorder::standard

telltale_type* telltale_standard_type(size_t index) {
  using telltale::recorder::standard::types;
  return index < types.size() ? types[index] : nullptr;
}
