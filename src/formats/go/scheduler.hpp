// Follows which goroutine each thread runs, and derives spans and the `gc` and `os` domains from
// that.
//
// Events come merged by time, and those of two threads may tie. So a change of a goroutine's state
// is believed only from the thread that has it, or if it is in the state that the change leaves.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <unordered_map>

#include "domains/os.hpp"
#include "formats/common/gc_output.hpp"
#include "formats/common/span_pairer.hpp"
#include "formats/go/records.hpp"

namespace telltale::import::go {

class Scheduler {
 public:
  using Stream = trace::Writer::Stream;

  explicit Scheduler(GcOutput& gc);

  /// Gives the stream that the event belongs on: its goroutine's, or else its thread's.
  Stream take(const Event& event);
  void sample(trace::Time time, std::uint64_t goroutine, std::uint32_t stack);
  /// What is still under way becomes open spans, and no thread has a goroutine.
  void end_all();
  /// The trace begins here, or goes on after a hole.
  void begin(trace::Time time) { began_ = now_ = time; }

 private:
  enum class Status : std::uint8_t { runnable = 1, running, in_call, blocked };  ///< As Go's.
  struct State {
    Status status = Status::blocked;
    trace::Time since = 0;
    std::uint64_t stack = 0;
    telltale_os_wait wait = TELLTALE_OS_UNKNOWN;  ///< These two unless it runs or could.
    std::uint64_t reason = 0;
  };
  struct Begun {
    std::uint64_t name = 0;
    std::uint64_t stack = 0;
    std::uint64_t task = 0;  ///< For a task, its parent.
    Stream stream{};
    bool whole = true;  ///< False if it began before the trace.
  };
  enum class Range : std::uint8_t { region, assist, stop, pause };
  using Ranges = SpanPairer<std::pair<Range, std::uint64_t>, Begun>;  ///< With a region's name.
  struct Goroutine {
    std::uint64_t id = 0;
    Stream stream{};
    bool named = false;
    std::optional<std::uint64_t> thread = {};  ///< That has it.
    std::optional<State> state = {};
    Ranges ranges = {};
  };
  struct Thread {
    std::uint64_t goroutine = 0;
    std::optional<Stream> stream;
  };

  Goroutine& goroutine(std::uint64_t id);
  void name(Goroutine& named, std::string_view function) const;
  void run(Goroutine& runner, std::uint64_t thread);
  void change(Goroutine& changed, std::optional<State> next);
  void destroy(Goroutine& ended, bool open);

  void take_any(const Event& event);
  void take_status(const Event& event);
  void take_own(const Event& event, Goroutine& own);
  void take_range(const Event& event, Goroutine& own);
  void end_range(Goroutine& own, Range range, std::uint64_t name = 0);
  void emit(const Ranges::Span& span, bool open);
  void end_collection(bool open);

  GcOutput& gc_;
  Output out_;

  trace::Writer::Type region_type_;
  trace::Writer::Type task_type_;
  trace::Writer::Type stop_type_;
  trace::Writer::Type sweep_type_;
  std::unordered_map<std::uint64_t, Goroutine> goroutines_;
  std::unordered_map<std::uint64_t, Thread> threads_;
  SpanPairer<std::uint64_t, Begun> tasks_;
  SpanPairer<std::uint64_t, std::uint64_t> sweeps_;  ///< By thread, which may have no goroutine.
  std::optional<trace::Time> collecting_since_;
  bool saw_collection_begin_ = false;
  std::uint64_t heap_ = 0;
  std::uint64_t heap_peak_ = 0;  ///< In this collection.
  trace::Time began_ = 0;
  trace::Time now_ = 0;
};

}  // namespace telltale::import::go
