#include "analysis/compare/compare.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>

#include "base/json.hpp"
#include "base/output.hpp"
#include "base/table.hpp"
#include "cli/command.hpp"
#include "cli/foreign.hpp"
#include "report/compare/measures.hpp"

namespace telltale::cli {
namespace {

namespace compare = analysis::compare;

/// One --fail-if. What its limit means depends on the unit of the metric that it meets.
struct Gate {
  std::string text;
  std::string pattern;
  bool above = true;
  std::string limit;
};

struct GateResult {
  const Gate* gate = nullptr;
  const compare::Metric* metric = nullptr;
  compare::Condition condition;
  bool failed = false;
};

std::string without_margins(const std::string& text) {
  const std::size_t first = text.find_first_not_of(' ');
  return first == std::string::npos ? ""
                                    : text.substr(first, text.find_last_not_of(' ') - first + 1);
}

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

/// In a folder each trace is a run. If it has none, each folder or foreign file in it is.
std::vector<std::string> runs_in(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (!fs::is_directory(path, ignored)) return {path};
  std::vector<std::string> traces;
  std::vector<std::string> others;
  for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
    if (entry.path().filename().native().starts_with('.')) continue;
    (entry.path().extension() == ".tell" ? traces : others).push_back(entry.path());
  }
  std::vector<std::string>& runs = traces.empty() ? others : traces;
  if (runs.empty()) throw std::runtime_error(path + ": the folder has no runs");
  std::sort(runs.begin(), runs.end());
  return runs;
}

std::string format_measure(compare::Unit unit, double value) {
  if (unit == compare::Unit::nanoseconds) return format_duration(value);
  if (unit == compare::Unit::bytes) return format_size(value);
  return value < 100 ? fmt::format("{:.3g}", value) : format_count(std::llround(value));
}

class CompareCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.text("A", "", a_, "The baseline: a run, or a folder of runs").required();
    options.text("B", "", b_, "The same after the change").required();
    options.flag("--json", json_, "Print JSON");
    options
        .custom("--fail-if", "CONDITION", "Exit with 1 if this is shown to hold; may be repeated",
                [this](const std::string& text) { gates_.push_back(parse_gate(text)); })
        .repeatable();
    options.custom("--confidence", "PERCENT", "Of the intervals (95)",
                   [this](const std::string& text) {
                     confidence_ = parse_percentage(text);
                     if (confidence_ < 0.5 || confidence_ > 0.9999)
                       throw UsageError("--confidence must be from 50 to 99.99");
                   });
    foreign_.declare(options);
  }

  int run() override {
    const std::vector<compare::Run> a = measure(a_);
    const std::vector<compare::Run> b = measure(b_);
    const std::vector<compare::Metric> metrics = compare::tabulate(a, b);
    const std::vector<GateResult> results = apply_gates(metrics);
    if (json_) {
      print_json(a.size(), b.size(), metrics, results);
    } else {
      print_text(a.size(), b.size(), metrics);
    }
    flush_output();
    int status = 0;
    for (const GateResult& result : results) {
      if (!result.failed) continue;
      const compare::Metric& metric = *result.metric;
      report_error(fmt::format("'{}' holds: {} went from {} to {}", result.gate->text, metric.name,
                               mean_text(metric.unit, metric.a), mean_text(metric.unit, metric.b)));
      status = 1;
    }
    return status;
  }

 private:
  std::vector<compare::Run> measure(const std::string& side) {
    std::vector<compare::Run> runs;
    for (const std::string& path : runs_in(side)) {
      const trace::Reader reader(foreign_.resolve({path}, false));
      runs.push_back(report::measure_run({reader}));
      for (const std::string& warning : reader.warnings()) warn(warning);
      if (reader.totals().lost + reader.totals().overwritten != 0) {
        warn(path + ": events are missing, so this run's counts and totals are too low");
      }
    }
    return runs;
  }

  [[nodiscard]] std::vector<GateResult> apply_gates(
      const std::vector<compare::Metric>& metrics) const {
    std::vector<GateResult> results;
    for (const Gate& gate : gates_) {
      const std::size_t before = results.size();
      for (const compare::Metric& metric : metrics) {
        const bool named = metric.name == gate.pattern ||
                           fnmatch(gate.pattern.c_str(), metric.name.c_str(), 0) == 0;
        if (named && !metric.a.empty() && !metric.b.empty()) {
          results.push_back({&gate, &metric, condition_of(gate, metric.unit)});
        }
      }
      // A gate that checks nothing must not pass.
      if (results.size() == before) {
        throw UsageError("--fail-if '" + gate.text + "': the two sides have no such metric");
      }
    }
    // The conditions share one allowance of false alarms (Bonferroni).
    const double each =
        1 - (1 - confidence_) / static_cast<double>(std::max<std::size_t>(1, results.size()));
    bool bare = false;
    for (GateResult& result : results) {
      const compare::Verdict verdict = compare::test(*result.metric, result.condition, each);
      result.failed = verdict.met;
      bare = bare || !verdict.has_interval;
    }
    if (bare) warn("with single runs, --fail-if cannot tell a change from noise");
    return results;
  }

  static std::string mean_text(compare::Unit unit, const std::vector<double>& values) {
    return values.empty() ? "-" : format_measure(unit, compare::mean_of(values).value);
  }

  /// The change, its interval, and a mark if that leaves out 0.
  [[nodiscard]] std::vector<std::string> change_cells(const compare::Metric& metric) const {
    if (metric.a.empty() || metric.b.empty()) return {};
    const double base = compare::mean_of(metric.a).value;
    const auto amount = [&](double change) {
      if (base > 0) return fmt::format("{:+.1f}%", 100 * change / base);
      return (change < 0 ? "-" : "+") + format_measure(metric.unit, std::abs(change));
    };
    const compare::Estimate change = compare::difference(metric);
    const std::optional<double> margin = change.margin(confidence_);
    if (change.value == 0 && margin.value_or(0) == 0) return {"same"};
    if (!margin) return {amount(change.value)};
    return {amount(change.value),
            amount(change.value - *margin) + " to " + amount(change.value + *margin),
            std::abs(change.value) <= *margin ? ""
            : change.value > 0                ? "higher"
                                              : "lower"};
  }

  void print_text(std::size_t a_runs, std::size_t b_runs,
                  const std::vector<compare::Metric>& metrics) const {
    const bool intervals = a_runs + b_runs > 2;
    Table table({{"metric"},
                 {"A, " + format_count(a_runs, "run"), Align::right},
                 {"B, " + format_count(b_runs, "run"), Align::right},
                 {"change", Align::right},
                 {intervals ? fmt::format("{:g}% interval", 100 * confidence_) : "", Align::right},
                 {}});
    for (const bool of_types : {false, true}) {
      for (const compare::Metric& metric : metrics) {
        if (of_types != (metric.name.starts_with("count.") || metric.name.starts_with("span.")))
          continue;
        std::vector<std::string> cells{metric.name, mean_text(metric.unit, metric.a),
                                       mean_text(metric.unit, metric.b)};
        for (std::string& cell : change_cells(metric)) cells.push_back(std::move(cell));
        table.add(std::move(cells));
      }
    }
    table.print();
    if (!intervals) note("for confidence intervals, give a folder of several runs on each side");
  }

  void estimate_json(Json& json, const compare::Estimate& estimate) const {
    const std::optional<double> margin = estimate.margin(confidence_);
    json.member("mean", estimate.value);
    json.member("low", margin ? std::optional(estimate.value - *margin) : std::nullopt);
    json.member("high", margin ? std::optional(estimate.value + *margin) : std::nullopt);
  }

  void metric_json(Json& json, const compare::Metric& metric) const {
    json.member("name", metric.name);
    json.member("unit", metric.unit == compare::Unit::nanoseconds ? "ns"
                        : metric.unit == compare::Unit::bytes     ? "bytes"
                                                                  : "count");
    const auto side = [&](const char* name, const std::vector<double>& values) {
      if (values.empty()) return json.member(name, nullptr);
      json.object(name, [&] {
        estimate_json(json, compare::mean_of(values));
        json.array("values", [&] {
          for (const double value : values) json.value(value);
        });
      });
    };
    side("a", metric.a);
    side("b", metric.b);
    if (metric.a.empty() || metric.b.empty()) return json.member("change", nullptr);
    json.object("change", [&] { estimate_json(json, compare::difference(metric)); });
  }

  void print_json(std::size_t a_runs, std::size_t b_runs,
                  const std::vector<compare::Metric>& metrics,
                  const std::vector<GateResult>& results) const {
    Json json;
    json.object([&] {
      json.member("a_runs", a_runs);
      json.member("b_runs", b_runs);
      json.member("confidence", confidence_);
      json.array("metrics", [&] {
        for (const compare::Metric& metric : metrics)
          json.object([&] { metric_json(json, metric); });
      });
      json.array("conditions", [&] {
        for (const GateResult& result : results) {
          json.object([&] {
            json.member("condition", result.gate->text);
            json.member("metric", result.metric->name);
            json.member("failed", result.failed);
          });
        }
      });
    });
  }

  std::string a_;
  std::string b_;
  ForeignFiles foreign_;
  std::vector<Gate> gates_;
  double confidence_ = 0.95;
  bool json_ = false;
};

const Registration compare_command{
    {.name = "compare",
     .summary = "Set two runs, or two folders of runs, side by side",
     .details =
         "Compares pauses, span durations, counts and allocation, with confidence intervals\n"
         "across runs. A condition names a metric of the table, or a glob of them:\n"
         "\n"
         "  pauses.max>10%     B is more than 10% above A (<-10% for below)\n"
         "  pauses.max>+2ms    B is more than 2 ms above A\n"
         "  pauses.max>50ms    B is above 50 ms, whatever A is\n"
         "\n"
         "It holds only if the whole interval is past the limit.",
     .examples =
         "telltale compare before.tell after.tell\n"
         "telltale compare --fail-if 'pauses.p99>10%' --fail-if 'allocated>5%' main/ branch/"},
    make<CompareCommand>};

}  // namespace
}  // namespace telltale::cli
