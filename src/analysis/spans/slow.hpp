// Why the slow spans were slow: each is set against the typical, and those with one cause together.
// docs/explain.md states the thresholds.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "analysis/spans/survey.hpp"
#include "analysis/threads/diagnosis.hpp"

namespace telltale::analysis::spans {

/// Some specimens of one kind.
struct Set {
  std::vector<const Specimen*> specimens;  ///< In their kind's order.
  std::uint64_t count = 0;                 ///< Of the spans that they stand for,
  double total = 0;                        ///< and those spans' time.
  threads::Breakdown breakdown;            ///< Of the specimens alone, as are the children.
  std::map<KindId, Time> children;

  void add(const Specimen& specimen, const threads::Breakdown& its_breakdown);
  void add(const Set& other);
  [[nodiscard]] double mean() const { return count == 0 ? 0 : total / static_cast<double>(count); }
};

/// Slow spans of one kind with one cause, that cost enough to matter.
struct Slowness {
  KindId kind = 0;
  Set set;
  threads::Diagnosis diagnosis;
  Time excess = 0;   ///< Over what as many usual spans take.
  Time elapsed = 0;  ///< The same, where spans that ran together count once.
};

struct Comparison {
  Set slow;
  Set typical;
};

/// Points into its own `kinds`, so it can be moved but not copied.
struct Report {
  Report() = default;
  Report(Report&&) = default;
  Report& operator=(Report&&) = default;

  std::vector<Kind> kinds;
  std::map<KindId, Comparison> comparisons;  ///< For each kind with specimens.
  /// The costliest first. Spans that are slow inside others that are here are left to those.
  std::vector<Slowness> slownesses;
};

Report analyse(const threads::Evidence& evidence, const Request& request);

}  // namespace telltale::analysis::spans
