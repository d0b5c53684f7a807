#include "analysis/heap/ledger.hpp"

#include <algorithm>

namespace telltale::analysis::heap {
namespace {

constexpr Time timeline_slices = 200;

}  // namespace

Ledger::Ledger(const trace::Process& process, Period window,
               std::optional<std::vector<Time>> round_times, Profile& profile)
    : profile_(profile) {
  const Period bounds = profile.bounds = threads::overlap(
      {bounded(process.start), bounded(process.end)}, {bounded(window.from), window.to});
  if (window.from != all_time.from) opens_at_ = window.from;
  slice_length_ = bounds.length() / timeline_slices + 1;
  slice_.time = bounds.from + slice_length_;
  if (!round_times) {
    round_times.emplace();
    for (Time i = 1; i <= timeline_slices; ++i)
      round_times->push_back(bounds.from + i * slice_length_ - 1);
  }
  for (const Time time : *round_times) {
    const Time earliest = round_times_.empty() ? bounds.from : round_times_.back() + slice_length_;
    if (time >= earliest && time <= bounds.to) round_times_.push_back(time);
  }
  std::ranges::reverse(round_times_);
}

Ledger::OriginId Ledger::origin_of(std::uint32_t type, std::uint32_t site, std::uint32_t stack) {
  const auto [entry, is_new] = ids_.try_emplace({type, site, stack}, profile_.origins.size());
  if (is_new) {
    profile_.origins.push_back({type, site, stack});
    accounts_.push_back({.peaks_seen = peaks_});
  }
  return entry->second;
}

void Ledger::finish() {
  advance(all_time.to);
  end_slice();
  for (OriginId id = 0; id < profile_.origins.size(); ++id) profile_.total += change(id).recorded;
}

void Ledger::pass_stops() {
  if (opens_at_ && now_ < *opens_at_) {
    next_stop_ = *opens_at_;
    return;
  }
  if (opens_at_) open_window();
  for (; !round_times_.empty() && round_times_.back() < now_; round_times_.pop_back()) {
    take_round(round_times_.back());
  }
  const auto in_last_slice = [&] { return std::ssize(profile_.timeline) + 1 == timeline_slices; };
  while (now_ >= slice_.time && !in_last_slice()) end_slice();
  next_stop_ = in_last_slice() ? all_time.to : slice_.time;
  if (!round_times_.empty()) next_stop_ = std::min(next_stop_, round_times_.back() + 1);
}

void Ledger::open_window() {
  opens_at_.reset();
  for (Origin& origin : profile_.origins)
    origin.recorded.allocated = origin.attributed.allocated = {};
  profile_.frees = 0;
  slice_.highest = slice_.live;
  set_peak(profile_.bounds.from);
}

void Ledger::end_slice() {
  profile_.timeline.push_back(slice_);
  slice_ = {slice_.time + slice_length_, slice_.live, slice_.live};
}

void Ledger::take_round(Time time) {
  Round round{time, slice_.live};
  for (const OriginId id : changed_) {
    const Origin& origin = profile_.origins[id];
    const std::uint64_t bytes = origin.attributed.at_end.bytes;
    const std::uint64_t before = std::exchange(accounts_[id].bytes_at_round, bytes);
    accounts_[id].changed = false;
    if (bytes == before) continue;
    round.changes.push_back({origin.site, origin.stack, static_cast<std::int64_t>(bytes - before)});
  }
  changed_.clear();
  profile_.rounds.push_back(std::move(round));
}

}  // namespace telltale::analysis::heap
