#include "viewer/server/document.hpp"

#include <fmt/core.h>

#include <list>

#include "base/output.hpp"
#include "viewer/server/answers.hpp"
#include "viewer/server/page.hpp"
#include "viewer/server/questions.hpp"

namespace telltale::view {
namespace {

constexpr std::size_t largest_report = 1'990'000;
constexpr std::size_t most_runs = 8;
constexpr std::size_t most_processes = 8;  ///< In all, for what is shown of one at a time.

std::string html(std::string_view head, std::string_view body) {
  return fmt::format(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Telltale</title>
<link rel="icon" href="data:,">
{}
</head>
<body>
<noscript>This page needs JavaScript.</noscript>
<div id="app"></div>
{}
</body>
</html>
)",
                     head, body);
}

std::vector<trace::ProcessId> heaviest(const std::map<trace::ProcessId, float>& weights,
                                       std::size_t most) {
  std::vector<trace::ProcessId> ids;
  ids.reserve(weights.size());
  for (const auto& entry : weights) ids.push_back(entry.first);
  std::ranges::stable_sort(ids, std::greater(), [&](auto id) { return weights.at(id); });
  ids.resize(std::min(ids.size(), most));
  return ids;
}

/// Those whose heaps were largest.
std::vector<trace::ProcessId> processes_to_chart(Reading& reading, std::size_t most) {
  std::map<trace::ProcessId, float> peaks;
  for (trace::ProcessId id = 0; id < reading.reader().processes().size(); ++id) {
    float& peak = peaks[id];
    for (const auto& extent : reading.timeline().row({RowSort::counters, id}).extents()) {
      peak = std::max(peak, extent.high);
    }
  }
  return heaviest(peaks, most);
}

/// Those with the most events for it.
std::vector<trace::ProcessId> processes_for(const report::Definition& definition,
                                            const trace::Reader& reader, std::size_t most) {
  std::map<trace::ProcessId, float> counts;
  for (trace::ProcessId id = 0; id < reader.processes().size(); ++id) {
    for (const auto& [type, events] : reader.processes()[id].events_by_type) {
      const std::string_view domain = reader.types()[type].domain();
      if (events != 0 && std::ranges::count(definition.subjects, domain) != 0) {
        counts[id] += static_cast<float>(events);
      }
    }
  }
  return heaviest(counts, most);
}

/// All that the page will ask about one run. It is worked out once, and written as often as it
/// takes to fit.
class RunAnswers {
 public:
  RunAnswers(Opening& opening, trace::RunId run)
      : opening_(opening), run_(run), reading_(opening.reading(run)) {
    const std::size_t most = most_processes / std::min(opening.runs(), most_runs);
    reading_.timeline().summarise(Timeline::Scope::charts);
    for (const trace::ProcessId id : processes_to_chart(reading_, most)) {
      fixed_.emplace_back(fmt::format("charts?process={}", id), charts_json(reading_, id));
    }
    for (const Reading::Analysis& analysis : reading_.analyses()) {
      if (!analysis.question.by_process) {
        add(analysis);
        continue;
      }
      for (const trace::ProcessId id :
           processes_for(analysis.definition, reading_.reader(), most)) {
        add({analysis.definition, analysis.question, id});
      }
    }
  }

  /// Adds members whose keys are the addresses that the page would fetch.
  void write(Json& json, const Json::Limits& limits) const {
    const auto key = [&](std::string_view address) -> Json& {
      return json.key(run_ == 0 ? std::string(address) : fmt::format("{}/{}", run_, address));
    };
    key("trace").literal(trace_json(opening_, run_, false, limits));
    key("open").literal(open_spans_json(reading_, limits));
    key("meters").literal(meters_json(reading_, limits));
    for (const auto& [address, answer] : fixed_) key(address).literal(answer);
    for (const auto& [address, execution] : results_) execution.json(key(address));
    // There is no room for every pair.
    for (trace::RunId other = 0; other < std::min(opening_.runs(), most_runs); ++other) {
      if ((run_ == 0) == (other == 0)) continue;
      write_comparison(key(fmt::format("compare?with={}", other)),
                       reading_.compared_with(opening_.reading(other)));
    }
  }

 private:
  void add(const Reading::Analysis& analysis) {
    try {
      results_.emplace_back(analysis.address(), reading_.execute(analysis));
    } catch (const std::exception& error) {
      // A process that has nothing for a question is no news: the page will not ask it.
      if (!analysis.process) warn(fmt::format("{}: {}", analysis.question.name, error.what()));
      fixed_.emplace_back(analysis.address(), failure_json(error.what()));
    }
  }

  Opening& opening_;
  trace::RunId run_;
  Reading& reading_;
  std::vector<std::pair<std::string, std::string>> fixed_;  ///< No limit shortens these.
  std::list<std::pair<std::string, report::Execution>> results_;
};

std::string answers_json(const std::list<RunAnswers>& runs, std::size_t most_items) {
  const Json::Limits limits{.items = most_items, .text = 4096};
  std::string text;
  Json json(text, limits);
  json.object([&] {
    for (const RunAnswers& run : runs) run.write(json, limits);
  });
  return text;
}

/// In JSON a `<` can only be inside a string, where an escape means the same and ends no element.
std::string inert(const std::string& json) {
  std::string text;
  for (const char c : json) c == '<' ? text += "\\u003c" : text += c;
  return text;
}

}  // namespace

std::string served_document() {
  return html(R"(<link rel="stylesheet" href="viewer.css">)",
              R"(<script src="viewer.js"></script>)");
}

std::string report_document(Opening& opening) {
  const std::string head =
      fmt::format(R"(<meta http-equiv="Content-Security-Policy" content="default-src 'none'; )"
                  R"(script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:">)"
                  "\n<style>{}</style>",
                  page_style());
  if (opening.runs() > most_runs) {
    warn(fmt::format("a report has room for the first {} of these {} runs", most_runs,
                     opening.runs()));
  }
  std::list<RunAnswers> runs;
  for (trace::RunId run = 0; run < std::min(opening.runs(), most_runs); ++run) {
    runs.emplace_back(opening, run);
  }
  for (std::size_t most = 10'000; most != 0;) {
    std::string document =
        html(head, fmt::format("<script id=\"answers\" type=\"application/json\">{}</script>\n"
                               "<script>{}</script>",
                               inert(answers_json(runs, most)), page_script()));
    if (document.size() <= largest_report) return document;
    most = std::min(most * 2 / 3, most * largest_report / document.size());
  }
  throw std::runtime_error("the report does not fit in 2 MB; `telltale cut` can take a part");
}

}  // namespace telltale::view
