#include "formats/charm/projections_parser.hpp"

#include <span>

namespace telltale::import::charm {
namespace {

/// Some writers print -1 as an unsigned number.
bool read_integer(Words& words, std::int64_t& value) {
  if (words.decimal(value)) return true;
  std::uint64_t large = 0;
  if (!words.decimal(large)) return false;
  value = static_cast<std::int64_t>(large);
  return true;
}

bool read_integers(Words& words, std::size_t count, std::vector<std::int64_t>& values) {
  values.clear();
  for (std::int64_t value = 0; values.size() < count; values.push_back(value)) {
    if (!read_integer(words, value)) return false;
  }
  return true;
}

}  // namespace

bool RecordParser::parse(const RecordLayout& layout, Words words) {
  values_.clear();
  time_.reset();
  for (const Item item : layout.items) {
    // The common items are read here, where `words` stays in registers.
    std::int64_t value = 0;
    if (item == Item::integer && words.decimal(value)) {
      values_.emplace_back(value);
    } else if (item == Item::time) {
      if (!words.decimal(value) || value < 0) return false;
      time_ = value;
    } else {
      Words rest = words;
      if (!parse_item(item, rest)) return false;
      words = rest;
    }
  }
  return true;
}

bool RecordParser::parse_integer(Words& words) {
  std::int64_t value = 0;
  if (!read_integer(words, value)) return false;
  values_.emplace_back(value);
  return true;
}

bool RecordParser::parse_item(Item item, Words& words) {
  double real = 0;
  switch (item) {
    case Item::real:
      if (!words.real(real)) return false;
      values_.emplace_back(real);
      return true;
    case Item::nesting:
      if (!words.empty()) break;
      values_.emplace_back(0);
      return true;
    case Item::old_entry:
      if (words.count() >= 5) break;
      values_.emplace_back(-1);
      return true;
    case Item::index:
      return parse_index(words);
    case Item::counters:
      return parse_counters(words);
    case Item::processors:
      return parse_processors(words);
    case Item::rest:
      values_.emplace_back(trimmed(words.rest()));
      return true;
    case Item::note:
      return parse_note(words.rest());
    case Item::integer:
    case Item::time:
      break;
  }
  return parse_integer(words);
}

bool RecordParser::parse_index(Words& words) {
  std::size_t count = version_ < 70 ? 3 : 4;
  if (version_ >= 90) {
    const auto entry = sts_.entries.find(static_cast<std::int64_t>(values_[1].bits()));
    const auto chare =
        entry != sts_.entries.end() ? sts_.chares.find(entry->second.chare) : sts_.chares.end();
    if (chare == sts_.chares.end()) {
      // With nothing to go by, it is all that comes before the CPU time and the counters.
      const std::size_t left = words.count();
      if (left <= sts_.counter_count) return false;
      count = left - 1 - sts_.counter_count;
    } else if (chare->second.dimensions >= 1) {
      count = chare->second.dimensions;
    }
  }
  if (!read_integers(words, count, index_)) return false;
  values_.emplace_back(std::span<const std::int64_t>(index_));
  return true;
}

bool RecordParser::parse_counters(Words& words) {
  // Early writers put the number of values first.
  if (version_ <= 70 && words.count() > sts_.counter_count) words.word();
  if (!read_integers(words, sts_.counter_count, list_)) return false;
  values_.emplace_back(std::span<const std::int64_t>(list_));
  return true;
}

bool RecordParser::parse_processors(Words& words) {
  // Later writers repeat the count, under the same version; early ones put -1 for "unknown".
  if (words.count() == values_.back().bits() + 1) words.word();
  if (!read_integers(words, words.count(), list_)) return false;
  if (list_.size() == 1 && list_[0] == -1) list_.clear();
  values_.emplace_back(std::span<const std::int64_t>(list_));
  return true;
}

// Later writers put no blank between the length and the text, which may start with a digit.
bool RecordParser::parse_note(std::string_view rest) {
  rest.remove_prefix(std::min(rest.find_first_not_of(" \t"), rest.size()));
  const std::size_t digits = std::min(rest.find_first_not_of("0123456789"), rest.size());
  if (digits == 0) return false;
  std::size_t length = 0;
  for (std::size_t taken = 1; taken <= digits && length <= rest.size(); ++taken) {
    length = length * 10 + (rest[taken - 1] - '0');
    if (length == rest.size() - taken) {
      values_.emplace_back(rest.substr(taken));
      return true;
    }
  }
  if (digits < rest.size() && !is_blank(rest[digits])) return false;
  values_.emplace_back(rest.substr(std::min(digits + 1, rest.size()), length));
  return true;
}

}  // namespace telltale::import::charm
