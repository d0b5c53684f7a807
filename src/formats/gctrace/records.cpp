#include "formats/gctrace/records.hpp"

#include <algorithm>

#include "formats/common/input/words.hpp"
#include "formats/gctrace/heap_writer.hpp"

namespace telltale::import::gctrace {
namespace {

bool is_one_of(char letter, std::string_view letters) {
  return std::find(letters.begin(), letters.end(), letter) != letters.end();
}

std::optional<std::size_t> mmtk_field_count(char tag) {
  if (is_one_of(tag, "AaIi")) return 4;
  if (tag == 'U') return 3;
  if (is_one_of(tag, "BTSD")) return 2;
  return std::nullopt;
}

std::string_view garcosim_fault(const GarcosimRecord& record) {
  using enum GarcosimRecord::Attribute;
  constexpr std::uint64_t limit = std::uint64_t{1} << 31;
  const auto& values = record.values;
  switch (record.operation) {
    case 'a':
      return values[object] != 0 && record.has(size) ? "" : "'a' needs S, and O above 0";
    case '+':
    case '-':
      return record.has(object) ? "" : "a change of roots needs O";
    case 'w':
      if (values[parent] == 0 || !record.has(slot) || !record.has(object)) {
        return "'w' needs #, O, and P above 0";
      }
      return values[slot] < limit ? "" : "# is past the limit of 2^31 slots";
    case 'c':
      if (!record.has(class_id) || !record.has(offset) || !record.has(object)) {
        return "'c' needs C, F and O";
      }
      return (values[class_id] | values[offset]) >> 32 == 0 ? "" : "C or F is 2^32 or more";
    case 'x':
      return record.has(lock) && values[lock] <= 1 ? "" : "'x' needs L0 or L1";
    default:
      return record.has(object) || record.has(parent) || record.has(class_id)
                 ? ""
                 : "an access needs O, P or C";
  }
}

/// False unless `word` is a character and a number.
bool take_attribute(std::string_view word, GarcosimRecord& record) {
  if (word.size() < 2 || (word[0] >= '0' && word[0] <= '9')) return false;
  Words number(word.substr(1));
  const auto& letters = GarcosimRecord::letters;
  const std::size_t place = std::find(letters.begin(), letters.end(), word[0]) - letters.begin();
  if (place == letters.size()) {
    std::int64_t unused = 0;
    return number.decimal(unused);
  }
  record.present |= 1U << place;
  return number.decimal(record.values[place]);
}

bool has_elephant_fields(char tag, std::size_t count, Dialect dialect) {
  if (dialect == Dialect::et3) {
    return (is_one_of(tag, "NA") && count == 6) || (tag == 'U' && count == 4) ||
           (is_one_of(tag, "MWD") && count == 3) || (tag == 'E' && count == 2);
  }
  return (is_one_of(tag, "NAIPV") && count == 6) || (is_one_of(tag, "UC") && count == 5) ||
         (is_one_of(tag, "UXTH") && count == 4) || (is_one_of(tag, "ME") && count == 3) ||
         (is_one_of(tag, "DR") && count == 2);
}

bool take_elephant_field(std::string_view word, bool is_decimal, std::uint64_t& value) {
  if (is_decimal) return Words(word).decimal(value);
  return Words(word.substr(word.starts_with("0x") || word.starts_with("0X") ? 2 : 0)).hex(value);
}

}  // namespace

std::optional<MmtkRecord> parse_mmtk(std::string_view line) {
  Words words(line);
  const std::string_view tag = words.word();
  if ((tag == "GCB" || tag == "GCE") && words.empty()) {
    return MmtkRecord{.tag = tag == "GCB" ? '[' : ']'};
  }
  const auto count = tag.size() == 1 ? mmtk_field_count(tag[0]) : std::nullopt;
  if (!count) return std::nullopt;
  MmtkRecord record{.tag = tag[0]};
  for (std::size_t i = 0; i < *count; ++i) {
    const std::string_view word = words.word();
    if (i == 0) record.word_size = word.size() == 10 ? 4 : 8;
    if (word.size() != 2 + 2 * record.word_size || !word.starts_with("0x") ||
        !Words(word.substr(2)).hex(record.fields[i])) {
      return std::nullopt;
    }
  }
  return words.empty() ? std::optional(record) : std::nullopt;
}

std::optional<GarcosimRecord> parse_garcosim(std::string_view line) {
  Words words(line);
  const std::string_view operation = words.word();
  if (operation.empty() || !is_one_of(operation[0], "a+-wcrsx")) return std::nullopt;
  GarcosimRecord record;
  record.operation = operation[0];
  if (operation.size() != 1) record.fault = "the operation is not one character";
  for (auto word = words.word(); !word.empty() && word[0] != '%'; word = words.word()) {
    if (!take_attribute(word, record)) record.fault = "an attribute is not a letter and a number";
  }
  if (record.fault.empty()) record.fault = garcosim_fault(record);
  return record;
}

std::optional<ElephantRecord> parse_elephant(std::string_view line, Dialect dialect) {
  Words words(line);
  const std::string_view tag = words.word();
  if (tag.size() != 1) return std::nullopt;
  ElephantRecord record;
  record.tag = tag[0];
  const bool allocates = is_one_of(record.tag, "NAIPV");
  const bool is_decimal = dialect == Dialect::et3 || record.tag == 'C';
  for (auto word = words.word(); !word.empty(); word = words.word(), ++record.count) {
    if (record.count == record.fields.size()) return std::nullopt;
    if (allocates && record.count == 3) record.site = word;
    if (allocates && record.count == 2) {
      record.type = word;
      if (dialect == Dialect::et1) continue;
    }
    if (!take_elephant_field(word, is_decimal, record.fields[record.count])) return std::nullopt;
  }
  if (!has_elephant_fields(record.tag, record.count, dialect)) return std::nullopt;
  if (allocates && record.fields[0] == 0) return std::nullopt;
  return record;
}

std::optional<Dialect> dialect_of(std::string_view head) {
  std::array<std::size_t, 4> votes{};
  const auto vote = [&](Dialect dialect, bool reads) {
    votes[static_cast<std::size_t>(dialect)] += reads ? 1 : 0;
  };
  std::size_t lines = 0;
  for (head = without_mark(head); !head.empty();) {
    const std::string_view line = head.substr(0, head.find('\n'));
    head.remove_prefix(std::min(head.size(), line.size() + 1));
    if (is_empty_line(line)) continue;
    ++lines;
    const auto garcosim = parse_garcosim(line);
    vote(Dialect::garcosim, garcosim && garcosim->fault.empty());
    vote(Dialect::mmtk, parse_mmtk(line).has_value());
    vote(Dialect::et1, parse_elephant(line, Dialect::et1).has_value());
    vote(Dialect::et3, parse_elephant(line, Dialect::et3).has_value());
  }
  // A tie goes to the earlier, stricter format. Only MMTk's records may be a few among other lines.
  const auto* const most = std::max_element(votes.begin(), votes.end());
  if (*most != 0 && *most * 2 >= lines) return static_cast<Dialect>(most - votes.begin());
  if (votes[static_cast<std::size_t>(Dialect::mmtk)] != 0) return Dialect::mmtk;
  return std::nullopt;
}

}  // namespace telltale::import::gctrace
