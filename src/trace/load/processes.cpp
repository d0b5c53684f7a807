// What a reader says of each process: its place on the shared timeline, and its totals.
#include <system_error>

#include "trace/declarations.hpp"
#include "trace/load/runs.hpp"
#include "trace/load/settle.hpp"

namespace telltale::trace {
namespace {

using Sort = Warnings::Sort;

std::string count_of(std::uint64_t count, const char* one, const char* many) {
  return std::to_string(count) + " " + (count == 1 ? one : many);
}

void bound(const Recording& recording, Process& process) {
  const format::ProcessEntry entry = recording.entry();
  const bool has_events = recording.first_time <= recording.last_time;
  const bool start_known =
      entry.monotonic_start != 0 || entry.covers_from != 0 || entry.wall_start != 0 || !has_events;
  process.start =
      std::min(start_known ? recording.covers_from() : latest_time, recording.first_time);
  process.end = std::max(process.start, recording.last_time);
  std::int64_t until = recording.close.monotonic;
  if (until == 0 && !recording.catalogue.syncs.empty()) {
    until = recording.catalogue.syncs.back().monotonic;
  }
  if (until != 0) process.end = std::max(process.end, recording.clock.from_monotonic(until));
  if (entry.wall_start != 0) {
    process.wall_start =
        plus(entry.wall_start,
             minus(process.start, recording.clock.from_monotonic(entry.monotonic_start)));
  }
  process.ending = recording.ending;
  process.ring_mode = recording.ring_mode;
  process.from_start = entry.covers_from <= entry.monotonic_start;
  process.began = process.start;
  process.covered_from = process.start;
  process.covered_to = process.end;
  if (!process.from_start) {
    process.began = std::min(process.start, recording.clock.from_monotonic(entry.monotonic_start));
    process.covered_from = recording.covers_from();
  }
  if (recording.ending == Ending::excerpt && recording.close.monotonic != 0) {
    process.covered_to = recording.clock.from_monotonic(recording.close.monotonic);
  }
  process.events_by_type = recording.events_by_type;
  for (const auto& [id, type] : recording.catalogue.types.items())
    process.events_by_type[type] += 0;
}

void warn_about(const Recording& recording, Warnings& warnings) {
  const auto warn = [&](Sort sort, const std::string& text, bool in_gaps = false) {
    warnings.add_line(sort, recording.file + ": " + text, {recording.process, in_gaps});
  };
  for (const format::WarningEntry& warning : recording.catalogue.warnings) {
    const std::string prefix = recording.stands_in ? "" : recording.file + ": ";
    warnings.add_line(warning.incomplete != 0 ? Sort::incomplete : Sort::remark,
                      prefix + std::string(warning.text), {recording.process});
  }
  const format::CloseHead& close = recording.close;
  if (close.write_error != 0) {
    warn(Sort::incomplete,
         "a write failed: " + std::generic_category().message(static_cast<int>(close.write_error)));
  }
  if (recording.growing) return;
  const std::uint64_t missing = std::max(recording.missing, close.unwritten);
  if (missing != 0 || recording.missing_labels != 0) {
    for (const auto& [source, fault] : recording.suspected) warnings.add(source->name(), fault);
  }
  if (missing != 0)
    warn(Sort::incomplete, count_of(missing, "event is", "events are") + " missing", true);
  if (recording.missing_labels != 0) {
    warn(Sort::incomplete, count_of(recording.missing_labels, "change", "changes") +
                               " of label went missing, so some labels are withheld");
  }
  if (!recording.catalogue.process) {
    warn(Sort::incomplete, "the entry that describes the process is missing");
  }
  if (recording.has_ticks && !recording.clock.calibrated()) {
    warn(Sort::incomplete, "the clock's sync points are missing, so times count ticks");
  }
}

}  // namespace

format::ProcessEntry Recording::entry() const {
  if (catalogue.process) return *catalogue.process;
  format::ProcessEntry guess;
  if (!catalogue.syncs.empty()) {
    guess.monotonic_start = catalogue.syncs.front().monotonic;
    guess.wall_start = catalogue.syncs.front().wall;
  }
  return guess;
}

Time Recording::covers_from() const {
  const format::ProcessEntry entry = this->entry();
  return clock.from_monotonic(entry.covers_from != 0 ? entry.covers_from : entry.monotonic_start);
}

std::uint64_t Recording::lost() const {
  std::uint64_t count = std::max(dropped, close.dropped);
  count_up(count, std::max(missing, close.unwritten));
  return count;
}

void describe(Store& state, Recording& recording) {
  const Catalogue& catalogue = recording.catalogue;
  const format::ProcessEntry entry = recording.entry();
  recording.clock = Clock(catalogue.syncs, recording.shift.value_or(0));

  Process process;
  process.file = recording.file;
  process.command = entry.command;
  process.host = entry.host;
  process.library_version = entry.library_version;
  process.format_version = format::format_version;
  process.pid = entry.pid;
  for (const auto& [key, held] : catalogue.properties) process.properties[key] = held.second;
  process.rank = catalogue.number("rank");
  process.recording = recording.id;
  process.boot = entry.boot;
  for (const auto& [key, value] : process.properties) {
    std::optional<Declaration> declared = parse_declaration(key, value);
    if (!declared) continue;
    for (Time* time : {&declared->from, &declared->to}) {
      if (*time != earliest_time && *time != latest_time)
        *time = recording.clock.from_monotonic(*time);
    }
    process.declarations.push_back(std::move(*declared));
  }
  for (const auto& [key, module] : catalogue.modules) process.modules.push_back(module);
  for (const auto& [key, setting] : catalogue.settings) {
    const TypeId* type = catalogue.types.find(setting.type);
    if (type == nullptr) continue;
    const std::uint64_t every = std::clamp<std::uint64_t>(setting.sample_every, 1, UINT32_MAX);
    process.settings.push_back({*type, recording.clock.from_monotonic(setting.monotonic),
                                static_cast<std::uint32_t>(every), setting.threshold_ns,
                                setting.sample_every == 0});
  }
  state.processes.resize(state.recordings.size());
  state.processes[recording.process] = std::move(process);
}

void add_up(Store& state) {
  Totals& totals = state.totals;
  totals.events_by_type.resize(state.names.types().size());
  totals.lost = totals.overwritten = totals.refused = 0;
  bool tails = true;
  for (const auto& held : state.recordings) {
    const Recording& recording = *held;
    Process& process = state.processes[recording.process];
    bound(recording, process);
    warn_about(recording, state.warnings);
    for (const Declaration& declared : process.declarations) {
      if (declared.sort != Lack::skipped && declared.sort != Lack::unreached) continue;
      count_up(totals.lost, declared.events);
      state.warnings.add_line(Sort::incomplete,
                              (recording.stands_in ? "" : recording.file + ": ") + declared.reason,
                              {recording.process, true});
    }
    count_up(totals.lost, recording.lost());
    count_up(totals.refused, recording.close.refused);
    // The ring's own count also knows streams that are gone, but includes events held as copies,
    // which lie before a gap.
    const std::uint64_t counted = recording.close.overwritten;
    count_up(totals.overwritten,
             std::max(recording.overwritten, counted - std::min(counted, recording.before_gaps)));
    tails = tails && recording.ending != Ending::missing;
  }
  bound_runs(state);
  for (Gap& gap : state.gaps) {
    const Process& process = state.processes[gap.process];
    gap.from = std::clamp(gap.from, process.start, process.end);
    gap.to = std::clamp(gap.to, process.start, process.end);
  }
  totals.complete = tails && state.warnings.complete();
}

}  // namespace telltale::trace
