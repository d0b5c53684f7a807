#include "viewer/server/reading.hpp"

#include <unistd.h>

#include "base/output.hpp"
#include "base/scratch.hpp"
#include "model/clocks/alignment.hpp"
#include "report/compare/measures.hpp"
#include "report/profile/clocks.hpp"
#include "viewer/server/query.hpp"

namespace telltale::view {
namespace {

constexpr std::size_t summary_memory = std::size_t{256} << 20;
constexpr Json::Limits page_limits{.items = 10'000, .text = 4096, .total = std::size_t{32} << 20};

}  // namespace

Summaries::Summaries() : store(scratch_folder(), summary_memory) {}

std::string Reading::Analysis::address() const {
  return process ? fmt::format("{}?process={}", question.name, *process)
                 : std::string(question.name);
}

Reading::Reading(const trace::Reader& reader, Period window, Summaries& summaries)
    : reader_(reader),
      window_(window),
      names_(summaries.names),
      timeline_(reader_, summaries.names, summaries.store),
      measures_(std::async(std::launch::deferred, [this] {
        return report::measure_run({reader_, window_});
      })) {}

Period Reading::extent() const {
  const trace::Totals& totals = reader_.totals();
  const Time from = std::clamp(window_.from, totals.start, std::max(totals.start, totals.end));
  return {from, std::max(from, std::min(window_.to, totals.end))};
}

trace::Time Reading::origin() const {
  constexpr trace::Time far = trace::Time{1} << 52;
  const trace::Time start = reader_.totals().start;
  return start > -far && start < far ? 0 : start;
}

std::vector<Reading::Analysis> Reading::analyses() const {
  std::vector<Analysis> all;
  for (const report::Definition& definition : report::definitions()) {
    if (!definition.applies(reader_)) continue;
    for (const report::PageQuestion& question : definition.questions) {
      if (!question.by_stream) all.push_back({definition, question});
    }
  }
  return all;
}

report::Execution Reading::execute(const Analysis& analysis) const {
  return {analysis.definition,
          *make_for(analysis.definition, analysis.question, analysis.process),
          {reader_, window_, report::Purpose::page},
          false};
}

std::string Reading::result_of(const Analysis& analysis) {
  const auto run = [this, analysis] {
    std::string result;
    Json json(result, page_limits);
    execute(analysis).json(json);
    return result;
  };
  std::unique_lock lock(results_mutex_);
  std::shared_future<std::string>& known = results_[analysis.address()];
  if (!known.valid()) known = std::async(std::launch::deferred, run);
  const std::shared_future<std::string> result = known;
  lock.unlock();
  return result.get();
}

report::Comparison Reading::compared_with(const Reading& other) const {
  return {
      .a_runs = 1,
      .b_runs = 1,
      .metrics = analysis::compare::tabulate({&measures_.get(), 1}, {&other.measures_.get(), 1})};
}

Opening::Files::~Files() {
  for (const trace::Input& input : all) {
    if (input.path.starts_with(scratch_folder() + "/")) unlink(input.path.c_str());
  }
}

Opening::Opening(const Subject& subject, Summaries& summaries, std::uint64_t generation)
    : subject_(subject),
      summaries_(summaries),
      generation_(generation),
      files_(subject.resolve()),
      reader_(files_.all, subject.options) {
  reading(0);  // It may align `reader_`, which must be done before another thread reads that.
}

bool Opening::running() const {
  return std::ranges::count(reader_.processes(), trace::Ending::running, &trace::Process::ending) !=
         0;
}

Reading& Opening::reading(trace::RunId run) {
  const std::lock_guard lock(mutex_);
  if (const auto known = readings_.find(run); known != readings_.end()) return known->second;
  if (run >= runs()) throw std::runtime_error("there is no such run");
  trace::Reader& alone = runs() == 1 ? reader_ : run_readers_.emplace_back(reader_.only(run));
  if (subject_.aligned) model::align(alone);
  if (const auto correction = report::describe_correction(alone)) note(*correction);
  return readings_.try_emplace(run, alone, subject_.window, summaries_).first->second;
}

std::vector<trace::RunId> Opening::opened() const {
  const std::lock_guard lock(mutex_);
  std::vector<trace::RunId> ids;
  ids.reserve(readings_.size());
  for (const auto& entry : readings_) ids.push_back(entry.first);
  return ids;
}

std::string Opening::query(trace::RunId run, const std::string& statements, std::string_view form,
                           const std::stop_token& stop) const {
  std::vector<std::string> arguments = subject_.query_command;
  arguments.insert(arguments.end(),
                   {"--run", std::to_string(run), "--form", std::string(form), "--"});
  for (const trace::Input& input : files_.all) arguments.push_back(input.path);
  return answer_in_child(arguments, statements, stop);
}

}  // namespace telltale::view
