// gc_bench pauses [COUNT]: the time that `telltale gc` takes over many pauses.
// gc_bench processes [COUNT]: how well it uses the cores, if they lie in many processes.
// gc_bench streams [COUNT]: how that grows with the streams.
// gc_bench gate [RUNS]: the false alarms and the power of `compare --fail-if`.
#include <filesystem>
#include <map>
#include <random>

#include "domains/gc.hpp"
#include "domains/writer.hpp"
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
void write_process(trace::Writer& writer, long count) {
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
  std::mt19937_64 random(1 + static_cast<std::uint32_t>(process));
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
}

void write_pauses(long count, long processes) {
  trace::Writer writer(trace_path);
  for (long i = 0; i < processes; ++i) write_process(writer, count / processes);
  writer.close();
}

void time_processes(long count) {
  constexpr long processes = 64;
  write_pauses(count, processes);
  std::printf("gc over %ld pauses in %ld processes\n", count, processes);
  show_cores("gc", {TOOL, "gc", trace_path});
}

void time_gc(long count) {
  write_pauses(count, 1);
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

/// Each stream has one pause of its own, and there are as many world pauses.
double seconds_for_streams(long count) {
  trace::Writer writer(trace_path);
  domains::Writer out(writer);
  const auto process = writer.add_process();
  const auto collector = writer.add_stream(process, "collector");
  std::mt19937 random(1);
  for (long i = 0; i < count; ++i) {
    out.emit_span(writer.add_stream(process, "request"), i * 100'000, 5'000,
                  domains::gc::Pause{.scope = TELLTALE_GC_THREAD});
    out.emit_span(collector, i * 100'000 + 50'000,
                  10'000 + static_cast<trace::Time>(random() % 20'000), domains::gc::Pause{});
  }
  writer.close();
  return median_of(3, [] {
    return run({TOOL, "gc", trace_path}, [](std::string_view) {}).cpu_seconds;
  });
}

void time_streams(long count) {
  std::printf("gc over short-lived streams, each with a pause\n");
  const double few = seconds_for_streams(count / 10);
  const double many = seconds_for_streams(count);
  show(std::to_string(count / 10) + " streams", few, "s");
  show(std::to_string(count) + " streams", many, "s");
  show("ten times the streams", many / few, "times the CPU", Bound::at_most, 20);
}

constexpr std::size_t runs_a_side = 5;

/// Whether --fail-if 'METRIC>0%' fails the second five values against the first five, once each is
/// multiplied by `factor` and the last by `outlier` too.
bool fails_gate(std::span<const double> values, double factor, double outlier = 1) {
  compare::Metric metric;
  for (std::size_t i = 0; i < runs_a_side; ++i) {
    metric.a.values.push_back(values[i]);
    metric.b.values.push_back(values[runs_a_side + i] * factor);
  }
  metric.b.values.back() *= outlier;
  return compare::test(metric, {}, 0.025).met;
}

double percent_failed(std::vector<double> values, double factor, double outlier = 1) {
  constexpr int trials = 2000;
  std::mt19937 random(1);
  int failed = 0;
  for (int trial = 0; trial < trials; ++trial) {
    std::shuffle(values.begin(), values.end(), random);
    failed += fails_gate(values, factor, outlier) ? 1 : 0;
  }
  return 100.0 * failed / trials;
}

void measure_gate(long count) {
  std::map<std::string, std::vector<double>> metrics{
      {"duration", {}}, {"pauses.total", {}}, {"pauses.max", {}}, {"allocated", {}}};
  count = std::max<long>(count, 2 * runs_a_side);
  for (long i = 0; i < count; ++i) {
    std::filesystem::remove(trace_path);
    run({TOOL, "record", "-q", "--no-watch", "-o", trace_path, "--probe", "boehm", "--",
         "guile-3.0", "--no-auto-compile", SUBJECT, "4"},
        [](std::string_view) {});
    const trace::Reader reader(trace_path);
    const compare::Run measures = report::measure_run({reader}).measures;
    for (auto& [name, values] : metrics) values.push_back(measures.at(name).value);
  }
  std::printf(
      "How often --fail-if 'METRIC>0%%' fails, five runs a side, among %ld runs of one Guile "
      "program (with no change, at most 2.5%% are expected)\n",
      count);
  for (const auto& [name, values] : metrics) {
    show(name + ", no change, sides drawn at random", percent_failed(values, 1), "%");
    const std::size_t places = values.size() - 2 * runs_a_side + 1;
    double in_turn = 0;
    for (std::size_t first = 0; first < places; ++first) {
      in_turn += fails_gate(std::span(values).subspan(first), 1) ? 1 : 0;
    }
    show("  no change, one side run after the other", 100 * in_turn / static_cast<double>(places),
         "%");
    show("  B made 10% worse", percent_failed(values, 1.1), "%");
    show("  B made 50% worse", percent_failed(values, 1.5), "%");
    show("  and one of its runs 20 times worse again", percent_failed(values, 1.5, 20), "%");
  }
}

}  // namespace
}  // namespace telltale::bench

int main(int count, char** arguments) {
  using namespace telltale::bench;
  const std::string_view mode = count > 1 ? arguments[1] : "pauses";
  const auto size = [&](long usual) { return count > 2 ? std::stol(arguments[2]) : usual; };
  if (mode == "gate") {
    measure_gate(size(100));
  } else if (mode == "processes") {
    time_processes(size(1'000'000));
  } else if (mode == "streams") {
    time_streams(size(100'000));
  } else {
    time_gc(size(1'000'000));
  }
  std::filesystem::remove(trace_path);
}
