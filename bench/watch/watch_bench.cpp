// watch_bench compute|switch|threads|children [ROUNDS]: what watching costs the host and the
// watcher.
//
// A machine's speed drifts by more than 2% from run to run. So a watched host and one that is not
// share a core, take turns on it, and time themselves by their own processor time. The watcher is
// free to use the other cores, as it would be.
#include <sched.h>
#include <semaphore.h>

#include <cmath>
#include <filesystem>
#include <future>
#include <numeric>
#include <thread>

#include "recorder/child.hpp"

namespace telltale::bench {
namespace {

const std::filesystem::path watch_scratch = std::filesystem::absolute("watch_bench.scratch");

// Hosts. Each prints its figures on one line.

void keep_to_first_core() {
  cpu_set_t cores;
  sched_getaffinity(0, sizeof cores, &cores);
  int first = 0;
  while (!CPU_ISSET(first, &cores)) ++first;
  CPU_ZERO(&cores);
  CPU_SET(first, &cores);
  sched_setaffinity(0, sizeof cores, &cores);
}

[[gnu::noinline]] void compute(long steps) {
  std::uint64_t state = 1;
  for (long step = 0; step < steps; ++step) {
    state = state * 6364136223846793005U + (state >> 33);
    asm volatile("" : "+r"(state));
  }
}

void computing_host(long steps) {
  keep_to_first_core();
  std::printf("%f\n", seconds_in(CLOCK_PROCESS_CPUTIME_ID, [&] { compute(steps); }));
}

constexpr int switches_in_a_run = 50'000;

/// Two threads hand a turn to and fro.
void switching_host(long steps_in_a_turn) {
  keep_to_first_core();
  std::array<sem_t, 2> turns{};
  sem_init(&turns[0], 0, 1);
  sem_init(&turns[1], 0, 0);
  const auto play = [&](int side) {
    for (int turn = 0; turn < switches_in_a_run / 2; ++turn) {
      sem_wait(&turns[side]);
      compute(steps_in_a_turn);
      sem_post(&turns[1 - side]);
    }
  };
  std::printf("%f\n", seconds_in(CLOCK_PROCESS_CPUTIME_ID, [&] {
                const std::jthread other(play, 1);
                play(0);
              }));
}

double processor_time_of_parent() {
  clockid_t clock{};
  clock_getcpuclockid(getppid(), &clock);
  return seconds_of(clock);
}

/// 100 threads, of which so many wake each 10 ms. Prints the parent's share of a core, in percent.
void threaded_host(long busy) {
  for (long thread = 0; thread < 100; ++thread) {
    std::thread([wakes = thread < busy] {
      for (;;) usleep(wakes ? 10'000 : 100'000'000);
    }).detach();
  }
  sleep(1);
  const double before = processor_time_of_parent();
  const double elapsed = seconds_in(CLOCK_MONOTONIC, [] { sleep(4); });
  std::printf("%f\n", 100 * (processor_time_of_parent() - before) / elapsed);
}

/// Prints the parent's processor time for each child, in microseconds. Children live for
/// `lifetime` microseconds, eight at a time.
void forking_host(long children, long lifetime) {
  const double before = processor_time_of_parent();
  for (long child = 0; child < children; ++child) {
    if (child >= 8) wait(nullptr);
    if (fork() == 0) _exit(usleep(static_cast<useconds_t>(lifetime)));
  }
  while (wait(nullptr) > 0) {
  }
  std::printf("%f\n", 1e6 * (processor_time_of_parent() - before) / static_cast<double>(children));
}

// Measures.

Command host(const char* which, long size, long more = 0) {
  return {std::filesystem::read_symlink("/proc/self/exe"), "host", which, std::to_string(size),
          std::to_string(more)};
}

const Command under_record{TOOL, "record", "-q", "-o", watch_scratch / "run.tell", "--"};
const Command under_perf{"perf", "record", "-q", "-g", "-o", watch_scratch / "perf.data", "--"};

double figure_of(Command watcher, const Command& command) {
  watcher.insert(watcher.end(), command.begin(), command.end());
  double figure = 0;
  run(watcher, [&](std::string_view line) { figure = std::stod(std::string(line)); });
  return figure;
}

void clear_watch_scratch() {
  std::filesystem::remove_all(watch_scratch);
  std::filesystem::create_directories(watch_scratch);
}

/// Shows by what percentage `watcher` slows the host.
void show_slowdown(const char* title, const Command& watcher, const Command& command, int rounds) {
  std::vector<double> excesses;
  for (int round = 0; round < rounds; ++round) {
    clear_watch_scratch();
    // Both hosts begin together, however long the watcher takes to start.
    Command timed = command;
    timed.push_back(std::to_string(seconds_of(CLOCK_MONOTONIC) + 0.25));
    auto watched = std::async(std::launch::async, [&] { return figure_of(watcher, timed); });
    const double alone = figure_of({}, timed);
    excesses.push_back(100 * (watched.get() / alone - 1));
  }
  const double mean = std::reduce(excesses.begin(), excesses.end()) / rounds;
  double squares = 0;
  for (const double excess : excesses) squares += (excess - mean) * (excess - mean);
  watcher == under_record ? show(title, mean, "%", Bound::at_most, 2) : show(title, mean, "%");
  show("  its standard error", std::sqrt(squares / (rounds - 1) / rounds), "%");
}

void show_slowdowns(const Command& command, int rounds) {
  show_slowdown("slowed by telltale record", under_record, command, rounds);
  try {
    show_slowdown("slowed by perf record -g", under_perf, command, std::max(2, rounds / 2));
  } catch (const std::runtime_error&) {
    std::printf("  perf record is not installed, or is forbidden here\n");
  }
  show_slowdown("the host against itself", {}, command, std::max(2, rounds / 2));
}

double steps_in_a_second() {
  constexpr long steps = 50'000'000;
  return steps / figure_of({}, host("compute", steps));
}

void measure_computing(int rounds) {
  std::printf("A host that only computes; %d pairs\n", rounds);
  show_slowdowns(host("compute", static_cast<long>(steps_in_a_second() / 2)), rounds);
}

void measure_switching(int rounds) {
  const double work = 1 - figure_of({}, host("switch", 0));
  const Command command =
      host("switch", static_cast<long>(steps_in_a_second() * work / switches_in_a_run));
  std::printf("A host whose two threads take turns; %d pairs\n", rounds);
  show("switches, alone", switches_in_a_run / figure_of({}, command), "a second");
  show_slowdowns(command, rounds);
}

void measure_threads() {
  std::printf("All of record's processor time, while it watches 100 threads\n");
  for (const long busy : {0, 4, 100}) {
    clear_watch_scratch();
    show(std::to_string(busy) + " of them wake each 10 ms",
         figure_of(under_record, host("threads", busy)), "% of a core", Bound::at_most, 5);
    const Command longest_interval{TOOL,
                                   "sql",
                                   "--csv",
                                   "-c",
                                   "SELECT max(interval) / 1e6 FROM os.polling",
                                   watch_scratch / "run.tell"};
    std::string last;
    run(longest_interval, [&](std::string_view line) { last = line; });
    show("  longest interval between looks", std::stod(last), "ms");
  }
}

void measure_children() {
  for (const long lifetime : {0, 15'000}) {
    std::printf("record's processor time for each child that lives %ld ms\n", lifetime / 1000);
    std::array<double, 2> costs{};
    for (const int many : {0, 1}) {
      clear_watch_scratch();
      costs[many] = figure_of(under_record, host("children", many != 0 ? 4000 : 400, lifetime));
      show(many != 0 ? "of 4,000" : "of 400", costs[many], "us");
    }
    show("4,000 against 400", 10 * costs[1] / costs[0], "x", Bound::at_most, 12);
  }
}

/// WHICH SIZE MORE [START]
void be_host(const Command& words) {
  if (words.size() > 3) {
    std::this_thread::sleep_for(
        std::chrono::duration<double>(std::stod(words[3]) - seconds_of(CLOCK_MONOTONIC)));
  }
  const long size = std::stol(words[1]);
  if (words[0] == "compute") computing_host(size);
  if (words[0] == "switch") switching_host(size);
  if (words[0] == "threads") threaded_host(size);
  if (words[0] == "children") forking_host(size, std::stol(words[2]));
}

}  // namespace
}  // namespace telltale::bench

int main(int count, char** arguments) {
  using namespace telltale::bench;
  const std::string part = count > 1 ? arguments[1] : "";
  if (part == "host") return be_host({arguments + 2, arguments + count}), 0;
  const int rounds = count > 2 ? std::stoi(arguments[2]) : 8;
  if (part == "compute") measure_computing(rounds);
  if (part == "switch") measure_switching(rounds);
  if (part == "threads") measure_threads();
  if (part == "children") measure_children();
  std::filesystem::remove_all(watch_scratch);
}
