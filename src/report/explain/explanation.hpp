// What `explain` works out, and its findings, text and JSON.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/spans/slow.hpp"
#include "analysis/threads/stalls.hpp"
#include "report/explain/words.hpp"
#include "report/report.hpp"

namespace telltale::report::explain {

namespace spans = analysis::spans;

/// What one stream did in one period, such as that of a span.
struct CloseLook {
  threads::Stretch stretch;
  threads::Breakdown breakdown;
  threads::Diagnosis diagnosis;
  std::map<std::string, Time> children;
};

struct Explanation {
  threads::Evidence evidence;
  Period window;
  std::string span_type = {};  ///< If only one was asked for.
  spans::Report spans = {};
  std::vector<threads::Stalls> stalls = {};
  std::vector<threads::ThreadTime> threads = {};
  std::optional<CloseLook> close_look = {};
};

/// Adds those of slow spans and stalls to the other reports'.
void add_findings(const Explanation& explanation, std::vector<model::Finding>& findings);
/// Adds what limits this explanation, ahead of what the other reports lacked.
void add_unseen(const Explanation& explanation, const model::Coverage& coverage,
                std::vector<model::Unseen>& unseen);
std::string describe(const threads::Evidence& evidence, const CloseLook& look);

/// The subjects with spans in the window, those with the most time first.
std::vector<spans::KindId> kinds_by_time(const spans::Report& report);

/// At most 24 lines.
void print_explanation(Sink& out, const Explanation& explanation, const Result& result);
void write_explanation(Json& json, const Explanation& explanation);

}  // namespace telltale::report::explain
