// Who a thread is. A name never says: a pool's workers share one, and a thread may change its own.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "telltale/reader.hpp"

namespace telltale::model {

using ThreadId = std::uint32_t;

/// A kernel thread; or a fiber, or any other stream with no thread id, which stands alone.
struct Thread {
  trace::ProcessId process = 0;
  std::int64_t tid = 0;                  ///< The kernel's id, or 0.
  std::vector<trace::StreamId> streams;  ///< Its own and a watcher's of it.
  std::string name;                      ///< As it called itself, or else as the kernel does.
  /// For people, and no other's in its process: "main", or "worker (tid 4312)" among namesakes.
  std::string label;
  trace::Time start = 0;  ///< The bounds of its streams.
  trace::Time end = 0;
};

class Threads {
 public:
  explicit Threads(const trace::Reader& reader);

  /// By process, tid and start.
  [[nodiscard]] const std::vector<Thread>& all() const { return threads_; }
  [[nodiscard]] const Thread& operator[](ThreadId id) const { return threads_[id]; }
  [[nodiscard]] ThreadId of(trace::StreamId stream) const { return by_stream_[stream]; }
  /// For a tid in an event's field. The kernel uses ids again, so `time` picks among their bearers.
  [[nodiscard]] std::optional<ThreadId> find(trace::ProcessId process, std::int64_t tid,
                                             trace::Time time) const;

 private:
  void give_labels();

  std::vector<Thread> threads_;
  std::vector<ThreadId> by_stream_;
};

}  // namespace telltale::model
