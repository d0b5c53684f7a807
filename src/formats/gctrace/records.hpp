// One line of each format, taken apart. The formats use the same letters for different things, so
// these also tell them apart: a file is in the format that reads most of its first lines.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace telltale::import::gctrace {

enum class Dialect : std::uint8_t { mmtk, garcosim, et3, et1 };

std::optional<Dialect> dialect_of(std::string_view head);

struct MmtkRecord {
  char tag = 0;                 ///< `[` for GCB and `]` for GCE.
  std::uint64_t word_size = 0;  ///< 0 if it has no fields.
  std::array<std::uint64_t, 4> fields{};
};

std::optional<MmtkRecord> parse_mmtk(std::string_view line);

struct GarcosimRecord {
  /// Those that matter, in the order of `Attribute`.
  static constexpr std::string_view letters = "TOPC#SFL";
  enum Attribute : std::uint8_t { thread, object, parent, class_id, slot, size, offset, lock };

  char operation = 0;
  unsigned present = 0;  ///< A bit for each attribute.
  std::array<std::uint64_t, letters.size()> values{};
  std::string_view fault;  ///< Why it cannot be used; empty if it can.

  [[nodiscard]] bool has(Attribute attribute) const { return (present >> attribute & 1) != 0; }
};

/// Nothing if the operation is unknown.
std::optional<GarcosimRecord> parse_garcosim(std::string_view line);

struct ElephantRecord {
  char tag = 0;
  std::size_t count = 0;
  std::array<std::uint64_t, 6> fields{};
  std::string_view type;  ///< Of an allocation, as written; its field is 0.
  std::string_view site;
};

/// For `Dialect::et1` or `Dialect::et3`.
std::optional<ElephantRecord> parse_elephant(std::string_view line, Dialect dialect);

}  // namespace telltale::import::gctrace
