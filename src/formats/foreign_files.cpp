#include "formats/foreign_files.hpp"

#include <chrono>
#include <filesystem>
#include <fstream>
#include <future>
#include <utility>

#include "base/output.hpp"
#include "base/scratch.hpp"
#include "formats/common/import.hpp"
#include "formats/mps/clock.hpp"
#include "formats/mps/native.hpp"

namespace telltale::import {
namespace {

constexpr std::chrono::milliseconds follow_interval{50};

/// The reader knows best what to say of a folder, a missing file or a trace that is still empty.
bool is_for_reader(const std::string& path) {
  std::error_code ignored;
  const auto status = std::filesystem::status(path, ignored);
  if (path == "-") return false;
  if (!exists(status) || is_directory(status)) return true;
  return path.ends_with(".tell") && std::filesystem::file_size(path, ignored) == 0;
}

/// The reader needs a plain file that stays where it is.
std::string unwrapped_copy(Source& source) {
  std::string path = scratch_path(".tell");
  std::ofstream copy(path, std::ios::binary);
  for (std::string_view bytes; !(bytes = source.peek(1)).empty(); source.consume(bytes.size())) {
    copy.write(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  }
  if (!copy.flush()) throw trace::Error(path + ": cannot be written; is TMPDIR full?");
  if (!source.fault().empty()) warn(source.fault());
  return path;
}

void convert_to_trace(const Job& job, const Options& options, const std::string& path) {
  try {
    trace::Writer writer(path);
    job.run(options, writer);
    writer.close();
  } catch (const trace::Error& error) {
    // The writer knows only the scratch file's name.
    if (!std::string_view(error.what()).starts_with(path)) throw;
    throw trace::Error(job.file.name + ": cannot be converted: " + error.what());
  }
}

}  // namespace

bool add_derived(const trace::Reader& reader, std::vector<trace::Input>& inputs) {
  const std::vector<trace::Input> derived = mps::derive_from_native(reader);
  inputs.insert(inputs.end(), derived.begin(), derived.end());
  return !derived.empty();
}

void ForeignFiles::declare(base::Options& options) {
  std::vector<std::string> names;
  for (const Format& format : formats()) names.emplace_back(format.name);
  options.choice("--format", format_, names, "Read foreign files as this, whatever they look like");
  options.custom("--clock-rate", "RATE",
                 "Ticks a second in an MPS log, such as 2.6GHz; estimated if not given",
                 [this](const std::string& text) { clock_rate_ = mps::parse_rate(text); });
}

struct ForeignFiles::Operands {
  std::vector<trace::Input> traces;
  std::vector<Job> jobs;
};

ForeignFiles::Operands ForeignFiles::classify(const std::vector<std::string>& paths) const {
  std::vector<trace::Input> inputs;
  std::vector<File> foreign;
  for (const std::string& path : paths) {
    if (is_for_reader(path)) {
      inputs.push_back({path});
      continue;
    }
    File file = open_file(path);
    Source source(file);
    if (!trace::looks_like_trace(source.peek(head_size))) {
      foreign.push_back(std::move(file));
    } else if (file.temporary || source.wrapped()) {
      inputs.push_back({unwrapped_copy(source), file.name});
    } else {
      inputs.push_back({path});
    }
  }
  return {std::move(inputs), plan(foreign, format_)};
}

std::vector<trace::Input> ForeignFiles::resolve(const std::vector<std::string>& paths,
                                                bool follow) {
  return resolve(classify(paths), follow);
}

std::optional<std::vector<trace::Input>> ForeignFiles::write_or_resolve(
    const std::vector<std::string>& paths, const std::string& output, bool archive) {
  Operands operands = classify(paths);
  if (!operands.traces.empty()) return resolve(std::move(operands), false);
  trace::Writer writer(output, {.archive = archive, .whole = true});
  for (const Job& job : operands.jobs) {
    job.run({.clock_rate = clock_rate_, .note = note}, writer);
  }
  writer.close();
  return std::nullopt;
}

std::vector<trace::Input> ForeignFiles::resolve(Operands operands, bool follow) {
  std::vector<trace::Input> inputs = std::move(operands.traces);
  for (const Job& job : operands.jobs) {
    const std::string path = scratch_path(".tell");
    if (follow && job.format->can_follow && !job.file.temporary) {
      start_following(job, path);
    } else {
      if (follow) note(job.file.name + ": cannot be followed, so it is read as it is now");
      convert_to_trace(job, {.clock_rate = clock_rate_, .note = note}, path);
    }
    inputs.push_back({path, job.file.name});
  }
  return inputs;
}

void ForeignFiles::start_following(const Job& job, const std::string& path) {
  std::promise<void> promise;
  std::future<void> caught_up = promise.get_future();
  followers_.emplace_back([job, path, rate = clock_rate_,
                           promise = std::move(promise)](const std::stop_token& stop) mutable {
    bool told = false;
    const auto wait = [&] {
      if (!std::exchange(told, true)) promise.set_value();
      std::this_thread::sleep_for(follow_interval);
      return !stop.stop_requested();
    };
    try {
      convert_to_trace(job, {.clock_rate = rate, .wait = wait, .note = note}, path);
      if (!told) promise.set_value();
    } catch (const std::exception& error) {
      if (told) {
        report_error(error.what());
      } else {
        promise.set_exception(std::current_exception());
      }
    }
  });
  caught_up.get();
}

}  // namespace telltale::import
