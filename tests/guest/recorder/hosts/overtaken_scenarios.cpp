// A recording that ends while a thread is stopped inside an emit.

#include <semaphore.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <functional>
#include <map>

#include "host.hpp"
#include "single_step.hpp"

namespace host {
namespace {

/// Unlike std::binary_semaphore, it may be used in a signal handler.
class Semaphore {
 public:
  Semaphore() { sem_init(&count_, 0, 0); }
  void post() { sem_post(&count_); }
  void wait() {
    while (sem_wait(&count_) != 0) {
    }
  }

 private:
  sem_t count_{};
};

/// A thread that lives through every recording, so that its cursor is left in each one's ring.
class Worker {
 public:
  Worker() = default;
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() {
    start(nullptr);
    thread_.join();
  }

  void start(std::function<void()> job) {
    job_ = std::move(job);
    wanted_.post();
  }
  void finish() { done_.wait(); }
  void run(std::function<void()> job) {
    start(std::move(job));
    finish();
  }

 private:
  void serve() {
    for (wanted_.wait(); job_; wanted_.wait()) {
      job_();
      done_.post();
    }
  }

  std::function<void()> job_;
  Semaphore wanted_;
  Semaphore done_;
  std::thread thread_{[this] { serve(); }};
};

Semaphore paused;
Semaphore resumed;

void pause_thread() {
  paused.post();
  resumed.wait();
}

/// Null until the thread that emits has come to write the output itself.
std::atomic<const void*> cursor_in_output;
std::atomic<bool> is_closed;

int write_across_restarts(void* /*context*/, const void* /*block*/, std::size_t /*size*/,
                          std::uint64_t /*offset*/) {
  REQUIRE(!is_closed);
  if (gettid() == getpid() || cursor_in_output != nullptr) return 0;
  cursor_in_output = telltale_thread_cursor();
  pause_thread();
  tick(1, 0);
  pause_thread();
  return 0;
}

/// Inside an emit to one recording, a thread emits to the second. Then a third begins.
SCENARIO(overtaken_twice) {
  constexpr std::uint64_t buffer = 1 << 16;
  const telltale_output output{write_across_restarts, nullptr, [](void*) { is_closed = true; },
                               nullptr};
  REQUIRE(telltale::start({.buffer = buffer, .output = output}) == 0);
  Worker late;
  late.start([] {
    while (cursor_in_output == nullptr) tick(9, 0);
  });
  paused.wait();
  telltale::stop();
  REQUIRE(telltale::start({.file = "second.tell", .buffer = buffer}) == 0);
  resumed.post();
  paused.wait();
  REQUIRE(telltale::stop() == 0);
  REQUIRE(telltale::start({.file = "third.tell", .buffer = buffer}) == 0);
  emit_ticks(0, 10);
  REQUIRE(telltale_thread_cursor() != cursor_in_output);
  resumed.post();
  late.finish();
  late.run([] { emit_ticks(1, 10); });
  REQUIRE(telltale::stop() == 0);
}

#if defined(__x86_64__)
std::atomic<bool> has_returned;

void pause_after_steps(int /*signal*/, siginfo_t* /*info*/, void* interrupted) {
  if (steps_left-- != 0 && !has_returned) return;
  stop_stepping(interrupted);
  pause_thread();
}

void run_with_pause(const std::function<void()>& emit, std::uint64_t steps) {
  steps_left = steps;
  has_returned = false;
  single_step(true);
  emit();
  has_returned = true;
}

/// Longer than a slot. Laid over the next one, it would be a cursor with room far outside the ring.
std::string text_like_cursors() {
  constexpr std::array<std::uint64_t, 4> words{0, 0, 0xe000'0000, 0xf000'0000};
  std::string text;
  while (text.size() < 4200) text.append(reinterpret_cast<const char*>(words.data()), sizeof words);
  return text;
}

/// Only a thread's first emit meets its old cursor, so the writers differ in which comes first.
void emit_span_and_tick(std::uint32_t writer) {
  if (writer % 2 == 0) tick(writer, 0);
  work.begin(writer, "whole").end();
  if (writer % 2 != 0) tick(writer, 0);
}

/// Holds an emit at one instruction after another, while its recording ends and the next begins.
/// Arguments: its kind and the stride.
SCENARIO(overtaken) {
  const std::string long_text = text_like_cursors();
  std::uint32_t next_name = 0;
  const std::map<std::string, std::function<void()>> emits{{"instant", [] { note("late"); }},
                                                           {"span", [] { work.begin(9, "late").end(); }},
                                                           {"first", [] { note("late"); }},
                                                           {"label", [&] { telltale_label_symbol(0x10, next_name); }},
                                                           {"new_chunk", [&] { note(long_text); }},
                                                           {"kept", [] { note.at(1, "late"); }}};
  const std::string kind = text_argument(0);
  const int mode = kind == "kept" ? TELLTALE_RING : TELLTALE_STREAM;

  handle_steps(pause_after_steps);
  std::array<Worker, 3> workers;
  Worker& late = workers[1];
  // The walk ends before, or at, the upkeep that follows a change of chunk: a stop waits for that.
  constexpr std::uint64_t most_steps = 1600;
  bool is_last = false;
  for (std::uint64_t steps = 0; !is_last && steps < most_steps; steps += argument(1)) {
    const std::string next = "next-" + std::to_string(steps) + ".tell";
    next_name = telltale_symbol(next.c_str());
    std::remove("ended.tell");
    REQUIRE(telltale::start({.file = "ended.tell", .buffer = 1 << 18}) == 0);
    for (Worker& worker : workers) {
      if (&worker != &late || kind != "first") worker.run([] { emit_span_and_tick(9); });
    }
    note("so that its type is known");
    late.start([&] { run_with_pause(emits.at(kind), steps); });
    paused.wait();
    const std::int64_t before = telltale_now();
    REQUIRE(telltale::stop() == 0);
    is_last = has_returned || telltale_now() - before > 1'000'000'000;
    REQUIRE(telltale::start({.file = next.c_str(), .mode = mode, .buffer = 1 << 18}) == 0);
    resumed.post();
    late.finish();

    const bool is_kept = (telltale_load_gate(&note.definition().gate) & TELLTALE_GATE_KEPT) != 0;
    REQUIRE(is_kept == (mode == TELLTALE_RING));
    for (std::uint32_t writer = 0; writer < workers.size(); ++writer) {
      workers[writer].run([writer] { emit_span_and_tick(writer); });
    }
    touch(telltale::Address{0x10});
    REQUIRE(telltale::stop() == 0);
  }
}
#endif

}  // namespace
}  // namespace host
