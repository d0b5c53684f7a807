#include <cmath>
#include <numbers>
#include <numeric>

#include "analysis/compare/compare.hpp"

namespace telltale::analysis::compare {
namespace {

/// With t = sqrt(freedom) tan(angle), Student's density is cos(angle)^(freedom - 1), scaled. The
/// range is finite however heavy the tails, and this integrates it until it holds `confidence`.
double student_quantile(double confidence, double freedom) {
  constexpr int steps = 20'000;
  constexpr double step = std::numbers::pi / 2 / steps;
  double remaining = confidence * std::sqrt(std::numbers::pi) / 2 *
                     std::exp(std::lgamma(freedom / 2) - std::lgamma((freedom + 1) / 2));
  double angle = 0;
  for (int i = 0; i < steps && remaining > 0; ++i) {
    const double area = step * std::pow(std::cos(angle + step / 2), freedom - 1);
    angle += step * std::min(1.0, remaining / area);
    remaining -= area;
  }
  return std::sqrt(freedom) * std::abs(std::tan(angle));
}

}  // namespace

std::optional<double> Estimate::margin(double confidence) const {
  if (freedom == 0) return {};
  return error == 0 ? 0 : error * student_quantile(confidence, freedom);
}

Estimate mean_of(std::span<const double> values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return {mean, count > 1 ? std::sqrt(squares / (count - 1) / count) : 0, count - 1};
}

Estimate difference(const Metric& metric, double scale) {
  const Estimate a = mean_of(metric.a);
  const Estimate b = mean_of(metric.b);
  const double value = b.value - scale * a.value;
  if (a.freedom == 0 && b.freedom == 0) return {value};
  if (a.freedom == 0 || b.freedom == 0) {
    // A single run is taken to vary as the other side's do: this is a prediction interval.
    const Estimate& many = a.freedom == 0 ? b : a;
    const double error = a.freedom == 0 ? many.error : scale * many.error;
    return {value, std::abs(error) * std::sqrt(many.freedom + 2), many.freedom};
  }
  const double of_a = std::pow(scale * a.error, 2);
  const double of_b = std::pow(b.error, 2);
  if (of_a + of_b == 0) return {value, 0, a.freedom + b.freedom};
  return {value, std::sqrt(of_a + of_b),
          std::pow(of_a + of_b, 2) / (of_a * of_a / a.freedom + of_b * of_b / b.freedom)};
}

Verdict test(const Metric& metric, const Condition& condition, double confidence) {
  using enum Condition::Sort;
  Estimate excess = condition.sort == level
                        ? mean_of(metric.b)
                        : difference(metric, condition.sort == ratio ? 1 + condition.limit : 1);
  // A change of exactly the limit must not pass it by a rounding error.
  const double rounding = 1e-12 * std::abs(mean_of(metric.b).value);
  if (condition.sort != ratio) excess.value -= condition.limit;
  const std::optional<double> margin = excess.margin(confidence);
  return {(condition.above ? excess.value : -excess.value) > margin.value_or(0) + rounding,
          margin.has_value()};
}

std::vector<Metric> tabulate(std::span<const Run> a, std::span<const Run> b) {
  Run all;
  for (const auto side : {a, b}) {
    for (const Run& run : side) all.insert(run.begin(), run.end());
  }
  std::vector<Metric> metrics;
  for (const auto& entry : all) {
    const auto values = [&](std::span<const Run> side) {
      std::vector<double> found;
      for (const Run& run : side) {
        const auto own = run.find(entry.first);
        if (own != run.end() || entry.second.additive) {
          found.push_back(own != run.end() ? own->second.value : 0);
        }
      }
      return found;
    };
    metrics.push_back({entry.first, entry.second.unit, values(a), values(b)});
  }
  return metrics;
}

}  // namespace telltale::analysis::compare
