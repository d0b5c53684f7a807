#include "base/units.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <span>
#include <stdexcept>

#include "base/text.hpp"

namespace telltale {
inline namespace base {
namespace {

struct Unit {
  std::string_view name;
  std::uint64_t scale;
};

constexpr std::uint64_t one_second = 1'000'000'000;

// Decimal digits are scaled as integers, so that a time printed to the nanosecond reads back
// exactly however late it is.
std::uint64_t parse_quantity(std::string_view text, std::span<const Unit> units,
                             std::string_view expected) {
  const auto refuse = [&] {
    return std::invalid_argument(fmt::format("'{}' is not {}", text, expected));
  };
  const std::size_t number_end = std::min(text.find_first_not_of("0123456789."), text.size());
  std::string digits(text.substr(0, number_end));
  const std::string suffix =
      folded(text.substr(std::min(text.find_first_not_of(' ', number_end), text.size())));

  __uint128_t divisor = 1;
  if (const std::size_t point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    for (std::size_t i = point; i < digits.size() && i < point + 30; ++i) divisor *= 10;
  }
  std::uint64_t mantissa = 0;
  const char* end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, mantissa);
  if (error != std::errc{} || stop != end) throw refuse();
  if (mantissa == 0 && suffix.empty()) return 0;

  const auto unit = std::ranges::find(units, suffix, &Unit::name);
  if (unit == units.end()) throw refuse();
  const __uint128_t value = (__uint128_t{mantissa} * unit->scale + divisor / 2) / divisor;
  if (value > std::numeric_limits<std::int64_t>::max()) {
    throw std::invalid_argument(fmt::format("'{}' is too large", text));
  }
  return static_cast<std::uint64_t>(value);
}

// `units` ascend from a scale of 1, which is shown without decimals.
std::string format_quantity(double value, std::span<const Unit> units) {
  std::size_t index = 0;
  const auto scale = [&](std::size_t i) { return static_cast<double>(units[i].scale); };
  while (index + 1 < units.size() && std::abs(value) + scale(index) / 2 >= scale(index + 1))
    ++index;
  const double scaled = value / scale(index);
  int decimals = 0;
  if (index != 0 && std::abs(scaled) < 99.95) decimals = std::abs(scaled) < 9.995 ? 2 : 1;
  return fmt::format("{:.{}f} {}", scaled, decimals, units[index].name);
}

}  // namespace

std::int64_t parse_duration(std::string_view text) {
  static constexpr auto units = std::to_array<Unit>({{"ns", 1},
                                                     {"us", 1000},
                                                     {"\u00b5s", 1000},
                                                     {"\u03bcs", 1000},
                                                     {"ms", 1'000'000},
                                                     {"s", one_second},
                                                     {"m", 60 * one_second},
                                                     {"min", 60 * one_second},
                                                     {"h", 3600 * one_second},
                                                     {"d", 86400 * one_second}});
  return static_cast<std::int64_t>(
      parse_quantity(text, units, "a time with a unit, such as 250us, 10ms or 1.5s"));
}

std::uint64_t parse_size(std::string_view text) {
  static constexpr auto units = std::to_array<Unit>({
      {"", 1},
      {"b", 1},  //
      {"k", 1ULL << 10},
      {"kb", 1ULL << 10},
      {"kib", 1ULL << 10},  //
      {"m", 1ULL << 20},
      {"mb", 1ULL << 20},
      {"mib", 1ULL << 20},  //
      {"g", 1ULL << 30},
      {"gb", 1ULL << 30},
      {"gib", 1ULL << 30},  //
      {"t", 1ULL << 40},
      {"tb", 1ULL << 40},
      {"tib", 1ULL << 40},
  });
  return parse_quantity(text, units, "a size, such as 4096, 64K or 1.5M");
}

std::uint64_t parse_count(std::string_view text) {
  std::uint64_t count = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, count);
  if (error != std::errc{} || stop != end) {
    throw std::invalid_argument(fmt::format("'{}' is not a whole number, 0 or more", text));
  }
  return count;
}

std::string format_duration(double nanoseconds) {
  static constexpr auto units =
      std::to_array<Unit>({{"ns", 1}, {"us", 1000}, {"ms", 1'000'000}, {"s", one_second}});
  static constexpr auto long_units =
      std::to_array<Unit>({{"ns", 1}, {"min", 60 * one_second}, {"h", 3600 * one_second}});
  if (std::abs(nanoseconds) >= 1e12) return format_quantity(nanoseconds, long_units);
  return format_quantity(nanoseconds, units);
}

std::string format_time(std::int64_t nanoseconds) {
  const auto bits = static_cast<std::uint64_t>(nanoseconds);
  const std::uint64_t magnitude = nanoseconds < 0 ? 0 - bits : bits;
  return fmt::format("{}{}.{:06}s", nanoseconds < 0 ? "-" : "", magnitude / one_second,
                     magnitude % one_second / 1000);
}

std::string format_size(double bytes) {
  static constexpr auto units = std::to_array<Unit>({{"B", 1},
                                                     {"KiB", 1ULL << 10},
                                                     {"MiB", 1ULL << 20},
                                                     {"GiB", 1ULL << 30},
                                                     {"TiB", 1ULL << 40}});
  return format_quantity(bytes, units);
}

std::string format_count(std::uint64_t count) {
  return fmt::format("{}", fmt::group_digits(count));
}

std::string format_count(std::uint64_t count, std::string_view noun) {
  const char* plural = noun.ends_with("ss") ? "es" : "s";
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : plural);
}

std::string format_share(double fraction) { return fmt::format("{:.1f}%", fraction * 100); }

}  // namespace base
}  // namespace telltale
