#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/options.hpp"
#include "report/compare/comparison.hpp"

namespace telltale::report {
namespace {

namespace compare = analysis::compare;

std::string without_margins(const std::string& text) {
  const std::size_t first = text.find_first_not_of(' ');
  return first == std::string::npos ? ""
                                    : text.substr(first, text.find_last_not_of(' ') - first + 1);
}

compare::Condition condition_of(const Gate& gate, compare::Unit unit) try {
  using enum compare::Condition::Sort;
  const bool has_sign = gate.limit.starts_with('+') || gate.limit.starts_with('-');
  const std::string amount = gate.limit.substr(has_sign ? 1 : 0);
  const double sign = gate.limit.starts_with('-') ? -1 : 1;
  if (amount.ends_with('%')) {
    if (!gate.above && !has_sign) throw std::invalid_argument("write a fall as <-" + amount);
    return {ratio, gate.above, sign * parse_percentage(amount)};
  }
  const double size = unit == compare::Unit::nanoseconds
                          ? static_cast<double>(parse_duration(amount))
                      : unit == compare::Unit::bytes ? static_cast<double>(parse_size(amount))
                                                     : static_cast<double>(parse_count(amount));
  return {has_sign ? change : level, gate.above, sign * size};
} catch (const std::invalid_argument& error) {
  throw UsageError("--fail-if '" + gate.text + "': " + error.what());
}

/// A gate that cannot be checked must not pass. Empty if it can be.
std::string why_unchecked(const compare::Metric& metric) {
  for (const auto& [name, side] : {std::pair('A', &metric.a), std::pair('B', &metric.b)}) {
    if (side->values.empty()) return fmt::format("{} did not record {}", name, metric.name);
    if (side->unrecorded != 0) {
      return fmt::format("{} of {} did not record {}", format_count(side->unrecorded, "run"), name,
                         metric.name);
    }
    if (side->incomplete != 0 && metric.additive) {
      return fmt::format("events of {} are missing in {} of {}", metric.name,
                         format_count(side->incomplete, "run"), name);
    }
  }
  return metric.sampled_alike ? ""
                              : fmt::format("the runs sampled {} at different rates", metric.name);
}

}  // namespace

Gate parse_gate(const std::string& text) {
  const std::size_t sign = text.find_last_of("<>");
  if (sign != std::string::npos) {
    Gate gate{text, without_margins(text.substr(0, sign)), text[sign] == '>',
              without_margins(text.substr(sign + 1))};
    if (!gate.pattern.empty() && !gate.limit.empty()) return gate;
  }
  throw UsageError("--fail-if takes METRIC>LIMIT, in quotes, such as 'pauses.max>10%', not '" +
                   text + "'");
}

double parse_percentage(std::string_view text) {
  if (text.ends_with('%')) text.remove_suffix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end() || !std::isfinite(number) || number < 0) {
    throw std::invalid_argument(fmt::format("'{}' is not a percentage", text));
  }
  return number / 100;
}

void apply_gates(const std::vector<Gate>& gates, Comparison& comparison) {
  std::vector<std::pair<const Gate*, const compare::Metric*>> matches;
  for (const Gate& gate : gates) {
    const std::size_t before = matches.size();
    for (const compare::Metric& metric : comparison.metrics) {
      if (metric.name == gate.pattern ||
          fnmatch(gate.pattern.c_str(), metric.name.c_str(), 0) == 0) {
        matches.emplace_back(&gate, &metric);
      }
    }
    if (matches.size() == before) {
      throw UsageError("--fail-if '" + gate.text + "': the two sides have no such metric");
    }
  }
  // The conditions share one allowance of false alarms (Bonferroni).
  const double allowance = (1 - comparison.confidence) / 2;
  const double each = allowance / static_cast<double>(std::max<std::size_t>(1, matches.size()));
  double false_alarms = 0;
  for (const auto& [gate, metric] : matches) {
    const compare::Condition condition = condition_of(*gate, metric->unit);
    GateResult result{
        .gate = gate->text, .metric = metric->name, .unchecked = why_unchecked(*metric)};
    if (result.unchecked.empty()) {
      const compare::Verdict verdict = compare::test(*metric, condition, each);
      result.holds = verdict.met;
      false_alarms += verdict.false_alarms;
    } else {
      result.failure = fmt::format("'{}' cannot be checked: {}", gate->text, result.unchecked);
    }
    if (result.holds) {
      result.failure =
          fmt::format("'{}' holds: {} went from {} to {}", gate->text, metric->name,
                      mean_text(metric->unit, metric->a), mean_text(metric->unit, metric->b));
    }
    comparison.results.push_back(std::move(result));
  }
  if (false_alarms > 1.5 * allowance) {
    comparison.warnings.push_back(
        fmt::format("with so few runs, --fail-if cannot tell a change from noise as surely as "
                    "asked: what is just at its limit fails up to {:.0f}% of the time",
                    100 * std::min(1.0, false_alarms)));
  }
}

}  // namespace telltale::report
