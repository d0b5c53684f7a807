#include "base/output.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "base/text.hpp"

namespace telltale {
inline namespace base {
namespace {

std::atomic<bool> notes_silenced = false;

constexpr const char* erase_line = "\r\033[K";

bool capable_terminal(int descriptor) {
  const char* terminal = std::getenv("TERM");
  return isatty(descriptor) == 1 && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

bool colour_wanted_on(int descriptor) {
  const char* refusal = std::getenv("NO_COLOR");
  return capable_terminal(descriptor) && (refusal == nullptr || *refusal == '\0');
}

std::string with_style(std::string_view text, Style style) {
  constexpr std::array codes{1, 2, 31, 32, 33, 36};
  return fmt::format("\033[{}m{}\033[0m", codes.at(static_cast<std::size_t>(style)), text);
}

[[noreturn]] void fail_output() {
  if (errno == EPIPE) throw OutputClosed();
  throw std::system_error(errno, std::generic_category(), "standard output");
}

void write_message(std::string_view severity, Style style, std::string_view message) {
  const bool colour = !severity.empty() && colour_wanted_on(STDERR_FILENO);
  const std::string line = fmt::format(
      "telltale: {}{}\n", colour ? with_style(severity, style) : severity, printable(message));
  std::fputs(line.c_str(), stderr);
}

class StandardOutput final : public Sink {
  void write(std::string_view text) override { write_output(text); }
  [[nodiscard]] std::string styled(std::string_view text, Style style) const override {
    return base::styled(text, style);
  }
};

}  // namespace

Sink& standard_output() {
  static StandardOutput sink;
  return sink;
}

void write_output(std::string_view text) {
  if (!text.empty() && std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) {
    fail_output();
  }
}

void flush_output() {
  if (std::fflush(stdout) != 0) fail_output();
}

void silence_notes() { notes_silenced = true; }
void note(std::string_view message) {
  if (!notes_silenced) write_message("", Style::bold, message);
}
void warn(std::string_view message) { write_message("warning: ", Style::yellow, message); }
void report_error(std::string_view message) { write_message("error: ", Style::red, message); }

bool colour_wanted() {
  static const bool wanted = colour_wanted_on(STDOUT_FILENO);
  return wanted;
}

std::string styled(std::string_view text, Style style) {
  return colour_wanted() ? with_style(text, style) : std::string(text);
}

Progress::Progress(std::string_view activity)
    : activity_(printable(activity)),
      next_(std::chrono::steady_clock::now() + std::chrono::milliseconds(500)),
      enabled_(capable_terminal(STDERR_FILENO)) {}

void Progress::update(double fraction) {
  if (!enabled_) return;
  const auto now = std::chrono::steady_clock::now();
  if (now < next_) return;
  next_ = now + std::chrono::milliseconds(100);
  shown_ = true;
  std::fprintf(stderr, "%s%s %.0f%%", erase_line, activity_.c_str(),
               std::clamp(fraction, 0.0, 1.0) * 100);
}

void Progress::clear() {
  if (shown_) std::fputs(erase_line, stderr);
  shown_ = false;
}

}  // namespace base
}  // namespace telltale
