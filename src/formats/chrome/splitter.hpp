// Cuts a trace-event file into the text of its events, so that each is parsed alone. The file may
// then be of any size, lack its end, or have a damaged event.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/common/input/source.hpp"

namespace telltale::import::chrome {

/// Finds where a JSON object, array or string ends, in text that comes in pieces.
class ValueEnd {
 public:
  /// The place in `piece` just after the value, or npos. A line that ends inside a string was cut
  /// short, and ends the value too.
  std::size_t find(std::string_view piece);

 private:
  std::int64_t depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
};

class Splitter {
 public:
  explicit Splitter(const File& file);

  /// Valid until the next call. Throws `trace::Error` for an event that is past the limit.
  std::optional<std::string_view> next();

  /// `FILE: offset N`, of the latest event.
  [[nodiscard]] std::string where() const;
  [[nodiscard]] const Source& source() const { return source_; }
  /// At the end: why the rest of the file could not be read, if it could not.
  [[nodiscard]] std::string_view fault() const { return fault_; }
  /// Keys beside `traceEvents` that hold events of other kinds.
  [[nodiscard]] const std::vector<std::string>& unread_keys() const { return unread_keys_; }

 private:
  /// Moves to the next character that is neither white nor in `also`; 0 at the end of the file.
  char skip_blanks(char also = ' ');
  std::optional<std::string_view> whole_value();
  /// Gives its size.
  std::uint64_t skip_value();
  void read_member();

  Source source_;
  std::size_t taken_ = 0;
  bool in_object_ = false;
  bool in_events_ = false;
  std::string_view fault_;
  std::vector<std::string> unread_keys_;
};

}  // namespace telltale::import::chrome
