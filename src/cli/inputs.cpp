#include "cli/inputs.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/output.hpp"
#include "control/record/parts.hpp"
#include "model/clocks/alignment.hpp"
#include "report/profile/clocks.hpp"
#include "viewer/server/reading.hpp"

namespace telltale::cli {
namespace {

// A launcher that ends a job kills each rank's `record`, perhaps before it has merged.
std::vector<std::string> outputs_if_any_is_unmerged(const std::string& folder) {
  std::set<std::string> outputs;
  bool unmerged = false;
  std::error_code not_a_folder;
  for (const auto& entry : std::filesystem::directory_iterator(folder, not_a_folder)) {
    const std::string output = std::filesystem::path(entry).replace_extension();
    if (entry.path().extension() == ".tell") {
      outputs.insert(entry.path());
    } else if (entry.path() == control::parts_folder_of(output) &&
               !control::output_and_parts(output).empty()) {
      outputs.insert(output);
      unmerged = true;
    }
  }
  return unmerged ? std::vector(outputs.begin(), outputs.end()) : std::vector<std::string>();
}

// What `record` is still writing, or was killed before it could merge.
std::vector<std::string> with_unmerged_parts(const std::vector<std::string>& paths) {
  std::vector<std::string> all;
  for (const std::string& path : paths) {
    if (const auto outputs = outputs_if_any_is_unmerged(path); !outputs.empty()) {
      std::ranges::copy(with_unmerged_parts(outputs), std::back_inserter(all));
      continue;
    }
    const std::vector<std::string> pieces = control::output_and_parts(path);
    if (pieces.empty()) {
      all.push_back(path);
      continue;
    }
    note(fmt::format("reading the unmerged traces in {}", control::parts_folder_of(path)));
    all.insert(all.end(), pieces.begin(), pieces.end());
  }
  return all;
}

}  // namespace

Inputs::~Inputs() {
  for (const trace::Reader& reader : readers_) show_warnings(reader);
}

void Inputs::declare(Options& options) {
  options
      .text("INPUT", "", paths_, "Traces, folders of traces or foreign files; - is standard input")
      .required();
  declare_options(options);
}

void Inputs::declare_options(Options& options) {
  options.flag("--no-align", no_align_, "Do not correct clocks by the messages between processes");
  options.flag("--one-run", reading_.one_run,
               "Take all the processes for one job, whatever they say");
  foreign_.declare(options);
}

const trace::Reader& Inputs::open_run(trace::RunId run) {
  trace::Reader& all = open_unaligned();
  return aligned(all.runs().size() > 1 ? readers_.emplace_back(all.only(run)) : all);
}

const trace::Reader& Inputs::aligned(trace::Reader& reader) const {
  if (!aligns()) return reader;
  Progress progress("Aligning clocks");
  model::align(reader, [&](double fraction) { progress.update(fraction); });
  progress.clear();
  if (const auto correction = report::describe_correction(reader)) note(*correction);
  return reader;
}

trace::Reader& Inputs::open_unaligned(const std::vector<std::string>& paths) {
  std::vector<trace::Input> inputs = foreign_.resolve(with_unmerged_parts(paths), false);
  trace::Reader& reader = readers_.emplace_back(inputs, reading_);
  if (import::add_derived(reader, inputs)) reader = trace::Reader(inputs, reading_);
  show_warnings(reader);
  return reader;
}

view::Subject Inputs::to_view() {
  std::vector<std::string> query_command{"view-query"};
  if (no_align_) query_command.emplace_back("--no-align");
  if (reading_.one_run) query_command.emplace_back("--one-run");
  const auto resolve = [this, may_derive = true]() mutable {
    std::vector<trace::Input> inputs = foreign_.resolve(with_unmerged_parts(paths_), false);
    may_derive = may_derive && import::add_derived(trace::Reader(inputs, reading_), inputs);
    return inputs;
  };
  return {paths_, resolve, reading_, aligns(), query_command};
}

trace::Follower Inputs::follow() {
  std::vector<std::string> paths;
  for (const std::string& path : paths_) {
    const bool exists = path == "-" || access(path.c_str(), F_OK) == 0;
    const bool has_parts = access(control::parts_folder_of(path).c_str(), F_OK) == 0;
    if (has_parts) paths.push_back(control::parts_folder_of(path));
    // Waiting for the output of `record` bridges the time between one process and the next.
    if (exists || !has_parts || control::is_being_recorded(path)) paths.push_back(path);
    if (!exists && !has_parts) note(path + ": waiting for it to appear");
  }
  return trace::Follower(foreign_.resolve(paths, true));
}

void Inputs::convert(const std::string& output, bool archive) {
  if (const auto inputs = foreign_.write_or_resolve(paths_, output, archive)) {
    show_warnings(readers_.emplace_back(*inputs));
    trace::copy(readers_.back(), output, {.archive = archive});
  } else {
    // Under a name of its own, so that the importers' warnings are shown just as they are.
    readers_.emplace_back(std::vector<trace::Input>{{output, paths_.front()}});
  }
}

void Inputs::show_warnings(const trace::Reader& reader) {
  for (const std::string& warning : reader.warnings()) warn_once(warning);
}

void Inputs::warn_once(const std::string& warning) {
  if (shown_.insert(warning).second) warn(warning);
}

void warn_if_outside(const trace::Reader& reader, Period window) {
  const trace::Totals& totals = reader.totals();
  if (window.from <= totals.end && window.to > totals.start) return;
  warn(fmt::format("the window lies outside the trace, which runs from {} to {}",
                   format_time(totals.start), format_time(totals.end)));
}

}  // namespace telltale::cli
