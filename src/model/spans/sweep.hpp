// Divides one stream's time among its spans.
//
// Each moment belongs to the span that began last among those open then, so spans may overlap as
// well as nest. The sweep runs backwards through time. A trace holds a span where it ended, so that
// way a span is met before those inside it, and only the spans open at one moment are kept.
#pragma once

#include <array>

#include "model/spans/span_source.hpp"

namespace telltale::model {

/// Spans tell only the first four. A profile takes the others out of those, by other evidence.
enum class Activity : std::uint8_t { busy, idle, communicating, other, blocked, unseen };
constexpr std::size_t activity_count = 6;

/// Tells a `Sink` of:
///   piece(from, to, const Span* innermost or null, activity)   for all time, latest first;
///   span(span, exclusive time, depth)                          once all its pieces are told.
template <class Sink>
class Sweep {
 public:
  explicit Sweep(Sink& sink) : sink_(sink) { activities_.fill(Activity::unseen); }

  /// `outside` is the activity outside any span, and `inside` that in one with no bearing of its
  /// own.
  void begin(Time end, Activity outside, Activity inside) {
    now_ = end;
    if (activities_[0] == outside && activities_[bit(Role::span)] == inside) return;
    for (unsigned roles = 0; roles < activities_.size(); ++roles) {
      activities_[roles] = activity_in(roles, outside, inside);
    }
  }

  [[gnu::flatten]] void add(std::span<const Span> by_rising_end) {
    for (std::size_t i = by_rising_end.size(); i-- > 0;) {
      const Span& span = by_rising_end[i];
      make_way_for(span);
      const bool is_innermost = open_.empty() || open_.back().span.start <= span.start;
      const bool is_leaf =
          span.start == span.end || (i > 0 && by_rising_end[i - 1].end < span.start);
      if (is_leaf && is_innermost) {
        pass_over(span);
      } else {
        open(span);
      }
    }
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

  void make_way_for(const Span& span) {
    // A span that starts at this instant comes after this one, unless both are empty.
    while (!open_.empty() && open_.back().span.start >= span.end &&
           open_.back().span.start > span.start) {
      close_innermost();
    }
    go_back_to(span.end);
  }

  /// Most spans have no other inside them, and need not be kept.
  void pass_over(const Span& span) {
    if (span.start < span.end)
      sink_.piece(span.start, span.end, &span, activities_[roles_ | bit(span.role)]);
    sink_.span(span, span.end - span.start, open_.empty() ? 0 : open_.back().depth + 1);
    now_ = span.start;
  }

  void open(const Span& span) {
    std::size_t place = open_.size();
    open_.emplace_back();
    for (; place > 0 && open_[place - 1].span.start > span.start; --place)
      open_[place] = open_[place - 1];
    open_[place].span = span;
    open_[place].exclusive = 0;
    open_[place].depth = place == 0 ? 0 : open_[place - 1].depth + 1;
    ++count(span.role);
    if (span.role != Role::wait) roles_ |= bit(span.role);
  }

  void go_back_to(Time time) {
    if (time >= now_) return;
    if (open_.empty()) {
      sink_.piece(time, now_, nullptr, activities_[0]);
    } else {
      Open& innermost = open_.back();
      innermost.exclusive += now_ - time;
      sink_.piece(time, now_, &innermost.span, activities_[roles_ | bit(innermost.span.role)]);
    }
    now_ = time;
  }

  void close_innermost() {
    const Open& innermost = open_.back();
    go_back_to(innermost.span.start);
    sink_.span(innermost.span, innermost.exclusive, innermost.depth);
    if (--count(innermost.span.role) == 0) roles_ &= ~bit(innermost.span.role);
    open_.pop_back();
  }

  std::uint32_t& count(Role role) { return counts_[static_cast<std::size_t>(role)]; }
  static constexpr unsigned bit(Role role) { return 1U << static_cast<unsigned>(role); }

  static Activity activity_in(unsigned roles, Activity outside, Activity inside) {
    if ((roles & bit(Role::untraced)) != 0) return Activity::other;
    if ((roles & (bit(Role::call) | bit(Role::collective))) != 0) return Activity::communicating;
    if ((roles & (bit(Role::idle) | bit(Role::wait))) != 0) return Activity::idle;
    if ((roles & bit(Role::task)) != 0) return Activity::busy;
    if ((roles & bit(Role::overhead)) != 0) return Activity::other;
    return roles != 0 ? inside : outside;
  }

  static constexpr std::size_t span_roles = static_cast<std::size_t>(Role::collective) + 1;

  Sink& sink_;
  std::vector<Open> open_;  ///< By start.
  std::array<std::uint32_t, span_roles> counts_ = {};
  /// A bit for each whose count is not 0, but for `wait`, which counts only while it is innermost.
  unsigned roles_ = 0;
  std::array<Activity, 1U << span_roles> activities_ = {};  ///< For each value of `roles_`.
  Time now_ = 0;
};

}  // namespace telltale::model
