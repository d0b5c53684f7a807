#include "formats/common/input/lines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "telltale/model.hpp"

namespace telltale::import {

void refuse_bare_returns(const std::string& name, std::string_view text) {
  if (text.find('\n') != std::string_view::npos || std::ranges::count(text, '\r') < 2) return;
  throw trace::Error(name + ": its lines end in a bare CR; change that to LF");
}

Lines::Lines(const File& file, Wait wait) : source_(file, std::move(wait)) {
  const std::string_view start = source_.peek(3);
  source_.consume(start.size() - without_mark(start).size());
}

std::string Lines::where() const { return fmt::format("{}: line {}", source_.name(), number_); }

std::size_t Lines::read_to_newline(std::string_view& window) {
  for (;;) {
    const std::size_t searched = window.size();
    if (searched > max_line_size) {
      throw trace::Error(fmt::format("{}: line {} is longer than the limit of {} MiB",
                                     source_.name(), number_ + 1, max_line_size >> 20));
    }
    window = source_.peek(searched + 1);
    if (window.size() == searched) {
      if (number_ == 0) refuse_bare_returns(source_.name(), window);
      return searched;
    }
    const std::size_t size = window.find('\n', searched);
    if (size != std::string_view::npos) return size;
  }
}

}  // namespace telltale::import
