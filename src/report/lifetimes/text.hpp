// Lifetimes as people read them.
#pragma once

#include <cstddef>

#include "analysis/lifetimes/brute_force.hpp"
#include "analysis/lifetimes/report.hpp"
#include "analysis/lifetimes/why.hpp"

namespace telltale::cli {

/// `top` is the most rows in a table of types or sites.
void print_lifetimes(const trace::Reader& reader, const lifetimes::Report& report, std::size_t top);
void print_verification(const trace::Reader& reader, const lifetimes::Survey& survey,
                        const lifetimes::Verification& verification);
void print_explanation(const trace::Reader& reader, const lifetimes::Survey& survey,
                       const lifetimes::Explanation& explanation);

}  // namespace telltale::cli
