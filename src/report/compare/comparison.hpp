// Two sides' metrics, and the conditions that a gate puts on them.
#pragma once

#include <string>
#include <vector>

#include "analysis/compare/compare.hpp"
#include "base/json.hpp"
#include "base/sink.hpp"

namespace telltale::report {

/// One --fail-if. What its limit means depends on the unit of the metric that it meets.
struct Gate {
  std::string text;
  std::string pattern;
  bool above = true;
  std::string limit;
};

/// Throws UsageError.
Gate parse_gate(const std::string& text);
/// "10%" or "10" is 0.1. Throws std::invalid_argument.
double parse_percentage(std::string_view text);

/// Of one gate on one metric.
struct GateResult {
  std::string gate;
  std::string metric;
  bool holds = false;
  std::string unchecked = {};  ///< Why the traces cannot vouch that it does not hold, if so.
  std::string failure = {};    ///< A sentence for either; empty if the gate is passed.
};

struct Comparison {
  std::size_t a_runs = 0;
  std::size_t b_runs = 0;
  double confidence = 0.95;
  std::vector<analysis::compare::Metric> metrics = {};
  std::vector<GateResult> results = {};
  std::vector<std::string> warnings = {};
};

/// Fills in `results` and `warnings`. Throws UsageError for a gate that names no metric of any run.
void apply_gates(const std::vector<Gate>& gates, Comparison& comparison);

std::string mean_text(analysis::compare::Unit unit, const analysis::compare::Side& side);
void print_comparison(Sink& out, const Comparison& comparison);
void write_comparison(Json& json, const Comparison& comparison);

}  // namespace telltale::report
