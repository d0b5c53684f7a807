// Turns a linker's symbol into the name that a programmer would say.
#pragma once

#include <string>
#include <string_view>

namespace telltale::model {

/// C++ and both of Rust's schemes. Types of arguments, of results and of templates are left out,
/// since they can fill a screen, and so are a symbol's version and the suffix of a compiler's
/// clone.
std::string readable_name(std::string_view symbol);

}  // namespace telltale::model
