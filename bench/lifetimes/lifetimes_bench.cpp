// lifetimes_bench [SCALE [PART...]]
//
// SCALE multiplies every size, and is 1 by default. A PART is lisp, rate, brute, memory, list,
// retainers or simulate.
#include <cmath>
#include <filesystem>

#include "../recorder/child.hpp"
#include "analysis/lifetimes/brute_force.hpp"
#include "analysis/lifetimes/report.hpp"
#include "workload.hpp"

namespace telltale::bench {
namespace {

const char* const heap_trace = "lifetimes-bench.tell";

Usage run_quietly(const Command& command) {
  return run(command, [](std::string_view /*line*/) {});
}

Usage run_lifetimes() { return run_quietly({TOOL, "lifetimes", heap_trace}); }

std::uint64_t scaled(double size, double scale) { return static_cast<std::uint64_t>(size * scale); }

void show_analysis(const std::string& what, double cpu_seconds) {
  const auto events = lifetimes::survey_heaps(trace::Reader(heap_trace)).at(0).events();
  show_rate(what, static_cast<double>(events) / cpu_seconds / 1e6, 12);
}

void measure_lisp(double scale) {
  std::puts("The example Lisp, scanning roots every 4 KiB, against tracing compiled out");
  for (const auto& [name, size] : {std::pair{"trees", 1e3}, {"cache", 3e5}, {"cycles", 1e4}}) {
    const std::string program = std::string(LISP_PROGRAMS "/") + name + ".lisp";
    const std::string count = std::to_string(scaled(size, scale));
    std::vector<double> wall;
    std::vector<double> cpu;
    for (int round = 0; round < 3; ++round) {
      std::filesystem::remove(heap_trace);
      const Usage plain = run_quietly({LISP_UNTRACED, program, count});
      const Usage traced =
          run_quietly({"env", std::string("TELLTALE_FILE=") + heap_trace, LISP, program, count});
      wall.push_back(traced.wall_seconds / plain.wall_seconds);
      cpu.push_back(traced.cpu_seconds / plain.cpu_seconds);
    }
    show(std::string(name) + ": elapsed", median(wall), "times", Bound::at_most, 3);
    show(std::string(name) + ": all CPU", median(cpu), "times", Bound::at_most, 3);
    show_analysis(std::string(name) + ": analysis", run_lifetimes().cpu_seconds);
  }
}

void measure_rate(double scale) {
  std::puts("`telltale lifetimes` on 10 million objects");
  for (const double live : {1e4, 1e6}) {
    HeapWorkload(heap_trace).write_churn(scaled(1e7, scale), scaled(live, scale), true);
    Usage usage;
    const std::string what = std::to_string(scaled(live, scale)) + " live";
    show_analysis(what, median_of(5, [&] { return (usage = run_lifetimes()).cpu_seconds; }));
    show(what + ": peak memory", usage.peak_mb, "MiB");
  }
}

void measure_brute_force(double scale) {
  std::puts("Against brute force, with a tenth of the objects live");
  const double wanted_seconds = 110 * scale;
  const auto time_brute_force = [](double objects) {
    HeapWorkload(heap_trace).write_churn(scaled(objects, 1), scaled(objects, 0.1), true);
    const trace::Reader reader(heap_trace);
    const lifetimes::Survey survey = lifetimes::survey_heaps(reader).at(0);
    return seconds_in(CLOCK_PROCESS_CPUTIME_ID, [&] { brute_force(reader, survey); });
  };
  // Its time grows a little faster than the square of the size.
  double objects = 1e4;
  double seconds = time_brute_force(objects);
  while (seconds < wanted_seconds * 0.7) {
    objects *= std::min(4.0, std::pow(wanted_seconds / seconds, 0.45));
    seconds = time_brute_force(objects);
  }
  const double merlin = median_of(5, [] { return run_lifetimes().cpu_seconds; });
  show("objects", objects, "");
  show("brute force", seconds, "CPU-s");
  show("`telltale lifetimes`", merlin * 1e3, "CPU-ms");
  show("ratio", seconds / merlin, "times", Bound::at_least, 1000);
}

void measure_memory(double scale) {
  std::puts("100 million objects with a million live");
  for (const bool frees : {true, false}) {
    HeapWorkload(heap_trace).write_churn(scaled(1e8, scale), scaled(1e6, scale), frees);
    const Usage usage = run_lifetimes();
    const std::string what = frees ? "with frees" : "with no frees";
    show(what + ": peak memory", usage.peak_mb, "MiB", Bound::at_most, 953);
    show_analysis(what + ": analysis", usage.cpu_seconds);
  }
}

void measure_list(double scale) {
  std::puts("A circular list 10 million long, on a stack of 256 KiB");
  HeapWorkload(heap_trace).write_ring(scaled(1e7, scale));
  const Usage usage =
      run_quietly({"sh", "-c", R"(ulimit -s 256 && exec "$0" lifetimes "$1")", TOOL, heap_trace});
  show("time", usage.cpu_seconds, "CPU-s");
  show("peak memory", usage.peak_mb, "MiB");
}

void measure_retainers(double scale) {
  std::puts("`telltale retainers` on a snapshot of 10 million objects, on a stack of 256 KiB");
  HeapWorkload(heap_trace).write_snapshot(scaled(1e7, scale));
  const Usage usage =
      run_quietly({"sh", "-c", R"(ulimit -s 256 && exec "$0" retainers "$1")", TOOL, heap_trace});
  show("time", usage.cpu_seconds, "CPU-s", Bound::at_most, 10);
  show("peak memory", usage.peak_mb, "MiB", Bound::at_most, 1430);
}

void measure_simulation(double scale) {
  std::puts("A sweep of 16 sizes against `telltale lifetimes`: 5 million objects, 100,000 live");
  HeapWorkload(heap_trace).write_churn(scaled(5e6, scale), scaled(1e5, scale), true);
  const Usage plain = run_lifetimes();
  show("lifetimes: peak memory", plain.peak_mb, "MiB");
  for (const std::string collector : {"semispace", "mark-sweep", "generational"}) {
    const Usage usage = run_quietly({TOOL, "simulate", "--collector", collector, heap_trace});
    show(collector, usage.cpu_seconds / plain.cpu_seconds, "times", Bound::at_most, 3);
    show(collector + ": peak memory", usage.peak_mb, "MiB");
  }
}

}  // namespace
}  // namespace telltale::bench

int main(int argc, char** argv) {
  using namespace telltale::bench;
  const double scale = argc > 1 ? std::stod(argv[1]) : 1;
  const std::pair<std::string_view, void (*)(double)> parts[] = {
      {"lisp", measure_lisp},           {"rate", measure_rate},
      {"memory", measure_memory},       {"list", measure_list},
      {"retainers", measure_retainers}, {"simulate", measure_simulation},
      {"brute", measure_brute_force}};
  for (const auto& [name, measure] : parts) {
    if (argc <= 2 || std::find(argv + 2, argv + argc, name) != argv + argc) measure(scale);
    std::fflush(stdout);
  }
  std::filesystem::remove(heap_trace);
}
