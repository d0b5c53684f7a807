// What a reader says of each process, and the totals.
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

/// What a watcher's recording has to say too.
void add_catalogue(const Recording& recording, Process& process) {
  const Catalogue& catalogue = recording.catalogue;
  for (const auto& [key, held] : catalogue.properties) {
    std::optional<Declaration> declared = parse_declaration(key, held.second);
    if (!declared) continue;
    for (Time* time : {&declared->from, &declared->to}) {
      const bool open = *time == earliest_time || *time == latest_time;
      if (!open) *time = recording.clock.from_monotonic(*time);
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
}

/// A watcher does not widen them: a rate divides by the time in which its events could be recorded.
void bound_process(const Recording& main, Process& process) {
  const format::ProcessEntry entry = main.entry();
  const Time began = main.clock.from_monotonic(entry.monotonic_start);
  std::tie(process.start, process.end) = main.bounds();
  if (entry.wall_start != 0)
    process.wall_start = plus(entry.wall_start, minus(process.start, began));
  process.ending = main.ending;
  process.ring_mode = main.ring_mode;
  process.from_start = entry.covers_from <= entry.monotonic_start;
  process.began = process.from_start ? process.start : std::min(process.start, began);
  process.covered_from = process.from_start ? process.start : main.covers_from();
  const bool cut_short = main.ending == Ending::excerpt && main.close.monotonic != 0;
  process.covered_to = cut_short ? main.clock.from_monotonic(main.close.monotonic) : process.end;
}

void warn_about(const Recording& recording, const Process& process, Warnings& warnings) {
  const auto warn = [&](const std::string& text, bool in_gaps = false) {
    warnings.add({Sort::incomplete, recording.file + ": " + text, {}, recording.process, in_gaps});
  };
  const auto pass_on = [&](Sort sort, std::string_view text, bool in_gaps) {
    const std::string prefix = recording.stands_in ? "" : recording.file + ": ";
    warnings.add({sort, prefix + std::string(text), {}, recording.process, in_gaps});
  };
  for (const format::WarningEntry& warning : recording.catalogue.warnings) {
    pass_on(warning.incomplete != 0 ? Sort::incomplete : Sort::remark, warning.text, false);
  }
  for (const Declaration& declared : process.declarations) {
    const bool is_hole = declared.sort == Lack::skipped || declared.sort == Lack::unreached;
    if (is_hole && recording.id == process.recording)
      pass_on(Sort::declared, declared.reason, true);
  }
  const format::CloseHead& close = recording.close;
  if (close.write_error != 0) {
    warn("a write failed: " + std::generic_category().message(static_cast<int>(close.write_error)));
  }
  if (recording.ending == Ending::missing &&
      close.ending == static_cast<std::uint64_t>(format::Ending::missing)) {
    warn("it was copied from a trace that was not closed, so its tail is missing", true);
  }
  if (recording.growing) return;
  const std::uint64_t missing = std::max(recording.missing, close.unwritten);
  if (missing != 0 || recording.missing_labels != 0) {
    for (const auto& [source, damage] : recording.suspected) warnings.add(source->name(), damage);
  }
  const bool explained = std::ranges::any_of(
      recording.files, [&](const Input& file) { return warnings.found_damage(file.name); });
  if (missing != 0 && !explained)
    warn(count_of(missing, "event is", "events are") + " missing", true);
  if (recording.missing_labels != 0) {
    warn(count_of(recording.missing_labels, "change", "changes") +
         " of label went missing, so some labels are withheld");
  }
  if (!recording.catalogue.process) warn("the entry that describes the process is missing");
  if (recording.has_ticks && !recording.clock.calibrated()) {
    warn("the clock's sync points are missing, so times count ticks");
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
  const format::ProcessEntry opening = entry();
  return clock.from_monotonic(opening.covers_from != 0 ? opening.covers_from
                                                       : opening.monotonic_start);
}

std::pair<Time, Time> Recording::bounds() const {
  const format::ProcessEntry opening = entry();
  const bool start_known = opening.monotonic_start != 0 || opening.covers_from != 0 ||
                           opening.wall_start != 0 || first_time > last_time;
  const Time start = std::min(start_known ? covers_from() : latest_time, first_time);
  std::int64_t until = close.monotonic;
  if (until == 0 && !catalogue.syncs.empty()) until = catalogue.syncs.back().monotonic;
  return {start, std::max({start, last_time, until != 0 ? clock.from_monotonic(until) : start})};
}

std::uint64_t Recording::lost() const {
  std::uint64_t count = std::max(dropped, close.dropped);
  count_up(count, std::max(missing, close.unwritten));
  return count;
}

/// The ring's own count also knows streams that are gone, but includes events held as copies, which
/// lie before a gap.
std::uint64_t Recording::all_overwritten() const {
  return std::max(overwritten, close.overwritten - std::min(close.overwritten, found_before_gaps));
}

void describe(Store& store, Recording& recording) {
  recording.clock = Clock(recording.catalogue.syncs, recording.shift.value_or(0));

  const auto [main, watcher] = store.makeups[recording.process];
  const format::ProcessEntry entry = main->entry();
  Process process;
  process.file = main->file;
  process.command = entry.command;
  process.host = entry.host;
  process.library_version = entry.library_version;
  process.format_version = main->format_version;
  process.pid = entry.pid;
  process.rank = main->catalogue.number("rank");
  process.recording = main->id;
  process.boot = entry.boot;
  for (const auto& [key, held] : main->catalogue.properties) {
    if (!key.starts_with(declaration_prefix)) process.properties[key] = held.second;
  }
  add_catalogue(*main, process);
  if (watcher != nullptr) add_catalogue(*watcher, process);
  store.processes[recording.process] = std::move(process);
}

void add_up(Store& store) {
  Totals& totals = store.totals;
  totals.events_by_type.resize(store.names.types().size());
  store.late_damage.hand_over(store);
  totals.lost = totals.overwritten = totals.refused = 0;
  for (ProcessId id = 0; id < store.processes.size(); ++id) {
    Process& process = store.processes[id];
    bound_process(*store.makeups[id].main, process);
    process.events_by_type.clear();
    for (const Declaration& declared : process.declarations) {
      if (declared.sort == Lack::skipped) count_up(totals.lost, declared.events);
    }
  }
  bool tails = true;
  for (const auto& recording : store.recordings) {
    Process& process = store.processes[recording->process];
    for (const auto& [id, type] : recording->catalogue.types.items()) {
      process.events_by_type.try_emplace(type);
    }
    for (const auto& [type, count] : recording->events_by_type)
      process.events_by_type[type] += count;
    warn_about(*recording, process, store.warnings);
    count_up(totals.lost, recording->lost());
    count_up(totals.refused, recording->close.refused);
    count_up(totals.overwritten, recording->all_overwritten());
    tails = tails && recording->ending != Ending::missing;
  }
  bound_runs(store);
  for (Gap& gap : store.gaps) {
    const Recording* recording =
        gap.stream ? store.origins[*gap.stream].recording : store.makeups[gap.process].main;
    const auto [start, end] = recording->bounds();
    gap.from = std::clamp(gap.from, start, end);
    gap.to = std::clamp(gap.to, start, end);
  }
  totals.complete = tails && store.warnings.complete();
}

void add_process_gaps(Store& store) {
  const auto add = [&](ProcessId id, Gap::Cause cause, std::uint64_t events,
                       Time from = earliest_time, Time to = latest_time) {
    const Process& process = store.processes[id];
    store.gaps.push_back({id, std::nullopt, std::clamp(from, process.start, process.end),
                          std::clamp(to, process.start, process.end), events, cause});
  };
  for (const auto& recording : store.recordings) {
    const ProcessId id = recording->process;
    const format::CloseHead& close = recording->close;
    if (close.dropped > recording->dropped) {
      add(id, Gap::Cause::dropped, close.dropped - recording->dropped);
    }
    if (close.unwritten > recording->missing) {
      add(id, Gap::Cause::missing, close.unwritten - recording->missing);
    }
    if (recording->all_overwritten() > recording->overwritten) {
      add(id, Gap::Cause::overwritten, recording->all_overwritten() - recording->overwritten);
    }
    if (recording.get() != store.makeups[id].main) continue;
    for (const auto& [from, to] : recording->uncovered) {
      add(id, Gap::Cause::between_files, 0, recording->clock.from_monotonic(from),
          recording->clock.from_monotonic(to));
    }
    for (const Declaration& declared : store.processes[id].declarations) {
      if (declared.sort != Lack::skipped) continue;
      add(id, Gap::Cause::skipped, declared.events, declared.from, declared.to);
    }
  }
}

}  // namespace telltale::trace
