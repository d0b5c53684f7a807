// Running totals of live bytes by site, for recordings that lose their past.
//
// A sample of the live blocks is kept with their stacks. Now and then it is added up as a round of
// heap.held. Up to 32 rounds, spread evenly over the whole run, are remembered and recorded again
// with their own times, so that whatever a ring still holds shows how the heap grew.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "block_table.hpp"

namespace telltale::probe {

class Ledger {
 public:
  /// Opens it if the recording is a ring or deletes old files. `stack_interval` is the sampler's.
  void configure(std::int64_t stack_interval);
  [[nodiscard]] bool is_open() const { return is_open_; }

  /// For a block that was given a stack. `random` is the caller's own state.
  void add(const void* block, std::uint64_t size, std::uint32_t stack, std::uint64_t& random);
  void remove(const void* block) {
    if (is_open_ && blocks_.take(reinterpret_cast<std::uintptr_t>(block)) != 0) {
      count_.fetch_sub(1, std::memory_order_relaxed);
    }
  }

  /// Takes a round if one is due. With `resident`, gc.heap and gc.resident are remembered too.
  void note_sizes(std::uint64_t used, std::uint64_t resident = 0);
  /// In a forked child, whose recording has no past.
  void forget_rounds();

 private:
  struct Site {
    std::uint32_t stack;
    std::uint64_t size;
  };
  struct Round {
    std::int64_t time;
    std::uint64_t used;
    std::uint64_t resident;
    std::array<Site, 16> largest;
  };

  Round add_up(std::int64_t time, std::uint64_t used, std::uint64_t resident);
  static void record(const Round& round);

  bool is_open_ = false;
  std::uint64_t stack_interval_ = 0;
  BlockTable<14> blocks_;  ///< A stack in the low half, and the size that it stands for above it.
  std::atomic<std::uint32_t> count_{0};

  std::atomic<bool> busy_{false};  ///< Guards all that follows.
  std::array<Site, 4096> sites_{};
  std::array<Round, 32> rounds_{};
  std::size_t round_count_ = 0;
  int thinnings_ = 0;
  int notes_since_replay_ = 0;
};

/// One for the probe. All zeros, so that it takes no memory until it is open.
extern constinit Ledger ledger;

}  // namespace telltale::probe
