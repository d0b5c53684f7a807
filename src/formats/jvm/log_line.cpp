#include "formats/jvm/log_line.hpp"

#include <algorithm>
#include <array>
#include <chrono>

#include "formats/common/gc_output.hpp"
#include "formats/common/input/console.hpp"
#include "formats/common/input/lines.hpp"
#include "formats/common/input/words.hpp"
#include "guest/logs/scanner.hpp"

namespace telltale::import::jvm {
namespace {

/// A shape has four bits for each.
enum class Decoration : std::uint8_t { date = 1, seconds, millis, nanos, number, word };
constexpr int max_decorations = 12;
/// Bounds the work on a line of nothing but brackets.
constexpr std::size_t max_decoration_size = 128;

/// As in 2026-12-29T16:51:40.352+0530.
std::optional<trace::Time> parse_date(std::string_view text) {
  if (text.size() < 20 || text[10] != 'T') return std::nullopt;
  logs::Scanner in(text);
  std::array<std::int64_t, 5> parts{};
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (!in.integer(parts[i]) || parts[i] > (i == 0 ? 2040 : 59) ||
        !in.take(std::string_view("--T::").substr(i, 1))) {
      return std::nullopt;
    }
  }
  const auto [year, month, day, hour, minute] = parts;
  trace::Time seconds = 0;
  if (year < 1971 || !in.figure(seconds, one_second) || seconds > 61 * one_second) return {};
  const int sign = in.take("+") ? 1 : in.take("-") ? -1 : 0;
  std::int64_t zone = 0;
  if (sign != 0 && (!in.integer(zone) || zone > 2400)) return std::nullopt;
  const std::chrono::sys_days date =
      std::chrono::year(static_cast<int>(year)) / static_cast<int>(month) / static_cast<int>(day);
  const std::int64_t minutes = (date.time_since_epoch().count() * 24 + hour) * 60 + minute;
  return (minutes - sign * (zone / 100 * 60 + zone % 100)) * 60 * one_second + seconds;
}

bool is_level(std::string_view word) {
  return word == "info" || word == "debug" || word == "trace" || word == "warning" ||
         word == "error";
}

Decoration take_decoration(std::string_view text, LogLine& line, std::int64_t& last_number) {
  constexpr trace::Time thirty_years = 30LL * 365 * 86400 * one_second;
  logs::Scanner in(text);
  std::int64_t number = 0;
  if (text.ends_with("ms") && in.figure(number, one_millisecond) && in.rest() == "ms") {
    (number > thirty_years ? line.wall : line.uptime) = number;
    return Decoration::millis;
  }
  if (text.ends_with("ns") && in.integer(number) && in.rest() == "ns") {
    if (line.nanos) line.uptime = number;  // The second of two is uptimenanos.
    line.nanos = number;
    return Decoration::nanos;
  }
  if (text.ends_with('s') && in.figure(number, one_second) && in.rest() == "s") {
    line.uptime = number;
    return Decoration::seconds;
  }
  if (const auto date = parse_date(text)) {
    line.wall = date;
    return Decoration::date;
  }
  if (in.integer(number) && in.empty()) {
    line.pid = std::exchange(last_number, number);
    return Decoration::number;
  }
  (is_level(text) ? line.level : line.tags) = text;
  return Decoration::word;
}

LogLine parse_line(std::string_view text) {
  LogLine line;
  std::int64_t last_number = 0;
  for (int count = 0; count < max_decorations && text.starts_with('['); ++count) {
    const std::size_t end = text.substr(0, max_decoration_size).find(']');
    if (end == std::string_view::npos) break;
    const Decoration sort = take_decoration(trimmed(text.substr(1, end - 1)), line, last_number);
    line.shape = line.shape << 4 | static_cast<LogLine::Shape>(sort);
    text.remove_prefix(end + 1);
  }
  logs::Scanner in(text);
  if (line.shape != 0) in.take(" ");
  line.message = in.rest();
  if (std::int64_t id = 0; in.take("GC(") && in.integer(id) && in.take(") ")) {
    line.id = id;
    line.message = in.rest();
  }
  return line;
}

/// Tries each bracket, from the left. Lines with no decorations are found by their ids.
template <class Accepts>
std::optional<LogLine> search(std::string_view text, const Accepts& accepts) {
  if (LogLine line = parse_line(text); accepts(line)) return line;
  for (const std::string_view opening : {"[", "GC("}) {
    for (auto at = text.find(opening, 1); at != text.npos; at = text.find(opening, at + 1)) {
      if (LogLine line = parse_line(text.substr(at)); accepts(line)) return line;
    }
  }
  return std::nullopt;
}

}  // namespace

bool LogLine::names_collector() const {
  static constexpr std::array<std::string_view, 7> names{"G1",
                                                         "Serial",
                                                         "Parallel",
                                                         "Shenandoah",
                                                         "The Z Garbage Collector",
                                                         "Epsilon",
                                                         "Concurrent Mark Sweep"};
  return message.starts_with("Using ") &&
         std::ranges::find(names, trimmed(message.substr(6))) != names.end();
}

bool LogLine::is_unmistakable() const {
  if (!id) return names_collector() || message.starts_with("Safepoint \"");
  const std::string_view start = message.substr(0, 20);
  return std::ranges::any_of(std::array{"Pause ", "Concurrent ", " Collection"},
                             [&](const char* word) { return start.find(word) != start.npos; });
}

std::optional<LogLine> find_line(std::string_view text, LogLine::Shape shape) {
  return search(text, [&](const LogLine& line) {
    return line.shape == shape &&
           (shape != 0 || line.id || line.is_unmistakable() ||
            line.message.find(" Stall (") != line.message.npos ||
            line.message.starts_with("Trigger: ") || line.message.starts_with("Total time for "));
  });
}

std::optional<LogLine> find_any_line(std::string_view text) {
  return search(text, [](const LogLine& line) { return line.is_unmistakable(); });
}

std::optional<LogLine::Shape> find_shape(std::string_view lines) {
  // The first line may have lost its start, and with it some decorations.
  std::optional<LogLine::Shape> first;
  ConsoleText console;
  lines = console.plain(without_mark(lines));
  for (bool is_first = true; !lines.empty(); is_first = false) {
    const auto line = find_any_line(take_line(lines));
    if (!line) continue;
    if (!is_first) return line->shape;
    first = line->shape;
  }
  return first;
}

}  // namespace telltale::import::jvm
