// probes_bench boehm|clang-format|churn|lua|runtimes|bindings [ROUNDS]: what a probe costs a
// program.
//
// Each figure times the whole command, with the tool's or heaptrack's start and finish. The ways of
// running a program take turns, so that they share whatever the machine is doing.
#include <sched.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <future>
#include <map>
#include <numeric>

#include "recorder/child.hpp"

namespace telltale::bench {
namespace {

const std::filesystem::path subjects = SUBJECTS;
const std::filesystem::path scratch = std::filesystem::absolute("probes_bench.scratch");

Command recorded(const char* probe, const char* stacks = "32K") {
  return {TOOL,      "record", "-q",       "--no-watch", "-o", scratch / "out/run.tell",
          "--probe", probe,    "--stacks", stacks,       "--"};
}

struct Timings {
  std::vector<double> wall;
  std::vector<double> cpu;
};

/// Runs `program` after each prefix.
std::vector<Timings> take_turns(const std::vector<Command>& prefixes, const Command& program,
                                int rounds) {
  std::vector<Timings> timings(prefixes.size());
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t turn = 0; turn < prefixes.size(); ++turn) {
      const std::size_t way = (turn + round) % prefixes.size();
      Command command = prefixes[way];
      command.insert(command.end(), program.begin(), program.end());
      std::filesystem::remove_all(scratch / "out");
      std::filesystem::create_directories(scratch / "out");
      const Usage usage = run(command, [](std::string_view) {});
      timings[way].wall.push_back(usage.wall_seconds);
      timings[way].cpu.push_back(usage.cpu_seconds);
    }
  }
  return timings;
}

/// Also binds the threads and programs that this one goes on to start.
void stay_on_this_core() {
  cpu_set_t core;
  CPU_ZERO(&core);
  CPU_SET(sched_getcpu(), &core);
  if (sched_setaffinity(0, sizeof core, &core) != 0) throw std::runtime_error("cannot bind");
}

/// By what percentage the CPU time of `other` exceeds that of `base`, when they run at once.
double excess_side_by_side(const Command& base, const Command& other, bool base_starts) {
  const auto start = [](const Command& command) {
    return std::async(std::launch::async,
                      [&] { return run(command, [](std::string_view) {}).cpu_seconds; });
  };
  auto first = start(base_starts ? base : other);
  auto second = start(base_starts ? other : base);
  const double ratio = second.get() / first.get();
  return 100 * ((base_starts ? ratio : 1 / ratio) - 1);
}

struct Estimate {
  double mean;
  double error;
};

Estimate estimate_excess(const Command& base, const Command& other, int rounds) {
  std::vector<double> excesses;
  excesses.reserve(rounds);
  for (int round = 0; round < rounds; ++round) {
    std::filesystem::remove_all(scratch / "out");
    std::filesystem::create_directories(scratch / "out");
    excesses.push_back(excess_side_by_side(base, other, round % 2 == 0));
  }
  const double mean = std::reduce(excesses.begin(), excesses.end()) / rounds;
  double squares = 0;
  for (const double excess : excesses) squares += (excess - mean) * (excess - mean);
  return {mean, std::sqrt(squares / (rounds - 1) / rounds)};
}

/// A machine's speed drifts by more than 1% from one run to the next. Two runs that share one core
/// take turns every few milliseconds, and so see the same machine.
void measure_boehm(int rounds) {
  setenv("XDG_CACHE_HOME", scratch.c_str(), 1);
  setenv("GC_MARKERS", "1", 1);
  stay_on_this_core();
  const Command guile{"guile-3.0", subjects / "trees.scm", "3000"};
  run({"sh", "-c", "guile-3.0 \"$0\" 0 2>&1", guile[1]}, [](std::string_view) {});  // Compiles it.
  Command probed = recorded("boehm");
  probed.insert(probed.end(), guile.begin(), guile.end());

  std::printf("The Boehm probe, on a compiled Guile program that only allocates; %d pairs\n",
              rounds);
  show("alone", run(guile, [](std::string_view) {}).cpu_seconds, "CPU-s");
  const Estimate slowdown = estimate_excess(guile, probed, rounds);
  if (std::abs(slowdown.mean - 1) > 2 * slowdown.error) {
    show("CPU time added, tool and drain included", slowdown.mean, "%", Bound::at_most, 1);
  } else {
    show("CPU time added, tool and drain included", slowdown.mean,
         "%              target <= 1: too close to tell");
  }
  show("  its standard error", slowdown.error, "%");
  const Estimate control = estimate_excess(guile, guile, rounds / 2);
  show("the program against itself", control.mean, "%");
  show("  its standard error", control.error, "%");
}

void measure_runtimes(int rounds) {
  stay_on_this_core();
  setenv("GOCACHE", (scratch / "go").c_str(), 1);
  run({"go", "build", "-o", scratch / "trees", subjects / "trees.go"}, [](std::string_view) {});
  run({"javac", "-d", scratch, subjects / "Trees.java"}, [](std::string_view) {});
  const std::vector<std::pair<const char*, Command>> programs{
      {"python", {"/usr/bin/python3", subjects / "trees.py"}},
      {"node", {"node", subjects / "trees.js"}},
      {"java", {"sh", "-c", "exec java -XX:+UseG1GC -Xmx256m -cp \"$0\" Trees 2>&1", scratch}},
      {"ruby", {"ruby", subjects / "trees.rb"}},
      {"go", {scratch / "trees"}}};
  std::printf("Each runtime's probe, on a program that only allocates; %d pairs\n", rounds);
  for (const auto& [probe, program] : programs) {
    Command probed = recorded(probe);
    probed.insert(probed.end(), program.begin(), program.end());
    const Estimate added = estimate_excess(program, probed, rounds);
    show(probe + std::string(": CPU time added, tool and drain included"), added.mean, "%",
         Bound::at_most, 2);
    show("  its standard error", added.error, "%");
  }
}

/// Each program prints its own ratio.
void measure_bindings(int rounds) {
  const auto ratio_of = [&](const Command& program) {
    Command command = recorded("none");
    command.insert(command.end(), program.begin(), program.end());
    return median_of(rounds, [&] {
      std::filesystem::remove_all(scratch / "out");
      std::filesystem::create_directories(scratch / "out");
      double ratio = 0;
      run(command, [&](std::string_view line) { ratio = std::stod(std::string(line)); });
      return ratio;
    });
  };
  run({"rustc", "-O", "--edition=2021", "--crate-type=rlib", "--crate-name=telltale", "--out-dir",
       scratch, subjects / "../../bindings/rust/src/lib.rs"},
      [](std::string_view) {});
  run({"rustc", "-O", "--edition=2021", "--extern=telltale", "-L", scratch,
       std::string("-Clink-arg=") + RECORDER, "-Clink-arg=-lc", "-o", scratch / "events",
       subjects / "events.rs"},
      [](std::string_view) {});
  std::printf("Bindings, on the calling thread; medians of %d\n", rounds);
  show("a Rust event", ratio_of({scratch / "events"}), "floors", Bound::at_most, 1.6);
  show("a Python span / an empty `with` block",
       ratio_of({"/usr/bin/python3", subjects / "spans.py"}), "times", Bound::at_most, 4);
}

void measure_malloc(const char* title, const Command& program, int rounds) {
  // heaptrack reports on standard error.
  const Command heaptrack{"sh", "-c", "heaptrack -o \"$0\" \"$@\" 2>&1", scratch / "out/heaptrack"};
  const std::vector<Timings> times =
      take_turns({{}, heaptrack, recorded("malloc"), recorded("malloc", "all")}, program, rounds);
  std::printf("The malloc probe, on %s; medians of %d\n", title, rounds);
  for (const auto clock : {&Timings::wall, &Timings::cpu}) {
    const auto added = [&](std::size_t way) {
      return median(times[way].*clock) - median(times[0].*clock);
    };
    show(clock == &Timings::wall ? "elapsed time, alone" : "all CPU time, alone",
         median(times[0].*clock), "s");
    show("  added by heaptrack", added(1), "s");
    show("  added with default sampling", added(2) / added(1), "x heaptrack's", Bound::at_most,
         0.2);
    show("  added with every stack", added(3) / added(1), "x heaptrack's", Bound::at_most, 1);
  }
}

std::string write_source_to_format() {
  std::string path = scratch / "input.cpp";
  std::ofstream source(path);
  for (int i = 0; i < 1000; ++i) {
    source << "template<class T> int function" << i
           << "(const std::vector<T>&items,int limit){int total=" << i
           << ";for(const auto&item:items){if(item.size()>limit&&accept(item.name(),item.weight()*"
           << i % 97
           << ",[&](int x){return x+total;}))total+=item.weight();else skip(item,\"too "
              "small\");}return total;}\n";
  }
  return path;
}

/// The hardest case for a probe: a program that does nothing but call malloc and free.
void churn() {
  std::map<std::uint64_t, std::string> table;
  std::uint64_t random = 1;
  for (int i = 0; i < 1'000'000; ++i) {
    random = random * 6364136223846793005U + 1442695040888963407U;
    table[random >> 52] = std::string(16 + (random >> 32) % 200, 'x');
    table.erase((random >> 40) % 4096);
  }
}

void measure_lua(int rounds) {
  const std::vector<Timings> times = take_turns({{}, recorded("lua", "none"), recorded("lua")},
                                                {"lua5.4", subjects / "trees.lua", "300"}, rounds);
  std::printf("The Lua probe, on a program that only allocates; medians of %d\n", rounds);
  show("alone", median(times[0].wall), "s");
  show("without sites", median(times[1].wall) / median(times[0].wall), "x");
  show("with sampled sites", median(times[2].wall) / median(times[0].wall), "x");
}

}  // namespace
}  // namespace telltale::bench

int main(int count, char** arguments) {
  using namespace telltale::bench;
  const std::string part = count > 1 ? arguments[1] : "";
  if (part == "churn-subject") return churn(), 0;
  const int rounds = count > 2 ? std::stoi(arguments[2]) : part == "boehm" ? 20 : 5;
  std::filesystem::create_directories(scratch);
  if (part == "boehm") measure_boehm(rounds);
  if (part == "clang-format") {
    measure_malloc("clang-format", {"clang-format", "--style=LLVM", write_source_to_format()},
                   rounds);
  }
  if (part == "churn") {
    measure_malloc("a loop that only allocates",
                   {std::filesystem::read_symlink("/proc/self/exe"), "churn-subject"}, rounds);
  }
  if (part == "runtimes") measure_runtimes(rounds);
  if (part == "bindings") measure_bindings(rounds);
  if (part == "lua") measure_lua(rounds);
  std::filesystem::remove_all(scratch);
}
