#include <algorithm>
#include <boost/math/distributions/normal.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <cassert>
#include <cmath>
#include <numeric>

#include "analysis/compare/compare.hpp"

namespace telltale::analysis::compare {
namespace {

/// With more pairs of runs than this, counting orders exactly would overflow a double's digits.
constexpr std::size_t most_exact_pairs = 625;

/// A change of exactly the limit must not pass it by a rounding error.
bool is_past(double value, double bar) { return value > bar + 1e-12 * std::abs(bar); }

/// The chance that at most `misses` of the pairs are not in order, if all orders of n + m runs are
/// as likely: Mann and Whitney's U.
double chance_of_order(std::size_t n, std::size_t m, std::size_t misses) {
  if (n * m > most_exact_pairs && misses != 0) {
    const auto pairs = static_cast<double>(n * m);
    const boost::math::normal spread(pairs / 2,
                                     std::sqrt(pairs * static_cast<double>(n + m + 1) / 12));
    return cdf(spread, static_cast<double>(misses) + 0.5);
  }
  // The orders with u misses are the coefficient of q^u in the product of (1 - q^(m+i)) / (1 -
  // q^i).
  std::vector<double> orders(misses + 1);
  orders[0] = 1;
  double all = 1;
  for (std::size_t i = 1; i <= n; ++i) {
    for (std::size_t u = misses; u >= m + i; --u) orders[u] -= orders[u - m - i];
    for (std::size_t u = i; u <= misses; ++u) orders[u] += orders[u - i];
    all = all * static_cast<double>(m + i) / static_cast<double>(i);
  }
  return std::accumulate(orders.begin(), orders.end(), 0.0) / all;
}

/// The chance of at most `misses` tails in `tosses`.
double chance_of_signs(std::size_t tosses, std::size_t misses) {
  if (misses == tosses) return 1;
  return boost::math::ibeta(static_cast<double>(tosses - misses), static_cast<double>(misses + 1),
                            0.5);
}

/// The sign test or, if the runs are too few for it, whether all are past the bar.
Verdict test_level(std::span<const double> b, double bar, double allowance) {
  const std::size_t misses =
      std::ranges::count_if(b, [&](double value) { return !is_past(value, bar); });
  const double least = chance_of_signs(b.size(), 0);
  return {misses == 0 || chance_of_signs(b.size(), misses) <= allowance,
          std::max(least, allowance)};
}

/// The rank-sum test or, if the runs are too few for it, whether all are past every bar.
Verdict test_ranks(std::span<const double> b, std::span<const double> bars, double allowance) {
  std::size_t misses = 0;
  for (const double value : b) {
    misses += std::ranges::count_if(bars, [&](double bar) { return !is_past(value, bar); });
  }
  const double least = chance_of_order(b.size(), bars.size(), 0);
  if (least <= allowance)
    return {chance_of_order(b.size(), bars.size(), misses) <= allowance, allowance};
  if (least <= 0.05 || bars.size() == 1) return {misses == 0, least};

  // The order alone would too often be chance, so the gap must also be wide for A's spread.
  const Estimate of_a = mean_of(bars);
  const double ratio = static_cast<double>(bars.size()) / static_cast<double>(b.size());
  const Estimate gap{mean_of(b).value - of_a.value, of_a.error * std::sqrt(1 + ratio),
                     of_a.freedom};
  return {misses == 0 && gap.value > gap.margin(1 - 2 * allowance).value_or(0), allowance};
}

}  // namespace

std::optional<double> Estimate::margin(double confidence) const {
  if (freedom == 0) return {};
  return error == 0 ? 0 : error * quantile(boost::math::students_t(freedom), (1 + confidence) / 2);
}

Estimate mean_of(std::span<const double> values) {
  assert(!values.empty());
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return {mean, count > 1 ? std::sqrt(squares / (count - 1) / count) : 0, count - 1};
}

Estimate difference(const Metric& metric) {
  const Estimate a = mean_of(metric.a.values);
  const Estimate b = mean_of(metric.b.values);
  const double value = b.value - a.value;
  if (a.freedom == 0 || b.freedom == 0) {
    // A single run is taken to vary as the other side's do: this is a prediction interval.
    const Estimate& many = a.freedom == 0 ? b : a;
    return {value, many.error * std::sqrt(many.freedom + 2), many.freedom};
  }
  const double of_a = a.error * a.error;
  const double of_b = b.error * b.error;
  if (of_a + of_b == 0) return {value, 0, a.freedom + b.freedom};
  return {value, std::sqrt(of_a + of_b),
          std::pow(of_a + of_b, 2) / (of_a * of_a / a.freedom + of_b * of_b / b.freedom)};
}

Verdict test(const Metric& metric, const Condition& condition, double allowance) {
  using enum Condition::Sort;
  const double sign = condition.above ? 1 : -1;
  std::vector<double> b = metric.b.values;
  for (double& value : b) value *= sign;
  if (condition.sort == level) return test_level(b, sign * condition.limit, allowance);
  std::vector<double> bars = metric.a.values;
  for (double& bar : bars) {
    bar = sign * (condition.sort == ratio ? bar * (1 + condition.limit) : bar + condition.limit);
  }
  return test_ranks(b, bars, allowance);
}

}  // namespace telltale::analysis::compare
