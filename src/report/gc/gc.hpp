// The gc report, in words and as JSON.
#pragma once

#include "analysis/gc/report.hpp"
#include "report/report.hpp"

namespace telltale::report {

/// Without `whole_curve`, only as many windows as fit the screen.
void print_gc_text(Sink& out, const trace::Reader& reader, const analysis::gc::Report& report,
                   bool whole_curve);
void add_gc(Json& json, const trace::Reader& reader, const analysis::gc::Report& report,
            bool every_collection);
TableDefinition pauses_table();

}  // namespace telltale::report
