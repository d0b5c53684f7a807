// What the messages of a JVM's unified log say. The probe and the importer both read them.
#pragma once

#include <optional>

#include "guest/logs/scanner.hpp"
#include "guest/os/text.hpp"
#include "telltale/gc.h"

namespace telltale::logs::jvm {

struct Sizes {
  std::int64_t before = 0;
  std::int64_t after = 0;
  std::int64_t capacity = 0;  ///< 0 for ZGC, which gives percentages.
};

/// A message's title, and the figures after it: `Pause Full (System.gc()) 9M->1M(34M) 5.581ms`.
struct Summary {
  std::string_view title;
  std::optional<Sizes> sizes = {};
  std::optional<std::int64_t> duration = {};
};

struct Safepoint {
  std::string_view operation;
  std::int64_t reaching = 0;
  std::int64_t total = 0;
};

struct Yield {
  std::uint64_t condemned = 0;
  std::uint64_t surviving = 0;
  std::uint64_t promoted = 0;
};

inline std::string_view without_spaces(std::string_view text) {
  text = ring::from(text, text.find_first_not_of(' '));
  return ring::before(text, text.find_last_not_of(" \t\r") + 1);
}

inline bool take_size(Scanner& in, std::int64_t& bytes) {
  if (!in.integer(bytes) || bytes >> 31 != 0) return false;
  const int shift = in.take("K") ? 10 : in.take("M") ? 20 : in.take("G") ? 30 : 0;
  bytes <<= shift;
  return true;
}

/// `9M->1M(34M)`, `9856K(11072K)->1215K(11072K)`, `18M(14%)->22M(17%)`, or regions: `7->0(37)`.
inline std::optional<Sizes> parse_sizes(std::string_view text) {
  Scanner in(text);
  Sizes sizes;
  if (!take_size(in, sizes.before) || (in.take("(") && !in.seek(")")) || !in.take("->") ||
      !take_size(in, sizes.after)) {
    return std::nullopt;
  }
  if (!in.take("(") || !take_size(in, sizes.capacity) || !in.take(")")) sizes.capacity = 0;
  return sizes;
}

inline Summary summarise(std::string_view message) {
  Summary summary{without_spaces(message)};
  const auto last_word = [&] { return ring::from(summary.title, summary.title.rfind(' ') + 1); };
  const auto drop = [&](std::string_view word) {
    summary.title = without_spaces(ring::before(summary.title, summary.title.size() - word.size()));
  };
  std::string_view word = last_word();
  const bool in_millis = word.ends_with("ms");
  Scanner in(word);
  if (std::int64_t duration = 0; in.figure(duration, in_millis ? 1'000'000 : 1'000'000'000) &&
                                 in.rest() == (in_millis ? "ms" : "s")) {
    summary.duration = duration;
    drop(word);
    word = last_word();
  }
  if ((summary.sizes = parse_sizes(word))) drop(word);
  return summary;
}

/// Up to the first bracket, where figures and causes begin.
inline std::string_view name_in(std::string_view title) {
  return without_spaces(ring::before(title, title.find_first_of("(,")));
}

/// Nothing for a pause that is only a step of a concurrent cycle.
inline std::optional<std::int32_t> generation_of(std::string_view title) {
  if (title.starts_with("Pause Young (Mixed)") || title.starts_with("Pause Mixed")) return 1;
  if (title.starts_with("Pause Young") || title.starts_with("Pause Initial Mark (")) return 0;
  if (title.starts_with("Pause Full") || title.starts_with("Pause Degenerated")) {
    return TELLTALE_GC_FULL;
  }
  return std::nullopt;
}

inline bool is_z_collection(std::string_view title) {
  return title.starts_with("Garbage Collection") || title.starts_with("Minor Collection") ||
         title.starts_with("Major Collection");
}

/// As JDK 13 and later write it.
inline std::optional<Safepoint> parse_safepoint(std::string_view message) {
  Scanner in(message);
  Safepoint safepoint;
  const bool read = in.take("Safepoint \"") && in.until("\"", safepoint.operation) &&
                    in.seek("Reaching safepoint: ") && in.integer(safepoint.reaching) &&
                    in.seek("Total: ") && in.integer(safepoint.total) && in.take(" ns");
  return read ? std::optional(safepoint) : std::nullopt;
}

/// Shenandoah's reason for a cycle, without the figures that would make each a different one.
inline std::optional<std::string_view> parse_trigger(std::string_view message) {
  Scanner in(message);
  if (!in.take("Trigger") || !in.seek(": ")) return std::nullopt;
  return name_in(ring::before(in.rest(), in.rest().find_first_of("0123456789")));
}

/// The sizes that a JVM gives once, as it starts.
struct HeapSettings {
  std::int64_t limit = 0;
  std::int64_t region_size = 0;

  void take(std::string_view message) {
    Scanner in(message);
    std::int64_t size = 0;
    if (in.take("Heap Max Capacity: ") || in.take("Max Capacity: ")) {
      if (take_size(in, size)) limit = size;
    } else if (in.take("Heap Region Size: ") || in.take("Heap region size: ")) {
      if (take_size(in, size)) region_size = size;
    }
  }
};

/// What the lines inside one pause say of the young and the old generation.
class Generations {
 public:
  void take(std::string_view message, std::int64_t region_size) {
    Scanner in(message);
    std::string_view space;
    if (!in.until(": ", space)) return;
    const bool is_young = space == "DefNew" || space == "PSYoungGen" || space == "Eden regions" ||
                          space == "Survivor regions";
    if (!is_young && space != "Tenured" && !space.ends_with("OldGen") && space != "Old regions") {
      return;
    }
    const std::int64_t unit = space.ends_with("regions") ? region_size : 1;
    const auto sizes = parse_sizes(in.rest());
    if (!sizes || unit == 0 ||
        std::max(sizes->before, sizes->after) > Scanner::largest / 4 / unit) {
      return;
    }
    std::optional<Sizes>& sum = is_young ? young_ : old_;
    const Sizes eden = space == "Survivor regions" && sum ? *sum : Sizes{};
    sum = {std::min(eden.before + sizes->before * unit, Scanner::largest),
           std::min(eden.after + sizes->after * unit, Scanner::largest)};
  }

  /// Zeros if it is not known.
  [[nodiscard]] Yield yield(std::int32_t generation, const std::optional<Sizes>& whole) const {
    const auto bytes = [](std::int64_t size) { return static_cast<std::uint64_t>(size); };
    if (generation == TELLTALE_GC_FULL && whole) {
      return {bytes(whole->before), bytes(std::min(whole->after, whole->before))};
    }
    if (generation != 0 || !young_ || !old_) return {};
    const auto promoted = std::clamp<std::int64_t>(old_->after - old_->before, 0, young_->before);
    return {bytes(young_->before), bytes(std::min(young_->after + promoted, young_->before)),
            bytes(promoted)};
  }

 private:
  std::optional<Sizes> young_;
  std::optional<Sizes> old_;
};

}  // namespace telltale::logs::jvm
