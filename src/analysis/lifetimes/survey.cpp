#include "analysis/lifetimes/survey.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "analysis/heap/stack_sampling.hpp"
#include "domains/reader.hpp"
#include "model/runs.hpp"

namespace telltale::lifetimes {
namespace {

trace::Filter replayed_part(const Survey& survey) {
  return {.streams = survey.streams,
          .from = survey.start ? survey.start->begin : all_time.from,
          .to = survey.window.to,
          .times = false,
          .sequences = false};
}

void count_operations(const trace::Reader& reader, Survey& survey) {
  const std::map<trace::TypeId, std::size_t> operations = operation_types(reader);
  trace::Filter filter = replayed_part(survey);
  filter.types.emplace();
  for (const auto& [type, index] : operations) filter.types->push_back(type);
  filter.fields = 0;
  survey.counts = {};
  std::set<trace::StreamId> streams;
  trace::BatchCursor cursor = reader.batches(filter);
  while (const trace::Batch* batch = cursor.next()) {
    streams.insert(batch->stream);
    survey.counts[operations.at(batch->type)] += batch->size;
  }
  survey.streams.assign(streams.begin(), streams.end());
}

void add_up_sizes(const trace::Reader& reader, Survey& survey) {
  const auto add = [&](std::uint64_t size) {
    if (size >= max_allocated - survey.allocated) {
      throw trace::Error(reader.processes()[survey.process].file +
                         ": its objects add up to 2^62 bytes or more");
    }
    survey.allocated += size;
  };
  trace::Filter filter = replayed_part(survey);
  domains::Reader<op::Permanent>(reader).each(
      filter, [&](const auto& /*event*/, const op::Permanent& birth) {
        if (birth.space != TELLTALE_HEAP_BOOT) add(birth.size);
      });
  domains::Reader<op::Resize>(reader).each(
      filter, [&](const auto& /*event*/, const op::Resize& resize) {
        add(resize.size - std::min(resize.size, resize.source_size));
      });
  domains::Reader<op::Death>(reader).each(
      filter, [&](const auto& /*event*/, const op::Death& death) {
        survey.latest_report =
            std::max<std::uint64_t>(survey.latest_report, std::max<std::int64_t>(0, death.late));
      });
  const domains::Reader<op::Alloc> allocations(reader);
  filter.fields = allocations.columns_of("size");
  allocations.each(filter, [&](const auto& /*event*/, const op::Alloc& alloc) { add(alloc.size); });
}

/// The first snapshot after the last hole or, with no hole, one that comes before every allocation.
/// A host that records no stores may name its objects otherwise in a snapshot, so it has none.
std::optional<Snapshot> starting_snapshot(const trace::Reader& reader,
                                          const model::Coverage& coverage, const Survey& survey) {
  const auto is_store = [&](const auto& entry) {
    return reader.types()[entry.first].name.starts_with("heap.store");
  };
  const bool has_stores =
      std::ranges::any_of(reader.processes()[survey.process].events_by_type, is_store);
  if (survey.snapshots.empty() || (!has_stores && survey.objects() != 0)) return std::nullopt;
  if (missing_events(coverage).empty()) {
    Survey before = survey;
    before.window.to = survey.snapshots.front().begin;
    count_operations(reader, before);
    return before.objects() == 0 ? std::optional(survey.snapshots.front()) : std::nullopt;
  }
  for (const Snapshot& snapshot : survey.snapshots) {
    if (missing_events(coverage.during({snapshot.begin + 1, all_time.to})).empty()) return snapshot;
  }
  return std::nullopt;
}

Basis basis_of(const Survey& survey, std::string_view stated) {
  if (stated == "reported") return Basis::reported;
  if (stated == "exact") return Basis::exact;
  if (survey.count<op::Exact>() != 0 && survey.count<op::Root>() != 0) return Basis::granular;
  if (survey.count<op::RootAdd>() != 0) return Basis::exact;
  if (survey.count<op::Death>() != 0) return Basis::reported;
  if (survey.count<op::Exact>() != 0) return Basis::granular;
  if (survey.start)
    return survey.count<op::RootRemove, op::StoreStatic>() != 0 ? Basis::exact : Basis::granular;
  return survey.count<op::StoreStatic>() != 0 ? Basis::exact : Basis::frees;
}

void read_properties(const trace::Process& process, Survey& survey) {
  const auto property = [&](const char* key) {
    const auto found = process.properties.find(key);
    return found == process.properties.end() ? std::string() : found->second;
  };
  survey.basis = basis_of(survey, property("heap.deaths"));
  survey.format = property("heap.format");
  survey.stack_interval = analysis::heap::stack_interval_of(process);
  if (property("heap.word_size") == "4") survey.word_size = 4;
}

void note_missing_events(const model::Coverage& coverage, Survey& survey) {
  for (const model::Limit* limit : missing_events(coverage)) {
    survey.lost += limit->events;
    survey.sampled = survey.sampled || !limit->is_hole();
    survey.incomplete = survey.incomplete || (limit->is_hole() && limit->events == 0);
  }
}

}  // namespace

std::uint64_t Survey::events() const {
  return std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
}

std::vector<Survey> survey_heaps(const trace::Reader& reader, Period window) {
  const model::Coverage all =
      model::Coverage(reader).about(operation_names()).during({all_time.from, window.to});
  std::vector<Survey> surveys;
  for (auto& [process, streams] : heap_streams(reader)) {
    Survey survey;
    survey.process = process;
    survey.window = window;
    survey.streams = std::move(streams);
    count_operations(reader, survey);
    if (survey.streams.empty()) continue;
    // By its type, which a ring keeps when the event is long gone.
    survey.has_interior = std::ranges::any_of(
        reader.processes()[process].events_by_type,
        [&](const auto& entry) { return reader.types()[entry.first].name == "heap.interior"; });
    model::Coverage coverage = all.of(process);
    if (survey.count<op::SnapshotEnd>() != 0)
      survey.snapshots = whole_snapshots(reader, process, window.to);
    if ((survey.start = starting_snapshot(reader, coverage, survey))) {
      coverage = coverage.during({survey.start->begin + 1, all_time.to});
      count_operations(reader, survey);
    }
    add_up_sizes(reader, survey);
    read_properties(reader.processes()[process], survey);
    note_missing_events(coverage, survey);
    surveys.push_back(std::move(survey));
  }
  return surveys;
}

Survey choose_heap(const trace::Reader& reader, std::optional<std::uint64_t> process,
                   const std::function<void(std::string_view)>& tell, Period window) {
  const std::vector<Survey> surveys = survey_heaps(reader, window);
  if (surveys.empty()) {
    if (window.to != all_time.to) throw trace::Error("there are no heap events before --to");
    throw trace::Error("the trace has no heap events; record with telltale/heap.h or a probe");
  }
  std::vector<trace::ProcessId> numbers;
  for (const Survey& survey : surveys) {
    if (process == survey.process) return survey;
    numbers.push_back(survey.process);
  }
  if (process) {
    throw trace::Error(fmt::format("process {} has no heap events; these have: {}", *process,
                                   fmt::join(numbers, ", ")));
  }
  const Survey& largest = *std::ranges::max_element(surveys, {}, &Survey::objects);
  if (surveys.size() > 1) {
    const trace::Process& chosen = reader.processes()[largest.process];
    tell(
        fmt::format("{} processes have heap events; this is the largest, process {} ({}){}. "
                    "Choose another with --process",
                    surveys.size(), largest.process, chosen.command,
                    reader.runs().size() > 1 ? " of " + model::run_name(reader, chosen.run) : ""));
  }
  return largest;
}

}  // namespace telltale::lifetimes
