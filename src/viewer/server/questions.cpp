#include "viewer/server/questions.hpp"

#include <charconv>
#include <sstream>

#include "base/json.hpp"
#include "sql/result_printers.hpp"
#include "viewer/server/answers.hpp"

namespace telltale::view {
namespace {

std::int64_t parse_parameter(std::string_view text, const std::string& name) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) {
    throw std::invalid_argument(name + " must be a whole number");
  }
  return number;
}

/// A list such as "s0,s1,c0", of streams and of processes' counters. A page that is a step behind a
/// changing trace may name a row that is gone; it gets a failure, and asks again.
std::vector<RowId> rows_in(Reading& reading, const std::string& list) {
  std::vector<RowId> rows;
  std::istringstream words(list);
  for (std::string word; std::getline(words, word, ',');) {
    if (!word.starts_with('s') && !word.starts_with('c')) throw std::invalid_argument("not a row");
    rows.push_back({word[0] == 's' ? RowSort::stream : RowSort::counters,
                    static_cast<std::uint32_t>(parse_parameter(word.substr(1), "a row"))});
    if (!reading.timeline().has(rows.back())) throw std::runtime_error("there is no such row");
  }
  return rows;
}

/// A process's counters may be on any of its streams.
std::vector<trace::StreamId> streams_of(const Reading& reading, RowId row) {
  if (row.sort == RowSort::stream) return {row.number};
  std::vector<trace::StreamId> streams;
  for (trace::StreamId id = 0; id < reading.reader().streams().size(); ++id) {
    if (reading.reader().streams()[id].process == row.number) streams.push_back(id);
  }
  return streams;
}

Window window_in(const Reading& reading, const Parameters& parameters) {
  const Window window{reading.from_page(parameters.number("from")),
                      reading.from_page(parameters.number("to"))};
  if (window.empty()) throw std::invalid_argument("from must be earlier than to");
  return window;
}

Position position_in(const Reading& reading, const Parameters& parameters) {
  return {reading.from_page(parameters.number("time")),
          static_cast<trace::StreamId>(parameters.number("stream")),
          static_cast<std::uint64_t>(parameters.number("sequence"))};
}

std::string answer_picture(Reading& reading, const Parameters& parameters) {
  constexpr std::size_t most_cells = 4096;
  constexpr std::size_t most_rows = 512;
  const PictureRequest request{window_in(reading, parameters),
                               parameters.index("cells", most_cells + 1),
                               rows_in(reading, parameters.text("rows"))};
  if (request.rows.size() > most_rows) throw std::invalid_argument("too many rows");
  return picture_json(reading, request);
}

std::string answer_pick(Reading& reading, const Parameters& parameters) {
  const std::vector<RowId> rows = rows_in(reading, parameters.text("rows"));
  if (rows.size() != 1) throw std::invalid_argument("give one row");
  const Likeness likeness{streams_of(reading, rows[0]),
                          reading.from_page(parameters.number("time")), parameters.text("type"),
                          parameters.text("subject"), parameters.number("duration")};
  return event_json(reading, identify(reading.reader(), likeness));
}

std::string answer_search(Reading& reading, const Parameters& parameters,
                          const std::stop_token& stop) {
  Search search{parameters.text("text"), position_in(reading, parameters),
                parameters.text("direction") == "back"};
  if (parameters.text("within") == "stream") search.stream = search.start.stream;
  return event_json(reading, find_next(reading.reader(), search, stop));
}

std::string answer_tally(Reading& reading, const Parameters& parameters, const std::string& rows,
                         const std::stop_token& stop) {
  constexpr std::size_t most_tallies = 1000;
  const Window window = window_in(reading, parameters);
  std::vector<trace::StreamId> streams;
  std::map<trace::ProcessId, std::vector<LevelTally>> levels;
  for (const RowId row : rows_in(reading, rows)) {
    if (row.sort == RowSort::stream) {
      streams.push_back(row.number);
    } else {
      levels[row.number] =
          tally_levels(reading.reader(), reading.names(), streams_of(reading, row), window, stop);
    }
  }
  std::vector<Tally> tallies = tally(reading.reader(), reading.names(), streams, window, stop);
  tallies.resize(std::min(tallies.size(), most_tallies));
  return tallies_json(reading, tallies, levels);
}

std::string comparison_json(const Reading& reading, const Reading& other) {
  std::string text;
  Json json(text);
  write_comparison(json, reading.compared_with(other));
  return text;
}

std::string answer_of_stream(const Reading& reading, const report::Definition& definition,
                             report::PageQuestion question, const Parameters& parameters) {
  const trace::StreamId stream = parameters.index("stream", reading.reader().streams().size());
  question.options.emplace_back("--stream", std::to_string(stream));
  const Window window = window_in(reading, parameters);
  const report::Execution execution(
      definition, *make_for(definition, question, std::nullopt),
      {reading.reader(), {window.from, window.to}, report::Purpose::page}, false);
  std::string text;
  Json json(text);
  execution.json(json);
  return text;
}

std::string tables_json(const Reading& reading) {
  std::string text;
  Json json(text);
  sql::describe_tables(json, {reading.reader(), all_time.from, all_time.to, {}, {}});
  return text;
}

}  // namespace

std::string Parameters::text(const std::string& name) const {
  const auto found = all_.find(name);
  return found != all_.end() ? found->second : "";
}

std::int64_t Parameters::number(const std::string& name) const {
  return parse_parameter(text(name), name);
}

std::uint32_t Parameters::index(const std::string& name, std::size_t limit) const {
  const auto value = static_cast<std::uint64_t>(number(name));
  if (value >= limit) throw std::invalid_argument(name + " is out of range");
  return static_cast<std::uint32_t>(value);
}

trace::RunId take_run(std::string_view& address) {
  trace::RunId run = 0;
  const auto [end, error] = std::from_chars(address.begin(), address.end(), run);
  if (error != std::errc() || end == address.end() || *end != '/') return 0;
  address = {end + 1, address.end()};
  return run;
}

std::optional<std::string> answer_question(Opening& opening, trace::RunId run,
                                           std::string_view question, const Parameters& parameters,
                                           const std::string& body, const std::stop_token& stop) {
  Reading& reading = opening.reading(run);
  const auto process = [&] {
    return parameters.index("process", reading.reader().processes().size());
  };
  if (question == "trace") return trace_json(opening, run, true, {});
  if (question == "picture") return answer_picture(reading, parameters);
  if (question == "pick") return answer_pick(reading, parameters);
  if (question == "event") return event_json(reading, position_in(reading, parameters));
  if (question == "search") return answer_search(reading, parameters, stop);
  if (question == "tally") return answer_tally(reading, parameters, body, stop);
  if (question == "meters") return meters_json(reading, {});
  if (question == "tables") return tables_json(reading);
  if (question == "open") return open_spans_json(reading, {.items = 10'000});
  if (question == "sql") return opening.query(run, body, "page", stop);
  if (question == "csv" || question == "json") return opening.query(run, body, question, stop);
  if (question == "compare") {
    return comparison_json(reading, opening.reading(parameters.index("with", opening.runs())));
  }
  if (question == "charts") {
    if (parameters.text("from").empty()) return charts_json(reading, process());
    return charts_json(reading, process(), window_in(reading, parameters));
  }
  for (Reading::Analysis& analysis : reading.analyses()) {
    if (question != analysis.question.name) continue;
    if (analysis.question.by_process) analysis.process = process();
    return reading.result_of(analysis);
  }
  for (const report::Definition& definition : report::definitions()) {
    for (const report::PageQuestion& asked : definition.questions) {
      if (!asked.by_stream || question != asked.name) continue;
      return answer_of_stream(reading, definition, asked, parameters);
    }
  }
  return std::nullopt;
}

std::string failure_json(std::string_view message) {
  std::string text;
  Json json(text);
  json.object([&] { json.member("failure", message); });
  return text;
}

}  // namespace telltale::view
