// Parts a Go runtime's gctrace lines from the rest of a program's standard error.
//
// The runtime writes each number and each piece of text of a line by a call of its own, and other
// threads may write between them. So this takes whole writes, and gives every other one back
// intact.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace telltale::control {

class GoLines {
 public:
  using Time = std::int64_t;

  /// `pass` gets the program's own writes, in order. `take` gets each line and when it began; the
  /// line is empty if several processes wrote theirs at once, and they cannot be told apart.
  GoLines(std::function<void(std::string_view)> pass,
          std::function<void(const std::string&, Time)> take)
      : pass_(std::move(pass)), take_(std::move(take)) {}

  void add(std::string_view written, Time now);
  /// Whether it holds anything that `give_up` would let go of.
  [[nodiscard]] bool is_waiting() const { return !held_.empty() || open_lines_ != 0; }
  /// For when nothing has come for a while, or nothing more will.
  void give_up();

 private:
  void add_to_opening(std::string_view written, Time now);
  bool add_to_line(std::string_view written);

  std::function<void(std::string_view)> pass_;
  std::function<void(const std::string&, Time)> take_;
  /// Since a write of "gc ", which may be the program's own until a number and " @" have followed.
  std::vector<std::string> held_;
  std::size_t held_bytes_ = 0;
  std::string line_;
  Time began_ = 0;
  int open_lines_ = 0;
  int awaited_numbers_ = 0;
  int awaited_ends_ = 0;
  bool is_garbled_ = false;
};

}  // namespace telltale::control
