// Event types for C++. Define each once, with static storage; it registers on first use.
//
//   inline constinit telltale::Event<telltale::Address, std::uint32_t> alloc{
//       "vm.alloc", {"address", {"size", "bytes"}}, {.kind = "object"}};
//
// Every emit is a guest, in the sense of telltale.h.
#pragma once

#include <tuple>
#include <utility>

#include "telltale/fields.hpp"

namespace telltale {

struct TypeOptions {
  const char* kind = "";  ///< The domain, if empty.
  const char* description = "";
  std::uint32_t sample_every = 0;  ///< Keep one event in this many, at random.
  std::int64_t threshold_ns = 0;   ///< Leave out shorter spans.
};

namespace detail {

struct NoFields {};

template <telltale_shape Shape, class... Fields>
class Type {
  static_assert(((field_type<Fields> != 0) && ...),
                "telltale: a field must be an integer, bool, float, double, enum, Address, Symbol, "
                "Stack, std::string_view, Bytes or std::span<const NUMBER>");
  static_assert(sizeof...(Fields) <= TELLTALE_MAX_FIELDS, "telltale: at most 64 fields");

 public:
  template <std::size_t Count>
  constexpr Type(const char* name, const FieldName (&names)[Count], const TypeOptions& options = {})
      : type_(describe(name, options)) {
    static_assert(Count == sizeof...(Fields), "telltale: give exactly one name for each field");
    constexpr std::array<int, sizeof...(Fields)> types{field_type<Fields>...};
    for (std::size_t i = 0; i < types.size(); ++i) {
      fields_[i] = {names[i].name, types[i], names[i].unit, names[i].enumerators.data(),
                    names[i].enumerators.size()};
    }
  }
  constexpr explicit Type(const char* name, NoFields /*names*/ = {},
                          const TypeOptions& options = {})
      : type_(describe(name, options)) {
    static_assert(sizeof...(Fields) == 0, "telltale: give exactly one name for each field");
  }
  Type(const Type&) = delete;
  Type& operator=(const Type&) = delete;

  /// For skipping work that only an event needs.
  [[nodiscard]] bool enabled() { return gate_on() && telltale_enabled(&type_); }
  [[nodiscard]] telltale_type& definition() { return type_; }

 protected:
  [[gnu::always_inline]] std::uint32_t gate() const { return telltale_load_gate(&type_.gate); }
  [[gnu::always_inline]] bool gate_on() const { return (gate() & TELLTALE_GATE_ON) != 0; }

  void emit_at(std::int64_t time, std::int64_t duration, const Fields&... values) {
    if (!gate_on()) return;
    const Packed<Fields...> packed(values...);
    telltale_packed_emit_at(&type_, time, duration, packed.fields.data(), packed.parts.data());
  }

 private:
  constexpr telltale_type describe(const char* name, const TypeOptions& options) {
    return {&telltale_unregistered_gate,
            name,
            options.kind,
            options.description,
            Shape,
            fields_.data(),
            sizeof...(Fields),
            options.sample_every,
            options.threshold_ns};
  }

  std::array<telltale_field, sizeof...(Fields)> fields_{};
  telltale_type type_;
};

template <telltale_shape Shape, class... Fields>
class Point : public Type<Shape, Fields...> {
 public:
  using Type<Shape, Fields...>::Type;

  [[gnu::always_inline]] void operator()(Fields... values) {
    const std::uint32_t gate = this->gate();
    if ((gate & TELLTALE_GATE_ON) == 0) return;
    telltale_row row{};
    if (!telltale_row_open(&row, gate, size_in_row(values...), Shape != TELLTALE_SHAPE_UNTIMED)) {
      detour(values...);
      return;
    }
    fill_row(row, values...);
    telltale_row_commit(&row);
  }

  /// `time` is in nanoseconds of CLOCK_MONOTONIC, as `now` gives, and may run backwards.
  void at(std::int64_t time, Fields... values) { this->emit_at(time, 0, values...); }

 private:
  [[gnu::noinline, gnu::cold]] void detour(Fields... values) {
    const Packed<Fields...> packed(values...);
    telltale_packed_emit(&this->definition(), packed.fields.data(), packed.parts.data());
  }
};

}  // namespace detail

/// An instant.
template <class... Fields>
class Event : public detail::Point<TELLTALE_SHAPE_INSTANT, Fields...> {
 public:
  using detail::Point<TELLTALE_SHAPE_INSTANT, Fields...>::Point;
};

/// An instant whose numbers are levels, such as a heap's size.
template <class... Fields>
class Counter : public detail::Point<TELLTALE_SHAPE_COUNTER, Fields...> {
 public:
  using detail::Point<TELLTALE_SHAPE_COUNTER, Fields...>::Point;
};

/// Reads no clock: it keeps its place in the stream and takes the time of the event before it.
template <class... Fields>
class Untimed : public detail::Point<TELLTALE_SHAPE_UNTIMED, Fields...> {
 public:
  using detail::Point<TELLTALE_SHAPE_UNTIMED, Fields...>::Point;
};

/// A span that has begun. It ends when it is destroyed, if not before, on any thread. Fields are
/// recorded at the end, so the strings and arrays that they view must last until then.
template <class... Fields>
class [[nodiscard]] OpenSpan {
 public:
  OpenSpan() { span_.tag = 0; }
  [[gnu::always_inline]] OpenSpan(telltale_type& type, Fields... values)
      : type_(&type), values_(values...) {
    const std::uint32_t gate = telltale_load_gate(&type.gate);
    telltale_row row{};
    if ((gate & TELLTALE_GATE_ON) == 0) {
      span_.tag = 0;
    } else if (telltale_span_open(&row, &span_, gate, detail::size_in_row(values...))) {
      detail::fill_row(row, values...);
      telltale_span_publish(&row, &span_);
    } else {
      begin_detour();
    }
  }
  OpenSpan(OpenSpan&& other) noexcept : type_(other.type_), values_(std::move(other.values_)) {
    span_.tag = 0;
    telltale_move_span(&span_, &other.span_);
  }
  OpenSpan& operator=(OpenSpan&& other) noexcept {
    if (this != &other) {
      end();
      type_ = other.type_;
      values_ = other.values_;
      telltale_move_span(&span_, &other.span_);
    }
    return *this;
  }
  [[gnu::always_inline]] ~OpenSpan() { end(); }

  /// Fills in a field that was not known at the beginning.
  template <std::size_t Index>
  void set(std::tuple_element_t<Index, std::tuple<Fields...>> value) {
    std::get<Index>(values_) = value;
  }

  [[gnu::always_inline]] void end() {
    if (span_.tag != 0) end_with_values(std::index_sequence_for<Fields...>());
  }
  [[gnu::always_inline]] void end(Fields... values) requires(sizeof...(Fields) != 0) {
    values_ = {values...};
    end();
  }

 private:
  template <std::size_t... Index>
  [[gnu::always_inline]] void end_with_values(std::index_sequence<Index...> /*indices*/) {
    telltale_row row{};
    const std::size_t size = detail::size_in_row(std::get<Index>(values_)...);
    if (telltale_span_close(&row, &span_, &type_->gate, size)) {
      detail::fill_row(row, std::get<Index>(values_)...);
      telltale_span_commit(&row, &span_);
    } else if (span_.tag != 0) {
      end_detour();
    }
  }
  [[gnu::noinline, gnu::cold]] void begin_detour() {
    const auto packed = std::make_from_tuple<detail::Packed<Fields...>>(values_);
    span_.tag = 0;
    telltale_packed_begin(&span_, type_, packed.fields.data(), packed.parts.data());
  }
  [[gnu::noinline, gnu::cold]] void end_detour() {
    const auto packed = std::make_from_tuple<detail::Packed<Fields...>>(values_);
    telltale_packed_end(&span_, packed.fields.data(), packed.parts.data());
  }

  telltale_span span_;
  telltale_type* type_ = nullptr;
  std::tuple<Fields...> values_{};
};

template <class... Fields>
class Span : public detail::Type<TELLTALE_SHAPE_SPAN, Fields...> {
 public:
  using detail::Type<TELLTALE_SHAPE_SPAN, Fields...>::Type;

  [[gnu::always_inline]] OpenSpan<Fields...> begin(Fields... values) {
    return {this->definition(), values...};
  }
  /// A span that the caller timed, in nanoseconds of CLOCK_MONOTONIC.
  void at(std::int64_t start, std::int64_t duration, Fields... values) {
    this->emit_at(start, duration, values...);
  }
};

}  // namespace telltale

#define TELLTALE_SCOPE_NAME_(line) TELLTALE_JOIN_(telltale_scope_, line)

/// `TELLTALE_SCOPE(mark.begin(depth));` keeps a span open to the end of the scope, and under
/// TELLTALE_DISABLE does not evaluate its arguments.
#ifdef TELLTALE_DISABLE
#define TELLTALE_SCOPE(...) TELLTALE(__VA_ARGS__)
#else
#define TELLTALE_SCOPE(...) const auto TELLTALE_SCOPE_NAME_(__LINE__) = __VA_ARGS__
#endif
