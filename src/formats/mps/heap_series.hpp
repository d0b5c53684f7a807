// The `gc.heap` samples of one space, or of the whole heap.
//
// A log tells of every change, and a sample for each would be a fifth of a trace. So a run of
// changes in one direction is thinned to one a millisecond. Every peak and trough is kept exactly.
#pragma once

#include <cstdint>

#include "domains/gc.hpp"
#include "formats/common/output.hpp"

namespace telltale::import::mps {

class HeapSeries {
 public:
  /// Running sums, which may have wrapped below 0.
  struct Sizes {
    std::uint64_t used = 0;
    std::uint64_t committed = 0;
    std::uint64_t limit = 0;
  };

  /// `space` is a symbol; 0 is the whole heap.
  HeapSeries(const Output& output, std::uint32_t space) : output_(output), space_(space) {}

  /// `change` is added to the size, and wraps for a decrease.
  void change(std::uint64_t Sizes::*size, std::uint64_t change, trace::Time time) {
    constexpr trace::Time resolution = 1'000'000;
    const bool rising = change <= INT64_MAX;
    if (rising != rising_ || time - emitted_at_ >= resolution) flush();
    sizes_.*size += change;
    rising_ = rising;
    changed_at_ = time;
    known_ = pending_ = true;
  }

  void set_limit(std::uint64_t limit, trace::Time time) {
    flush();
    sizes_.limit = limit;
    known_ = true;
    sample(time);
  }

  /// Emits the latest change, if it is still held back.
  void flush() {
    if (pending_) emit(changed_at_);
  }

  /// Emits the sizes as they stand, if anything is known of them.
  void sample(trace::Time time) {
    flush();
    if (known_) emit(time);
  }

 private:
  void emit(trace::Time time) {
    output_.instant(
        time, domains::gc::Heap{space_, not_negative(sizes_.used), not_negative(sizes_.committed),
                                not_negative(sizes_.limit)});
    emitted_at_ = time;
    pending_ = false;
  }

  const Output& output_;
  std::uint32_t space_;
  Sizes sizes_;
  trace::Time changed_at_ = 0;
  trace::Time emitted_at_ = -max_time;
  bool known_ = false;
  bool pending_ = false;
  bool rising_ = true;
};

}  // namespace telltale::import::mps
