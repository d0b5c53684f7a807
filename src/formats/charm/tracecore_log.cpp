#include "formats/charm/tracecore_log.hpp"

#include <fmt/core.h>

#include <cmath>
#include <tuple>

namespace telltale::import::charm {
namespace {

bool read_seconds(Words& words, trace::Time& time) {
  // A double holds six decimals exactly enough for 30 years, which is the limit.
  constexpr double max_seconds = 1e9;
  double seconds = 0;
  if (!words.real(seconds) || !(std::abs(seconds) < max_seconds)) return false;
  time = static_cast<trace::Time>(seconds * 1e6 + std::copysign(0.5, seconds)) * 1000;
  return true;
}

bool read_link(Words& words, CoreRecord::Link& link) {
  return words.decimal(link.language) && (link.language == 0 || words.decimal(link.offset));
}

bool read_counted(Words& words, std::vector<std::int32_t>& values) {
  std::size_t count = 0;
  values.clear();
  if (!words.decimal(count)) return false;
  for (std::int32_t value = 0; values.size() < count; values.push_back(value)) {
    if (!words.decimal(value)) return false;
  }
  return true;
}

}  // namespace

LanguageLog::LanguageLog(const File& file, std::int32_t number, Warnings& warnings)
    : lines_(file), number_(number), warnings_(warnings) {
  advance();
}

void LanguageLog::advance() {
  while (lines_.next()) {
    std::string_view line = lines_.text();
    if (lines_.number() == 1) carriage_returns_ = lines_.had_carriage_return();
    // In a file with plain line ends, a carriage return belongs to the record's string.
    if (lines_.had_carriage_return() && !carriage_returns_) line = {line.data(), line.size() + 1};
    place_ = {lines_.offset(), next_original_};
    next_original_ += line.size() + 1;
    if (parse(line)) return;
    if (Words(line).empty() || Words(line).word() == tracecore_header) continue;
    warnings_.damage(lines_.where(), lines_.terminated() ? "not a record, so it is skipped"
                                                         : "the log is cut short inside a record");
  }
  ended_ = true;
}

bool LanguageLog::parse(std::string_view line) {
  Words words(line);
  if (!words.decimal(record_.event) || !read_seconds(words, record_.time) ||
      !read_link(words, record_.previous) || !read_link(words, record_.next) ||
      !read_counted(words, record_.entities) || !read_counted(words, record_.ints)) {
    return false;
  }
  // One blank parts the string from the numbers, so that it may be empty or start with blanks.
  record_.text.reset();
  if (!words.rest().empty() && words.rest() != "\r") record_.text = words.rest().substr(1);
  return true;
}

std::optional<std::size_t> Walk::next() {
  if (!current_) {
    current_ = first_record();
    if (!current_) {
      current_ = earliest({});
      if (current_) first_break_ = logs_[*current_].lines().where();
    }
    return current_;
  }
  const std::size_t from = *current_;
  LanguageLog& log = logs_[from];
  const CoreRecord::Link link = log.record().next;
  const Place place = log.place();
  const std::uint64_t line = log.lines().number();
  log.advance();
  current_ = follow(from, link, place);
  if (current_) return current_;
  current_ = earliest(link);
  if ((current_ || link.language != 0) && first_break_.empty()) {
    first_break_ = fmt::format("{}: line {}", log.lines().source().name(), line);
  }
  return current_;
}

std::optional<std::size_t> Walk::first_record() const {
  for (std::size_t i = 0; i < logs_.size(); ++i) {
    if (!logs_[i].ended() && logs_[i].record().previous.language == 0) return i;
  }
  return std::nullopt;
}

std::optional<std::size_t> Walk::follow(std::size_t from, CoreRecord::Link link,
                                        Place place) const {
  if (link.language == 0) {
    const bool continues = !logs_[from].ended() && logs_[from].record().previous.language == 0;
    return continues ? std::optional(from) : std::nullopt;
  }
  for (std::size_t i = 0; i < logs_.size(); ++i) {
    const LanguageLog& log = logs_[i];
    const CoreRecord::Link back = log.record().previous;
    if (!log.ended() && log.may_be(link.language) && log.place().is(link.offset) &&
        logs_[from].may_be(back.language) && place.is(back.offset)) {
      return i;
    }
  }
  return std::nullopt;
}

std::optional<std::size_t> Walk::earliest(CoreRecord::Link hint) const {
  const auto rank = [&](std::size_t i) {
    return std::tuple(logs_[i].record().time, !logs_[i].may_be(hint.language));
  };
  std::optional<std::size_t> best;
  for (std::size_t i = 0; i < logs_.size(); ++i) {
    if (!logs_[i].ended() && (!best || rank(i) < rank(*best))) best = i;
  }
  return best;
}

}  // namespace telltale::import::charm
