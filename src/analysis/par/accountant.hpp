// Books each piece of a sweep to a profile: to its span, rank and bin, to the wait that it falls in
// and to the critical path. Pieces come latest first.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analysis/par/profile.hpp"

namespace telltale::analysis::par {

/// What one thread books. All of it is sums, so it does not matter which streams that thread took.
struct Accounts {
  std::vector<SpanTotals> spans;  ///< By the number of their name.
  std::vector<RankTotals> ranks;  ///< By process.
  std::vector<Activities> timeline;
  Activities on_path;
  Time on_path_after_last_span = 0;
};

class Accountant {
 public:
  /// `profile` has its bins.
  Accountant(const trace::Reader& reader, const Profile& profile, Accounts& accounts)
      : streams_(reader.streams()),
        start_(profile.start),
        bin_length_(profile.bin),
        accounts_(accounts) {
    accounts.ranks.resize(reader.processes().size());
    accounts.timeline.resize(profile.timeline.size());
  }

  /// With its waits, and its part of the critical path.
  void begin_stream(StreamId stream, std::span<const Wait> waits, std::span<const Segment> path) {
    rank_ = &accounts_.ranks[streams_[stream].process];
    waits_ = waits;
    path_ = path;
    bin_ = accounts_.timeline.size() - 1;
    bin_start_ = start_ + static_cast<Time>(bin_) * bin_length_;
    next_span_.reset();
  }

  void piece(Time from, Time to, const Span* innermost, Activity activity) {
    add_time(rank_->activities[activity], to - from);
    if (!path_.empty() && path_.back().to > from) book_path(from, to, innermost, activity);
    if (!waits_.empty() && waits_.back().until > from) book_waits(from, to, innermost, activity);
    for (; from < bin_start_ && bin_ > 0; --bin_, bin_start_ -= bin_length_) {
      if (to <= bin_start_) continue;
      add_time(accounts_.timeline[bin_][activity], to - bin_start_);
      to = bin_start_;
    }
    add_time(accounts_.timeline[bin_][activity], to - from);
  }

  void span(const Span& span, Time exclusive, std::uint32_t /*depth*/) {
    SpanTotals& totals = accounts_.spans[span.name];
    ++totals.count;
    totals.open += span.open ? 1 : 0;
    add_time(totals.inclusive, span.end - span.start);
    add_time(totals.exclusive, exclusive);
    totals.longest = std::max(totals.longest, span.end - span.start);
    next_span_ = span.name;
  }

  void blocked_in(const Span& span, Time time) {
    add_time(accounts_.spans[span.name].blocked, time);
  }
  void without_processor(Time time) { add_time(rank_->run_queue, time); }

 private:
  /// Tells how much of the piece each interval covers, and drops those that no earlier piece meets.
  template <class Interval>
  static void overlap(std::span<const Interval>& intervals, Time Interval::*end, Time from, Time to,
                      auto found) {
    for (; !intervals.empty(); intervals = intervals.first(intervals.size() - 1)) {
      const Interval& last = intervals.back();
      const Time shared = std::min(to, last.*end) - std::max(from, last.from);
      if (shared > 0) found(last, shared);
      if (last.from < from) break;
    }
  }

  void book_path(Time from, Time to, const Span* innermost, Activity activity) {
    overlap(path_, &Segment::to, from, to, [&](const Segment&, Time time) {
      rank_->on_path += time;
      accounts_.on_path[activity] += time;
      if (innermost != nullptr) {
        accounts_.spans[innermost->name].on_path += time;
      } else if (next_span_) {
        accounts_.spans[*next_span_].on_path_before += time;
      } else {
        accounts_.on_path_after_last_span += time;
      }
    });
  }

  /// No time is lost while there is something else to do.
  void book_waits(Time from, Time to, const Span* innermost, Activity activity) {
    overlap(waits_, &Wait::until, from, to, [&](const Wait& wait, Time time) {
      if (activity != Activity::idle && activity != Activity::communicating) return;
      add_time(rank_->waited[wait.delay], time);
      add_time(accounts_.ranks[streams_[wait.cause].process].caused, time);
      add_time(accounts_.spans[innermost->name].waiting, time);
    });
  }

  const std::vector<trace::Stream>& streams_;
  Time start_;
  Time bin_length_;
  Accounts& accounts_;

  // Of the current stream, as far as the sweep has not passed them.
  RankTotals* rank_ = nullptr;
  std::span<const Wait> waits_;
  std::span<const Segment> path_;
  std::size_t bin_ = 0;
  Time bin_start_ = 0;
  std::optional<std::uint32_t> next_span_;
};

}  // namespace telltale::analysis::par
