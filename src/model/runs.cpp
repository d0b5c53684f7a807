#include "model/runs.hpp"

#include <fmt/format.h>

#include "base/units.hpp"

namespace telltale::model {

std::string run_name(const trace::Reader& reader, trace::RunId run) {
  const std::vector<trace::Run>& runs = reader.runs();
  const std::vector<trace::Input>& files = runs.at(run).files;
  if (files.empty()) return fmt::format("run {}", run);
  std::string name = files.front().name;
  // Runs are in the order of their first processes, so those that begin in one file are neighbours.
  const auto shares_file = [&](trace::RunId other) {
    return other < runs.size() && !runs[other].files.empty() &&
           runs[other].files.front().name == name;
  };
  if (shares_file(run - 1) || shares_file(run + 1)) name = fmt::format("run {} of {}", run, name);
  if (files.size() > 1) name += " and " + format_count(files.size() - 1, "more file");
  return name;
}

void write_runs(Json& json, const trace::Reader& reader) {
  json.array("runs", [&] {
    for (trace::RunId id = 0; id < reader.runs().size(); ++id) {
      const trace::Run& run = reader.runs()[id];
      json.object([&] {
        json.member("name", run_name(reader, id));
        json.array("files", [&] {
          for (const trace::Input& file : run.files) json.value(file.name);
        });
        json.array("processes", [&] {
          for (const trace::ProcessId process : run.processes) json.value(process);
        });
        json.member("start_ns", run.start);
        json.member("end_ns", run.end);
      });
    }
  });
}

}  // namespace telltale::model
