// The events that every tracer is given, and that every check expects back.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string_view>

namespace telltale::bench {

/// The time stamp counter, read as cheaply as it can be.
[[gnu::always_inline]] inline std::uint64_t read_counter() {
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc();
#else
  std::uint64_t ticks = 0;
  asm volatile("mrs %0, cntvct_el0" : "=r"(ticks));
  return ticks;
#endif
}

enum class WorkloadShape : std::uint8_t { single, spans, mixed, heavy };
constexpr std::array<const char*, 4> shape_names{"single", "spans", "mixed", "heavy"};

inline WorkloadShape shape_named(std::string_view name) {
  for (std::size_t i = 0; i < shape_names.size(); ++i) {
    if (name == shape_names[i]) return static_cast<WorkloadShape>(i);
  }
  throw std::invalid_argument("unknown shape");
}

constexpr std::uint32_t tree_depth = 12;
constexpr std::size_t spans_in_tree = (std::size_t{1} << tree_depth) - 1;

/// A binary recursion, each call of which is a span with its depth.
template <class Sink>
[[gnu::noinline]] void recurse(Sink& sink, std::uint32_t depth) {
  sink.span(
      depth, [&]() __attribute__((always_inline)) {
        if (depth == tree_depth) return;
        recurse(sink, depth + 1);
        recurse(sink, depth + 1);
      });
}

/// Each `next_*` calls one member of `sink` with the next event's fields.
class Workload {
 public:
  /// Allocations from a bump pointer, in 7 sizes and 200 types.
  [[gnu::always_inline]] void next_allocation(auto&& sink) {
    static constexpr std::array<std::uint32_t, 16> sizes{16, 16, 16, 16, 16, 24, 24,  24,
                                                         24, 32, 32, 32, 48, 64, 128, 1024};
    const std::uint64_t x = draw();
    const std::uint32_t size = sizes[x >> 60];
    sink.alloc(address_, size, static_cast<std::uint32_t>(((x >> 32 & 0xffffff) * 200) >> 24));
    address_ += size;
  }

  /// Four types in random order and equal shares, one with a short string.
  [[gnu::always_inline]] void next_mixed(auto&& sink) {
    static constexpr std::array<std::string_view, 8> functions{
        "map", "assoc", "append", "apply", "vector-ref", "length", "sort!", "for-each"};
    const std::uint64_t x = draw();
    const std::uint64_t choice = x >> 62;
    const std::uint64_t recent = address_ - 16 * (x >> 40 & 1023);
    if (choice == 0) {
      next_allocation(sink);
    } else if (choice == 1) {
      sink.store(recent, address_);
    } else if (choice == 2) {
      sink.call(functions[x >> 40 & 7], static_cast<std::int32_t>(x >> 48 & 31) - 8);
    } else {
      sink.free(recent);
    }
  }

  /// Five types in random order: half allocations, and the rest with addresses scattered over a
  /// gigabyte, strings, doubles and arrays.
  [[gnu::always_inline]] void next_heavy(auto&& sink) {
    static constexpr std::array<std::string_view, 8> functions{"map",
                                                               "assoc",
                                                               "string-append",
                                                               "call-with-current-continuation",
                                                               "vector-for-each",
                                                               "hash-table-ref",
                                                               "sort!",
                                                               "with-exception-handler"};
    const std::uint64_t x = draw();
    const std::uint64_t choice = x >> 60;
    if (choice < 8) {
      next_allocation(sink);
    } else if (choice < 12) {
      sink.store(somewhere(), somewhere());
    } else if (choice < 14) {
      sink.call(functions[x >> 40 & 7], static_cast<std::int32_t>(x >> 48 & 31) - 8);
    } else if (choice < 15) {
      sink.load(static_cast<double>(x >> 20 & 0xffffffff) / 4294967291.0,
                static_cast<double>(address_ - heap));
    } else {
      const std::array<std::uint64_t, 8> roots{somewhere(), somewhere(), somewhere(), somewhere(),
                                               somewhere(), somewhere(), somewhere(), somewhere()};
      sink.roots(std::span(roots).first(1 + (x >> 40 & 7)));
    }
  }

 private:
  static constexpr std::uint64_t heap = 0x7f3a00000000;

  std::uint64_t draw() { return x_ = x_ * 6364136223846793005U + 1442695040888963407U; }
  std::uint64_t somewhere() { return heap + 16 * (draw() >> 38); }

  std::uint64_t x_ = 42;
  std::uint64_t address_ = heap;
};

}  // namespace telltale::bench
