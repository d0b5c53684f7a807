#include "formats/charm/sts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "formats/common/input/lines.hpp"
#include "formats/common/input/words.hpp"

namespace telltale::import::charm {
namespace {

constexpr std::uint64_t max_sts_lines = 10'000'000;
constexpr std::size_t max_settings = 100;
constexpr std::size_t max_sts_problems = 5;

std::string unquoted(std::string_view text) {
  text = trimmed(text);
  const bool quoted = text.size() >= 2 && text.starts_with('"') && text.ends_with('"');
  return std::string(quoted ? text.substr(1, text.size() - 2) : text);
}

/// Names hold blanks even when they are not quoted, so numbers are taken from both ends.
bool take_last_number(std::string_view& text, std::int32_t& number) {
  text = trimmed(text);
  const std::size_t blank = text.find_last_of(" \t");
  const std::size_t start = blank == std::string_view::npos ? 0 : blank;
  if (!Words(text.substr(start)).decimal(number)) return false;
  text = text.substr(0, start);
  return true;
}

bool read_version(Sts& sts, Words words, const Lines& lines) {
  const std::string_view text = trimmed(words.rest());
  double version = 0;
  if (!words.real(version) || !(version >= 1 && version * 10 <= newest_version)) {
    throw trace::Error(fmt::format("{}: Projections version {} is not supported; 1.0 to {}.{} are",
                                   lines.where(), text, newest_version / 10, newest_version % 10));
  }
  sts.version = static_cast<int>(std::lround(version * 10));
  return true;
}

bool read_chare(Sts& sts, Words words) {
  std::int64_t id = 0;
  Sts::Chare chare;
  if (!words.decimal(id)) return false;
  std::string_view name = words.rest();
  if (sts.version >= 90 && !take_last_number(name, chare.dimensions)) return false;
  chare.name = unquoted(name);
  sts.chares[id] = chare;
  return true;
}

bool read_entry(Sts& sts, Words words) {
  std::int64_t id = 0;
  Sts::Entry entry;
  words.word();
  if (!words.decimal(id)) return false;
  std::string_view name = words.rest();
  if (!take_last_number(name, entry.message) || !take_last_number(name, entry.chare)) return false;
  entry.name = unquoted(name);
  sts.entries[id] = entry;
  return true;
}

bool read_name(Sts::Names& names, Words words) {
  std::int64_t id = 0;
  if (!words.decimal(id)) return false;
  names[id] = unquoted(words.rest());
  return true;
}

bool read_item(Sts& sts, std::string_view keyword, Words words, const Lines& lines) {
  std::int64_t id = 0;
  if (keyword == "CHARE") return read_chare(sts, words);
  if (keyword == "ENTRY") return read_entry(sts, words);
  if (keyword == "MESSAGE") return words.decimal(id) && words.decimal(sts.message_sizes[id]);
  if (keyword == "EVENT") return read_name(sts.events, words);
  if (keyword == "STAT") return read_name(sts.stats, words);
  if (keyword == "FUNCTION") return read_name(sts.functions, words);
  if (keyword == "PAPI_EVENT") return read_name(sts.counters, words);
  if (keyword == "TOTAL_PAPI_EVENTS") return words.decimal(sts.counter_count);
  if (keyword.starts_with("TOTAL_") || words.empty()) return true;

  std::string key(keyword);
  std::ranges::transform(key, key.begin(),
                         [](unsigned char letter) { return std::tolower(letter); });
  if (sts.settings.size() < max_settings) sts.settings[key] = unquoted(words.rest());
  if (keyword == "PROCESSORS") return words.decimal(sts.processors.emplace());
  return keyword != "VERSION" || read_version(sts, words, lines);
}

}  // namespace

std::string Sts::entry_name(std::int64_t id) const {
  const auto entry = entries.find(id);
  if (entry == entries.end()) return fmt::format("entry {}", id);
  const auto chare = chares.find(entry->second.chare);
  return (chare != chares.end() ? chare->second.name + "::" : "") + entry->second.name;
}

Sts read_sts(const File& file) {
  Sts sts;
  Lines lines(file);
  while (lines.next()) {
    if (lines.number() > max_sts_lines) {
      throw trace::Error(fmt::format("{}: over the limit of {} lines", file.name, max_sts_lines));
    }
    Words words(lines.text());
    const std::string_view keyword = words.word();
    if (keyword == "END") return sts;
    if (!read_item(sts, keyword, words, lines) && sts.problems.size() < max_sts_problems) {
      sts.problems.push_back(fmt::format("{}: corrupt {} line", lines.where(), keyword));
    }
  }
  sts.problems.push_back(lines.number() == 0
                             ? file.name + ": empty, as a run that crashed leaves it"
                             : lines.where() + ": cut short, so names may be missing");
  return sts;
}

bool looks_like_sts(std::string_view head) {
  bool has_version = false;
  bool has_processors = false;
  for (head = without_mark(head); !head.empty();) {
    const std::string_view keyword = Words(take_line(head)).word();
    if (keyword == "PROJECTIONS_ID") return true;
    has_version = has_version || keyword == "VERSION";
    has_processors = has_processors || keyword == "PROCESSORS";
  }
  return has_version && has_processors;
}

void emit_tables(const Sts& sts, const Output& output, trace::Time time) {
  using enum trace::FieldType;
  const auto define = [&](const char* name, const char* what, std::vector<trace::Field> fields) {
    fields.insert(fields.begin(), {"id", i64});
    return output.writer.define({.name = name, .fields = std::move(fields), .description = what});
  };
  auto type = define("sts.chare", "A chare type", {{"name", string}, {"dimensions", i32}});
  for (const auto& [id, chare] : sts.chares) {
    output.instant(type, time, {id, chare.name, chare.dimensions});
  }
  type =
      define("sts.entry", "An entry method", {{"name", string}, {"chare", i32}, {"message", i32}});
  for (const auto& [id, entry] : sts.entries) {
    output.instant(type, time, {id, entry.name, entry.chare, entry.message});
  }
  type = define("sts.message", "A message class", {{"size", i64, "bytes"}});
  for (const auto& [id, size] : sts.message_sizes) output.instant(type, time, {id, size});

  const auto emit_names = [&](const char* name, const char* what, const Sts::Names& names) {
    type = define(name, what, {{"name", string}});
    for (const auto& [id, text] : names) output.instant(type, time, {id, text});
  };
  emit_names("sts.event", "A user event's name", sts.events);
  emit_names("sts.stat", "A user statistic's name", sts.stats);
  emit_names("sts.function", "A user function's name", sts.functions);
  emit_names("sts.counter", "A hardware counter's name", sts.counters);
}

}  // namespace telltale::import::charm
