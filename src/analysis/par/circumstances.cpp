#include "analysis/par/circumstances.hpp"

#include <algorithm>
#include <cassert>
#include <functional>

namespace telltale::analysis::par {
namespace {

/// Cuts the piece at the edges of `items`, and tells `part(period, item or null)` of each part,
/// latest first. `passed()` is told when the last item is dropped, as no earlier piece can meet it.
template <class Item>
void cut_at(std::span<const Item>& items, auto period_of, Period piece, auto part, auto passed) {
  while (piece.from < piece.to) {
    if (items.empty()) return part(piece, nullptr);
    const Period last = period_of(items.back());
    if (last.from >= piece.to) {
      items = items.first(items.size() - 1);
      passed();
      continue;
    }
    const bool inside = last.to >= piece.to;
    const Time from = std::max(piece.from, inside ? last.from : last.to);
    part({from, piece.to}, inside ? &items.back() : nullptr);
    piece.to = from;
  }
}

}  // namespace

void Circumstances::piece(Time from, Time to, const Span* innermost, Activity activity) {
  if (activity != Activity::busy && activity != Activity::other) {
    return accountant_.piece(from, to, innermost, activity);
  }
  const auto book_part = [&](Period part, const Period* hole) {
    if (hole == nullptr) return take_out_blocking(part, innermost, activity);
    accountant_.piece(part.from, part.to, innermost, Activity::unseen);
  };
  cut_at(holes_, std::identity(), {from, to}, book_part, [] {});
}

// A slice does not say where in it the thread was blocked, and most blocking is outside busy time.
// So busy time counts as blocked only where there is more of it than the thread was awake for.
void Circumstances::take_out_blocking(Period piece, const Span* innermost, Activity activity) {
  const auto book_part = [&](Period part, const threads::Slice* slice) {
    if (slice == nullptr) return accountant_.piece(part.from, part.to, innermost, activity);
    if (innermost != nullptr) {
      accountant_.blocked_in(*innermost, slice->certain(slice->blocked(), part));
    }
    if (activity != Activity::busy)
      return accountant_.piece(part.from, part.to, innermost, activity);

    const Time awake = slice->period.length() - slice->blocked();
    const Time busy = std::clamp<Time>(awake - busy_in_slice_, 0, part.length());
    busy_in_slice_ += part.length();
    assert(busy_in_slice_ <= slice->period.length());
    const Time woke = part.to - busy;
    if (busy > 0) {
      accountant_.piece(woke, part.to, innermost, Activity::busy);
      const auto starved = static_cast<double>(awake - slice->running) / static_cast<double>(awake);
      accountant_.without_processor(static_cast<Time>(starved * static_cast<double>(busy)));
    }
    if (woke > part.from) accountant_.piece(part.from, woke, innermost, Activity::blocked);
  };
  const auto period_of = [](const threads::Slice& slice) { return slice.period; };
  cut_at(slices_, period_of, piece, book_part, [&] { busy_in_slice_ = 0; });
}

}  // namespace telltale::analysis::par
