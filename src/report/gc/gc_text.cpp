#include <algorithm>
#include <map>

#include "base/drawing.hpp"
#include "base/table.hpp"
#include "base/units.hpp"
#include "domains/standard.hpp"
#include "model/runs.hpp"
#include "report/gc/gc.hpp"

namespace telltale::report {
namespace {

namespace gc = analysis::gc;

/// A list that leaves out its empty items.
class Phrases {
 public:
  explicit Phrases(std::string_view separator = ", ") : separator_(separator) {}

  void add(const std::string& phrase) {
    if (!text_.empty() && !phrase.empty()) text_ += separator_;
    text_ += phrase;
  }
  template <class... Arguments>
  void add_if(bool wanted, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    if (wanted) add(fmt::format(format, std::forward<Arguments>(arguments)...));
  }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string_view separator_;
  std::string text_;
};

/// The few with the most time.
std::string largest_totals(const std::map<std::string_view, gc::SpanTotal>& totals,
                           bool as_counts) {
  constexpr std::size_t shown = 4;
  std::vector<std::pair<std::string_view, gc::SpanTotal>> sorted(totals.begin(), totals.end());
  std::erase_if(sorted, [](const auto& entry) { return entry.first.empty(); });
  std::stable_sort(sorted.begin(), sorted.end(),
                   [](const auto& a, const auto& b) { return a.second.total > b.second.total; });
  Phrases list;
  for (const auto& [name, spans] : std::span(sorted).first(std::min(shown, sorted.size()))) {
    list.add(as_counts ? fmt::format("{} {}", format_count(spans.count), name)
                       : fmt::format("{} {}", name, format_duration(spans.total)));
  }
  list.add_if(sorted.size() > shown, "and {} more", sorted.size() - shown);
  return list.text();
}

std::string split_of(const gc::ExplainedPause& entry) {
  Phrases parts;
  if (entry.waiting) {
    parts.add(fmt::format("waiting {} (last: {})", format_duration(entry.waiting->length()),
                          entry.last_to_arrive.label));
  }
  for (const gc::ExplainedPause::Phase& phase : entry.phases) {
    if (phase.duration < entry.pause.duration / 100) continue;
    Phrases path("/");
    for (const std::string_view name : phase.path) path.add(std::string(name));
    parts.add(fmt::format("{} {}", path.text(), format_duration(phase.duration)));
  }
  parts.add_if(!parts.text().empty() && entry.other > entry.pause.duration / 100, "other {}",
               format_duration(entry.other));
  if (entry.workers.size() > 1) {
    const auto [least, most] =
        std::minmax_element(entry.workers.begin(), entry.workers.end(),
                            [](const auto& a, const auto& b) { return a.second < b.second; });
    parts.add(fmt::format("{} workers busy {} to {}", entry.workers.size(),
                          format_duration(least->second), format_duration(most->second)));
  }
  return parts.text();
}

class GcText {
 public:
  GcText(Sink& out, const trace::Reader& reader, const gc::Report& report, bool whole_curve)
      : out_(out), reader_(reader), report_(report), whole_curve_(whole_curve) {
    for (const gc::ProcessReport& process : report.processes) {
      ++processes_by_run_[reader.processes()[process.id].run];
    }
  }

  void print_all() const {
    report_.runs.size() > 1 ? runs() : totals();
    caveats();
    if (report_.pauses.count != 0) {
      histogram();
      longest();
      utilization();
    }
    heaps();
  }

 private:
  /// Empty if there is only one process to speak of.
  [[nodiscard]] std::string name_of(trace::ProcessId id) const {
    const trace::Process& process = reader_.processes()[id];
    Phrases name(" ");
    if (processes_by_run_.size() > 1) name.add(model::run_name(reader_, process.run));
    name.add_if(processes_by_run_.at(process.run) > 1, "{} {}", process.rank ? "rank" : "pid",
                process.rank.value_or(process.pid));
    return name.text();
  }

  [[nodiscard]] std::string place_of(trace::ProcessId id, trace::Time time) const {
    Phrases place(" in ");
    place.add(format_time(time));
    place.add(name_of(id));
    return place.text();
  }

  void totals() const {
    const trace::Time run = report_.runs.begin()->second.length;
    trace::Time finalizers = 0;
    for (const gc::ProcessReport& process : report_.processes) {
      finalizers += process.finalizers.total;
    }
    const auto share = [](std::optional<double> fraction) {
      return fraction ? fmt::format(", {} of the time", format_share(*fraction)) : "";
    };
    const auto amount = [](std::uint64_t bytes, std::optional<double> rate) {
      return format_size(bytes) + (rate ? ", " + format_size(*rate) + " a second" : "");
    };
    const gc::PauseStatistics& pauses = report_.pauses;
    Table table(std::vector<Table::Column>(2));
    table.add({"Run", format_duration(run) +
                          (report_.processes.size() > 1
                               ? fmt::format(" in {} processes", report_.processes.size())
                               : "")});
    const std::string causes = largest_totals(report_.causes, true);
    table.add(
        {"Collections", format_count(report_.collections) +
                            (report_.collections != 0 ? share(report_.collecting_share) : "") +
                            (causes.empty() ? "" : " (" + causes + ")")});
    table.add(
        {"Pauses", pauses.count == 0
                       ? report_.pauses_unseen ? "not recorded" : "0"
                       : fmt::format("{}, {} in all{}", format_count(pauses.count),
                                     format_duration(pauses.total), share(report_.paused_share))});
    if (pauses.count != 0) {
      table.add({"", fmt::format("median {}, 90% {}, 99% {}, 99.9% {}, longest {}",
                                 format_duration(pauses.p50), format_duration(pauses.p90),
                                 format_duration(pauses.p99), format_duration(pauses.p999),
                                 format_duration(pauses.max))});
    }
    if (!report_.phases.empty()) table.add({"Phases", largest_totals(report_.phases, false)});
    if (finalizers != 0) table.add({"Finalizers", format_duration(finalizers)});
    if (report_.allocated)
      table.add({"Allocated", amount(*report_.allocated, report_.allocation_rate)});
    if (report_.promoted != 0)
      table.add({"Promoted", amount(report_.promoted, report_.promotion_rate)});
    table.print(out_);
  }

  void runs() const {
    std::vector<Table::Column> columns{{"run"}};
    for (const char* name :
         {"length", "collections", "pauses", "longest", "paused", "allocated a second"}) {
      columns.push_back({name, Align::right});
    }
    Table table(columns);
    for (const auto& [id, run] : report_.runs) {
      table.add({model::run_name(reader_, id), format_duration(run.length),
                 format_count(run.collections), format_count(run.pauses.count),
                 format_duration(run.pauses.longest),
                 run.paused_share ? format_share(*run.paused_share) : "",
                 run.allocation_rate ? format_size(*run.allocation_rate) : ""});
    }
    table.print(out_);
  }

  void caveats() const {
    if (std::ranges::any_of(report_.processes,
                            [](const auto& one) { return !one.holes().empty(); })) {
      print_paragraph(out_, "! ",
                      "Where events are missing, counts and totals may be too low and utilisation "
                      "too high; shares leave that time out.");
    }
    if (report_.pauses.estimated != 0) {
      print_paragraph(out_, "! ",
                      format_count(report_.pauses.estimated) +
                          " of the pauses are estimates: the runtime does not announce them.");
    }
  }

  void histogram() const {
    constexpr std::size_t most_rows = 8;
    const auto& buckets = report_.pauses.histogram;
    const std::size_t per_row = (buckets.size() + most_rows - 1) / most_rows;
    std::vector<gc::PauseStatistics::Bucket> rows;
    std::uint64_t fullest = 0;
    for (std::size_t i = 0; i < buckets.size(); ++i) {
      if (i % per_row == 0) rows.push_back({.from = buckets[i].from});
      auto& row = rows.back();
      row = {row.from, buckets[i].to, row.count + buckets[i].count, row.total + buckets[i].total};
      fullest = std::max(fullest, row.count);
    }
    print_heading(out_,
                  report_.runs.size() > 1 ? "Pauses by length, in all runs" : "Pauses by length");
    Table table({{"", Align::right}, {"", Align::right}, {"", Align::right}, {}}, 2);
    for (const auto& row : rows) {
      table.add({"under " + format_duration(row.to), format_count(row.count),
                 row.count == 0 ? "" : format_duration(row.total),
                 draw_bar(static_cast<double>(row.count) / static_cast<double>(fullest), 40)});
    }
    table.print(out_);
  }

  void longest() const {
    if (report_.longest.empty()) return;
    print_heading(out_, "Longest pauses");
    Table table({{"", Align::right}, {}, {}}, 2);
    for (const gc::ExplainedPause& entry : report_.longest) {
      const gc::Pause& pause = entry.pause;
      Phrases what(" ");
      what.add(std::string(domains::symbol_text(reader_, pause.process, pause.cause)));
      what.add_if(!pause.world, "on thread {}", reader_.streams()[pause.stream].name);
      if (entry.caller) what.add("from " + *entry.caller);
      what.add_if(pause.open, "(never ended)");
      what.add_if(entry.lost_events, "(events missing)");
      Phrases story(": ");
      story.add(what.text());
      story.add(split_of(entry));
      table.add({(pause.estimated ? "~" : "") + format_duration(pause.duration),
                 "at " + place_of(pause.process, pause.time), story.text()});
    }
    table.print(out_);
  }

  void utilization() const {
    constexpr std::size_t most_rows = 7;
    print_heading(out_, "Minimum mutator utilisation");
    Table table({{"", Align::right}, {"", Align::right}, {}}, 2);
    const std::size_t step = whole_curve_ ? 1 : (report_.mmu.size() + most_rows - 1) / most_rows;
    for (std::size_t i = 0; i < report_.mmu.size(); i += step) {
      const gc::Utilization& point = report_.mmu[i];
      if (point.worst.length() == 0) continue;
      table.add({"in " + format_duration(point.window),
                 (point.lost_events ? "at most " : "") + format_share(point.utilization),
                 point.worst.length() < point.window
                     ? "over the whole run, which is shorter"
                     : "worst from " + place_of(point.process, point.worst.from)});
    }
    table.print(out_);
  }

  void heap_rows(const gc::ProcessReport& process, Table& table) const {
    std::vector<std::uint64_t> sizes;
    for (const gc::Collection& collection : process.collections) {
      if (collection.heap_after) sizes.push_back(collection.heap_after->used);
    }
    const bool after_collections = !sizes.empty();
    if (!after_collections) {
      for (const gc::Sample& sample : process.used_floor) sizes.push_back(sample.bytes);
    }
    if (!name_of(process.id).empty()) table.add({"process", name_of(process.id)});
    if (!sizes.empty()) {
      table.add({after_collections ? "after each collection" : "used, over time",
                 fmt::format("{} {} {}", format_size(sizes.front()), draw_sparkline(sizes, 48),
                             format_size(sizes.back()))});
    }
    Phrases peak;
    peak.add("used " + format_size(process.peak.used));
    peak.add_if(process.peak.committed != 0, "committed {}", format_size(process.peak.committed));
    peak.add_if(process.peak.limit != 0, "limit {}", format_size(process.peak.limit));
    peak.add_if(process.peak_resident != 0, "resident {}", format_size(process.peak_resident));
    table.add({"at most", peak.text()});
    Phrases mortality;
    for (const auto& [generation, yield] : process.generations) {
      if (yield.condemned == 0) continue;
      const double kept =
          static_cast<double>(yield.surviving) / static_cast<double>(yield.condemned);
      mortality.add(fmt::format("{} in generation {}", format_share(1 - kept), generation));
    }
    if (!mortality.text().empty()) table.add({"mortality", mortality.text()});
  }

  void heaps() const {
    constexpr std::size_t shown = 3;
    std::vector<const gc::ProcessReport*> largest;
    for (const gc::ProcessReport& process : report_.processes) {
      if (!process.used_floor.empty()) largest.push_back(&process);
    }
    if (largest.empty()) return;
    std::stable_sort(largest.begin(), largest.end(),
                     [](const auto* a, const auto* b) { return a->peak.used > b->peak.used; });
    print_heading(out_, largest.size() > shown ? "Largest heaps" : "Heap");
    Table table(std::vector<Table::Column>(2), 2);
    for (const auto* process : std::span(largest).first(std::min(shown, largest.size()))) {
      heap_rows(*process, table);
    }
    table.print(out_);
  }

  Sink& out_;
  const trace::Reader& reader_;
  const gc::Report& report_;
  bool whole_curve_;
  std::map<trace::RunId, std::size_t> processes_by_run_;
};

}  // namespace

void print_gc_text(Sink& out, const trace::Reader& reader, const analysis::gc::Report& report,
                   bool whole_curve) {
  GcText(out, reader, report, whole_curve).print_all();
}

}  // namespace telltale::report
