// One screen: the findings, tables in the room that they leave, and what was not seen.
#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <sstream>

#include "base/drawing.hpp"
#include "base/table.hpp"
#include "base/units.hpp"
#include "report/explain/explanation.hpp"

namespace telltale::report::explain {
namespace {

constexpr std::size_t screen_lines = 24;
constexpr std::size_t widest_cell = 32;

using Lines = std::vector<std::string>;

Lines lines_in(const StringSink& sink) {
  Lines lines;
  std::istringstream text(sink.text);
  for (std::string line; std::getline(text, line);) lines.push_back(line);
  return lines;
}

Lines paragraph_lines(std::string_view lead, std::string_view text, std::size_t most) {
  StringSink sink;
  print_paragraph(sink, lead, text);
  Lines lines = lines_in(sink);
  if (lines.size() > most) {
    lines.resize(most);
    lines.back() += " …";
  }
  return lines;
}

Lines table_lines(Table& table) {
  if (table.size() == 0) return {};
  StringSink sink;
  table.print(sink);
  return lines_in(sink);
}

void append_lines(Lines& lines, const Lines& more) {
  lines.insert(lines.end(), more.begin(), more.end());
}

std::string where_to_look(const trace::Reader& reader, const model::Finding& finding) {
  std::vector<std::string> parts;
  if (finding.process && reader.processes().size() > 1) {
    const trace::Process& process = reader.processes()[*finding.process];
    parts.push_back(
        fmt::format("in {} {}", process.rank ? "rank" : "pid", process.rank.value_or(process.pid)));
  }
  if (finding.time) parts.push_back("at " + format_time(*finding.time));
  const auto span = std::ranges::find(finding.members, "span", &model::Fact::name);
  const std::string more =
      span == finding.members.end()
          ? ""
          : fmt::format("; --span {} has the breakdown",
                        clipped(std::get<std::string>(span->value), widest_cell));
  return parts.empty() ? "" : fmt::format("{} in `telltale view`{}.", fmt::join(parts, " "), more);
}

/// The first finding is given in full, and the others as far as there is room.
Lines findings_lines(const Explanation& explanation, const Result& result, std::size_t room) {
  if (result.findings.empty()) {
    return {result.coverage->complete() ? "Nothing stands out."
                                        : "Nothing stands out in what was recorded."};
  }
  Lines lines;
  std::size_t shown = 0;
  for (const model::Finding& finding : result.findings) {
    Lines own = paragraph_lines(fmt::format("{}. ", shown + 1), finding.text, shown == 0 ? 6 : 3);
    if (!finding.advice.empty()) append_lines(own, paragraph_lines("   Try:  ", finding.advice, 2));
    const std::string look = where_to_look(explanation.evidence.reader(), finding);
    if (!look.empty()) append_lines(own, paragraph_lines("   Look: ", look, 1));
    const std::size_t for_the_rest = shown + 1 < result.findings.size() ? 1 : 0;
    if (shown > 0 && lines.size() + own.size() + for_the_rest > room) break;
    append_lines(lines, own);
    ++shown;
  }
  if (shown < result.findings.size()) {
    lines.push_back(fmt::format("--json has {}.",
                                format_count(result.findings.size() - shown, "more finding")));
  }
  return lines;
}

Lines unseen_lines(const std::vector<model::Unseen>& unseen) {
  constexpr std::size_t room = 5;
  Lines lines;
  for (std::size_t i = 0; i < unseen.size(); ++i) {
    const Lines own = paragraph_lines(i == 0 ? "Unseen: " : "        ",
                                      unseen[i].text + " " + unseen[i].advice, 3);
    if (lines.size() + own.size() + (i + 1 < unseen.size() ? 1 : 0) > room) {
      lines.push_back(fmt::format("        --json has {} more.", unseen.size() - i));
      break;
    }
    append_lines(lines, own);
  }
  return lines;
}

Table::Column figures_column(const char* heading) { return {heading, Align::right}; }

Lines percentiles_lines(const spans::Report& report) {
  Table table({{"Span"},
               figures_column("Count"),
               figures_column("Median"),
               figures_column("p90"),
               figures_column("p99"),
               figures_column("Longest"),
               figures_column("Total")});
  for (const spans::KindId id : kinds_by_time(report)) {
    const spans::Kind& kind = report.kinds[id];
    table.add({clipped(kind.label(), widest_cell), format_count(kind.count),
               format_duration(kind.p50), format_duration(kind.p90), format_duration(kind.p99),
               format_duration(kind.max), format_duration(kind.total)});
    if (table.size() == screen_lines) break;
  }
  return table_lines(table);
}

std::string mostly_words(const threads::ThreadTime& each) {
  const auto in = [](const threads::Place& place) {
    return place.empty() ? "" : " in " + clipped(place.front()->function, widest_cell);
  };
  const Time active = each.times.watched() - each.times.blocked();
  if (active >= each.times.blocked() || (!each.waiting && !each.running_in.empty())) {
    return "running" + in(each.running_in);
  }
  if (!each.waiting) return {};
  return std::string(name_of(each.waiting->state)) + in(each.waiting->place);
}

Lines threads_lines(const Explanation& explanation) {
  const trace::Reader& reader = explanation.evidence.reader();
  Table table({{"Thread"},
               figures_column("Watched"),
               figures_column("Running"),
               figures_column("Queued"),
               figures_column("Blocked"),
               {"Mostly"}});
  for (const threads::ThreadTime& each : explanation.threads) {
    const model::Thread& thread = explanation.evidence.threads()[each.thread];
    const auto share = [&](Time time) {
      return percent(static_cast<double>(time) /
                     static_cast<double>(std::max<Time>(1, each.times.watched())));
    };
    const std::string pid = reader.processes().size() > 1
                                ? fmt::format("{} ", reader.processes()[thread.process].pid)
                                : "";
    table.add({pid + clipped(thread.label, widest_cell), format_duration(each.times.watched()),
               share(each.times[threads::State::running]),
               share(each.times[threads::State::run_queue] + each.times[threads::State::throttled]),
               share(each.times.blocked()), mostly_words(each)});
    if (table.size() == screen_lines) break;
  }
  return table_lines(table);
}

/// One column of a breakdown's table.
struct Side {
  std::string heading;
  const threads::Breakdown& breakdown;
  std::map<std::string, Time> children;
};

/// Each side's mean, by cause, child and function. The first side decides which rows there are.
Lines breakdown_lines(const threads::Evidence& evidence, const std::vector<Side>& sides) {
  std::vector<Table::Column> columns{{"Time of one"}};
  std::vector<std::map<std::string, Time>> causes, children, functions;
  for (const Side& side : sides) {
    columns.push_back({side.heading, Align::right});
    causes.emplace_back();
    for (std::size_t i = 0; i < threads::cause_count; ++i) {
      const auto cause = static_cast<threads::Cause>(i);
      causes
          .back()[std::string(cause == threads::Cause::unknown ? "unexplained" : name_of(cause))] =
          side.breakdown.time_of(cause);
    }
    children.push_back(side.children);
    const auto by_function = time_by_function(evidence, side.breakdown);
    functions.emplace_back(by_function.begin(), by_function.end());
  }

  Table table(columns);
  const auto add_row = [&](std::string name, auto time_of) {
    std::vector<std::string> cells{std::move(name)};
    for (std::size_t i = 0; i < sides.size(); ++i) {
      cells.push_back(format_duration(sides[i].breakdown.mean(time_of(i))));
    }
    table.add(std::move(cells));
  };
  const auto add_rows = [&](std::vector<std::map<std::string, Time>>& times, const char* lead,
                            std::size_t most) {
    std::vector<std::pair<std::string, Time>> ranked(times[0].begin(), times[0].end());
    std::ranges::stable_sort(ranked, std::greater(), [](const auto& each) { return each.second; });
    for (std::size_t i = 0; i < ranked.size(); ++i) {
      const std::string& name = ranked[i].first;
      const bool tells = i < most && ranked[i].second > sides[0].breakdown.total / 100;
      if (!tells && name != "unexplained") continue;
      add_row(lead + clipped(name, 2 * widest_cell),
              [&](std::size_t at) { return times[at][name]; });
    }
  };
  add_row("in all", [&](std::size_t at) { return sides[at].breakdown.total; });
  add_rows(causes, "  ", 4);
  add_rows(children, "in span ", 2);
  add_rows(functions, "in function ", 3);
  return table_lines(table);
}

/// For the kind of the first finding or, failing that, the one with the most time.
Lines comparison_lines(const Explanation& explanation) {
  const spans::Report& report = explanation.spans;
  const std::vector<spans::KindId> kinds = kinds_by_time(report);
  if (kinds.empty()) return {};
  const spans::KindId id = report.slownesses.empty() ? kinds.front() : report.slownesses[0].kind;
  const auto comparison = report.comparisons.find(id);
  if (comparison == report.comparisons.end()) return {};
  std::vector<Side> sides;
  const auto add_side = [&](const std::string& heading, const spans::Set& set) {
    if (set.count == 0) return;
    sides.push_back({heading, set.breakdown, {}});
    for (const auto& [kind, time] : set.children) {
      sides.back().children[report.kinds[kind].label()] = time;
    }
  };
  const spans::Kind& kind = report.kinds[id];
  add_side(kind.is_even ? "Slowest 1%" : format_count(kind.slow_count) + " slow",
           comparison->second.slow);
  add_side("Typical", comparison->second.typical);

  std::vector<std::string> slowest;
  for (const spans::Specimen& specimen : kind.slow) {
    slowest.push_back(fmt::format("{} at {}", format_duration(specimen.period.length()),
                                  format_time(specimen.period.from)));
    if (slowest.size() == 3) break;
  }
  Lines lines = breakdown_lines(explanation.evidence, sides);
  lines.push_back(fmt::format("Slowest: {}", fmt::join(slowest, ", ")));
  return lines;
}

/// Cuts two tables to share the room. Each needs a blank line, its headings and a row.
void share_room(Lines& first, Lines& second, std::size_t room) {
  const auto cut = [](Lines& table, std::size_t lines) {
    table.resize(lines < 3 ? 0 : std::min(table.size(), lines - 1));
    return table.empty() ? 0 : table.size() + 1;
  };
  const std::size_t for_second =
      room < 6 || second.empty() ? 0 : std::min(second.size() + 1, room / 2);
  cut(second, room - cut(first, room - for_second));
}

}  // namespace

void print_explanation(Sink& out, const Explanation& explanation, const Result& result) {
  const bool one_type = !explanation.span_type.empty();
  const Lines unseen = unseen_lines(result.unseen);
  Lines top, first, second;
  if (const auto& look = explanation.close_look) {
    top = paragraph_lines("", describe(explanation.evidence, *look), 5);
    first = breakdown_lines(explanation.evidence, {{"", look->breakdown, look->children}});
  } else {
    top = findings_lines(explanation, result, one_type ? 6 : 15);
    first = one_type ? comparison_lines(explanation) : percentiles_lines(explanation.spans);
    second = one_type ? percentiles_lines(explanation.spans) : threads_lines(explanation);
  }
  const std::size_t room = screen_lines - top.size() - (unseen.empty() ? 0 : unseen.size() + 1);
  if (one_type) second.resize(std::min<std::size_t>(second.size(), 2));
  share_room(first, second, room);

  for (const std::string& line : top) out.print("{}\n", line);
  for (const Lines* table : {&first, &second}) {
    for (const std::string& line : *table) {
      const bool is_heading = &line == &table->front();
      out.print("{}\n", is_heading ? "\n" + out.styled(line, Style::bold) : line);
    }
  }
  if (!unseen.empty()) out.print("\n{}\n", fmt::join(unseen, "\n"));
}

}  // namespace telltale::report::explain
