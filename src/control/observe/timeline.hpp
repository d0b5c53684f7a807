// Turns looks at a thread into spans that say how it spent its time.
//
// The kernel's counters lag: running time by up to a tick, and a wait for a processor until it is
// over. So the piece between two looks is held back, and time that is counted late is moved into
// the pieces where it was spent. A look that finds the thread newly blocked settles them all.
//
// Invariants:
//   - Spans come out in order, with no gap or overlap.
//   - A span's parts never exceed its length.
//   - No time is called a wait unless the thread is known to have blocked.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>

#include "control/observe/kernel/task.hpp"
#include "control/observe/wait.hpp"

namespace telltale::control::observe {

struct Piece {
  Time start = 0;
  Time end = 0;
  Time running = 0;
  Time queued = 0;
  Time throttled = 0;
  std::uint64_t turns = 0;
  std::shared_ptr<const Wait> wait = {};  ///< What the rest was spent in.

  [[nodiscard]] Time active() const { return running + queued + throttled; }
  [[nodiscard]] Time rest() const { return end - start - active(); }
};

struct Look {
  Time time = 0;
  Schedule schedule = {};
  std::shared_ptr<const Wait> wait = {};  ///< Null if the thread is runnable.
  bool yielded = false;                   ///< It may have blocked since the look before.
  Time throttled = 0;                     ///< At most this much of the rise in `queued`.
};

class Timeline {
 public:
  using Output = std::function<void(const Piece&)>;

  Timeline(Look first, Output output) : last_(std::move(first)), output_(std::move(output)) {}

  [[nodiscard]] const Look& last() const { return last_; }

  void add(const Look& look);
  /// The thread was blocked, and had not run again by `time`. It may have been woken, though.
  void stay(Time time);
  /// Gives out what ended before `time`, even if the counters still owe something for it.
  void release(Time time);
  /// Gives out everything up to the last look.
  void settle();

 private:
  enum class Order : std::uint8_t { unknown, wait_first, wait_last };

  struct Held {
    Piece piece;
    Order order;
  };

  void finish_oldest();
  void put(const Piece& piece);
  void flush();

  Look last_;
  Output output_;
  std::deque<Held> held_;
  std::optional<Piece> growing_;  ///< Settled, but the next may be joined to it.
};

}  // namespace telltale::control::observe
