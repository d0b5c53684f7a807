#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <cctype>
#include <climits>
#include <cstdlib>

#include "base/output.hpp"
#include "cli/command.hpp"
#include "cli/losses.hpp"
#include "control/record/output_name.hpp"
#include "control/record/probes.hpp"
#include "control/record/record.hpp"

namespace telltale::cli {
namespace {

/// So that it can be pasted into a shell.
std::string shell_word(const std::string& path) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("./_-").find(c) != std::string_view::npos;
  };
  std::string word = path.starts_with('-') ? "./" : "";
  if (std::all_of(path.begin(), path.end(), is_plain)) return word + path;
  word += '\'';
  for (const char c : path) word += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return word + '\'';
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
                 "python, node, java, ruby, go, malloc, boehm, lua, mpi or none; by default the "
                 "first four as COMMAND needs");
    control::declare_probe_options(options);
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
    if (pid_ && (no_watch_ || std::ranges::count(probes_, "none") != std::ssize(probes_))) {
      throw UsageError("a running process can only be watched: no --probe and no --no-watch");
    }
    if (pid_ && *pid_ > INT_MAX) throw UsageError("--pid is too large");
    output_ = control::own_output_name(output_);
    probes_ = control::enable_probes(probes_, command_);
    if (!mode_.empty()) setenv("TELLTALE_MODE", mode_.c_str(), 1);
    if (!when_full_.empty()) setenv("TELLTALE_WHEN_FULL", when_full_.c_str(), 1);
    if (buffer_) setenv("TELLTALE_BUFFER", std::to_string(*buffer_).c_str(), 1);
    const char* const mode = std::getenv("TELLTALE_MODE");
    const auto [status, wrote_output] =
        control::record({.output = output_,
                         .command = command_,
                         .pid = pid_ ? std::optional(static_cast<pid_t>(*pid_)) : std::nullopt,
                         .observes = !no_watch_,
                         .reads_go_lines = std::ranges::count(probes_, "go") != 0,
                         .ring_mode = mode != nullptr && strcasecmp(mode, "ring") == 0,
                         .buffer = buffer_,
                         .waits_for_all = waits_,
                         .quiet = quiet_});
    try {
      if (wrote_output) report();
    } catch (const trace::Error& error) {
      report_error(error.what());
      return status != 0 ? status : 1;
    }
    return status;
  }

  void report() const {
    const trace::Reader reader(output_);
    const trace::Totals& totals = reader.totals();
    for (const std::string& warning : reader.warnings()) warn(warning);
    warn_of_losses(reader);
    control::warn_of_silent_probes(probes_, reader);
    if (totals.events == 0 && totals.lost == 0) {
      warn(probes_.empty()
               ? "nothing was recorded; a program that is not linked with Telltale needs a --probe"
               : "nothing was recorded");
    } else if (!quiet_) {
      note(fmt::format("wrote {}: {} from {}, {}", output_, format_count(totals.events, "event"),
                       format_count(reader.processes().size(), "process"),
                       format_size(totals.bytes)));
      note(fmt::format("to see what was slow, or grew: telltale explain {}", shell_word(output_)));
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
     .details = "Every thread is watched from outside. For the program's own events it must be\n"
                "linked with Telltale, or be reached by a probe. Signals are passed on to it, and\n"
                "its exit status is that of this command. If it crashes, the trace holds every\n"
                "event up to the crash. An earlier FILE is moved to FILE.1.",
     .examples = "telltale record -o run.tell -- python3 app.py\n"
                 "telltale record -o run.tell --probe boehm -- guile program.scm\n"
                 "telltale record -o last.tell --mode ring --buffer 64M -- ./server"},
    make<RecordCommand>};

}  // namespace
}  // namespace telltale::cli
