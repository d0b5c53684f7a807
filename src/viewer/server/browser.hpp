#pragma once

#include <string>

namespace telltale::view {

/// With $BROWSER, or else xdg-open. Does nothing on a machine that has neither.
void open_in_browser(const std::string& address);

}  // namespace telltale::view
