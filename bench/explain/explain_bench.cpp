// explain_bench [SPANS]: the time and memory that `telltale explain` takes over many spans, with
// the states and samples that a watcher would have recorded beside them.
#include <filesystem>
#include <random>

#include "domains/os.hpp"
#include "domains/writer.hpp"
#include "recorder/child.hpp"

namespace telltale::bench {
namespace {

using trace::Time;

constexpr const char* trace_path = "explain_bench.tell";
constexpr int thread_count = 16;
constexpr Time look_interval = 5'000'000;
constexpr Time sample_interval = 4'000'000;

/// A server's threads. Each request has a query inside it and a wait for input after it, and one
/// in a thousand waits 50 ms for a lock.
class ServerTrace {
 public:
  /// Gives the number of events beside the spans.
  long write(long spans) {
    for (int thread = 0; thread < thread_count; ++thread)
      write_thread(thread, spans / thread_count);
    writer_.close();
    return evidence_;
  }

 private:
  std::uint32_t stack_in(const std::string& function) {
    return writer_.stack({false, {writer_.symbol(function), writer_.symbol("serve")}});
  }

  void write_thread(int thread, long spans) {
    const auto stream = writer_.add_stream(process_, "worker", 100 + thread);
    const auto request = writer_.define({.name = "app.request", .shape = trace::Shape::span});
    const auto query = writer_.define({.name = "app.query", .shape = trace::Shape::span});
    std::vector<std::uint32_t> working(500);
    for (std::size_t i = 0; i < working.size(); ++i) working[i] = stack_in("f" + std::to_string(i));
    const domains::os::State idle{.wait = TELLTALE_OS_POLL, .stack = stack_in("next_event")};
    const domains::os::State locked{.wait = TELLTALE_OS_LOCK,
                                    .stack = stack_in("fetch_row"),
                                    .holder = 100U + (thread + 1) % thread_count};
    std::lognormal_distribution<double> lengths(12, 0.4);

    Time now = 0;
    Time looked = 0;
    Time unsampled = 0;
    domains::os::State state = idle;
    const auto look = [&](const domains::os::State& seen) {
      out_.emit_span(stream, looked, now - looked, seen);
      if (random_() % 4 == 0) {
        out_.emit_span(stream, looked, now - looked, domains::os::Usage{.minor_faults = 3});
        ++evidence_;
      }
      ++evidence_;
      looked = now;
      state = idle;
    };
    for (long i = 0; i < spans / 2; ++i) {
      const Time start = now;
      const auto work = static_cast<Time>(lengths(random_));
      now += work;
      state.running += work;
      ++state.switches;
      for (unsampled += work; unsampled >= sample_interval; unsampled -= sample_interval) {
        out_.emit(stream, now - 1,
                  domains::os::Sample{working[random_() % working.size()], sample_interval, false});
        ++evidence_;
      }
      if (random_() % 1000 == 0) {
        look(state);
        now += 50'000'000;
        look(locked);
      }
      writer_.emit_span(stream, query, start + work / 2, now - start - work / 2);
      writer_.emit_span(stream, request, start, now - start);
      now += 3 * static_cast<Time>(lengths(random_));
      if (now - looked >= look_interval) look(state);
    }
    look(state);
  }

  trace::Writer writer_{trace_path};
  domains::Writer out_{writer_};
  trace::Writer::Process process_ = writer_.add_process();
  std::mt19937_64 random_{1};
  long evidence_ = 0;
};

void time_explain(long spans) {
  const long evidence = ServerTrace().write(spans);
  std::printf("explain over %ld spans in %d threads, with %ld states, samples and counts\n", spans,
              thread_count, evidence);
  Usage usage;
  const double seconds = median_of(3, [&] {
    std::string text;
    usage = run({TOOL, "explain", trace_path}, [&](std::string_view line) { text += line; });
    if (text.find("fetch_row") == std::string::npos) throw std::runtime_error("it missed the lock");
    return usage.cpu_seconds;
  });
  show("CPU time", seconds * 1e7 / static_cast<double>(spans), "s for 10M", Bound::at_most, 5);
  show("peak memory", usage.peak_mb, "MB", Bound::at_most, 1000);
}

}  // namespace
}  // namespace telltale::bench

int main(int count, char** arguments) {
  telltale::bench::time_explain(count > 1 ? std::stol(arguments[1]) : 10'000'000);
  std::filesystem::remove(telltale::bench::trace_path);
}
