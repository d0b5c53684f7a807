// Lifetimes as people read them.
#pragma once

#include <cstddef>

#include "analysis/lifetimes/brute_force.hpp"
#include "analysis/lifetimes/report.hpp"
#include "analysis/lifetimes/why.hpp"
#include "base/sink.hpp"

namespace telltale::report {

/// `top` is the most rows in a table of types or sites.
void print_lifetimes(Sink& out, const trace::Reader& reader, const lifetimes::Report& report,
                     std::size_t top);
void print_verification(Sink& out, const trace::Reader& reader, const lifetimes::Survey& survey,
                        const lifetimes::Verification& verification);
void print_explanation(Sink& out, const trace::Reader& reader, const lifetimes::Survey& survey,
                       const lifetimes::Explanation& explanation);

}  // namespace telltale::report
