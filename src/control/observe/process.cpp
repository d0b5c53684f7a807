#include "control/observe/process.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <vector>

namespace telltale::control::observe {
namespace {

Context context_for(Shared& shared, pid_t pid, pid_t own_id, Time start) {
  Recording& recording = shared.journal.begin(pid, own_id, start);
  return {shared, recording, CodeMap(shared.binaries, recording, own_id)};
}

}  // namespace

Process::Process(Shared& shared, pid_t pid, pid_t own_id, std::optional<Time> born)
    : context_(context_for(shared, pid, own_id, born.value_or(read_clock()))),
      pid_(pid),
      stream_(context_.recording.add_stream(0)),
      memory_(context_.recording, stream_),
      last_seen_(context_.recording.start()),
      next_quota_search_(born ? *born + 10 * millisecond : 0),
      noted_chapter_(shared.journal.chapter()) {
  stream_.name = "process";
  context_.recording.command = command_in(fmt::format("/proc/{}/cmdline", pid));
  if (clockid_t clock{}; clock_getcpuclockid(pid, &clock) == 0) clock_ = clock;
  declare_what_is_unseen();
}

void Process::declare_what_is_unseen() {
  Recording& recording = context_.recording;
  const Samplers& samplers = context_.shared.samplers;
  if (const int error = samplers.refusal()) {
    const std::string why = fmt::format("perf_event_open is forbidden here ({})",
                                        std::generic_category().message(error));
    const char* advice = error == EACCES
                             ? "set the sysctl kernel.perf_event_paranoid to 2 or less"
                             : "let the container or seccomp filter allow perf_event_open "
                               "(docker run --cap-add PERFMON)";
    recording.declare("unseen.os.sample", "running threads' stacks were not sampled: " + why,
                      advice);
    recording.declare("unseen.os.fault", "page faults' stacks were not sampled: " + why, advice);
  } else if (!samplers.see_kernel()) {
    recording.declare("unseen.os.sample.in_kernel", "threads were not sampled inside the kernel",
                      "set the sysctl kernel.perf_event_paranoid to 1, or record as root");
  }
}

void Process::add_thread(pid_t id, pid_t own_id, std::optional<Time> born) {
  const auto [added, is_new] = threads_.try_emplace(id, context_, pid_, id, own_id, born);
  if (is_new && !has_noted_pace_) context_.recording.begin_by(added->second.last_seen());
  is_dormant_ = false;
  uncounted_.reset();
}

void Process::suggest_command(const std::string& command) {
  if (context_.recording.command.empty()) context_.recording.command = command;
}

bool Process::look(bool afresh) {
  const Time now = read_clock();
  const Time processor_time = clock_ ? read_clock(*clock_) : -1;
  const bool has_run = processor_time < 0 || processor_time != processor_time_;
  processor_time_ = processor_time;
  const bool awaits_look =
      !context_.is_narrow() && context_.runtime.is_due(now - context_.recording.start());
  if (is_dormant_ && !has_run && !afresh && !awaits_look) {
    last_seen_ = quiet_until_ = now;
    note_pace(now);
    return true;
  }
  look_at_threads(now, afresh);
  if (threads_.empty() || context_.is_replaced) return false;
  note_image();

  const Task& task = threads_.begin()->second.task();
  if (!context_.is_narrow()) {
    context_.runtime.look(task, now, context_.code, context_.recording,
                          context_.shared.go_probe != 0);
  }
  if (now >= next_quota_search_) {
    // A launcher may put it in a cgroup just after it begins.
    const Time age = now - context_.recording.start();
    next_quota_search_ = now + std::clamp(age, 20 * millisecond, second);
    context_.quotas = context_.shared.quotas.of(read_file(task.path("cgroup")));
  }
  if (!memory_.look(task, now)) is_dormant_ = false;
  const std::uint64_t chapter = context_.shared.journal.chapter();
  if (std::exchange(noted_chapter_, chapter) != chapter || afresh) {
    memory_.repeat(now);
    noted_interval_ = 0;
  }
  note_pace(now);
  if (afresh) {
    for (auto& [id, thread] : threads_) thread.settle();
    context_.code.find_names(true);
  }
  return true;
}

// The process's clock is the sum of its threads' running times. So once those that we have looked
// at account for it, the rest have not run: a pool's idle workers cost nothing.
void Process::look_at_threads(Time now, bool afresh) {
  std::vector<pid_t> ended;
  std::vector<Thread*> resting;
  Time counted = 0;
  is_dormant_ = true;
  const auto look_at = [&](Thread& thread) {
    counted -= thread.running();
    if (!thread.look(quiet_until_, afresh)) ended.push_back(thread.task().id());
    counted += thread.running();
    last_seen_ = std::max(last_seen_, thread.last_seen());
    is_dormant_ = is_dormant_ && thread.is_dormant();
  };
  for (auto& [id, thread] : threads_) {
    counted += thread.running();
    afresh || !thread.is_resting(now) ? look_at(thread) : resting.push_back(&thread);
  }
  const auto is_accounted_for = [&] {
    return uncounted_ && processor_time_ >= 0 && processor_time_ - counted <= *uncounted_;
  };
  for (auto next = resting.begin(); next != resting.end() && !is_accounted_for(); ++next) {
    look_at(**next);
  }
  // The clock was read first, so this is too low if anything, which costs only a needless look.
  if (!is_accounted_for()) uncounted_ = processor_time_ - counted;
  quiet_until_ = now;
  for (const pid_t id : ended) {
    threads_.at(id).end();
    threads_.erase(id);
  }
}

void Process::note_image() {
  if (context_.image == Image{} || std::exchange(has_noted_image_, true)) return;
  if (context_.is_narrow()) {
    context_.recording.declare("unseen.os.state.stack", "a 32-bit program's stacks are not read");
    context_.recording.declare("unseen.os.sample", "a 32-bit program is not sampled");
  }
  // It may have been in the middle of an exec when it was found, or have lost its first thread.
  if (std::string command = command_in(threads_.begin()->second.task().path("cmdline"));
      !command.empty()) {
    context_.recording.command = std::move(command);
  }
}

void Process::note_pace(Time now) {
  const Time interval = context_.shared.pace.interval();
  if (interval == noted_interval_) return;
  const bool is_first = !std::exchange(has_noted_pace_, true);
  noted_interval_ = interval;
  context_.recording.emit(stream_, is_first ? context_.recording.start() : now,
                          domains::os::Polling{static_cast<std::uint64_t>(interval)});
  if (interval > 2 * Pace::shortest_interval) {
    context_.recording.declare("estimated.os.state.wait",
                               "so many threads were busy that the watcher looked less often, and "
                               "short waits are placed only roughly");
  }
}

void Process::upkeep(Time now) {
  for (auto& [id, thread] : threads_) {
    thread.upkeep(now, quiet_until_);
    is_dormant_ = is_dormant_ && thread.is_dormant();
  }
  context_.code.find_names(false);
}

void Process::end() {
  for (auto& [id, thread] : threads_) thread.end();
  threads_.clear();
  context_.code.find_names(true);
  if (!has_noted_pace_) note_pace(last_seen_);
  context_.shared.journal.end(context_.recording, last_seen_);
}

}  // namespace telltale::control::observe
