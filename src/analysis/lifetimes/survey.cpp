#include "analysis/lifetimes/survey.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "analysis/heap/stack_sampling.hpp"
#include "domains/reader.hpp"
#include "model/runs.hpp"

namespace telltale::lifetimes {
namespace {

/// `surveys` are by process.
void count_operations(const trace::Reader& reader, Time end, std::vector<Survey>& surveys) {
  const std::map<trace::TypeId, std::size_t> operations = operation_types(reader);
  std::vector<trace::TypeId> types;
  types.reserve(operations.size());
  for (const auto& [type, index] : operations) types.push_back(type);
  trace::BatchCursor cursor =
      reader.batches({.types = types, .to = end, .fields = 0, .times = false, .sequences = false});
  while (const trace::Batch* batch = cursor.next()) {
    Survey& survey = surveys[batch->process];
    if (survey.streams.empty() || survey.streams.back() != batch->stream)
      survey.streams.push_back(batch->stream);
    survey.counts[operations.at(batch->type)] += batch->size;
  }
}

void add_up_sizes(const trace::Reader& reader, Time end, std::vector<Survey>& surveys) {
  const auto add = [&](trace::ProcessId process, std::uint64_t size) {
    if (size >= max_allocated - surveys[process].allocated) {
      throw trace::Error(reader.processes()[process].file +
                         ": its objects add up to 2^62 bytes or more");
    }
    surveys[process].allocated += size;
  };
  trace::Filter filter{.to = end, .times = false, .sequences = false};
  domains::Reader<op::Permanent>(reader).each(
      filter, [&](const trace::Event& event, const op::Permanent& birth) {
        if (birth.space != TELLTALE_HEAP_BOOT) add(event.process(), birth.size);
      });
  domains::Reader<op::Death>(reader).each(
      filter, [&](const trace::Event& event, const op::Death& death) {
        std::uint64_t& latest = surveys[event.process()].latest_report;
        latest = std::max<std::uint64_t>(latest, std::max<std::int64_t>(0, death.late));
      });
  const domains::Reader<op::Alloc> allocations(reader);
  filter.fields = allocations.columns_of("size");
  allocations.each(filter, [&](const trace::Event& event, const op::Alloc& alloc) {
    add(event.process(), alloc.size);
  });
}

Basis basis_of(const Survey& survey, std::string_view stated) {
  if (stated == "reported") return Basis::reported;
  if (stated == "exact") return Basis::exact;
  if (survey.count<op::Exact>() != 0 && survey.count<op::Root>() != 0) return Basis::granular;
  if (survey.count<op::RootAdd>() != 0) return Basis::exact;
  if (survey.count<op::Death>() != 0) return Basis::reported;
  if (survey.count<op::Exact>() != 0) return Basis::granular;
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
  std::vector<Survey> surveys(reader.processes().size());
  for (trace::ProcessId process = 0; process < surveys.size(); ++process) {
    surveys[process].process = process;
    surveys[process].window = window;
  }
  count_operations(reader, window.to, surveys);
  add_up_sizes(reader, window.to, surveys);
  std::erase_if(surveys, [](const Survey& survey) { return survey.streams.empty(); });

  const model::Coverage coverage =
      model::Coverage(reader).about(operation_names()).during({all_time.from, window.to});
  for (Survey& survey : surveys) {
    std::ranges::sort(survey.streams);
    survey.streams.erase(std::unique(survey.streams.begin(), survey.streams.end()),
                         survey.streams.end());
    read_properties(reader.processes()[survey.process], survey);
    note_missing_events(coverage.of(survey.process), survey);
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
