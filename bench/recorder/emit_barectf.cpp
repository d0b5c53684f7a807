// Runs the workload into a tracer that barectf generated, with the cycle counter for its clock and
// a plain write() of each 64 KB packet. Usage: emit_barectf FILE SHAPE EVENTS
#include <fcntl.h>
#include <unistd.h>

#include "barectf.h"
#include "emit_loop.hpp"

namespace telltale::bench {
namespace {

barectf_default_ctx context;
std::array<std::uint8_t, std::size_t{64} << 10> packet;
int descriptor = -1;
bool written = true;

void open_packet(void* /*data*/) { barectf_default_open_packet(&context); }

void close_packet(void* /*data*/) {
  barectf_default_close_packet(&context);
  written = write(descriptor, packet.data(), packet.size()) == std::ssize(packet) && written;
}

struct BarectfSink {
  static void alloc(std::uint64_t address, std::uint32_t size, std::uint32_t type) {
    barectf_default_trace_alloc(&context, address, size, type);
  }
  static void store(std::uint64_t source, std::uint64_t target) {
    barectf_default_trace_store(&context, source, target);
  }
  static void call(std::string_view name, std::int32_t depth) {
    barectf_default_trace_call(&context, name.data(), depth);  // The names end in NUL.
  }
  static void free(std::uint64_t address) { barectf_default_trace_free(&context, address); }
  /// Its cheapest form: one event at the end, of which a crash shows nothing.
  [[gnu::always_inline]] static void span(std::uint32_t depth, auto&& body) {
    const auto start = static_cast<std::uint32_t>(read_counter());
    body();
    barectf_default_trace_frame(&context, start, depth);
  }
};

void emit(const char* path, WorkloadShape shape, std::size_t events) {
  descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  barectf_platform_callbacks callbacks{};
  callbacks.counter_clock_get_value = [](void*) { return read_counter(); };
  callbacks.is_backend_full = [](void*) { return 0; };
  callbacks.open_packet = open_packet;
  callbacks.close_packet = close_packet;
  barectf_init(&context, packet.data(), packet.size(), callbacks, nullptr);
  open_packet(nullptr);
  report("thread_ns", emit_loop(events, BarectfSink(), shape));
  if (barectf_packet_is_open(&context) != 0) close_packet(nullptr);
  close(descriptor);
}

}  // namespace
}  // namespace telltale::bench

int main(int argc, char** argv) try {
  using namespace telltale::bench;
  if (argc != 4) return 2;
  const std::size_t events = std::strtoull(argv[3], nullptr, 10);
  report_totals(events, [&] { emit(argv[1], shape_named(argv[2]), events); });
  return written ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "emit_barectf: %s\n", error.what());
  return 1;
}
