// What `compare` measures of each run.
#pragma once

#include "report/report.hpp"

namespace telltale::report {

using analysis::compare::Measure;
using analysis::compare::Unit;
using Metrics = analysis::compare::Run;

/// A count or a sum over the events of the type `source`.
template <class Number>
Measure total(Unit unit, Number value, std::string source = {}) {
  return {unit, static_cast<double>(value), std::move(source), true};
}

/// Any other figure.
template <class Number>
Measure level(Unit unit, Number value, std::string source = {}) {
  return {unit, static_cast<double>(value), std::move(source), false};
}

/// What any trace has, and the metrics of every report that applies.
analysis::compare::MeasuredRun measure_run(const Request& request);

}  // namespace telltale::report
