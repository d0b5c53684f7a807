#include "viewer/server/document.hpp"

#include <fmt/core.h>

#include "base/output.hpp"
#include "viewer/server/answers.hpp"
#include "viewer/server/page.hpp"
#include "viewer/server/questions.hpp"
#include "viewer/server/results.hpp"

namespace telltale::cli {
namespace {

constexpr std::size_t largest_report = 1'990'000;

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

/// Those whose heaps were largest, of the processes that recorded one.
std::vector<trace::ProcessId> processes_to_chart(Reading& reading) {
  constexpr std::size_t most_charted = 8;
  std::vector<std::pair<float, trace::ProcessId>> peaks;
  for (trace::ProcessId id = 0; id < reading.reader().processes().size(); ++id) {
    float peak = 0;
    for (const auto& extent : reading.timeline().row({view::RowSort::counters, id}).extents()) {
      peak = std::max(peak, extent.high);
    }
    peaks.emplace_back(-peak, id);
  }
  std::ranges::sort(peaks);
  std::vector<trace::ProcessId> ids;
  ids.reserve(most_charted);
  for (std::size_t i = 0; i < std::min(peaks.size(), most_charted); ++i)
    ids.push_back(peaks[i].second);
  return ids;
}

/// One object, whose keys are the addresses that the page would fetch.
std::string all_answers(Reading& reading) {
  std::string json =
      fmt::format(R"({{"trace":{},"meters":{})", trace_json(reading, false), meters_json(reading));
  for (const trace::ProcessId id : processes_to_chart(reading)) {
    json += fmt::format(R"(,"charts?process={}":{})", id, charts_json(reading, id));
  }
  for (const Reading::Analysis& analysis : reading.analyses()) {
    json += fmt::format(R"(,"{}":)", analysis.name);
    try {
      json += reading.result_of(analysis.arguments);
    } catch (const std::exception& error) {
      warn(fmt::format("{}: {}", analysis.name, error.what()));
      json += failure_json(error.what());
    }
  }
  return json + "}";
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

std::string report_document(Reading& reading) {
  const std::string head =
      fmt::format(R"(<meta http-equiv="Content-Security-Policy" content="default-src 'none'; )"
                  R"(script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:">)"
                  "\n<style>{}</style>",
                  view::page_style());
  const std::string answers = all_answers(reading);
  for (std::size_t most = 10'000; most != 0;) {
    std::string document =
        html(head, fmt::format("<script id=\"answers\" type=\"application/json\">{}</script>\n"
                               "<script>{}</script>",
                               inert(shortened(answers, most)), view::page_script()));
    if (document.size() <= largest_report) return document;
    most = std::min(most * 2 / 3, most * largest_report / document.size());
  }
  throw std::runtime_error("the report does not fit in 2 MB; `telltale cut` can take a part");
}

}  // namespace telltale::cli
