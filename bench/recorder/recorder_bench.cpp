// The recorder, the reader and the tool beside the floor, barectf and LTTng-UST, in one run. Every
// trace is read back and checked. Files go to the working folder.
//
// Usage: recorder_bench [EVENTS [PART]], where PART is emit, lisp, tail, read, peers or long.
#include <filesystem>
#include <map>

#include "child.hpp"
#include "paths.hpp"
#include "read_back.hpp"

namespace telltale::bench {
namespace {

namespace fs = std::filesystem;
using enum Bound;

constexpr int runs = 7;
const char* const trace_path = "telltale.tell";
const char* const archive_path = "archive.tell";

/// A sum of sizes that differs if any of them lands in the wrong group.
const char* const grouping_query =
    "SELECT 'sum ' || sum((type + 1) * bytes) AS answer FROM "
    "(SELECT type, sum(size) AS bytes FROM vm.alloc GROUP BY type)";

/// Rounded down, so that each of two threads can have whole trees of spans.
constexpr std::size_t whole_trees(std::size_t events) {
  return events - events % (2 * spans_in_tree);
}

struct WeightedSizes {
  std::uint64_t sum = 0;
  void alloc(std::uint64_t /*address*/, std::uint32_t size, std::uint32_t type) {
    sum += std::uint64_t{type + 1} * size;
  }
};

/// Each figure's samples from the runs of one case.
class Samples {
 public:
  void add(const std::string& name, double value) { samples_[name].push_back(value); }
  void add_line(std::string_view line) {
    const std::size_t space = line.find(' ');
    add(std::string(line.substr(0, space)), std::stod(std::string(line.substr(space))));
  }
  [[nodiscard]] bool has(const std::string& name) const { return samples_.contains(name); }
  double operator[](const std::string& name) const { return median(samples_.at(name)); }

 private:
  std::map<std::string, std::vector<double>> samples_;
};

struct Case {
  const char* sink;
  std::string_view shape = "single";
  Command environment = {};

  [[nodiscard]] WorkloadShape workload() const {
    const bool named = std::ranges::find(shape_names, shape) != shape_names.end();
    return named ? shape_named(shape) : WorkloadShape::single;
  }
};

class Bench {
 public:
  explicit Bench(std::size_t events) : events_(events) {}

  void emit() {
    for (int run = 0; run < runs; ++run) {  // In turn, so that a busy moment hits all alike.
      record("bare", {"bare"});
      record("off", {"timed", "single", {"TELLTALE_KINDS=-all"}});
      for (const std::string shape : shape_names) {
        record(shape + " floor", {"floor", shape});
        record(shape, {"timed", shape});
        if (has_barectf && shape != "heavy") record_with_barectf(shape);
      }
      record_from_outside();
      record("run-time", {"run-time-timed"});
      record("ring", {"timed", "single", {"TELLTALE_MODE=ring"}});
      record("untimed ring", {"untimed", "single", {"TELLTALE_MODE=ring"}});
      record("untimed", {"untimed"});
      record("two floors", {"floor", "two-threads"});
      record("two", {"timed", "two-threads"});
    }
    show_costs();
    show_ratios();
    lttng();
  }

  /// A real host, whose own work the recorder's footprint can slow.
  void lisp() {
    const std::string folder = lisp_folder;
    double calls = 0;
    for (int run = 0; run < runs; ++run) {
      record("lisp floor", {"floor", "spans"});
      cases_["lisp"].add(
          "bare", bench::run({folder + "/lisp_untraced", lisp_program, "300"}, ignore).cpu_seconds);
      fs::remove(trace_path);
      const Usage traced =
          bench::run({"env", std::string("TELLTALE_FILE=") + trace_path,
                      "TELLTALE_KINDS=-all,calls", folder + "/lisp_calls", lisp_program, "300"},
                     ignore);
      cases_["lisp"].add("traced", traced.cpu_seconds);
      const trace::Totals totals = trace::Reader(trace_path).totals();
      require(totals.complete && totals.lost == 0, "the Lisp's trace is not whole");
      calls = static_cast<double>(totals.events);
      cases_["lisp"].add("bytes", static_cast<double>(totals.bytes) / calls);
    }
    const Samples& lisp = cases_["lisp"];
    const double added = (lisp["traced"] - lisp["bare"]) * 1e9 / calls;
    std::printf("The example Lisp, with a span for each of its %.0f calls\n", calls);
    show("all CPU / the Lisp's own", lisp["traced"] / lisp["bare"], "times");
    show("all CPU added by a span", added, "ns");
    show("the same / the floor of a span", added / cases_["lisp floor"]["thread_ns"], "times");
    show("size", lisp["bytes"], "bytes");
  }

  void tail() {
    const std::size_t enough_to_wrap = (std::size_t{80} << 20) / 28;
    for (int run = 0; run < runs; ++run) {
      record("floor tail", {"floor", "latency"});
      record("stream mode tail", {"timed", "latency"});
      record("ring mode tail", {"timed", "latency", {"TELLTALE_MODE=ring"}});
      record("snapshot", {"timed", "snapshot", {"TELLTALE_MODE=ring", "TELLTALE_BUFFER=64M"}},
             enough_to_wrap);
      cases_["snapshot"].add(
          "events",
          static_cast<double>(check_trace("snapshot.tell", WorkloadShape::single).events));
      fs::remove("snapshot.tell");
    }
    std::printf("Slowest emits, interruptions included\n");
    for (const std::string name : {"floor", "stream mode", "ring mode"}) {
      show(name + ", p99.99", cases_[name + " tail"]["p9999_ns"], "ns");
      show(name + ", worst", cases_[name + " tail"]["worst_ns"] / 1000, "us");
    }
    const Samples& snapshot = cases_["snapshot"];
    std::printf("Snapshot of a full 64 MB ring\n");
    show("time", snapshot["seconds"], "s", at_most, 0.2);
    show("events in it", snapshot["events"] / 1e6, "M");
    show("the writer meanwhile, by the wall clock", snapshot["writer_ns"], "ns");
  }

  void read() {
    std::printf("Reading\n");
    record("to read", {"timed", "heavy"});
    show("heavy mixed: archived", archived_size(WorkloadShape::heavy), "bytes");
    show_rate("heavy mixed: decode all fields", decode_rate(), 130);
    record("read", {"timed"});
    show("archived", archived_size(WorkloadShape::single), "bytes", at_most, 2.5);
    show_rate("decode all fields", decode_rate(), 400);
    show("SQL GROUP BY with a sum, start-up included", rate(events_, group(events_, runs)),
         "M/CPU-second", at_least, 50);
  }

  void peers() {
    std::printf("Printing\n");
    record("print", {"timed"});
    const double ours = print_rate({tool_path, "print", trace_path}, events_);
    show("telltale print", ours, "M/CPU-second");
    if (!has_barectf)
      return void(std::printf("  skipped: barectf or babeltrace2 is not installed\n"));
    record_with_barectf("single");
    const double theirs = print_rate({"babeltrace2", "barectf"}, events_);
    show("babeltrace2, of barectf's trace", theirs, "M/CPU-second");
    show("print / babeltrace2", ours / theirs, "times", at_least, 10);
  }

  void long_run() {
    const std::size_t events = 10 * events_;
    std::printf("One run of %zu events\n", events);
    record("long floor", {"floor"}, events);
    record("long", {"timed"}, events);
    const Samples& floor = cases_["long floor"];
    const Samples& timed = cases_["long"];
    show("calling thread / floor", timed["thread_ns"] / floor["thread_ns"], "times", at_most, 1.08);
    show("all CPU / floor", timed["all_ns"] / floor["thread_ns"], "times", at_most, 1.8);
    show("recorder memory", timed["peak_mb"] - floor["peak_mb"], "MB", at_most, 16);
    show("size", timed["bytes"], "bytes", at_most, 3);
    show("decode all fields", decode_rate(), "M/CPU-second");
    const Usage sql = group(events, 1);
    show("SQL GROUP BY with a sum", rate(events, sql), "M/CPU-second", at_least, 50);
    show("SQL memory", sql.peak_mb, "MB", at_most, 256);
    const Usage print =
        run({"sh", "-c", R"(exec "$0" print "$1" >/dev/null)", tool_path, trace_path}, ignore);
    show("print, to /dev/null", rate(events, print), "M/CPU-second");
    show("print memory", print.peak_mb, "MB", at_most, 256);
    const auto summary = [] {
      return run({tool_path, "summary", trace_path}, ignore).wall_seconds;
    };
    show("summary", median_of(runs, summary), "s", at_most, 0.1);
  }

  static void remove_files() {
    for (const char* path : {trace_path, archive_path, "barectf", "lttng"}) fs::remove_all(path);
  }

 private:
  static void ignore(std::string_view /*line*/) {}
  static double rate(std::size_t events, const Usage& usage) {
    return static_cast<double>(events) / usage.cpu_seconds / 1e6;
  }
  [[nodiscard]] double per_event(double amount) const {
    return amount / static_cast<double>(events_);
  }

  void sample(const std::string& name, const Command& command) {
    run(command, [&](std::string_view line) { cases_[name].add_line(line); });
  }

  void record(const std::string& name, const Case& how, std::size_t events = 0) {
    if (events == 0) events = events_;
    fs::remove(trace_path);
    Command command{"env", "-u", "TELLTALE_FILE"};
    command.insert(command.end(), how.environment.begin(), how.environment.end());
    command.insert(command.end(), {program("emit_telltale"), how.sink, std::string(how.shape),
                                   std::to_string(events)});
    sample(name, command);
    if (!std::string_view(how.sink).ends_with("timed")) return;
    const ReadBack found = check_trace(trace_path, how.workload());
    const bool ring_mode = !how.environment.empty() && how.environment[0] == "TELLTALE_MODE=ring";
    require(ring_mode ? found.events != 0 : found.events == (name == "off" ? 0 : events),
            "the count differs");
    Samples& samples = cases_[name];
    samples.add("bytes", static_cast<double>(found.bytes) / static_cast<double>(events));
    samples.add("stall_ns", found.stall_seconds * 1e9 / static_cast<double>(events));
  }

  /// All CPU is that of the whole command.
  void record_from_outside() {
    fs::remove(trace_path);
    Samples& samples = cases_["under record"];
    const auto take = [&](std::string_view line) {
      if (line.starts_with("thread_ns")) samples.add_line(line);
    };
    const Usage usage = run({tool_path, "record", "--quiet", "--no-watch", "-o", trace_path, "--",
                             program("emit_telltale"), "timed", "single", std::to_string(events_)},
                            take);
    samples.add("all_ns", per_event(usage.cpu_seconds * 1e9));
    require(check_trace(trace_path, WorkloadShape::single).events == events_, "the count differs");
  }

  void record_with_barectf(const std::string& shape) {
    fs::remove_all("barectf");
    fs::create_directory("barectf");
    fs::copy(program("generated/metadata"), "barectf");
    const std::string name = shape + " barectf";
    const bool is_first = !cases_.contains(name);
    sample(name, {program("emit_barectf"), "barectf/stream", shape, std::to_string(events_)});
    cases_[name].add("bytes", per_event(static_cast<double>(fs::file_size("barectf/stream"))));
    if (is_first) require(events_in_ctf("barectf") == events_, "barectf's count differs");
  }

  static std::size_t events_in_ctf(const char* folder) {
    std::size_t events = 0;
    run({"babeltrace2", folder, "-c", "sink.utils.counter", "-p", "step=+0"},
        [&](std::string_view line) {
          if (line.ends_with("Event messages")) events = std::stoull(std::string(line));
        });
    return events;
  }

  void show_cost(const std::string& what, const std::string& name) {
    std::printf("  %-52s", what.c_str());
    for (const char* figure : {"thread_ns", "all_ns", "stall_ns", "bytes"}) {
      cases_[name].has(figure) ? std::printf(" %9.2f", cases_[name][figure])
                               : std::printf(" %9s", "");
    }
    std::printf("\n");
  }

  void show_costs() {
    std::printf("%-54s %9s %9s %9s %9s\n", "CPU, ns an event", "caller", "all", "stalled", "bytes");
    for (const std::string shape : shape_names) {
      show_cost(shape + ": the floor", shape + " floor");
      show_cost(shape + ": to a file", shape);
      if (cases_.contains(shape + " barectf")) show_cost(shape + ": barectf", shape + " barectf");
    }
    show_cost("single: the generator alone", "bare");
    show_cost("single: switched off", "off");
    show_cost("single: under record", "under record");
    show_cost("single: ring mode", "ring");
    show_cost("single: a type defined at run time", "run-time");
    show_cost("untimed, ring mode", "untimed ring");
    show_cost("untimed, to a file", "untimed");
    show_cost("two threads: the floor", "two floors");
    show_cost("two threads: to a file", "two");
  }

  void show_ratios() {
    const auto caller = [&](const std::string& name) { return cases_[name]["thread_ns"]; };
    struct Targets {
      double caller;
      double all;
    };
    constexpr std::array<Targets, 4> targets{
        {{1.08, 1.45}, {1.15, 1.6}, {1.15, 1.75}, {1.25, 2.2}}};
    std::printf("Recording\n");
    for (std::size_t i = 0; i < shape_names.size(); ++i) {
      const std::string shape = shape_names[i];
      const double floor = caller(shape + " floor");
      const double all = cases_[shape]["all_ns"];
      show(shape + ": calling thread", caller(shape) / floor, "floors", at_most, targets[i].caller);
      show(shape + ": all CPU", all / floor, "floors", at_most, targets[i].all);
      if (!cases_.contains(shape + " barectf")) continue;
      show(shape + ": all CPU / barectf's", all / cases_[shape + " barectf"]["all_ns"], "times",
           at_most, 1);
    }
    const double floor = caller("single floor");
    show("two threads, stalls included", caller("two") / caller("two floors"), "floors", at_most,
         1.2);
    show("ring mode", caller("ring") / floor, "floors", at_most, 1.08);
    show("untimed, ring mode", caller("untimed ring") / floor, "floors", at_most, 0.25);
    show("a type defined at run time", caller("run-time") / floor, "floors", at_most, 1.6);
    show("switched off - generator", caller("off") - caller("bare"), "ns", at_most, 0.5);
    for (const std::string name : {"single", "spans"}) {
      show(name + ": size", cases_[name]["bytes"], "bytes", at_most, 3);
    }
    for (const std::string name : {"single", "ring"}) {
      show(name + ": recorder memory", cases_[name]["peak_mb"] - cases_["single floor"]["peak_mb"],
           "MB", at_most, 16);
    }
  }

  [[nodiscard]] double archived_size(WorkloadShape shape) const {
    fs::remove(archive_path);
    run({tool_path, "convert", "--zstd", "-o", archive_path, trace_path}, ignore);
    const ReadBack found = check_trace(archive_path, shape);
    require(found.events == events_, "the archive's count differs");
    return per_event(static_cast<double>(found.bytes));
  }

  /// Opens the trace, and decodes times, sequence numbers and every field.
  static double decode_rate() {
    return median_of(runs, [] {
      std::uint64_t events = 0;
      const double seconds = seconds_in(CLOCK_PROCESS_CPUTIME_ID, [&] {
        const trace::Reader reader(trace_path);
        auto batches = reader.batches();
        while (const trace::Batch* batch = batches.next()) events += batch->size;
        require(events == reader.totals().events, "a scan is short");
      });
      return static_cast<double>(events) / seconds / 1e6;
    });
  }

  /// The median run.
  static Usage group(std::size_t events, std::size_t run_count) {
    WeightedSizes expected;
    Workload workload;
    for (std::size_t i = 0; i < events; ++i) workload.next_allocation(expected);
    std::vector<Usage> usages(run_count);
    for (Usage& usage : usages) {
      std::string output;
      usage = run({tool_path, "sql", "--json", "-c", grouping_query, trace_path},
                  [&](std::string_view line) { output += line; });
      require(output.find("sum " + std::to_string(expected.sum) + '"') != std::string::npos,
              "the query's answer differs");
    }
    std::ranges::sort(usages, {}, &Usage::cpu_seconds);
    return usages[run_count / 2];
  }

  static double print_rate(const Command& command, std::size_t events) {
    PrintoutCheck check;
    const Usage usage = run(command, check);
    check.finish(events);
    return rate(events, usage);
  }

  void lttng() {
    if (!has_lttng) return void(std::printf("  skipped: LTTng-UST is not installed\n"));
    const std::size_t events = whole_trees(events_ / 4);  // It takes several times as long.
    const auto each = [&](double amount) { return amount / static_cast<double>(events); };
    std::printf("LTTng-UST, %zu events\n", events);
    for (const std::string shape : {"single", "spans", "mixed"}) {
      const std::string name = shape + " lttng";
      try {
        for (int run = 0; run < 5; ++run) {
          fs::remove_all("lttng");
          sample(name, {"sh", lttng_script, program("emit_lttng"), shape, std::to_string(events)});
        }
      } catch (const std::runtime_error&) {
        return void(std::printf("  skipped: LTTng-UST did not run; it needs user namespaces\n"));
      }
      require(events_in_ctf("lttng") == events, "LTTng's count differs");
      double bytes = 0;
      for (const auto& entry : fs::recursive_directory_iterator("lttng")) {
        if (entry.is_regular_file()) bytes += static_cast<double>(entry.file_size());
      }
      const Samples& samples = cases_[name];
      show(shape + ": calling thread", samples["thread_ns"], "ns");
      show(shape + ": all CPU", samples["all_ns"] + each(1e9 * samples["consumer_seconds"]), "ns");
      show(shape + ": size", each(bytes), "bytes");
    }
  }

  static std::string program(const char* name) { return std::string(programs_folder) + "/" + name; }

  std::size_t events_;
  std::map<std::string, Samples> cases_;
};

}  // namespace
}  // namespace telltale::bench

int main(int argc, char** argv) try {
  using telltale::bench::Bench;
  const std::size_t events =
      telltale::bench::whole_trees(argc > 1 ? std::stoull(argv[1]) : 20'000'000);
  const auto wanted = [&](std::string_view part) { return argc < 3 || argv[2] == part; };
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  std::printf("%zu events; medians of %d runs\n", events, telltale::bench::runs);
  Bench bench(events);
  if (wanted("emit")) bench.emit();
  if (wanted("lisp")) bench.lisp();
  if (wanted("tail")) bench.tail();
  if (wanted("read")) bench.read();
  if (wanted("peers")) bench.peers();
  if (wanted("long")) bench.long_run();
  Bench::remove_files();
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "recorder_bench: %s\n", error.what());
  return 1;
}
