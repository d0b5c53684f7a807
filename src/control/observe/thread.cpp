#include "control/observe/thread.hpp"

#include <algorithm>
#include <tuple>

#include "control/observe/stacks/walk.hpp"

namespace telltale::control::observe {
namespace {

Look first_look(Task& task, std::optional<Time> born) {
  const Schedule schedule = task.schedule().value_or(Schedule{});
  const Time now = read_clock();
  if (!born) return {now, schedule};
  return {std::min(*born, now - schedule.running - schedule.queued)};
}

std::pair<std::uint64_t, std::uint64_t> bytes_moved(const Task& task) {
  const std::string text = read_file(task.path("io"));
  return {number_after(text, "rchar:"), number_after(text, "wchar:")};
}

std::uint64_t rise(std::uint64_t from, std::uint64_t to) { return std::max(from, to) - from; }

std::uint32_t saturated(std::uint64_t count) {
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(count, UINT32_MAX));
}

}  // namespace

Thread::Thread(Context& context, pid_t process, pid_t id, pid_t own_id, std::optional<Time> born)
    : context_(context),
      task_(process, id),
      own_id_(own_id),
      stream_(context.recording.add_stream(own_id)),
      timeline_(first_look(task_, born), [this](const Piece& piece) { record(piece); }),
      sampling_(context, task_, stream_),
      last_seen_(timeline_.last().time) {
  context_.own_thread_ids.insert(own_id_);
  if (born) return;
  stat_ = task_.stat().value_or(Stat{});
  std::tie(read_, written_) = bytes_moved(task_);
}

bool Thread::look(Time quiet_until, bool afresh) {
  const Time now = read_clock();
  const std::optional<Schedule> schedule = task_.schedule();
  if (timeline_.last().wait) last_seen_ = std::max(last_seen_, quiet_until);
  if (!schedule) return false;
  if (!timeline_.last().wait || *schedule != timeline_.last().schedule) return examine(*schedule);
  last_seen_ = now;
  if (afresh) return examine(*schedule);
  check_long_wait();
  return true;
}

bool Thread::examine(const Schedule& schedule) {
  timeline_.stay(last_seen_);
  const Look last = timeline_.last();
  std::optional<Stat> stat = task_.stat();
  if (!stat) return false;
  if (context_.image == Image{}) context_.image = stat->image;
  if (stat->image != Image{} && stat->image != context_.image) {
    context_.is_replaced = true;
    return false;
  }
  Look look{read_clock(), schedule};
  if (stat->state != 'R' && !stat->ended()) look.wait = examine_wait(stat->state, look.schedule);
  const std::uint64_t turns = rise(last.schedule.turns, look.schedule.turns);
  const Time running = std::max<Time>(0, look.schedule.running - last.schedule.running);
  if (!look.wait && turns != 0) {
    const std::uint64_t yields = task_.yields();
    look.yielded = std::exchange(yields_, yields) != yields;
  }
  if (stat->ended()) {
    // It ended at some time since the last look, and no sooner than its counters say.
    const Time queued = look.schedule.queued - last.schedule.queued;
    look.time = std::min(look.time, last.time + running + queued);
  }
  // One that is frozen still seems to be in its system call.
  if (look.wait && look.schedule == last.schedule && last.wait &&
      last.wait->kind == TELLTALE_OS_STOPPED &&
      wait_in_channel(task_.channel()) == TELLTALE_OS_STOPPED) {
    look.wait = last.wait;
  }
  look.throttled = throttled_for(look);
  timeline_.add(look);

  if (look.schedule != last.schedule || !last.wait) {
    waiting_since_ = look.time;
    wait_is_checked_ = false;
  }
  last_seen_ = timeline_.last().time;
  count_usage(*stat, last.time, last_seen_);
  examined_at_ = last_seen_;
  // In the middle of an exec it has no image, and already the next program's name.
  if (stat->image != Image{} || stat_.image == Image{} || stream_.name.empty()) {
    stream_.name = stat->name;
  }
  stat_ = std::move(*stat);
  if (stat_.ended()) return false;
  if (!look.wait)
    sampling_.take_python_sample(last_seen_, running, context_.python_stack(task_, own_id_));
  sampling_.look(last_seen_, last_seen_ - last.time, running, turns);
  return true;
}

// Null if the thread turns out to be running. Brings `schedule` up to date.
std::shared_ptr<const Wait> Thread::examine_wait(char state, Schedule& schedule) {
  entry_ = context_.is_narrow() ? std::nullopt : task_.entry();
  if (task_.forbidden()) {
    context_.recording.declare(
        "unseen.os.state.stack",
        "the watcher may not read this process, so its waits have no stacks, files or holders",
        "start the program under record, or record as root; kernel.yama.ptrace_scope may be the "
        "cause");
  } else if (!entry_ && !context_.is_narrow()) {
    return nullptr;
  }
  Wait wait = describe(state);
  if (entry_) wait.stack = context_.python_stack(task_, own_id_);
  if (entry_ && wait.stack.empty()) wait.stack = walk_blocked(task_, context_.code, *entry_);
  const Schedule after = task_.schedule().value_or(schedule);
  if (after.turns != schedule.turns) {
    // It woke meanwhile, so its stack may have been read half before and half after.
    wait.stack.resize(std::min<std::size_t>(wait.stack.size(), 1));
  } else {
    schedule = after;
  }
  if (wait.kind == TELLTALE_OS_STOPPED) return std::make_shared<const Wait>(std::move(wait));
  // After a stop, the kernel shows only that it went on with an earlier call.
  const bool goes_on =
      wait.call == "restart_syscall" && latest_wait_ && latest_wait_->stack == wait.stack;
  if (!goes_on && (!latest_wait_ || *latest_wait_ != wait)) {
    latest_wait_ = std::make_shared<const Wait>(std::move(wait));
  }
  return latest_wait_;
}

Wait Thread::describe(char state) {
  const CodeMap::Region* code = entry_ ? context_.code.find(task_, entry_->pc - 1) : nullptr;
  const bool in_glibc = code != nullptr && (code->path.ends_with("/libc.so.6") ||
                                            code->path.find("/libpthread") != std::string::npos);
  Wait wait = describe_wait(task_, state, entry_, in_glibc, [&](std::uint32_t id) {
    return context_.own_thread_ids.contains(static_cast<pid_t>(id));
  });
  const Python* const python = context_.runtime.python();
  if (const auto holder = python != nullptr && entry_ && wait.call == "futex"
                              ? python->gil_holder(task_, entry_->arguments[0])
                              : std::nullopt) {
    const bool is_another = *holder != own_id_ && context_.own_thread_ids.contains(*holder);
    wait = {TELLTALE_OS_LOCK, "futex", "the GIL",
            is_another ? static_cast<std::uint32_t>(*holder) : 0};
  }
  return wait;
}

// Two things change with no sign in the thread's own counters: a frozen thread seems to be in its
// system call still, and a lock may pass from one holder to another.
void Thread::check_long_wait() {
  Look look = timeline_.last();
  Wait wait;
  if (!std::exchange(wait_is_checked_, true) && look.wait->kind != TELLTALE_OS_STOPPED &&
      wait_in_channel(task_.channel()) == TELLTALE_OS_STOPPED) {
    wait = {TELLTALE_OS_STOPPED};
  } else if (look.wait->kind == TELLTALE_OS_LOCK && look.wait->call == "futex") {
    wait = describe(stat_.state);
    if (wait.holder == 0 || wait.holder == look.wait->holder) return;
    timeline_.stay(last_seen_);
  } else {
    return;
  }
  wait.stack = look.wait->stack;
  look.wait = std::make_shared<const Wait>(std::move(wait));
  look.time = last_seen_;
  timeline_.add(look);
}

Time Thread::throttled_for(const Look& look) const {
  const Look& last = timeline_.last();
  const Time queued = look.schedule.queued - last.schedule.queued;
  Time throttled = 0;
  for (const std::shared_ptr<Quota>& quota : context_.quotas) {
    // Afresh, since the throttling may have ended after this round of looks began.
    if (queued > millisecond) quota->look(look.time);
    throttled =
        std::max(throttled, quota->throttled_since(std::min(last.time, look.time - queued)));
  }
  return throttled;
}

void Thread::count_usage(const Stat& stat, Time from, Time to) {
  const std::uint64_t minor = rise(stat_.minor_faults, stat.minor_faults);
  const std::uint64_t major = rise(stat_.major_faults, stat.major_faults);
  const std::uint64_t kernel = rise(stat_.kernel, stat.kernel);
  if (minor == 0 && major == 0 && kernel == 0 && examined_at_ != 0) return;
  // Enough to delay the thread, so that its place in time matters.
  const bool stands_alone = minor >= 64 || major != 0 || kernel != 0;
  if (stands_alone || to - usage_from_ > 100 * millisecond) record_usage();
  if (usage_to_ == 0) usage_from_ = from;
  usage_to_ = to;
  usage_.kernel += kernel;
  usage_.minor_faults += saturated(minor);
  usage_.major_faults += saturated(major);
  usage_.processor = stat.processor;
  if (const auto [read, written] = kernel != 0 ? bytes_moved(task_) : std::pair(read_, written_);
      read >= read_ && written >= written_) {
    usage_.read = read - std::exchange(read_, read);
    usage_.written = written - std::exchange(written_, written);
  }
  if (stands_alone) record_usage();
}

void Thread::record_usage() {
  if (usage_to_ != 0) context_.recording.emit_span(stream_, usage_from_, usage_to_, usage_);
  usage_ = {};
  usage_to_ = 0;
}

void Thread::record(const Piece& piece) {
  Recording& recording = context_.recording;
  domains::os::State state{.running = static_cast<std::uint64_t>(piece.running),
                           .run_queue = static_cast<std::uint64_t>(piece.queued),
                           .throttled = static_cast<std::uint64_t>(piece.throttled),
                           .switches = saturated(piece.turns)};
  if (piece.wait) {
    state.wait = piece.wait->kind;
    state.stack = recording.stack(piece.wait->stack);
    state.call = recording.symbol(piece.wait->call);
    state.file = recording.symbol(piece.wait->file);
    state.holder = piece.wait->holder;
  }
  recording.emit_span(stream_, piece.start, piece.end, state);
}

void Thread::upkeep(Time now, Time quiet_until) {
  // The longer a wait has lasted, the longer its pieces, so that idle threads fill no ring.
  const Time patience = std::clamp(examined_at_ - waiting_since_, second, 30 * second);
  if (timeline_.last().wait && now - examined_at_ > patience) look(quiet_until, true);
  // A processor that has no ticks brings its thread's counters up to date once a second.
  timeline_.release(now - second * 11 / 10);
  record_usage();
}

void Thread::settle() {
  timeline_.stay(last_seen_);
  timeline_.settle();
  sampling_.drain();
  record_usage();
}

void Thread::end() {
  settle();
  stream_.ended = true;
  context_.own_thread_ids.erase(own_id_);
}

}  // namespace telltale::control::observe
