// What a runtime prints often reaches us by way of a terminal, a CI's log or a web page.
#pragma once

#include <string>
#include <string_view>

namespace telltale::import {

class ConsoleText {
 public:
  /// Without colour codes or blanks at its end, and with plain spaces for those that do not break.
  /// Valid while `text` is, and until the next call.
  std::string_view plain(std::string_view text);

 private:
  std::string copy_;
};

}  // namespace telltale::import
