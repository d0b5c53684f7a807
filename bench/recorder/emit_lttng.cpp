// Runs the workload into LTTng-UST, under lttng_session.sh. Usage: emit_lttng SHAPE EVENTS
#include "emit_loop.hpp"

#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "lttng_events.h"

namespace {

struct LttngSink {
  static void alloc(std::uint64_t address, std::uint32_t size, std::uint32_t type) {
    lttng_ust_tracepoint(vm, alloc, address, size, type);
  }
  static void store(std::uint64_t source, std::uint64_t target) {
    lttng_ust_tracepoint(vm, store, source, target);
  }
  static void call(std::string_view name, std::int32_t depth) {
    lttng_ust_tracepoint(vm, call, name.data(), depth);  // The names end in NUL.
  }
  static void free(std::uint64_t address) { lttng_ust_tracepoint(vm, free, address); }
  /// Its cheapest form: one event at the end, of which a crash shows nothing.
  static void span(std::uint32_t depth, auto&& body) {
    const auto start = static_cast<std::uint32_t>(telltale::bench::read_counter());
    body();
    lttng_ust_tracepoint(vm, frame, start, depth);
  }
};

}  // namespace

int main(int argc, char** argv) try {
  using namespace telltale::bench;
  if (argc != 3) return 2;
  const std::size_t events = std::strtoull(argv[2], nullptr, 10);
  report_totals(events,
                [&] { report("thread_ns", emit_loop(events, LttngSink(), shape_named(argv[1]))); });
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "emit_lttng: %s\n", error.what());
  return 1;
}
