// Runs the workload into Telltale, or into one of the loops that it is compared with.
// Usage: emit_telltale SINK SHAPE EVENTS. The TELLTALE_ variables say how to record.
//
//   SINK   bare (the generator alone), floor (a clock read and a store), timed, untimed, or
//          run-time-timed (a type defined at run time)
//   SHAPE  single, spans, mixed, heavy, two-threads, latency, or snapshot
#include <atomic>
#include <cstring>
#include <system_error>
#include <thread>

#include "emit_loop.hpp"
#include "telltale/telltale.hpp"

namespace telltale::bench {
namespace {

constinit Event<Address, std::uint32_t, std::uint32_t> alloc_event{"vm.alloc",
                                                                   {"address", "size", "type"}};
constinit Untimed<Address, std::uint32_t, std::uint32_t> untimed_event{"vm.alloc",
                                                                       {"address", "size", "type"}};
constinit Event<Address, Address> store_event{"vm.store", {"source", "target"}};
constinit Event<std::string_view, std::int32_t> call_event{"vm.call", {"name", "depth"}};
constinit Event<Address> free_event{"vm.free", {"address"}};
constinit Span<std::uint32_t> frame_span{"vm.frame", {"depth"}};
constinit Event<double, double> load_event{"vm.load", {"share", "bytes"}};
constinit Event<std::span<const std::uint64_t>> roots_event{"vm.roots", {"roots"}};

struct BareSink {
  [[gnu::always_inline]] static void alloc(std::uint64_t address, std::uint32_t size,
                                           std::uint32_t type) {
    asm volatile("" : : "r"(address), "r"(size), "r"(type));
  }
};

/// The least that a timed event can cost: its stamp and fields go to a buffer that stays in cache.
class FloorSink {
 public:
  [[gnu::always_inline]] void alloc(std::uint64_t address, std::uint32_t size, std::uint32_t type) {
    put(address, size, type);
  }
  [[gnu::always_inline]] void store(std::uint64_t source, std::uint64_t target) {
    put(source, target);
  }
  [[gnu::always_inline]] void call(std::string_view name, std::int32_t depth) {
    put(depth);
    put_bytes(name.data(), name.size());
  }
  [[gnu::always_inline]] void free(std::uint64_t address) { put(address); }
  [[gnu::always_inline]] void span(std::uint32_t depth, auto&& body) {
    const std::uint64_t start = read_counter();
    body();
    put(start, std::uint64_t{depth});
  }
  [[gnu::always_inline]] void load(double share, double bytes) { put(share, bytes); }
  [[gnu::always_inline]] void roots(std::span<const std::uint64_t> roots) {
    put();
    put_bytes(roots.data(), roots.size_bytes());
  }

 private:
  static constexpr std::size_t capacity = std::size_t{64} << 10;
  static constexpr std::size_t largest_event = 128;

  [[gnu::always_inline]] void put_bytes(const void* bytes, std::size_t size) {
    std::memcpy(start_ + used_, bytes, size);
    used_ += size;
    asm volatile("" : : "r"(start_) : "memory");
  }
  [[gnu::always_inline]] void put(auto... fields) {
    if (used_ > capacity - largest_event) used_ = 0;
    const std::uint64_t ticks = read_counter();
    put_bytes(&ticks, sizeof ticks);
    (put_bytes(&fields, sizeof fields), ...);
  }
  static char* thread_buffer() {
    thread_local std::array<char, capacity> buffer;
    return buffer.data();
  }

  char* start_ = thread_buffer();
  std::size_t used_ = 0;
};

struct TimedSink {
  [[gnu::always_inline]] static void alloc(std::uint64_t address, std::uint32_t size,
                                           std::uint32_t type) {
    alloc_event(Address{address}, size, type);
  }
  [[gnu::always_inline]] static void store(std::uint64_t source, std::uint64_t target) {
    store_event(Address{source}, Address{target});
  }
  [[gnu::always_inline]] static void call(std::string_view name, std::int32_t depth) {
    call_event(name, depth);
  }
  [[gnu::always_inline]] static void free(std::uint64_t address) { free_event(Address{address}); }
  [[gnu::always_inline]] static void span(std::uint32_t depth, auto&& body) {
    const auto open = frame_span.begin(depth);
    body();
  }
  [[gnu::always_inline]] static void load(double share, double bytes) { load_event(share, bytes); }
  [[gnu::always_inline]] static void roots(std::span<const std::uint64_t> roots) {
    roots_event(roots);
  }
};

/// As a binding calls it: the values are tagged with their types, and checked by the library.
struct RunTimeSink {
  [[gnu::always_inline]] void alloc(std::uint64_t address, std::uint32_t size, std::uint32_t type) {
    values[0].integer = address;
    values[1].integer = size;
    values[2].integer = type;
    telltale_emit(&alloc_event.definition(), values.data(), values.size());
  }

  std::array<telltale_value, 3> values{{{TELLTALE_ADDRESS, 0, 0, nullptr, 0},
                                        {TELLTALE_U32, 0, 0, nullptr, 0},
                                        {TELLTALE_U32, 0, 0, nullptr, 0}}};
};

struct UntimedSink {
  [[gnu::always_inline]] static void alloc(std::uint64_t address, std::uint32_t size,
                                           std::uint32_t type) {
    untimed_event(Address{address}, size, type);
  }
};

template <class Sink>
void emit_on_two_threads(std::size_t events) {
  double other_ns = 0;
  std::thread other([&] { other_ns = emit_loop(events / 2, Sink()); });
  const double own_ns = emit_loop(events / 2, Sink());
  other.join();
  report("thread_ns", (own_ns + other_ns) / 2);
}

/// Each figure includes one more counter read, and whatever interrupted the thread.
template <class Sink>
void time_each_emit(std::size_t events) {
  constexpr std::uint64_t usual_ticks = 4096;
  std::vector<std::uint32_t> usual(usual_ticks);
  std::vector<std::uint64_t> slow;
  slow.reserve(events / 100);
  Workload workload;
  Sink sink;
  workload.next_allocation(sink);  // The first makes the stream and registers the type.
  const double start = seconds_of(CLOCK_MONOTONIC);
  const std::uint64_t start_ticks = read_counter();
  for (std::size_t i = 1; i < events; ++i) {
    const std::uint64_t before = read_counter();
    workload.next_allocation(sink);
    const std::uint64_t ticks = read_counter() - before;
    ticks < usual_ticks ? void(++usual[ticks]) : slow.push_back(ticks);
  }
  const double ns_a_tick = (seconds_of(CLOCK_MONOTONIC) - start) * 1e9 /
                           static_cast<double>(read_counter() - start_ticks);
  std::ranges::sort(slow, std::greater());
  const auto slowest_but = [&](std::size_t skipped) {
    if (skipped < slow.size()) return static_cast<double>(slow[skipped]) * ns_a_tick;
    std::size_t ticks = usual_ticks;
    for (std::size_t seen = slow.size(); seen <= skipped && ticks != 0;) seen += usual[--ticks];
    return static_cast<double>(ticks) * ns_a_tick;
  };
  report("p9999_ns", slowest_but(events / 10'000));
  report("worst_ns", slowest_but(0));
}

/// Takes `snapshot.tell` once a writer, which goes on, has emitted `events`.
void time_snapshot(std::size_t events) {
  constexpr std::size_t step = 1000;
  std::atomic<std::size_t> emitted = 0;
  std::atomic<bool> done = false;
  std::thread writer([&] {
    for (Workload workload; !done; emitted += step) {
      for (std::size_t i = 0; i < step; ++i) workload.next_allocation(TimedSink());
    }
  });
  while (emitted < events) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  const std::size_t before = emitted;
  int error = 0;
  const double seconds = seconds_in(CLOCK_MONOTONIC, [&] { error = snapshot("snapshot.tell"); });
  report("writer_ns", seconds * 1e9 / static_cast<double>(emitted - before + 1));
  done = true;
  writer.join();
  if (error != 0) throw std::system_error(error, std::generic_category(), "snapshot");
  report("seconds", seconds);
}

template <class Sink>
void emit_in_shape(std::string_view shape, std::size_t events) {
  if constexpr (requires { &Sink::roots; }) {
    if (shape == "two-threads") return emit_on_two_threads<Sink>(events);
    if (shape == "latency") return time_each_emit<Sink>(events);
    if (shape == "snapshot") return time_snapshot(events);
  }
  report("thread_ns", emit_loop(events, Sink(), shape_named(shape)));
}

void emit(std::string_view sink, std::string_view shape, std::size_t events) {
  if (sink == "bare") return emit_in_shape<BareSink>(shape, events);
  if (sink == "floor") return emit_in_shape<FloorSink>(shape, events);
  // Started here, not by TELLTALE_FILE, so that the start and the last drain are measured.
  const Recording recording({.file = "telltale.tell"});
  if (recording.error() != 0) throw std::system_error(recording.error(), std::generic_category());
  if (sink == "timed") return emit_in_shape<TimedSink>(shape, events);
  if (sink == "run-time-timed") return emit_in_shape<RunTimeSink>(shape, events);
  if (sink == "untimed") return emit_in_shape<UntimedSink>(shape, events);
  throw std::invalid_argument("unknown sink");
}

}  // namespace
}  // namespace telltale::bench

int main(int argc, char** argv) try {
  if (argc != 4) throw std::invalid_argument("usage: emit_telltale SINK SHAPE EVENTS");
  const std::size_t events = std::stoull(argv[3]);
  telltale::bench::report_totals(events, [&] { telltale::bench::emit(argv[1], argv[2], events); });
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "emit_telltale: %s\n", error.what());
  return 1;
}
