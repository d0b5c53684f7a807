// The viewer's page, as built from viewer/ and linked into the tool.
#pragma once

#include <string_view>

namespace telltale::view {

std::string_view page_script();
std::string_view page_style();

}  // namespace telltale::view
