#include <fmt/core.h>

#include <cmath>

#include "base/table.hpp"
#include "base/units.hpp"
#include "report/compare/comparison.hpp"

namespace telltale::report {
namespace {

namespace compare = analysis::compare;

std::string format_measure(compare::Unit unit, double value) {
  if (unit == compare::Unit::nanoseconds) return format_duration(value);
  if (unit == compare::Unit::bytes) return format_size(value);
  return value < 100 ? fmt::format("{:.3g}", value) : format_count(std::llround(value));
}

bool has_both_sides(const compare::Metric& metric) {
  return !metric.a.values.empty() && !metric.b.values.empty();
}

/// By the test that a gate makes, where the runs are enough for it.
const char* direction_of(const compare::Metric& metric, double confidence) {
  const double allowance = (1 - confidence) / 2;
  for (const bool above : {true, false}) {
    const compare::Verdict verdict = compare::test(metric, {.above = above}, allowance);
    if (verdict.met && verdict.false_alarms <= 0.05) return above ? "higher" : "lower";
  }
  return "";
}

/// The change, its interval, and a mark if it is more than noise.
std::vector<std::string> change_cells(const compare::Metric& metric, double confidence) {
  if (!has_both_sides(metric)) return {};
  const double base = compare::mean_of(metric.a.values).value;
  const auto amount = [&](double change) {
    if (base > 0) return fmt::format("{:+.1f}%", 100 * change / base);
    return (change < 0 ? "-" : "+") + format_measure(metric.unit, std::abs(change));
  };
  const compare::Estimate change = compare::difference(metric);
  const std::optional<double> margin = change.margin(confidence);
  if (change.value == 0 && margin.value_or(0) == 0) return {"same"};
  if (!margin) return {amount(change.value)};
  return {amount(change.value),
          amount(change.value - *margin) + " to " + amount(change.value + *margin),
          direction_of(metric, confidence)};
}

void estimate_json(Json& json, const compare::Estimate& estimate, double confidence) {
  const std::optional<double> margin = estimate.margin(confidence);
  json.member("mean", estimate.value);
  json.member("low", margin ? std::optional(estimate.value - *margin) : std::nullopt);
  json.member("high", margin ? std::optional(estimate.value + *margin) : std::nullopt);
}

void metric_json(Json& json, const compare::Metric& metric, double confidence) {
  json.member("name", metric.name);
  json.member("unit", metric.unit == compare::Unit::nanoseconds ? "ns"
                      : metric.unit == compare::Unit::bytes     ? "bytes"
                                                                : "count");
  const auto add_side = [&](const char* name, const compare::Side& side) {
    if (side.values.empty()) return json.member(name, nullptr);
    json.object(name, [&] {
      estimate_json(json, compare::mean_of(side.values), confidence);
      json.values("values", side.values);
      json.member("unrecorded_runs", side.unrecorded);
      json.member("incomplete_runs", side.incomplete);
    });
  };
  add_side("a", metric.a);
  add_side("b", metric.b);
  if (!has_both_sides(metric)) return json.member("change", nullptr);
  json.object("change", [&] { estimate_json(json, compare::difference(metric), confidence); });
}

}  // namespace

std::string mean_text(compare::Unit unit, const compare::Side& side) {
  if (side.values.empty()) return "-";
  return format_measure(unit, compare::mean_of(side.values).value) +
         (side.incomplete + side.unrecorded != 0 ? "?" : "");
}

void print_comparison(Sink& out, const Comparison& comparison) {
  const bool intervals = comparison.a_runs + comparison.b_runs > 2;
  Table table(
      {{"metric"},
       {"A, " + format_count(comparison.a_runs, "run"), Align::right},
       {"B, " + format_count(comparison.b_runs, "run"), Align::right},
       {"change", Align::right},
       {intervals ? fmt::format("{:g}% interval", 100 * comparison.confidence) : "", Align::right},
       {}});
  for (const bool of_types : {false, true}) {
    for (const compare::Metric& metric : comparison.metrics) {
      if (of_types != (metric.name.starts_with("count.") || metric.name.starts_with("span.")))
        continue;
      std::vector<std::string> cells{metric.name, mean_text(metric.unit, metric.a),
                                     mean_text(metric.unit, metric.b)};
      for (std::string& cell : change_cells(metric, comparison.confidence))
        cells.push_back(std::move(cell));
      table.add(std::move(cells));
    }
  }
  table.print(out);
}

void write_comparison(Json& json, const Comparison& comparison) {
  json.object([&] {
    json.member("a_runs", comparison.a_runs);
    json.member("b_runs", comparison.b_runs);
    json.member("confidence", comparison.confidence);
    json.objects("metrics", comparison.metrics, [&](const compare::Metric& metric) {
      metric_json(json, metric, comparison.confidence);
    });
    json.objects("conditions", comparison.results, [&](const GateResult& result) {
      json.member("condition", result.gate);
      json.member("metric", result.metric);
      json.member("failed", !result.failure.empty());
      if (!result.unchecked.empty()) json.member("unchecked", result.unchecked);
    });
  });
}

}  // namespace telltale::report
