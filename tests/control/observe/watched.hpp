// What a trace says of watched threads, added up. hosts/watched.c explains its steps.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "domains/os.hpp"
#include "domains/reader.hpp"
#include "model/symbols/symbolizer.hpp"
#include "support/tool.hpp"

namespace telltale::test {

constexpr trace::Time one_ms = 1'000'000;

inline std::string watched_host(const char* name = "watched") {
  return WATCHED_HOSTS + std::string(name);
}

struct SeenWait {
  trace::Time time = 0;
  std::int64_t kind = 0;
  std::string call;
  std::string file;
  std::int64_t holder = 0;
  std::vector<std::string> functions;  ///< Innermost first.
};

struct SeenThread {
  trace::ProcessId process = 0;
  std::int64_t tid = 0;
  std::string name;
  trace::Time end = 0;
  trace::Time running = 0;
  trace::Time run_queue = 0;
  trace::Time throttled = 0;
  std::map<std::int64_t, trace::Time> blocked;
  SeenWait longest;
  SeenWait last;
  std::uint64_t faults = 0;
  std::map<std::string, std::uint64_t> sampled;  ///< By each function on the stack.
  std::map<std::string, std::uint64_t> faulted;
};

/// Fails the test if a thread's states have a gap or an overlap.
class Seen {
 public:
  explicit Seen(const std::string& path) : reader(path) {
    read_states();
    domains::Reader<domains::os::Usage>(reader).each(
        [&](const trace::Event& event, const auto& usage) {
          thread_of(event).faults += usage.minor_faults;
        });
    read_samples<domains::os::Sample>(&SeenThread::sampled);
    read_samples<domains::os::Fault>(&SeenThread::faulted);
  }

  /// The first of that name; an empty one if there is none.
  [[nodiscard]] SeenThread thread(const std::string& name) const {
    for (const auto& [stream, each] : threads) {
      if (each.name == name) return each;
    }
    return {};
  }
  /// The one with the first process's id.
  [[nodiscard]] SeenThread main_thread() const {
    for (const auto& [stream, each] : threads) {
      if (each.tid == reader.processes().at(0).pid) return each;
    }
    return {};
  }
  [[nodiscard]] const trace::Declaration* declared(trace::Lack sort,
                                                   const std::string& subject) const {
    for (const trace::Declaration& each : reader.processes().at(0).declarations) {
      if (each.sort == sort && each.subject == subject) return &each;
    }
    return nullptr;
  }

  trace::Reader reader;
  std::map<trace::StreamId, SeenThread> threads;

 private:
  SeenThread& thread_of(const trace::Event& event) {
    SeenThread& found = threads[event.stream()];
    found.process = event.process();
    found.tid = reader.streams()[event.stream()].thread;
    found.name = reader.streams()[event.stream()].name;
    return found;
  }

  std::vector<std::string> functions_of(const trace::Event& event, std::uint64_t stack) {
    std::vector<std::string> names;
    for (const model::Frame* frame : symbolizer_.frames(event.process(), stack)) {
      names.push_back(frame->function);
    }
    return names;
  }

  void read_states() {
    domains::Reader<domains::os::State>(reader).each(
        [&](const trace::Event& event, const domains::os::State& state) {
          const bool is_first = !threads.contains(event.stream());
          SeenThread& seen = thread_of(event);
          EXPECT_TRUE(is_first || event.time() == seen.end) << seen.name << " at " << seen.end;
          seen.end = event.time() + event.duration();
          seen.running += static_cast<trace::Time>(state.running);
          seen.run_queue += static_cast<trace::Time>(state.run_queue);
          seen.throttled += static_cast<trace::Time>(state.throttled);
          const trace::Time rest =
              event.duration() -
              static_cast<trace::Time>(state.running + state.run_queue + state.throttled);
          EXPECT_GE(rest, 0);
          EXPECT_EQ(rest == 0, state.wait == TELLTALE_OS_NONE);
          if (rest == 0) return;
          seen.blocked[state.wait] += rest;
          seen.last = {rest,
                       state.wait,
                       std::string(reader.symbol(event.process(), state.call).value_or("")),
                       std::string(reader.symbol(event.process(), state.file).value_or("")),
                       state.holder,
                       functions_of(event, state.stack)};
          if (rest > seen.longest.time) seen.longest = seen.last;
        });
  }

  template <class Fields>
  void read_samples(std::map<std::string, std::uint64_t> SeenThread::*totals) {
    domains::Reader<Fields>(reader).each([&](const trace::Event& event, const Fields& sample) {
      for (const std::string& function : functions_of(event, sample.stack)) {
        (thread_of(event).*totals)[function] += sample.weight;
      }
    });
  }

  model::Symbolizer symbolizer_{reader};
};

/// Whether `caller` is just outside `callee`.
inline bool called_from(const std::vector<std::string>& functions, const std::string& callee,
                        const std::string& caller) {
  const auto found = std::ranges::find(functions, callee);
  return found != functions.end() && found + 1 != functions.end() && found[1] == caller;
}

}  // namespace telltale::test
