// probes_bench boehm|clang-format|churn|lua [ROUNDS]: what a probe costs a program.
//
// Each figure times the whole command, with the tool's or heaptrack's start and finish. The ways of
// running a program take turns, so that they share whatever the machine is doing.
#include <cmath>
#include <filesystem>
#include <fstream>
#include <map>
#include <numeric>

#include "recorder/child.hpp"

namespace telltale::bench {
namespace {

const std::filesystem::path scratch = std::filesystem::absolute("probes_bench.scratch");

Command recorded(const char* probe, const char* stacks = "32K") {
  return {TOOL,      "record", "-q",       "-o",   scratch / "out/run.tell",
          "--probe", probe,    "--stacks", stacks, "--"};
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

void measure_boehm(int rounds) {
  setenv("XDG_CACHE_HOME", scratch.c_str(), 1);
  const Command guile{"guile-3.0", SUBJECTS "trees.scm", "3000"};
  run({"sh", "-c", "guile-3.0 \"$0\" 0 2>&1", guile[1]}, [](std::string_view) {});  // Compiles it.
  const std::vector<Timings> times = take_turns({{}, recorded("boehm")}, guile, rounds);
  std::vector<double> slowdowns;
  slowdowns.reserve(rounds);
  for (int i = 0; i < rounds; ++i)
    slowdowns.push_back(100 * (times[1].wall[i] / times[0].wall[i] - 1));
  const double mean = std::reduce(slowdowns.begin(), slowdowns.end()) / rounds;
  double squares = 0;
  for (const double slowdown : slowdowns) squares += (slowdown - mean) * (slowdown - mean);
  std::printf("The Boehm probe, on a compiled Guile program that only allocates; %d pairs\n",
              rounds);
  show("alone", median(times[0].wall), "s");
  const double error = std::sqrt(squares / (rounds - 1) / rounds);
  if (std::abs(mean - 1) > 2 * error) {
    show("slowdown", mean, "%", Bound::at_most, 1);
  } else {
    show("slowdown", mean, "%              target <= 1: too noisy to tell");
  }
  show("  its standard error", error, "%");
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
                                                {"lua5.4", SUBJECTS "trees.lua", "300"}, rounds);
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
  const int rounds = count > 2 ? std::stoi(arguments[2]) : part == "boehm" ? 18 : 5;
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
  if (part == "lua") measure_lua(rounds);
  std::filesystem::remove_all(scratch);
}
