// Where text goes: standard output, a string or a file.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace telltale {
inline namespace base {

enum class Style : std::uint8_t { bold, dim, red, green, yellow, cyan };

/// Text that is not our own must pass through `printable`, a Table or a Json first.
class Sink {
 public:
  virtual ~Sink() = default;
  virtual void write(std::string_view text) = 0;
  /// `text` as it is, unless this is a terminal that wants colour.
  [[nodiscard]] virtual std::string styled(std::string_view text, Style /*style*/) const {
    return std::string(text);
  }

  template <class... Arguments>
  void print(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    write(fmt::format(format, std::forward<Arguments>(arguments)...));
  }
};

struct StringSink final : Sink {
  void write(std::string_view more) override { text += more; }

  std::string text;
};

/// Buffered; see base/output.hpp.
Sink& standard_output();

}  // namespace base
}  // namespace telltale
