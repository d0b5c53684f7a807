#include "cli/command.hpp"

#include <utility>

namespace telltale::cli {

const Registration* Registration::first = nullptr;

Registration::Registration(const Description& what, Factory how) noexcept
    : description(what), factory(how), next(std::exchange(first, this)) {}

}  // namespace telltale::cli
