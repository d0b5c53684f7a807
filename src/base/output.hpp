// Results go to standard output and everything else to standard error. Colour and progress appear
// only on a terminal.
#pragma once

#include <fmt/core.h>

#include <chrono>
#include <exception>
#include <string>
#include <string_view>

#include "base/sink.hpp"

namespace telltale {
inline namespace base {

/// Thrown when nobody reads standard output any more. The tool then ends quietly.
struct OutputClosed : std::exception {};

/// Buffered. Text that is not our own must pass through `printable` or a Json first.
void write_output(std::string_view text);
void flush_output();

template <class... Arguments>
void print(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  write_output(fmt::format(format, std::forward<Arguments>(arguments)...));
}

// Each writes one line to standard error, made printable.
void note(std::string_view message);
void warn(std::string_view message);
void report_error(std::string_view message);
/// From now on. For a command that reads its inputs over and over.
void silence_notes();

/// Whether standard output is a terminal and NO_COLOR is not set.
bool colour_wanted();
/// For standard output.
std::string styled(std::string_view text, Style style);

/// A line on standard error that appears once a job has taken half a second.
class Progress {
 public:
  explicit Progress(std::string_view activity);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { clear(); }

  /// From 0 to 1. Reads the clock, so call it once a batch and not once an event.
  void update(double fraction);
  void clear();

 private:
  std::string activity_;
  std::chrono::steady_clock::time_point next_;
  bool enabled_;
  bool shown_ = false;
};

}  // namespace base
}  // namespace telltale
