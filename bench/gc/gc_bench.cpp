// gc_bench pauses [COUNT]: the time that `telltale gc` takes over many pauses.
// gc_bench alarms [RUNS]: how often `compare --fail-if` fails a program against itself.
#include <filesystem>
#include <random>

#include "recorder/child.hpp"
#include "report/compare/measures.hpp"
#include "telltale/definition.hpp"
#include "telltale/gc.h"
#include "telltale/writer.hpp"

namespace telltale::bench {
namespace {

namespace compare = analysis::compare;

constexpr const char* trace_path = "gc_bench.tell";

/// Every pause has a safepoint with two arrivals, two phases, a collection and a heap size.
void write_pauses(long count) {
  trace::Writer writer(trace_path);
  const auto process = writer.add_process();
  const std::array streams{writer.add_stream(process, "a"), writer.add_stream(process, "b")};
  const auto define = [&](const telltale_type& type) {
    return writer.define(trace::event_type(type));
  };
  const auto pause = define(telltale_gc_pause_type);
  const auto safepoint = define(telltale_gc_safepoint_type);
  const auto arrival = define(telltale_gc_arrival_type);
  const auto phase = define(telltale_gc_phase_type);
  const auto collection = define(telltale_gc_collection_type);
  const auto heap = define(telltale_gc_heap_type);
  std::mt19937_64 random(1);
  std::lognormal_distribution<double> lengths(11, 1);
  trace::Time now = 0;
  for (long i = 0; i < count; ++i) {
    const auto stream = streams[random() % 2];
    const auto length = static_cast<trace::Time>(lengths(random)) + 40;
    const std::uint64_t live = 50'000'000 + random() % 1'000'000;
    writer.emit(stream, safepoint, now, {2});
    for (const auto thread : streams) writer.emit(thread, arrival, now + 1 + random() % 9, {0});
    writer.emit_span(stream, phase, now + 10, length / 2, {"mark"});
    writer.emit_span(stream, phase, now + 10 + length / 2, length / 4, {"sweep"});
    writer.emit_span(stream, collection, now + 10, length - 10, {"full", -1, 2 * live, live, 0});
    writer.emit_span(stream, pause, now, length, {0, 0, false});
    writer.emit(stream, heap, now + length, {0, live, 3 * live, 0});
    now += length + static_cast<trace::Time>(10 * lengths(random));
  }
  writer.close();
}

void time_gc(long count) {
  write_pauses(count);
  std::printf("gc over %ld pauses, each with 7 more events\n", count);
  for (const Command& command :
       {Command{TOOL, "gc", trace_path}, Command{TOOL, "gc", "--json", trace_path}}) {
    Usage usage;
    const double seconds = median_of(3, [&] {
      usage = run(command, [](std::string_view) {});
      return usage.wall_seconds;
    });
    show(command.size() == 3 ? "as text" : "as JSON, with every collection",
         seconds * 1e6 / static_cast<double>(count), "s a million", Bound::at_most, 2);
    show("  CPU time", usage.cpu_seconds * 1e6 / static_cast<double>(count), "s a million");
    show("  peak memory", usage.peak_mb, "MB");
  }
}

constexpr std::size_t runs_a_side = 5;

/// Whether the first five runs and the next five differ, by the test that --fail-if 'NAME>0%'
/// makes.
bool raises_alarm(std::span<const compare::Run> runs, const std::string& name) {
  for (const compare::Metric& metric :
       compare::tabulate(runs.first(runs_a_side), runs.subspan(runs_a_side, runs_a_side))) {
    if (metric.name == name) return compare::test(metric, {}, 0.95).met;
  }
  throw std::runtime_error("the runs have no " + name);
}

void count_false_alarms(long count) {
  std::vector<compare::Run> runs;
  for (long i = 0; i < std::max<long>(count, 2 * runs_a_side); ++i) {
    std::filesystem::remove(trace_path);
    run({TOOL, "record", "-q", "--no-watch", "-o", trace_path, "--probe", "boehm", "--",
         "guile-3.0", "--no-auto-compile", SUBJECT, "4"},
        [](std::string_view) {});
    runs.push_back(report::measure_run({trace::Reader(trace_path)}));
  }
  std::printf(
      "False alarms of --fail-if 'METRIC>0%%', five runs a side, among %zu runs of one Guile "
      "program (2.5%% are expected)\n",
      runs.size());
  std::mt19937 random(1);
  for (const std::string name : {"duration", "pauses.total", "pauses.max", "allocated"}) {
    constexpr int trials = 2000;
    int shuffled_alarms = 0;
    std::vector<compare::Run> shuffled = runs;
    for (int trial = 0; trial < trials; ++trial) {
      std::shuffle(shuffled.begin(), shuffled.end(), random);
      shuffled_alarms += raises_alarm(shuffled, name) ? 1 : 0;
    }
    show(name + ", sides drawn at random", 100.0 * shuffled_alarms / trials, "%");
    const std::size_t places = runs.size() - 2 * runs_a_side + 1;
    double alarms_in_turn = 0;
    for (std::size_t first = 0; first < places; ++first) {
      alarms_in_turn += raises_alarm(std::span(runs).subspan(first), name) ? 1 : 0;
    }
    show(name + ", one side run after the other",
         100 * alarms_in_turn / static_cast<double>(places), "%");
  }
}

}  // namespace
}  // namespace telltale::bench

int main(int count, char** arguments) {
  using namespace telltale::bench;
  const bool alarms = count > 1 && std::string_view(arguments[1]) == "alarms";
  const long size = count > 2 ? std::stol(arguments[2]) : alarms ? 200 : 1'000'000;
  alarms ? count_false_alarms(size) : time_gc(size);
  std::filesystem::remove(trace_path);
}
