#include "formats/common/input/console.hpp"

#include <algorithm>

namespace telltale::import {

std::string_view ConsoleText::plain(std::string_view text) {
  if (text.find('\x1b') != text.npos || text.find('\xc2') != text.npos) {
    copy_.clear();
    while (!text.empty()) {
      std::size_t size = 1;
      if (text.starts_with("\x1b[")) {
        size = std::min(text.find_first_not_of("0123456789;", 2), text.size() - 1) + 1;
      } else if (text.starts_with("\xc2\xa0")) {
        size = 2;
        copy_ += ' ';
      } else {
        copy_ += text[0];
      }
      text.remove_prefix(size);
    }
    text = copy_;
  }
  return text.substr(0, text.find_last_not_of(" \t\r") + 1);
}

}  // namespace telltale::import
