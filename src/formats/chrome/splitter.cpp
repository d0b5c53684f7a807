#include "formats/chrome/splitter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "formats/common/input/lines.hpp"
#include "telltale/model.hpp"

namespace telltale::import::chrome {
namespace {

constexpr std::size_t max_event_size = std::size_t{64} << 20;

constexpr auto structural = [] {
  std::array<bool, 256> table{};
  for (const unsigned char letter : std::string_view("{}[]\"\\\n")) table[letter] = true;
  return table;
}();

}  // namespace

std::size_t ValueEnd::find(std::string_view piece) {
  const char* const text = piece.data();
  const std::size_t size = piece.size();
  std::size_t at = size != 0 && std::exchange(escaped_, false) ? 1 : 0;
  while (at < size) {
    const char letter = text[at++];
    if (!structural[static_cast<unsigned char>(letter)]) continue;
    if (letter == '"') {
      in_string_ = !in_string_;
      if (!in_string_ && depth_ == 0) return at;
    } else if (in_string_) {
      if (letter == '\n') return at;
      if (letter == '\\') escaped_ = at++ == size;
    } else if (letter == '{' || letter == '[') {
      ++depth_;
    } else if ((letter == '}' || letter == ']') && --depth_ <= 0) {
      return at;
    }
  }
  return std::string_view::npos;
}

Splitter::Splitter(const File& file) : source_(file) {
  const std::string_view start = source_.peek(3);
  source_.consume(start.size() - without_mark(start).size());
}

std::string Splitter::where() const {
  return fmt::format("{}: offset {}", source_.name(), source_.offset());
}

std::optional<std::string_view> Splitter::next() {
  source_.consume(std::exchange(taken_, 0));
  while (fault_.empty()) {
    const char letter = skip_blanks(',');
    if (source_.peek(1).empty()) {
      // The format lets a bare array lack its end, for programs that cannot write one.
      if (in_object_) fault_ = "the file is cut short";
      break;
    }
    if (in_events_ && letter == '{') {
      const std::optional<std::string_view> event = whole_value();
      taken_ = event ? event->size() : 0;
      return event;
    }
    if (in_events_ && letter == ']') {
      in_events_ = false;
    } else if (!in_events_ && in_object_ && letter == '"') {
      read_member();
      continue;
    } else if (!in_events_ && letter == (in_object_ ? '}' : '{')) {
      in_object_ = !in_object_;
    } else if (!in_object_ && letter == '[') {
      in_events_ = true;
    } else {
      fault_ = "this is not JSON of trace events, so the rest of the file is not read";
      break;
    }
    source_.consume(1);
  }
  return std::nullopt;
}

char Splitter::skip_blanks(char also) {
  for (std::string_view rest; !(rest = source_.peek(1)).empty(); source_.consume(1)) {
    const char letter = rest[0];
    if (letter != also && letter != ' ' && letter != '\n' && letter != '\r' && letter != '\t') {
      return letter;
    }
  }
  return 0;
}

std::optional<std::string_view> Splitter::whole_value() {
  ValueEnd end;
  for (std::size_t searched = 0; searched <= max_event_size;) {
    const std::string_view window = source_.peek(searched + 1);
    if (window.size() == searched) {
      fault_ = "the file ends inside an event";
      return std::nullopt;
    }
    const std::size_t size = end.find(window.substr(searched));
    if (size != std::string_view::npos) return window.substr(0, searched + size);
    searched = window.size();
  }
  throw trace::Error(where() + ": an event is larger than the limit of 64 MiB");
}

std::uint64_t Splitter::skip_value() {
  const char first = skip_blanks();
  const bool is_scalar = first != '{' && first != '[' && first != '"';
  const std::uint64_t start = source_.offset();
  ValueEnd end;
  for (std::string_view window; !(window = source_.peek(1)).empty();) {
    const std::size_t size = is_scalar ? window.find_first_of(",}") : end.find(window);
    source_.consume(std::min(size, window.size()));
    if (size != std::string_view::npos) break;
  }
  return source_.offset() - start;
}

void Splitter::read_member() {
  const std::string key(whole_value().value_or(""));
  source_.consume(key.size());
  if (skip_blanks(':') == '[' && key == "\"traceEvents\"") {
    in_events_ = true;
    return source_.consume(1);
  }
  const bool holds_events = key == "\"samples\"" || key == "\"systemTraceEvents\"";
  constexpr std::uint64_t size_of_nothing = 8;
  if (skip_value() > size_of_nothing && holds_events && unread_keys_.size() < 2) {
    unread_keys_.push_back(key);
  }
}

}  // namespace telltale::import::chrome
