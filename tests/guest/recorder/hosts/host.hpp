// A program that plays one named scenario: `host NAME [ARGUMENT...]`.
#pragma once

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#include "telltale/telltale.hpp"

namespace host {

struct Scenario {
  Scenario(const char* name, void (*play)());
};

#define SCENARIO(name)                                        \
  void play_##name();                                         \
  const ::host::Scenario scenario_##name{#name, play_##name}; \
  void play_##name()

#define REQUIRE(condition) ::host::require((condition), #condition, __FILE__, __LINE__)
void require(bool holds, const char* condition, const char* file, int line);

const char* text_argument(std::size_t index);
std::uint64_t argument(std::size_t index);

/// Each writer counts from 0, so a reader can tell what is missing, repeated or out of order.
inline constinit telltale::Event<std::uint32_t, std::uint64_t> tick{"test.tick", {"writer", "n"}};
inline constinit telltale::Event<std::string_view> note{"test.note", {"text"}};
inline constinit telltale::Event<telltale::Address> touch{"test.touch", {"address"}};
inline constinit telltale::Span<std::uint32_t, std::string_view> work{"test.work", {"id", "what"}};

void emit_ticks(std::uint32_t writer, std::uint64_t count, std::uint64_t from = 0);

template <class Body>
void in_threads(std::uint32_t count, Body body) {
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (std::uint32_t i = 0; i < count; ++i) threads.emplace_back(body, i);
  for (std::thread& thread : threads) thread.join();
}

/// Counters in the file ./progress, which outlive the process: how many emits have returned.
std::atomic<std::uint64_t>& progress(std::uint32_t writer);

void say(const std::string& line);
/// Until a line, or the end, comes on standard input.
void await_line();
void sleep_ms(int milliseconds);
/// A line of /proc/self/status.
std::uint64_t status_number(const char* name);
/// Resident memory, the ring included.
inline std::uint64_t peak_kilobytes() { return status_number("VmHWM"); }

}  // namespace host
