// How the time of each command grows with the streams: ten times as many should take about ten
// times as long.
//
//   many_streams_bench [STREAMS]
#include <filesystem>

#include "recorder/child.hpp"
#include "telltale/definition.hpp"
#include "telltale/gc.h"
#include "telltale/heap.h"
#include "telltale/par.h"
#include "telltale/writer.hpp"

namespace telltale::bench {
namespace {

/// A server with a thread for each request. One in a hundred loses an event.
void write_requests(const std::string& path, long count) {
  trace::Writer writer(path);
  const auto process = writer.add_process();
  const auto alloc = writer.define(trace::event_type(telltale_heap_alloc_type));
  const auto pause = writer.define(trace::event_type(telltale_gc_pause_type));
  const auto region = writer.define(trace::event_type(telltale_par_region_type));
  for (long i = 0; i < count; ++i) {
    const auto stream = writer.add_stream(process, "request", 1000 + i);
    const trace::Time start = i * 100'000;
    writer.emit(stream, alloc, start + 1000, {4096 + 64 * i, 64, "buffer", "serve", 0});
    if (i % 100 == 0) writer.add_lost(stream, 1);
    writer.emit_span(stream, pause, start + 2000, 5000 + i % 997, {TELLTALE_GC_THREAD, 0, false});
    writer.emit_span(stream, region, start, 50'000 + i % 991, {"serve"});
  }
  writer.close();
}

void measure_growth(long streams) {
  const std::filesystem::path folder = "many-streams-" + std::to_string(getpid());
  std::filesystem::create_directory(folder);
  const std::string few = folder / "few.tell";
  const std::string many = folder / "many.tell";
  const std::string output = folder / "output";
  write_requests(few, streams / 10);
  write_requests(many, streams);
  std::printf("CPU time on %ld streams, and as a multiple of that on %ld\n", streams, streams / 10);
  for (const Command& words : std::vector<Command>{{"summary", "--json"},
                                                   {"print"},
                                                   {"print", "--last", "1"},
                                                   {"print", "--follow"},
                                                   {"check"},
                                                   {"cut", "--from", "1ms", "-o", output},
                                                   {"gc", "--json"},
                                                   {"heap", "--json"},
                                                   {"profile", "--json"},
                                                   {"sql", "-c", "SELECT count(*) FROM spans"}}) {
    const auto seconds_on = [&](const std::string& input) {
      std::filesystem::remove(output);
      Command command{"sh", "-c", R"(exec "$@" 2>/dev/null)", "sh", TOOL};
      command.insert(command.end(), words.begin(), words.end());
      command.push_back(input);
      return run(command, [](std::string_view) {}).cpu_seconds;
    };
    const double small = seconds_on(few);
    const double large = seconds_on(many);
    const std::string name = words[0] + (words.size() > 1 ? " " + words[1] : "");
    show(name, large, "CPU-s");
    show("", large / small, "times", Bound::at_most, 15);
    std::fflush(stdout);
  }
  std::filesystem::remove_all(folder);
}

}  // namespace
}  // namespace telltale::bench

int main(int argc, char** argv) {
  telltale::bench::measure_growth(argc > 1 ? std::strtol(argv[1], nullptr, 10) : 100'000);
}
