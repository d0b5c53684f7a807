// What `compare` measures of each run.
#pragma once

#include "report/report.hpp"

namespace telltale::report {

using analysis::compare::Measure;
using analysis::compare::Unit;
using Metrics = analysis::compare::Run;

template <class Number>
Measure total(Unit unit, Number value) {
  return {unit, static_cast<double>(value)};
}

template <class Number>
Measure level(Unit unit, Number value) {
  return {unit, static_cast<double>(value), false};
}

/// What any trace has, and the metrics of every report that applies.
Metrics measure_run(const Request& request);

}  // namespace telltale::report
