// Lifetimes as JSON. Each function adds members to an object that is open.
#pragma once

#include "analysis/lifetimes/brute_force.hpp"
#include "analysis/lifetimes/report.hpp"
#include "analysis/lifetimes/why.hpp"
#include "base/json.hpp"

namespace telltale::report {

void add_lifetimes(Json& json, const trace::Reader& reader, const lifetimes::Report& report);
void add_verification(Json& json, const trace::Reader& reader, const lifetimes::Survey& survey,
                      const lifetimes::Verification& verification);
void add_explanation(Json& json, const trace::Reader& reader, const lifetimes::Survey& survey,
                     const lifetimes::Explanation& explanation);

}  // namespace telltale::report
