// A declaration is stored as a process's property, so that any producer can make one:
//
//   coverage.SORT.SUBJECT[:TAG] = REASON[\nadvice=TEXT][\nevents=N][\nfrom=T][\nto=T]
//
// The tag only keeps keys apart. Times are of the process's monotonic clock.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "telltale/model.hpp"

namespace telltale::trace {

constexpr std::string_view declaration_prefix = "coverage.";
/// By `Lack`.
constexpr std::array<std::string_view, 6> lack_names{"skipped", "unreached", "unseen",
                                                     "sampled", "estimated", "lower_bound"};

/// The key and the value.
std::pair<std::string, std::string> as_property(const Declaration& declaration,
                                                std::string_view tag);
/// Nothing for a property of another kind.
std::optional<Declaration> parse_declaration(std::string_view key, std::string_view value);

}  // namespace telltale::trace
