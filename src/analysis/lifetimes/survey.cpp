#include "analysis/lifetimes/survey.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "telltale/heap.h"

namespace telltale::lifetimes {
namespace {

std::span<const std::uint64_t> column_named(const trace::Reader& reader, const trace::Batch& batch,
                                            std::string_view name) {
  const auto field = reader.types()[batch.type].find_field(name);
  return field ? batch.columns[*field].values : std::span<const std::uint64_t>{};
}

/// The columns that `tally` reads.
std::uint64_t surveyed_fields(const trace::Reader& reader) {
  std::uint64_t fields = 0;
  for (const trace::EventType& type : reader.types()) {
    if (!op_of(type)) continue;
    for (const std::string_view name : {"size", "space", "late"}) {
      if (const auto field = type.find_field(name)) fields |= std::uint64_t{1} << *field;
    }
  }
  return fields;
}

void tally(const trace::Reader& reader, const trace::Batch& batch, Op op, Survey& survey) {
  survey.counts[static_cast<std::size_t>(op)] += batch.size;
  if (op == Op::alloc || op == Op::permanent) {
    const auto sizes = column_named(reader, batch, "size");
    const auto spaces = column_named(reader, batch, "space");
    for (std::size_t row = 0; row < sizes.size(); ++row) {
      if (!spaces.empty() && spaces[row] == TELLTALE_HEAP_BOOT) continue;
      if (sizes[row] >= max_allocated - survey.allocated) {
        throw trace::Error(reader.processes()[survey.process].file +
                           ": its objects add up to 2^62 bytes or more");
      }
      survey.allocated += sizes[row];
    }
  } else if (op == Op::death) {
    for (const std::uint64_t late : column_named(reader, batch, "late")) {
      if (static_cast<std::int64_t>(late) > 0) {
        survey.latest_report = std::max(survey.latest_report, late);
      }
    }
  }
}

Basis basis_of(const Survey& survey, std::string_view stated) {
  if (stated == "reported") return Basis::reported;
  if (stated == "exact") return Basis::exact;
  if (survey.count(Op::exact) != 0 && survey.count(Op::root) != 0) return Basis::granular;
  if (survey.count(Op::root_add) != 0) return Basis::exact;
  if (survey.count(Op::death) != 0) return Basis::reported;
  if (survey.count(Op::exact) != 0) return Basis::granular;
  return survey.count(Op::store_static) != 0 ? Basis::exact : Basis::frees;
}

void describe(const trace::Reader& reader, Survey& survey) {
  const trace::Process& process = reader.processes()[survey.process];
  const auto property = [&](const char* key) {
    const auto found = process.properties.find(key);
    return found == process.properties.end() ? std::string() : found->second;
  };
  survey.basis = basis_of(survey, property("heap.deaths"));
  survey.format = property("heap.format");
  if (property("heap.word_size") == "4") survey.word_size = 4;

  survey.incomplete = !reader.totals().complete;
  for (const trace::Gap& gap : reader.gaps()) {
    if (gap.process == survey.process) survey.lost += gap.events;
  }
  survey.sampled = std::any_of(
      process.settings.begin(), process.settings.end(), [&](const trace::Setting& setting) {
        return setting.sample_every > 1 && op_of(reader.types()[setting.type]);
      });
}

}  // namespace

std::uint64_t Survey::events() const {
  return std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
}

std::vector<Survey> survey_heaps(const trace::Reader& reader) {
  std::vector<std::optional<Op>> ops;
  std::vector<trace::TypeId> types;
  for (const trace::EventType& type : reader.types()) {
    if (ops.emplace_back(op_of(type))) types.push_back(ops.size() - 1);
  }

  std::vector<Survey> surveys(reader.processes().size());
  for (trace::ProcessId process = 0; process < surveys.size(); ++process) {
    surveys[process].process = process;
  }
  std::set<trace::StreamId> streams;
  trace::BatchCursor cursor = reader.batches(
      {.types = types, .fields = surveyed_fields(reader), .times = false, .sequences = false});
  while (const trace::Batch* batch = cursor.next()) {
    Survey& survey = surveys[batch->process];
    if (streams.insert(batch->stream).second) ++survey.streams;
    if (const std::optional<Op> op = ops[batch->type]) tally(reader, *batch, *op, survey);
  }

  std::erase_if(surveys, [](const Survey& survey) { return survey.streams == 0; });
  for (Survey& survey : surveys) describe(reader, survey);
  return surveys;
}

Survey choose_heap(const trace::Reader& reader, std::optional<std::uint64_t> process,
                   const std::function<void(std::string_view)>& tell) {
  const std::vector<Survey> surveys = survey_heaps(reader);
  if (surveys.empty()) {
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
    tell(
        fmt::format("{} processes have heap events; this is the largest, process {} ({}). "
                    "Choose another with --process",
                    surveys.size(), largest.process, reader.processes()[largest.process].command));
  }
  return largest;
}

}  // namespace telltale::lifetimes
