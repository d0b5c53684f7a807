// Lines the runs' measures up by name. Absent is not zero.
#include "analysis/compare/compare.hpp"

namespace telltale::analysis::compare {
namespace {

std::string domain_of(const std::string& type) { return type.substr(0, type.find('.')); }

bool has_source(const std::set<std::string>& subjects, const std::string& type) {
  return !type.empty() &&
         (subjects.contains(type) || subjects.contains(domain_of(type)) || subjects.contains(""));
}

/// `model` is the measure in some run that has it.
Side side_of(std::span<const MeasuredRun> runs, const std::string& name, const Measure& model) {
  Side side;
  for (const MeasuredRun& run : runs) {
    const auto own = run.measures.find(name);
    const bool has_it = own != run.measures.end();
    const Measure& measure = has_it ? own->second : model;
    const bool unseen = has_source(run.unseen, measure.source);
    const bool lacking = unseen || has_source(run.lacking, measure.source);
    if (has_it ? lacking && measure.value == 0
               : unseen || !run.domains.contains(domain_of(measure.source))) {
      ++side.unrecorded;
    } else if (has_it || measure.additive) {
      side.values.push_back(has_it ? measure.value : 0);
      side.incomplete += lacking ? 1 : 0;
    }
  }
  return side;
}

}  // namespace

std::vector<Metric> tabulate(std::span<const MeasuredRun> a, std::span<const MeasuredRun> b) {
  Run all;
  for (const auto runs : {a, b}) {
    for (const MeasuredRun& run : runs) all.insert(run.measures.begin(), run.measures.end());
  }
  std::vector<Metric> metrics;
  for (const auto& [name, measure] : all) {
    std::set<std::uint32_t> rates;
    for (const auto runs : {a, b}) {
      for (const MeasuredRun& run : runs) {
        const auto rate = run.sample_every.find(measure.source);
        rates.insert(rate != run.sample_every.end() ? rate->second : 1);
      }
    }
    metrics.push_back({name, measure.unit, side_of(a, name, measure), side_of(b, name, measure),
                       measure.additive, rates.size() == 1});
  }
  return metrics;
}

}  // namespace telltale::analysis::compare
