#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>
#include <cstdlib>
#include <filesystem>

#include "base/output.hpp"
#include "cli/command.hpp"
#include "cli/losses.hpp"
#include "control/observe/observer.hpp"
#include "control/record/output_name.hpp"
#include "control/record/parts.hpp"
#include "control/record/probes.hpp"
#include "control/record/program.hpp"
#include "control/rings.hpp"
#include "telltale/writer.hpp"

namespace telltale::cli {
namespace {

// Long enough for a child that its parent did not wait for; short enough not to hang on a daemon.
constexpr std::chrono::seconds patience_with_descendants{2};

bool name_is_taken(const std::string& path) {
  return exists(std::filesystem::symlink_status(path));
}

std::optional<std::string> move_aside(const std::string& path) {
  if (!name_is_taken(path)) return std::nullopt;
  for (unsigned number = 1;; ++number) {
    const std::string aside = fmt::format("{}.{}", path, number);
    if (name_is_taken(aside)) continue;
    std::filesystem::rename(path, aside);
    return aside;
  }
}

std::string name_pattern_in(const std::string& folder) {
  std::string pattern;
  for (const char c : std::string(std::filesystem::absolute(folder))) {
    pattern.append(c == '%' ? 2 : 1, c);
  }
  return pattern + "/%h-%p.tell";
}

class RecordCommand final : public Command {
  void declare(Options& options) override {
    const auto variable = [&](const char* name, const char* value, const char* target,
                              const char* help) {
      options.custom(name, value, help,
                     [target](const std::string& text) { setenv(target, text.c_str(), 1); });
    };
    options.text("-o,--output", "FILE", output_,
                 "The trace; by default telltale.tell. %r is the rank");
    options.text("-p,--probe", "NAME", probes_,
                 "Record an unmodified program through boehm, malloc, lua or another probe");
    declare_probe_options(options);
    variable("--kinds", "NAMES", "TELLTALE_KINDS",
             "What to record, such as 'gc,-gc.phase'; by default all");
    options.choice("--mode", mode_, {"stream", "ring"},
                   "Keep everything (the default), or the latest events");
    options.size("--buffer", buffer_, "The size of each process's ring, such as 4M");
    options.choice("--when-full", when_full_, {"drain", "drop"},
                   "Lose nothing (the default), or never stall");
    options.flag("--wait", waits_, "Wait for every process that the program leaves running");
    options.flag("-q,--quiet", quiet_, "Say nothing unless something is wrong");
    options.count("--pid", pid_, "Watch a running process until it ends, or until Ctrl-C");
    options.flag("--no-watch", no_watch_, "Do not watch the threads from outside");
    options.text("COMMAND", "", command_, "The program and its arguments");
    options.stop_at_first_operand();
  }

  int run() override {
    if (output_.empty() || output_ == "-") throw UsageError("--output must name a file");
    if (command_.empty() == !pid_) throw UsageError("give either a COMMAND or --pid");
    if (pid_ && (no_watch_ || !probes_.empty())) {
      throw UsageError("a running process can only be watched: no --probe and no --no-watch");
    }
    if (pid_ && *pid_ > INT_MAX) throw UsageError("--pid is too large");
    if (pid_) control::check_watchable(static_cast<pid_t>(*pid_));
    output_ = own_output_name(output_);
    if (const auto status = std::filesystem::status(output_);
        exists(status) && !is_regular_file(status)) {
      throw std::runtime_error(output_ + ": is not a regular file");
    }
    set_environment();
    finish_earlier_run();
    const std::optional<std::string> earlier = move_aside(output_);
    const auto put_back = [&] {
      if (earlier) std::filesystem::rename(*earlier, output_);
    };
    if (mkdir(parts_folder_of(output_).c_str(), 0700) != 0) {
      const int error = errno;
      put_back();
      throw std::system_error(error, std::generic_category(), output_);
    }
    Parts parts(output_);
    if (pid_) return watch_running(parts);
    try {
      Program program(command_);
      if (earlier && !quiet_) note(fmt::format("the earlier {} is now {}", output_, *earlier));
      return supervise(program, parts);
    } catch (const CannotRun& error) {
      parts.remove_folder();
      put_back();
      report_error(error.what());
      return error.code() == std::errc::no_such_file_or_directory ? 127 : 126;
    }
  }

  void set_environment() const {
    enable_probes(probes_);
    setenv("TELLTALE_FILE", name_pattern_in(parts_folder_of(output_)).c_str(), 1);
    if (!mode_.empty()) setenv("TELLTALE_MODE", mode_.c_str(), 1);
    if (!when_full_.empty()) setenv("TELLTALE_WHEN_FULL", when_full_.c_str(), 1);
    if (buffer_) setenv("TELLTALE_BUFFER", std::to_string(*buffer_).c_str(), 1);
  }

  void finish_earlier_run() const {
    const std::string folder = parts_folder_of(output_);
    // A trace that a linked program wrote, and died.
    if (fold_ring_of(output_).outcome == ring::Folded::alive) {
      throw std::runtime_error(output_ +
                               ": a running process is writing it; choose another output");
    }
    if (!name_is_taken(folder)) return;
    Parts parts(output_);
    const bool running = !parts.gather().empty();
    if (!running) parts.remove_folder();
    if (!name_is_taken(folder)) return;
    throw std::runtime_error(
        fmt::format("{}: {}; choose another output", folder,
                    running ? "a process of an earlier run still records there" : "is in the way"));
  }

  [[nodiscard]] control::Observer::Options watching(pid_t root) const {
    return {.root = root,
            .orphans = !pid_,
            .file = mode_ == "ring" ? "" : parts_folder_of(output_) + "/observed.tell",
            .command = fmt::to_string(fmt::join(command_, " "))};
  }

  void finish_watching(control::Observer& observer, const std::string& path) const {
    observer.finish(path);
    for (const std::string& remark : observer.remarks()) {
      if (!quiet_) note(remark);
    }
  }

  int watch_running(Parts& parts) const {
    control::Observer observer(watching(static_cast<pid_t>(*pid_)));
    control::wait_for_process(static_cast<pid_t>(*pid_));
    finish_watching(observer, output_);
    parts.remove_folder();
    report();
    return 0;
  }

  int supervise(Program& program, Parts& parts) const {
    std::optional<control::Observer> observer;
    try {
      if (!no_watch_) observer.emplace(watching(program.pid()));
    } catch (const std::exception& error) {
      warn(fmt::format("threads are not watched: {}", error.what()));
    }
    const int status = program.wait();
    const bool all_ended = program.wait_for_descendants(
        waits_ ? std::nullopt : std::optional(patience_with_descendants));
    try {
      const std::string observed = parts_folder_of(output_) + "/observed";
      if (observer) finish_watching(*observer, observed);
      const bool running = !parts.gather().empty();
      if (name_is_taken(observed)) control::append_trace(observed, output_);
      std::filesystem::remove(observed);
      if (all_ended && !running) {
        parts.remove_folder();
      } else {
        warn(fmt::format(
            "the program left processes running. What they record from now on goes to {0}.parts, "
            "and 'telltale recover {0}' merges it; --wait would wait for them",
            output_));
      }
      for (const std::string& path : rings_in(ring::default_folder().c_str()))
        ring::fold(path.c_str());
      if (!name_is_taken(output_)) write_empty_trace();
      report();
      return status;
    } catch (const std::exception& error) {
      report_error(error.what());
      note(fmt::format("what was recorded is in {0}.parts; try 'telltale recover {0}'", output_));
      return status != 0 ? status : 1;
    }
  }

  void write_empty_trace() const {
    trace::Writer writer(output_);
    writer.add_process({.command = fmt::to_string(fmt::join(command_, " "))});
    writer.close();
  }

  void report() const {
    const trace::Reader reader(output_);
    const trace::Totals& totals = reader.totals();
    for (const std::string& warning : reader.warnings()) warn(warning);
    warn_of_losses(reader);
    warn_of_silent_probes(probes_, reader);
    if (totals.events == 0 && totals.lost == 0) {
      warn(probes_.empty()
               ? "nothing was recorded; a program that is not linked with Telltale needs a --probe"
               : "nothing was recorded");
    } else if (!quiet_) {
      note(fmt::format("wrote {}: {} from {}, {}", output_, format_count(totals.events, "event"),
                       format_count(reader.processes().size(), "process"),
                       format_size(totals.bytes)));
    }
  }

  std::string output_ = "telltale.tell";
  std::vector<std::string> probes_;
  std::string mode_;
  std::string when_full_;
  std::optional<std::uint64_t> buffer_;
  std::optional<std::uint64_t> pid_;
  bool no_watch_ = false;
  bool waits_ = false;
  bool quiet_ = false;
  std::vector<std::string> command_;
};

const Registration record_command{
    {.name = "record",
     .group = Group::recording,
     .summary = "Run a program and record it, with its child processes, as one trace",
     .details = "The program must be linked with Telltale, or be reached by a probe. Signals are\n"
                "passed on to it, and its exit status is that of this command. If it crashes, the\n"
                "trace holds every event up to the crash. An earlier FILE is moved to FILE.1.",
     .examples = "telltale record -o run.tell -- ./vm benchmark.js\n"
                 "telltale record -o run.tell --probe boehm -- guile program.scm\n"
                 "telltale record -o last.tell --mode ring --buffer 64M -- ./server"},
    make<RecordCommand>};

}  // namespace
}  // namespace telltale::cli
