// Takes a line of prose and figures apart from the left, as runtimes print them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace telltale::logs {

constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// A function that returns false has taken nothing.
class Scanner {
 public:
  /// No figure is larger, so that a few may be added without overflow.
  static constexpr std::int64_t largest = std::int64_t{1} << 61;

  explicit constexpr Scanner(std::string_view text) : rest_(text) {}

  [[nodiscard]] std::string_view rest() const { return rest_; }
  [[nodiscard]] bool empty() const { return rest_.empty(); }

  bool take(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }
  /// Takes all up to the end of the next `text`.
  bool seek(std::string_view text) {
    std::string_view before;
    return until(text, before);
  }
  bool until(std::string_view text, std::string_view& before) {
    const std::size_t place = rest_.find(text);
    if (place == std::string_view::npos) return false;
    before = rest_.substr(0, place);
    rest_.remove_prefix(place + text.size());
    return true;
  }
  /// Always true, so that it can stand in a chain.
  bool spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size()));
    return true;
  }

  bool integer(std::int64_t& value) {
    std::size_t size = 0;
    std::uint64_t sum = 0;
    for (; size < rest_.size() && is_digit(rest_[size]); ++size) sum = sum * 10 + digit_at(size);
    if (size == 0 || size > 19 || sum > largest) return false;
    value = static_cast<std::int64_t>(sum);
    rest_.remove_prefix(size);
    return true;
  }

  /// Gives the figure times `unit`, exactly and rounded down. A runtime that prints in its user's
  /// locale may have a comma for the point.
  bool figure(std::int64_t& value, std::int64_t unit) {
    Scanner ahead = *this;
    std::int64_t whole = 0;
    if (!ahead.integer(whole) || __builtin_mul_overflow(whole, unit, &whole) || whole > largest) {
      return false;
    }
    value = whole + ahead.fraction(unit);
    *this = ahead;
    return true;
  }

 private:
  [[nodiscard]] int digit_at(std::size_t place) const { return rest_[place] - '0'; }

  /// `unit` is at most 2^32.
  std::int64_t fraction(std::int64_t unit) {
    if (rest_.size() < 2 || (rest_[0] != '.' && rest_[0] != ',') || !is_digit(rest_[1])) return 0;
    std::int64_t numerator = 0;
    std::int64_t denominator = 1;
    std::size_t size = 1;
    for (; size < rest_.size() && is_digit(rest_[size]); ++size) {
      if (size > 9) continue;
      numerator = numerator * 10 + digit_at(size);
      denominator *= 10;
    }
    rest_.remove_prefix(size);
    return numerator * unit / denominator;
  }

  std::string_view rest_;
};

}  // namespace telltale::logs
