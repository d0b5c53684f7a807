#include "control/record/record.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/output.hpp"
#include "control/observe/observer.hpp"
#include "control/record/go_probe.hpp"
#include "control/record/parts.hpp"
#include "control/record/program.hpp"
#include "control/record/watching.hpp"
#include "control/rings.hpp"
#include "guest/ring/fold.hpp"
#include "telltale/writer.hpp"

namespace telltale::control {
namespace {

// Long enough for a child that its parent did not wait for; short enough not to hang on a daemon.
constexpr std::chrono::seconds patience_with_descendants{2};

bool name_is_taken(const std::string& path) {
  return exists(std::filesystem::symlink_status(path));
}

void rename_if_there(const std::string& from, const std::string& to) {
  if (name_is_taken(from)) std::filesystem::rename(from, to);
}

/// An output goes with whatever parts of it could not be merged for good.
void rename_output(const std::string& from, const std::string& to) {
  rename_if_there(from, to);
  rename_if_there(parts_folder_of(from), parts_folder_of(to));
}

std::optional<std::string> move_aside(const std::string& output) {
  const auto is_taken = [](const std::string& path) {
    return name_is_taken(path) || name_is_taken(parts_folder_of(path));
  };
  if (!is_taken(output)) return std::nullopt;
  for (unsigned number = 1;; ++number) {
    const std::string aside = fmt::format("{}.{}", output, number);
    if (is_taken(aside)) continue;
    rename_output(output, aside);
    return aside;
  }
}

void finish_earlier_run(const std::string& output) {
  // A trace that a linked program wrote, and died.
  if (fold_ring_of(output).outcome == ring::Folded::alive || is_locked_by_writer(output)) {
    throw std::runtime_error(output + ": a running process is writing it; choose another output");
  }
  const std::string folder = parts_folder_of(output);
  if (!name_is_taken(folder)) return;
  Parts parts(output);
  const Parts::Left left = parts.gather();
  if (left.running.empty()) parts.remove_folder();
  if (!name_is_taken(folder) || (left.running.empty() && !left.unsettled.empty())) return;
  throw std::runtime_error(fmt::format(
      "{}: {}; choose another output", folder,
      left.running.empty() ? "is in the way" : "a process of an earlier run still records there"));
}

class Run {
 public:
  explicit Run(const RecordOptions& options)
      : options_(options), output_(options.output), parts_(options.output) {}

  Recorded watch_running() {
    observer_.emplace(observing(*options_.pid, ""));
    wait_for_process(*options_.pid);
    finish_observing();
    parts_.gather();
    parts_.remove_folder();
    return {0, true};
  }

  /// Throws CannotRun, having left nothing behind.
  Recorded run_program(const std::optional<std::string>& earlier) {
    if (options_.reads_go_lines)
      go_probe_.emplace(parts_folder_of(output_) + "/go.tell", options_.ring_mode);
    Watching watching(parts_folder_of(output_), options_.observes);
    std::optional<Program> program;
    try {
      program.emplace(options_.command, go_probe_ ? go_probe_->descriptor() : STDERR_FILENO);
    } catch (const CannotRun&) {
      parts_.remove_folder();
      throw;
    }
    if (go_probe_) go_probe_->let_go();
    if (earlier && !options_.quiet)
      note(fmt::format("the earlier {} is now {}", output_, *earlier));
    try {
      if (options_.observes) observer_.emplace(observing(program->pid(), watching.run()));
    } catch (const std::exception& error) {
      warn(fmt::format("threads are not watched: {}", error.what()));
    }
    try {
      watching.start(observer_ ? &*observer_ : nullptr);
    } catch (const std::system_error& error) {
      warn(fmt::format("there is no watcher, so the program writes for itself: {}", error.what()));
    }

    const int status = program->wait();
    const bool all_ended = program->wait_for_descendants(
        options_.waits_for_all ? std::nullopt : std::optional(patience_with_descendants));
    try {
      watching.stop();
      finish_observing();
      if (!all_ended) watching.leave_successor();
      merge(all_ended);
      return {status, true};
    } catch (const std::exception& error) {
      report_error(error.what());
      note(fmt::format("what was recorded is in {0}.parts; try 'telltale recover {0}'", output_));
      return {status != 0 ? status : 1, false};
    }
  }

 private:
  [[nodiscard]] std::string command() const {
    return fmt::to_string(fmt::join(options_.command, " "));
  }

  [[nodiscard]] Observer::Options observing(pid_t root, std::string run) const {
    Observer::Options chosen{
        .root = root,
        .orphans = !options_.pid,
        .file = options_.ring_mode ? "" : parts_folder_of(output_) + "/observed.tell",
        .run = std::move(run),
        .command = command(),
        .go_probe = go_probe_ ? go_probe_->reader() : 0};
    if (options_.buffer) chosen.memory = std::max<std::size_t>(chosen.memory, *options_.buffer);
    return chosen;
  }

  void finish_observing() {
    if (!observer_) return;
    observer_->finish(parts_.observed_path());
    for (const std::string& remark : observer_->remarks()) {
      if (!options_.quiet) note(remark);
    }
    observer_.reset();
  }

  void merge(bool all_ended) {
    const Parts::Left left = parts_.gather();
    if (all_ended && left.running.empty()) {
      parts_.remove_folder();
    } else {
      warn(fmt::format(
          "the program left processes running. What they record from now on goes to {0}.parts, "
          "and 'telltale recover {0}' merges it; --wait would wait for them",
          output_));
    }
    for (const std::string& path : left.unsettled) warn(why_part_is_kept(path));
    ring::fold_dead_rings(ring::default_folder().c_str(), ring::second);
    if (name_is_taken(output_)) return;
    trace::Writer writer(output_);
    writer.add_process({.command = command()});
    writer.close();
  }

  const RecordOptions& options_;
  const std::string& output_;
  Parts parts_;
  std::optional<GoProbe> go_probe_;
  std::optional<Observer> observer_;
};

}  // namespace

Recorded record(const RecordOptions& options) {
  const std::string& output = options.output;
  if (const auto status = std::filesystem::status(output);
      exists(status) && !is_regular_file(status)) {
    throw std::runtime_error(output + ": is not a regular file");
  }
  if (options.pid) check_watchable(*options.pid);
  finish_earlier_run(output);
  const std::optional<std::string> earlier = move_aside(output);
  const auto put_back = [&] {
    if (earlier) rename_output(*earlier, output);
  };
  if (mkdir(parts_folder_of(output).c_str(), 0700) != 0) {
    const int error = errno;
    put_back();
    throw std::system_error(error, std::generic_category(), output);
  }
  try {
    Run run(options);
    return options.pid ? run.watch_running() : run.run_program(earlier);
  } catch (const CannotRun& error) {
    put_back();
    report_error(error.what());
    return {error.code() == std::errc::no_such_file_or_directory ? 127 : 126, false};
  }
}

}  // namespace telltale::control
