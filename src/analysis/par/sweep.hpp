// Divides one stream's time among its spans.
//
// Each moment belongs to the span that began last among those open then, so spans may overlap as
// well as nest. The sweep runs backwards through time. A trace holds a span where it ended, so that
// way a span is met before those inside it, and only the spans open at one moment are kept.
#pragma once

#include <array>

#include "analysis/par/span_source.hpp"

namespace telltale::analysis::par {

enum class Activity : std::uint8_t { busy, idle, communicating, other };
constexpr std::size_t activity_count = 4;

/// Tells a `Sink` of:
///   piece(from, to, const Span* innermost or null, activity)   for all time, latest first;
///   span(span, exclusive time, depth)                          once all its pieces are told.
template <class Sink>
class Sweep {
 public:
  explicit Sweep(Sink& sink) : sink_(sink) {}

  /// `outside` is the activity outside any span, and `inside` that in one with no bearing of its
  /// own.
  void begin(Time end, Activity outside, Activity inside) {
    now_ = end;
    activity_ = outside_ = outside;
    inside_ = inside;
  }

  void add(std::span<const Span> by_rising_end) {
    for (std::size_t i = by_rising_end.size(); i-- > 0;) add(by_rising_end[i]);
  }

  /// Goes back to `start`, or to that of the first span if it is earlier, which it returns.
  Time finish(Time start) {
    while (!open_.empty()) close_innermost();
    go_back_to(start);
    return now_;
  }

 private:
  struct Open {
    Span span;
    Time exclusive;
    std::uint32_t depth;
  };

  void add(const Span& span) {
    // A span that starts at this instant comes after this one, unless both are empty.
    while (!open_.empty() && open_.back().span.start >= span.end &&
           open_.back().span.start > span.start) {
      close_innermost();
    }
    go_back_to(span.end);
    std::size_t place = open_.size();
    while (place > 0 && open_[place - 1].span.start > span.start) --place;
    const Open opened{span, 0, place == 0 ? 0 : open_[place - 1].depth + 1};
    if (place == open_.size()) [[likely]] {
      open_.push_back(opened);
    } else {
      open_.insert(open_.begin() + static_cast<std::ptrdiff_t>(place), opened);
    }
    if (span.start == span.end) return close_innermost_empty();
    if (count(span.role)++ == 0) choose_activity();
  }

  void go_back_to(Time time) {
    if (time >= now_) return;
    if (!open_.empty()) open_.back().exclusive += now_ - time;
    sink_.piece(time, now_, open_.empty() ? nullptr : &open_.back().span, activity_);
    now_ = time;
  }

  void close_innermost() {
    const Role role = open_.back().span.role;
    go_back_to(open_.back().span.start);
    close_innermost_empty();
    if (--count(role) == 0) choose_activity();
  }

  void close_innermost_empty() {
    sink_.span(open_.back().span, open_.back().exclusive, open_.back().depth);
    open_.pop_back();
  }

  std::uint32_t& count(Role role) { return counts_[static_cast<std::size_t>(role)]; }

  void choose_activity() {
    if (count(Role::untraced) != 0) {
      activity_ = Activity::other;
    } else if (count(Role::call) != 0 || count(Role::collective) != 0) {
      activity_ = Activity::communicating;
    } else if (count(Role::idle) != 0) {
      activity_ = Activity::idle;
    } else if (count(Role::task) != 0) {
      activity_ = Activity::busy;
    } else if (count(Role::overhead) != 0) {
      activity_ = Activity::other;
    } else {
      activity_ = count(Role::span) != 0 ? inside_ : outside_;
    }
  }

  Sink& sink_;
  std::vector<Open> open_;  ///< By start.
  std::array<std::uint32_t, static_cast<std::size_t>(Role::collective) + 1> counts_ = {};
  Time now_ = 0;
  Activity outside_ = Activity::other;
  Activity inside_ = Activity::other;
  Activity activity_ = Activity::other;
};

}  // namespace telltale::analysis::par
