// What a reader says of each process: its place on the shared timeline, and its totals.
#include <charconv>
#include <system_error>

#include "trace/load/settle.hpp"

namespace telltale::trace {
namespace {

using Sort = Warnings::Sort;

std::string count_of(std::uint64_t count, const char* one, const char* many) {
  return std::to_string(count) + " " + (count == 1 ? one : many);
}

std::optional<std::int64_t> parse_rank(std::string_view text) {
  std::int64_t rank = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), rank);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return rank;
}

/// Without a process entry, the first sync point is the best guess at the start.
format::ProcessEntry entry_of(const Recording& recording) {
  if (recording.catalogue.process) return *recording.catalogue.process;
  format::ProcessEntry entry;
  if (!recording.catalogue.syncs.empty()) {
    entry.monotonic_start = recording.catalogue.syncs.front().monotonic;
    entry.wall_start = recording.catalogue.syncs.front().wall;
  }
  return entry;
}

void bound(const Recording& recording, Process& process) {
  const format::ProcessEntry entry = entry_of(recording);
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
}

void warn_about(const Recording& recording, Warnings& warnings) {
  const auto warn = [&](Sort sort, const std::string& text) {
    warnings.add(sort, recording.file, text);
  };
  for (const format::WarningEntry& warning : recording.catalogue.warnings) {
    const std::string prefix = recording.stands_in ? "" : recording.file + ": ";
    warnings.add_line(warning.incomplete != 0 ? Sort::incomplete : Sort::remark,
                      prefix + std::string(warning.text));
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
    warn(Sort::incomplete, count_of(missing, "event is", "events are") + " missing");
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

Time Recording::covers_from() const {
  const format::ProcessEntry entry = entry_of(*this);
  return clock.from_monotonic(entry.covers_from != 0 ? entry.covers_from : entry.monotonic_start);
}

std::uint64_t Recording::lost() const {
  std::uint64_t count = std::max(dropped, close.dropped);
  count_up(count, std::max(missing, close.unwritten));
  return count;
}

void align_recordings(Reader::State& state) {
  // Processes of one boot keep the distances that its monotonic clock gives them. The first of each
  // boot is placed by the wall clock.
  std::vector<std::pair<format::ProcessEntry, Recording*>> fresh;
  for (const auto& recording : state.recordings) {
    if (!recording->shift) fresh.emplace_back(entry_of(*recording), recording.get());
  }
  std::stable_sort(fresh.begin(), fresh.end(), [](const auto& a, const auto& b) {
    return a.first.monotonic_start < b.first.monotonic_start;
  });
  if (!state.wall_origin) {
    std::set<std::string_view> boots;
    for (const auto& [entry, recording] : fresh) {
      if (entry.wall_start == 0 || (!entry.boot.empty() && !boots.insert(entry.boot).second))
        continue;
      state.wall_origin = std::min(state.wall_origin.value_or(latest_time), entry.wall_start);
    }
  }
  for (const auto& [entry, recording] : fresh) {
    const Time offset =
        entry.wall_start == 0 ? 0 : minus(entry.wall_start, state.wall_origin.value_or(0));
    recording->shift = minus(offset, entry.monotonic_start);
    if (entry.wall_start != 0 && !entry.boot.empty()) {
      recording->shift =
          state.shift_by_boot.try_emplace(entry.boot, *recording->shift).first->second;
    }
  }
}

void describe(Reader::State& state, Recording& recording) {
  const Catalogue& catalogue = recording.catalogue;
  const format::ProcessEntry entry = entry_of(recording);
  recording.clock = Clock(catalogue.syncs, recording.shift.value_or(0));

  Process process;
  process.file = recording.file;
  process.command = entry.command;
  process.host = entry.host;
  process.library_version = entry.library_version;
  process.format_version = format::format_version;
  process.pid = entry.pid;
  for (const auto& [key, held] : catalogue.properties) process.properties[key] = held.second;
  const auto rank = process.properties.find("rank");
  if (rank != process.properties.end()) process.rank = parse_rank(rank->second);
  for (const auto& [key, module] : catalogue.modules) process.modules.push_back(module);
  for (const auto& [key, setting] : catalogue.settings) {
    const TypeId* type = catalogue.types.find(setting.type);
    if (type == nullptr) continue;
    const std::uint64_t every = std::clamp<std::uint64_t>(setting.sample_every, 1, UINT32_MAX);
    process.settings.push_back({*type, recording.clock.from_monotonic(setting.monotonic),
                                static_cast<std::uint32_t>(every), setting.threshold_ns});
  }
  state.processes.resize(state.recordings.size());
  state.processes[recording.process] = std::move(process);
}

void add_up(Reader::State& state) {
  Totals& totals = state.totals;
  totals.events_by_type.resize(state.names.types().size());
  totals.lost = totals.overwritten = totals.refused = 0;
  bool tails = true;
  for (const auto& held : state.recordings) {
    const Recording& recording = *held;
    Process& process = state.processes[recording.process];
    bound(recording, process);
    warn_about(recording, state.warnings);
    const bool first = recording.process == 0;
    totals.start = first ? process.start : std::min(totals.start, process.start);
    totals.end = first ? process.end : std::max(totals.end, process.end);
    count_up(totals.lost, recording.lost());
    count_up(totals.refused, recording.close.refused);
    // The ring's own count also knows streams that are gone, but includes events held as copies,
    // which lie before a gap.
    const std::uint64_t counted = recording.close.overwritten;
    count_up(totals.overwritten,
             std::max(recording.overwritten, counted - std::min(counted, recording.before_gaps)));
    tails = tails && recording.ending != Ending::missing;
  }
  for (Gap& gap : state.gaps) {
    const Process& process = state.processes[gap.process];
    gap.from = std::clamp(gap.from, process.start, process.end);
    gap.to = std::clamp(gap.to, process.start, process.end);
  }
  totals.complete = tails && state.warnings.complete();
}

}  // namespace telltale::trace
