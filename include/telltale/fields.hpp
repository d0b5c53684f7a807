// The C++ types that an event's fields may have, and how each is laid in a row.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>

#include "telltale/telltale.h"

namespace telltale {

struct Address {
  constexpr Address() = default;
  constexpr explicit Address(std::uint64_t address) : value(address) {}
  template <class Pointer>
  requires std::is_pointer_v<Pointer> || std::is_null_pointer_v<Pointer>
  explicit Address(Pointer pointer) : value(reinterpret_cast<std::uintptr_t>(pointer)) {}

  std::uint64_t value = 0;
};

/// An interned string: see `symbol`.
struct Symbol {
  std::uint32_t id = 0;
  bool operator==(const Symbol&) const = default;
};

/// An interned call stack.
struct Stack {
  std::uint32_t id = 0;
  bool operator==(const Stack&) const = default;
};

using Bytes = std::span<const std::byte>;

using Enumerator = telltale_enumerator;

template <class Enum>
constexpr Enumerator enumerator(Enum value, const char* name) {
  return {static_cast<std::int64_t>(value), name};
}

/// `"size"`, `{"size", "bytes"}` or, for an enum, `{"cause", enumerators}`.
struct FieldName {
  // NOLINTNEXTLINE(google-explicit-constructor): names are written as a plain list.
  constexpr FieldName(const char* field_name, const char* field_unit = "")
      : name(field_name), unit(field_unit) {}
  constexpr FieldName(const char* field_name, std::span<const Enumerator> names)
      : name(field_name), enumerators(names) {}

  const char* name;
  const char* unit = "";
  std::span<const Enumerator> enumerators = {};
};

namespace detail {

template <class T>
concept Number = (std::integral<T> && !std::same_as<T, bool> && sizeof(T) <= 8) ||
                 std::same_as<T, float> || std::same_as<T, double>;

template <class T>
inline constexpr int field_type = 0;
template <Number T>
inline constexpr int field_type<T> = std::floating_point<T>
                                         ? (sizeof(T) == 4 ? TELLTALE_F32 : TELLTALE_F64)
                                         : (std::is_signed_v<T> ? TELLTALE_I8 : TELLTALE_U8) +
                                               __builtin_ctz(sizeof(T));
template <class T>
requires std::is_enum_v<T>
inline constexpr int field_type<T> = TELLTALE_ENUM;
template <Number T>
inline constexpr int field_type<std::span<const T>> = int{TELLTALE_ARRAY} + field_type<T>;
template <>
inline constexpr int field_type<bool> = TELLTALE_BOOL;
template <>
inline constexpr int field_type<Address> = TELLTALE_ADDRESS;
template <>
inline constexpr int field_type<Symbol> = TELLTALE_SYMBOL;
template <>
inline constexpr int field_type<Stack> = TELLTALE_STACK;
template <>
inline constexpr int field_type<std::string_view> = TELLTALE_STRING;
template <>
inline constexpr int field_type<Bytes> = TELLTALE_BYTES;

template <class T>
inline constexpr bool is_variable = field_type<T> >= TELLTALE_STRING;

template <class T>
[[gnu::always_inline]] inline telltale_part part_of([[maybe_unused]] const T& value) {
  if constexpr (is_variable<T>) {
    return {value.data(), value.size() * sizeof(*value.data())};
  } else {
    return {nullptr, 0};
  }
}

/// What stands for the value among a row's fields.
template <class T>
[[gnu::always_inline]] inline auto stored(const T& value) {
  if constexpr (is_variable<T>) {
    return static_cast<std::uint32_t>(part_of(value).size);
  } else if constexpr (std::is_enum_v<T>) {
    return static_cast<std::int64_t>(value);
  } else {
    return value;
  }
}

template <class... Fields>
inline constexpr std::size_t fields_size = (std::size_t{0} + ... +
                                            sizeof(decltype(stored(std::declval<Fields>()))));

template <class... Fields>
[[gnu::always_inline]] inline unsigned char* put_fields(unsigned char* out, Fields... values) {
  [[maybe_unused]] const auto put = [&](auto value) __attribute__((always_inline)) {
    out = telltale_put(out, &value, sizeof value);
  };
  (put(stored(values)), ...);
  return out;
}

/// Of the fields and their parts.
template <class... Fields>
[[gnu::always_inline]] inline std::size_t size_in_row(const Fields&... values) {
  return (fields_size<Fields...> + ... + part_of(values).size);
}

template <class... Fields>
[[gnu::always_inline]] inline void fill_row(const telltale_row& row, Fields... values) {
  [[maybe_unused]] unsigned char* out = put_fields(row.fields, values...);
  ((out = telltale_put(out, part_of(values).data, part_of(values).size)), ...);
}

/// Values as the library's out-of-line functions take them.
template <class... Fields>
struct Packed {
  explicit Packed(const Fields&... values) {
    put_fields(fields.data(), values...);
    [[maybe_unused]] std::size_t count = 0;
    ((is_variable<Fields> ? void(parts[count++] = part_of(values)) : void()), ...);
  }

  std::array<unsigned char, fields_size<Fields...>> fields;
  std::array<telltale_part, (std::size_t{0} + ... + is_variable<Fields>)> parts;
};

}  // namespace detail
}  // namespace telltale
