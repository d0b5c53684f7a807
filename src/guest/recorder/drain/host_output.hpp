// The host's own way to its output. Its threads write there when the ring is full, in `flush`, at
// the end, and while no watcher is at work.
#pragma once

#include "guest/drain/drainer.hpp"
#include "guest/os/kept_descriptor.hpp"
#include "guest/recorder/host.hpp"
#include "guest/recorder/pool/scratch.hpp"
#include "guest/ring/folder.hpp"

namespace telltale::recorder {

struct Recording;

/// Use under a Shield.
class HostOutput final : public drain::TraceAccess {
 public:
  explicit HostOutput(Recording& recording) : recording_(recording) {}

  /// Takes the trace's name and writes its first blocks. 0 or an errno.
  int open();
  /// No turn begins after this. False if one has not ended within `patience` nanoseconds.
  bool shut(std::int64_t patience);
  void release();
  /// For a forked child, which has the descriptor but not the lock.
  void leave_to_parent() { trace_.close(); }

  /// Whether the trace has been rotated since this process last opened it. The old file would keep
  /// its disk space, and the new one must be opened while the host still has the right to.
  [[nodiscard]] bool is_behind() const;
  [[nodiscard]] int checked_descriptor() const { return trace_.get(); }
  [[nodiscard]] int descriptor() const override { return trace_.unchecked(); }
  ring::Descriptor reopen(ring::FileIdentity wanted) override;
  void keep(int file) override;

  /// The wanted name until it is open. With callbacks, only snapshots are named after it.
  ring::Path path;

 private:
  friend class DrainTurn;

  int claim(ring::NewFile& made, std::uint64_t& parts_made);
  void hold_lock(int locked);

  Recording& recording_;
  ring::KeptDescriptor trace_;
  ring::Shared<std::uint8_t*> lock_holder_{};  ///< So that the lock outlives the host's closing.
  ring::Shared<std::uint64_t> followed_generation_{};
  drain::Callbacks callbacks_{};
  ring::Shared<bool> is_open_{};
  ring::Shared<std::uint64_t> turns_{};
};

/// Lets one thread of the host drain or tend, beside any others. Use under a Shield.
class DrainTurn {
 public:
  enum class Purpose : std::uint8_t { usual, opening_or_closing };

  /// Not `ok` if the output is not open, if this thread is writing already, or without memory.
  explicit DrainTurn(Recording& recording, Purpose purpose = Purpose::usual);
  DrainTurn(const DrainTurn&) = delete;
  DrainTurn& operator=(const DrainTurn&) = delete;
  ~DrainTurn();

  [[nodiscard]] bool ok() const { return drainer_.has_value(); }
  [[nodiscard]] const drain::Drainer& drainer() const { return *drainer_; }

 private:
  Recording& recording_;
  NestedCalls nested_;  ///< The host's callbacks may emit.
  Scratch scratch_;
  std::optional<drain::Drainer> drainer_;
  bool was_in_output_;
};

}  // namespace telltale::recorder
