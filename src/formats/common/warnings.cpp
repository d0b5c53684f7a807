#include "formats/common/warnings.hpp"

#include <fmt/core.h>

namespace telltale::import {
namespace {

constexpr std::uint64_t damage_shown = 5;

}  // namespace

void Warnings::skipped(std::uint64_t count, std::string_view text) {
  if (count != 0) declare({.reason = fmt::format("{} ({} in all)", text, count), .events = count});
}

void Warnings::other_lines(const Tally& tally) {
  if (tally.count == 0) return;
  remark(
      fmt::format("{}: skipped a line that is not a record ({} in all)", tally.first, tally.count));
}

void Warnings::damage(std::string_view where, std::string_view what) {
  last_place_ = where;
  if (++damaged_ <= damage_shown) {
    const std::string text = fmt::format("{}: {}", where, what);
    if (damaged_ == 1) first_damage_ = text;
    missing(text);
  } else if (damaged_ > max_damage) {
    throw trace::Error(
        fmt::format("{}; giving up after damage in {} more places", first_damage_, max_damage));
  }
}

void Warnings::finish_damage() {
  if (damaged_ > damage_shown) {
    missing(fmt::format("{}: the last of {} more damaged places", last_place_,
                        damaged_ - damage_shown));
  }
  damaged_ = 0;
}

void Warnings::finish(const Source& source) {
  finish_damage();
  if (!source.fault().empty()) missing(source.fault());
}

}  // namespace telltale::import
