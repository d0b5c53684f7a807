#include "control/record/go_lines.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace telltale::control {
namespace {

constexpr std::string_view line_opening = "gc ";

/// The pieces that a number follows, and then the others.
constexpr std::array<std::string_view, 14> pieces_before_numbers{line_opening,   " @",
                                                                 "s ",           "%: ",
                                                                 ": ",           "+",
                                                                 " ms clock, ",  "/",
                                                                 " ms cpu, ",    "->",
                                                                 " MB, ",        " MB goal, ",
                                                                 " MB stacks, ", " MB globals, "};
constexpr std::array<std::string_view, 4> other_pieces{"%", " P", " (forced)",
                                                       " (checking for goroutine leaks)"};

bool is_figure(std::string_view written) {
  return !written.empty() && written.size() <= 24 &&
         written.find_first_not_of("0123456789.") == std::string_view::npos;
}

}  // namespace

void GoLines::add(std::string_view written, Time now) {
  if (open_lines_ != 0) {
    if (!add_to_line(written)) pass_(written);
  } else if (!held_.empty()) {
    add_to_opening(written, now);
  } else if (written == line_opening) {
    held_.emplace_back(written);
    held_bytes_ = 0;
    began_ = now;
  } else {
    pass_(written);
  }
}

/// The runtime's thread may lose its processor after "gc ", while others write thousands of times.
void GoLines::add_to_opening(std::string_view written, Time now) {
  constexpr std::size_t most_held = std::size_t{64} << 20;
  constexpr Time longest_held = 2'000'000'000;
  held_.emplace_back(written);
  held_bytes_ += sizeof(std::string) + written.size();
  if (written != " @" || std::ranges::none_of(held_, is_figure)) {
    if (held_bytes_ > most_held || now - began_ > longest_held) give_up();
    return;
  }
  for (const std::string& earlier : std::exchange(held_, {})) {
    if (!add_to_line(earlier)) pass_(earlier);
  }
}

bool GoLines::add_to_line(std::string_view written) {
  const auto is_among = [&](const auto& pieces) {
    return std::ranges::find(pieces, written) != pieces.end();
  };
  // Where a number must come, text is the program's, unless it may be of another process's line.
  const bool takes_text = awaited_numbers_ < open_lines_ || written == line_opening;
  if (awaited_numbers_ != 0 && is_figure(written)) {
    --awaited_numbers_;
  } else if (takes_text && is_among(pieces_before_numbers)) {
    ++awaited_numbers_;
    if (written == line_opening && ++open_lines_ > 1) is_garbled_ = true;
  } else if (takes_text && is_among(other_pieces)) {
    if (written == " P") ++awaited_ends_;
  } else if (awaited_ends_ != 0 && written == "\n") {
    --awaited_ends_;
    take_(is_garbled_ ? "" : line_, began_);
    line_.clear();
    if (--open_lines_ == 0) give_up();
    return true;
  } else {
    return false;
  }
  if (!is_garbled_) line_ += written;
  is_garbled_ = is_garbled_ || line_.size() > 4096;
  return true;
}

void GoLines::give_up() {
  for (const std::string& written : std::exchange(held_, {})) pass_(written);
  for (; open_lines_ != 0; --open_lines_) take_("", began_);
  line_.clear();
  awaited_numbers_ = awaited_ends_ = 0;
  is_garbled_ = false;
}

}  // namespace telltale::control
