// The gc report, in words and as JSON.
#pragma once

#include <string>
#include <string_view>

#include "analysis/gc/report.hpp"
#include "base/sink.hpp"

namespace telltale::cli {

struct FindingText {
  std::string_view kind;
  std::string text;    ///< What is wrong, with the evidence.
  std::string advice;  ///< What to try.
};

FindingText describe(const analysis::gc::Finding& finding);
/// Without `whole_curve`, only as many windows as fit the screen.
void print_gc_text(Sink& out, const trace::Reader& reader, const analysis::gc::Report& report,
                   bool whole_curve);
void print_gc_json(const trace::Reader& reader, const analysis::gc::Report& report);

}  // namespace telltale::cli
