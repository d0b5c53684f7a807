// Fills in a profile from the blocks that come and go, be they objects or mappings.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "analysis/heap/profile.hpp"
#include "analysis/threads/timelines.hpp"

namespace telltale::analysis::heap {

inline Time bounded(Time time) {
  return std::clamp(time, -threads::farthest_time, threads::farthest_time);
}

class Ledger {
 public:
  using OriginId = std::uint32_t;  ///< An index in the profile's `origins`.

  /// Sets the profile's `bounds`. A round is taken at the end of each slice or, if `round_times`
  /// are given, just after those, which rise; but never twice in one slice.
  Ledger(const trace::Process& process, Period window, std::optional<std::vector<Time>> round_times,
         Profile& profile);

  /// Before each event. Times may step back.
  void advance(Time now) {
    now_ = now;
    if (now >= next_stop_) [[unlikely]] {
      pass_stops();
    }
  }

  OriginId origin_of(std::uint32_t type, std::uint32_t site, std::uint32_t stack);

  /// `is_new` is false for a block that was there before the program began.
  void add(OriginId id, Amount block, bool is_new = true) {
    Origin& origin = change(id);
    const Amount attributed = stands_for(block, origin.site, origin.stack, profile_.stack_interval);
    origin.recorded.at_end += block;
    origin.attributed.at_end += attributed;
    if (is_new) {
      origin.recorded.allocated += block;
      origin.attributed.allocated += attributed;
    }
    slice_.live += block.bytes;
    slice_.highest = std::max(slice_.highest, slice_.live);
    if (slice_.live > peak_) set_peak(now_);
  }

  void remove(OriginId id, Amount block) {
    Origin& origin = change(id);
    origin.recorded.at_end -= block;
    origin.attributed.at_end -=
        stands_for(block, origin.site, origin.stack, profile_.stack_interval);
    slice_.live -= block.bytes;
  }

  void finish();

 private:
  using OriginKey = std::array<std::uint32_t, 3>;
  struct HashOfKey {
    std::size_t operator()(const OriginKey& key) const {
      return (key[0] * 0x9e3779b97f4a7c15 + key[1]) * 0x9e3779b97f4a7c15 + key[2];
    }
  };
  struct Account {
    std::uint64_t peaks_seen = 0;
    std::uint64_t bytes_at_round = 0;
    bool changed = false;  ///< Since the last round, and so in `changed_`.
  };

  /// An origin that has not changed since the latest peak holds now what it held then. So each is
  /// copied only when it next changes, and a new peak costs nothing however many there are.
  Origin& change(OriginId id) {
    Origin& origin = profile_.origins[id];
    Account& account = accounts_[id];
    if (std::exchange(account.peaks_seen, peaks_) != peaks_) {
      origin.recorded.at_peak = origin.recorded.at_end;
      origin.attributed.at_peak = origin.attributed.at_end;
    }
    if (!std::exchange(account.changed, true)) changed_.push_back(id);
    return origin;
  }
  void set_peak(Time time) {
    peak_ = slice_.live;
    profile_.peak_time = time;
    ++peaks_;
  }

  void pass_stops();
  void open_window();
  void end_slice();
  void take_round(Time time);

  Profile& profile_;
  Time now_ = 0;
  Time next_stop_ = all_time.from;  ///< Before this, time passes with nothing to do.
  std::optional<Time> opens_at_;    ///< Until the window has opened.
  Time slice_length_ = 0;
  Slice slice_;
  std::vector<Time> round_times_;  ///< Those to come, the next last.
  std::unordered_map<OriginKey, OriginId, HashOfKey> ids_;
  std::vector<Account> accounts_;  ///< By origin.
  std::vector<OriginId> changed_;
  std::uint64_t peak_ = 0;
  std::uint64_t peaks_ = 0;  ///< How often `peak_` has been set.
};

}  // namespace telltale::analysis::heap
