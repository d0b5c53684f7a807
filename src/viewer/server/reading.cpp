#include "viewer/server/reading.hpp"

#include <unistd.h>

#include "analysis/par/alignment.hpp"
#include "base/output.hpp"
#include "base/scratch.hpp"
#include "report/profile/clocks.hpp"
#include "viewer/server/results.hpp"
#include "viewer/server/self.hpp"

namespace telltale::cli {
namespace {

constexpr std::size_t summary_memory = std::size_t{256} << 20;
constexpr std::size_t most_items_on_a_page = 10'000;
constexpr std::size_t most_result_rows = 2'000;

trace::Reader read_for_viewing(const std::vector<trace::Input>& inputs, bool aligned) {
  trace::Reader reader(inputs);
  if (aligned) analysis::par::align(reader);
  if (const auto correction = describe_correction(reader)) note(*correction);
  return reader;
}

}  // namespace

Summaries::Summaries() : store(scratch_folder(), summary_memory) {}

Reading::Files::~Files() {
  for (const trace::Input& input : all) {
    if (input.path.starts_with(scratch_folder() + "/")) unlink(input.path.c_str());
  }
}

Reading::Reading(Inputs& inputs, Summaries& summaries, std::uint64_t generation)
    : files_(inputs.resolve()),
      aligned_(inputs.aligns()),
      reader_(read_for_viewing(files_.all, aligned_)),
      names_(summaries.names),
      timeline_(reader_, summaries.names, summaries.store),
      generation_(generation) {}

bool Reading::running() const {
  return std::ranges::count(reader_.processes(), trace::Ending::running, &trace::Process::ending) !=
         0;
}

trace::Time Reading::origin() const {
  constexpr trace::Time far = trace::Time{1} << 52;
  const trace::Time start = reader_.totals().start;
  return start > -far && start < far ? 0 : start;
}

std::vector<Reading::Analysis> Reading::analyses() const {
  const auto holds = [&](auto wanted) {
    for (trace::TypeId id = 0; id < reader_.types().size(); ++id) {
      if (reader_.totals().events_by_type[id] != 0 && wanted(reader_.types()[id])) return true;
    }
    return false;
  };
  std::vector<Analysis> all;
  if (holds([](const auto& type) { return type.domain() == "gc"; })) {
    all.push_back({"gc", {"gc", "--json", "--top", "10"}});
  }
  if (holds([](const auto& type) { return type.name == "heap.alloc"; })) {
    all.push_back({"heap", {"heap", "--json", "--top", "50"}});
    for (const std::string weight : {"peak", "end", "allocated"}) {
      all.push_back({"stacks-" + weight, {"heap", "--json", "--folded", weight}});
    }
    all.push_back({"lifetimes", {"lifetimes", "--json"}});
  }
  if (holds([](const auto& type) {
        return type.domain() == "par" || (type.shape == trace::Shape::span &&
                                          type.domain() != "gc" && type.domain() != "telltale");
      })) {
    all.push_back({"profile", {"profile", "--json", "--routes", "8192"}});
  }
  return all;
}

std::vector<std::string> Reading::with_inputs(std::vector<std::string> arguments) const {
  if (!aligned_) arguments.emplace_back("--no-align");
  arguments.emplace_back("--");
  for (const trace::Input& input : files_.all) arguments.push_back(input.path);
  return arguments;
}

std::string Reading::result_of(const std::vector<std::string>& arguments) {
  const auto run = [this, arguments] {
    std::string result;
    run_self(with_inputs(arguments), {}, {}, [&](std::FILE* json) {
      result = shortened(json, most_items_on_a_page);
      return true;
    });
    return result;
  };
  std::unique_lock lock(results_mutex_);
  std::shared_future<std::string>& known = results_[arguments];
  if (!known.valid()) known = std::async(std::launch::deferred, run);
  const std::shared_future<std::string> result = known;
  lock.unlock();
  return result.get();
}

std::string Reading::query(const std::string& statements, const std::stop_token& stop) const {
  std::string table;
  run_self(with_inputs({"sql", "--json", "--no-files", "--file", "-"}), statements, stop,
           [&](std::FILE* json) { return tabulate(json, most_result_rows, table); });
  return table;
}

}  // namespace telltale::cli
