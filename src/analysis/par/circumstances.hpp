// What is known of one stream beside its spans. It stands between a sweep and the accountant, and
// takes unseen and blocked time out of the pieces.
#pragma once

#include <span>

#include "analysis/par/accountant.hpp"

namespace telltale::analysis::par {

class Circumstances {
 public:
  explicit Circumstances(Accountant& accountant) : accountant_(accountant) {}

  /// When its events are missing, and what a watcher saw of its thread; each in order of time.
  void begin_stream(std::span<const Period> holes, std::span<const threads::Slice> slices) {
    holes_ = holes;
    slices_ = slices;
    busy_in_slice_ = 0;
  }

  void piece(Time from, Time to, const Span* innermost, Activity activity);
  void span(const Span& span, Time exclusive, std::uint32_t depth) {
    accountant_.span(span, exclusive, depth);
  }

 private:
  void take_out_blocking(Period piece, const Span* innermost, Activity activity);

  Accountant& accountant_;
  // As far as the sweep has not passed them.
  std::span<const Period> holes_;
  std::span<const threads::Slice> slices_;
  Time busy_in_slice_ = 0;  ///< So far, in the last of them.
};

}  // namespace telltale::analysis::par
