// Reads the fields of one line of a Projections log.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "formats/charm/projections_layout.hpp"
#include "formats/common/input/words.hpp"

namespace telltale::import::charm {

class RecordParser {
 public:
  RecordParser(const Sts& sts, int version) : sts_(sts), version_(version) {}

  /// `words` is the line after its type. Surplus fields are ignored.
  bool parse(const RecordLayout& layout, Words words);

  /// In microseconds, as written. One type of record has none.
  [[nodiscard]] std::optional<std::uint64_t> time() const { return time_; }
  /// Valid as long as the line is, and until the next `parse`.
  std::vector<trace::Value>& values() { return values_; }

 private:
  bool parse_item(Item item, Words& words);
  bool parse_integer(Words& words);
  bool parse_index(Words& words);
  bool parse_counters(Words& words);
  bool parse_processors(Words& words);
  bool parse_note(std::string_view rest);

  const Sts& sts_;
  int version_;
  std::optional<std::uint64_t> time_;
  std::vector<trace::Value> values_;
  std::vector<std::int64_t> index_;
  std::vector<std::int64_t> list_;
};

}  // namespace telltale::import::charm
