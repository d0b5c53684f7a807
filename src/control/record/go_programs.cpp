#include "control/record/go_programs.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/utsname.h>

#include <algorithm>

#include "control/observe/kernel/task.hpp"
#include "guest/os/clock.hpp"
#include "guest/ring/trace_file.hpp"

namespace telltale::control {
namespace {

/// How late a line may be read, on a busy machine.
constexpr observe::Time most_lateness = 250 * observe::millisecond;

trace::ProcessOptions describe_go_process(pid_t pid, const std::string& command,
                                          observe::Time origin) {
  utsname system{};
  uname(&system);
  return {.command = command,
          .host = system.nodename,
          .pid = pid,
          .wall_start = origin + observe::read_clock(CLOCK_REALTIME) - observe::read_clock(),
          .boot = std::string(ring::boot_id().view()),
          .monotonic_start = origin};
}

}  // namespace

GoPrograms::GoPrograms(std::string path, int pipe)
    : path_(std::move(path)),
      pipe_name_(observe::read_link(fmt::format("/proc/self/fd/{}", pipe))) {}

GoPrograms::Identified GoPrograms::identify(const std::string& line, Time began) {
  Identified identified;
  import::go::Cycle& cycle = identified.cycle;
  logs::Scanner in(line);
  if (!import::go::find_cycle(in, cycle) || !import::go::parse_cycle(in, cycle)) return {};
  // The line is written just after the cycle's end.
  const Time origin =
      began - (cycle.start + cycle.first_pause + cycle.marking + cycle.second_pause);
  const auto distance = [&](const Program& program) {
    const Time apart = std::abs(origin - program.origin);
    if (program.number >= cycle.number) return std::pair(2, apart);
    return std::pair(program.number + 1 == cycle.number ? 0 : apart < most_lateness ? 1 : 2, apart);
  };
  auto program = std::ranges::min_element(programs_, {}, distance);
  if (program == programs_.end() || distance(*program).first == 2) {
    programs_.push_back(find_process(origin));
    program = programs_.end() - 1;
  }
  program->number = cycle.number;
  identified.origin = program->origin = std::min(program->origin, origin);
  identified.program = program - programs_.begin();
  return identified;
}

// Of the Go processes that write to our pipe and have had no line, the last to start before that.
GoPrograms::Program GoPrograms::find_process(Time origin) {
  constexpr Time start_precision = 20 * observe::millisecond;
  const Time suspended = observe::read_clock(CLOCK_BOOTTIME) - observe::read_clock();
  Program found{.command = "a Go program", .origin = origin};
  Time latest_start = INT64_MIN;
  for (const pid_t pid : observe::numbered_entries("/proc")) {
    const std::string folder = fmt::format("/proc/{}/", pid);
    if (observe::read_link(folder + "fd/2") != pipe_name_ ||
        std::ranges::count(programs_, pid, &Program::pid) != 0)
      continue;
    const auto binary = binaries_.open(folder + "exe");
    const auto stat = observe::parse_stat(observe::read_file(folder + "stat"));
    const Time start = stat ? stat->age_of_machine - suspended : INT64_MAX;
    if (!binary || !binary->is_go() || start > origin + start_precision || start < latest_start)
      continue;
    latest_start = start;
    found.pid = pid;
    found.command = observe::command_in(folder + "cmdline");
  }
  return found;
}

void GoPrograms::write(const Identified& identified) {
  if (!identified.program) {
    ++unread_;
    return;
  }
  if (!writer_) {
    writer_.emplace(path_);
    lock_ = observe::Descriptor(open(path_.c_str(), O_RDWR | O_CLOEXEC));
    ring::take_lock(lock_.get(), ring::trace_lock);
  }
  Program& program = programs_[*identified.program];
  if (!program.cycles) {
    program.cycles.emplace(*writer_,
                           describe_go_process(program.pid, program.command, program.origin));
    writer_->set_property(program.cycles->process(), "probe.go", "attached");
  }
  import::go::Cycle cycle = identified.cycle;
  cycle.start += identified.origin;
  program.cycles->add(cycle);
}

void GoPrograms::flush() {
  if (writer_) writer_->flush();
}

void GoPrograms::close() {
  for (Program& program : programs_) {
    if (!program.cycles) continue;
    program.cycles->finish();
    if (const std::uint64_t unread = std::exchange(unread_, 0)) {
      program.cycles->warnings().declare(
          {.subject = "gc",
           .reason =
               "Some of Go's lines could not be read, as when two programs write theirs at once",
           .advice = "Record the built program, and not `go run` or `go test`",
           .events = unread});
    }
  }
  if (writer_) writer_->close();
}

}  // namespace telltale::control
