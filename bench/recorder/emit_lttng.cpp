// Runs the workload into LTTng-UST, under lttng_session.sh. Usage: emit_lttng EVENTS
#include "emit_loop.hpp"

#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "lttng_events.h"

namespace {

struct LttngSink {
  static void alloc(std::uint64_t address, std::uint32_t size, std::uint32_t type) {
    lttng_ust_tracepoint(vm, alloc, address, size, type);
  }
};

}  // namespace

int main(int argc, char** argv) {
  using namespace telltale::bench;
  if (argc != 2) return 2;
  const std::size_t events = std::strtoull(argv[1], nullptr, 10);
  report_totals(events, [&] { report("thread_ns", emit_loop(events, LttngSink())); });
  return 0;
}
