// One line of a JVM's unified log: its decorations, in brackets, and then its message.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "telltale/model.hpp"

namespace telltale::import::jvm {

struct LogLine {
  /// Which decorations it has. All lines of one log have the same, and the program's seldom do.
  using Shape = std::uint64_t;

  Shape shape = 0;
  std::optional<trace::Time> wall;    ///< Since 1970.
  std::optional<trace::Time> uptime;  ///< Since the JVM started.
  std::optional<trace::Time> nanos;   ///< Since either that or the machine's start.
  std::int64_t pid = 0;               ///< 0 unless a thread's id follows, as they look alike.
  std::string_view level;
  std::string_view tags;
  std::optional<std::int64_t> id;  ///< The N of `GC(N)`.
  std::string_view message;        ///< After that, with its indentation.

  /// By its finest clock.
  [[nodiscard]] std::optional<trace::Time> time() const {
    return nanos ? nanos : uptime ? uptime : wall;
  }
  /// The line with which a JVM begins, naming its collector.
  [[nodiscard]] bool names_collector() const;
  /// Whether its message is one that a program would hardly print.
  [[nodiscard]] bool is_unmistakable() const;
};

/// A line of this shape, which on standard output may begin in the middle of the program's.
std::optional<LogLine> find_line(std::string_view text, LogLine::Shape shape);
/// An unmistakable line of any shape.
std::optional<LogLine> find_any_line(std::string_view text);
/// The shape of the first such line among many.
std::optional<LogLine::Shape> find_shape(std::string_view lines);

}  // namespace telltale::import::jvm
