// Reads a domain's C header a second time, and makes a struct of each event type that it defines:
// `telltale_gc_pause` gives `derived::telltale_gc_pause_fields`, with a member for each field.
//
// Include this inside the domain's namespace, with TELLTALE_DOMAIN naming the header, which has
// been included once already and whose guard has been undefined. gc.hpp shows how.
//
// Addresses are 64-bit numbers. Strings, bytes and arrays are views of their bytes.

// clang-format off
#pragma push_macro("TELLTALE_DEFINE_POINT_")
#pragma push_macro("TELLTALE_DEFINE_SPAN_")
#undef TELLTALE_DEFINE_POINT_
#undef TELLTALE_DEFINE_SPAN_

#define TELLTALE_MEMBER_NUMBER_(code, c_type, name, unit) \
  std::conditional_t<(code) == TELLTALE_ADDRESS, std::uint64_t, c_type> name = {};
#define TELLTALE_MEMBER_NAMED_ TELLTALE_MEMBER_NUMBER_
#define TELLTALE_MEMBER_CSTRING_(code, c_type, name, unit) std::string_view name = {};
#define TELLTALE_MEMBER_SIZED_ TELLTALE_MEMBER_CSTRING_
#define TELLTALE_MEMBER_UNTYPED_ TELLTALE_MEMBER_CSTRING_

#define TELLTALE_ACCESS_NUMBER_(code, c_type, name, unit) , event.name
#define TELLTALE_ACCESS_NAMED_ TELLTALE_ACCESS_NUMBER_
#define TELLTALE_ACCESS_CSTRING_ TELLTALE_ACCESS_NUMBER_
#define TELLTALE_ACCESS_SIZED_ TELLTALE_ACCESS_NUMBER_
#define TELLTALE_ACCESS_UNTYPED_ TELLTALE_ACCESS_NUMBER_

#define TELLTALE_DERIVE_(spans, id, ...)                                                    \
  struct id##_fields {                                                                      \
    TELLTALE_EACH_(TELLTALE_MEMBER_, __VA_ARGS__)                                           \
    static constexpr bool is_span = spans;                                                  \
    static constexpr std::size_t field_count = TELLTALE_COUNT_(__VA_ARGS__);                \
    static const telltale_type& definition() { return ::id##_type; }                        \
    static inline const std::size_t type_number = enlist(definition());                     \
    /* Calls `visit` once, with all the members in order. */                                \
    template <class Event, class Visit>                                                     \
    [[gnu::always_inline]] static void with_members([[maybe_unused]] Event& event,          \
                                                    const Visit& visit) {                   \
      visit(TELLTALE_LIST_(TELLTALE_ACCESS_, TELLTALE_NOTHING_, __VA_ARGS__));              \
    }                                                                                       \
  };
#define TELLTALE_DEFINE_POINT_(shape, timed, id, name, kind, ...) \
  TELLTALE_DERIVE_(false, id, __VA_ARGS__)
#define TELLTALE_DEFINE_SPAN_(id, name, kind, ...) TELLTALE_DERIVE_(true, id, __VA_ARGS__)

namespace derived {
#include TELLTALE_DOMAIN
}

#undef TELLTALE_DOMAIN
#pragma pop_macro("TELLTALE_DEFINE_POINT_")
#pragma pop_macro("TELLTALE_DEFINE_SPAN_")
// clang-format on
