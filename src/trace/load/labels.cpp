#include "trace/load/labels.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <tuple>
#include <unordered_map>
#include <utility>

namespace telltale::trace {
namespace {

using Version = Labels::Version;

std::size_t first_slot(std::uint64_t address, std::size_t slots) {
  return static_cast<std::size_t>((address * 0x9e3779b97f4a7c15) >> 32) & (slots - 1);
}

/// Replaces each move in `changes`, which are in order, by what it did to its two addresses.
void resolve_moves(std::vector<Version>& changes) {
  std::unordered_map<std::uint64_t, std::uint32_t> at_origins;
  for (const Version& version : changes) {
    if (version.change.from != 0) at_origins.emplace(version.change.from, 0);
  }
  const std::size_t count = at_origins.empty() ? 0 : changes.size();
  for (std::size_t i = 0; i < count; ++i) {
    format::LabelChange& change = changes[i].change;
    const std::uint64_t from = std::exchange(change.from, 0);
    if (from != 0) change.symbol = std::exchange(at_origins[from], 0);
    const auto origin = at_origins.find(change.address);
    if (origin != at_origins.end()) origin->second = change.symbol;
    if (from != 0 && from != change.address && change.symbol != 0) {
      Version removal = changes[i];
      removal.change.address = from;
      removal.change.symbol = 0;
      changes.push_back(removal);
    }
  }
}

/// A move cannot be made twice, so one that is among the `known` versions is dropped.
void drop_known_moves(std::vector<Version>& changes, const std::vector<Version>& known) {
  std::vector<std::uint64_t> serials(known.size());
  std::transform(known.begin(), known.end(), serials.begin(),
                 [](const Version& version) { return version.change.serial; });
  std::sort(serials.begin(), serials.end());
  std::erase_if(changes, [&](const Version& version) {
    return version.change.from != 0 &&
           std::binary_search(serials.begin(), serials.end(), version.change.serial);
  });
}

/// Of the changes with one serial a move comes first. The others are what it did, stored by a ring
/// or a cut that may no longer have the label that was moved, and so they have the last word.
auto application_order(const Version& version) {
  const format::LabelChange& change = version.change;
  return std::tuple(version.time, change.serial, ~change.from, change.address, change.symbol);
}

}  // namespace

void Labels::resolve(const Clock& clock, const Correction& correction) {
  if (unresolved_.empty()) return;
  std::vector<Version> changes = std::exchange(unresolved_, {});
  drop_known_moves(changes, versions_);
  changes.insert(changes.end(), versions_.begin(), versions_.end());
  versions_ = {};
  for (Version& version : changes) {
    const format::LabelChange& change = version.change;
    version.time = change.given != 0 ? clock.from_monotonic(static_cast<Time>(change.stamp))
                                     : clock.from_ticks(change.stamp);
    version.time = correction(version.time);
  }
  std::sort(changes.begin(), changes.end(), [](const Version& a, const Version& b) {
    return application_order(a) < application_order(b);
  });
  const auto copies = [](const Version& a, const Version& b) {
    return application_order(a) == application_order(b);
  };
  changes.erase(std::unique(changes.begin(), changes.end(), copies), changes.end());
  resolve_moves(changes);
  std::sort(changes.begin(), changes.end(), [](const Version& a, const Version& b) {
    return std::tie(a.change.address, a.time, a.change.serial, a.change.symbol) <
           std::tie(b.change.address, b.time, b.change.serial, b.change.symbol);
  });
  versions_ = std::move(changes);
  build_indexes();
}

bool Labels::is_over(const std::vector<Version>& versions, std::size_t i, Time time) {
  const Version& version = versions[i];
  const bool replaced = i + 1 < versions.size() && versions[i + 1].time < time &&
                        versions[i + 1].change.address == version.change.address;
  return replaced || (version.time < time && version.change.symbol == 0);
}

void Labels::forget_before(Time time) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < versions_.size(); ++i) {
    if (!is_over(versions_, i, time)) versions_[kept++] = versions_[i];
  }
  if (kept == versions_.size()) return;
  versions_.resize(kept);
  build_indexes();
}

void Labels::build_indexes() {
  const auto count = static_cast<std::uint32_t>(versions_.size());
  const auto starts_address = [&](std::uint32_t i) {
    return i == 0 || i == count || versions_[i].change.address != versions_[i - 1].change.address;
  };
  std::size_t addresses = 0;
  for (std::uint32_t i = 0; i < count; ++i) addresses += starts_address(i) ? 1 : 0;
  ranges_.assign(std::bit_ceil(2 * addresses + 1), {});
  by_place_.resize(count);
  std::iota(by_place_.begin(), by_place_.end(), 0);
  for (std::uint32_t first = 0, end = 1; end <= count; ++end) {
    if (!starts_address(end)) continue;
    std::size_t slot = first_slot(versions_[first].change.address, ranges_.size());
    while (ranges_[slot].second != 0) slot = (slot + 1) & (ranges_.size() - 1);
    ranges_[slot] = {first, end};
    std::sort(by_place_.begin() + first, by_place_.begin() + end, [&](auto a, auto b) {
      return std::tie(versions_[a].change.stream, versions_[a].change.sequence, a) <
             std::tie(versions_[b].change.stream, versions_[b].change.sequence, b);
    });
    first = end;
  }
}

std::pair<std::size_t, std::size_t> Labels::range_of(std::uint64_t address) const {
  if (ranges_.empty()) return {};
  std::size_t slot = first_slot(address, ranges_.size());
  while (ranges_[slot].second != 0 && versions_[ranges_[slot].first].change.address != address) {
    slot = (slot + 1) & (ranges_.size() - 1);
  }
  return ranges_[slot];
}

std::uint32_t Labels::symbol(std::uint64_t address, Time time, const Witness& witness) const {
  const auto [first, end] = range_of(address);
  if (first == end) return 0;
  // The versions before `passed` had been made by the time of the event.
  std::size_t passed = std::partition_point(versions_.data() + first, versions_.data() + end,
                                            [&](const Version& v) { return v.time <= time; }) -
                       versions_.data();
  if (witness.stream != 0) {
    const std::uint32_t* places = by_place_.data();
    const std::uint32_t* after = std::partition_point(places + first, places + end, [&](auto i) {
      return std::tie(versions_[i].change.stream, versions_[i].change.sequence) <=
             std::tie(witness.stream, witness.sequence);
    });
    const auto place_decides = [&](const Version& version) {
      return version.change.stream == witness.stream &&
             (version.time == time || (witness.trust_place && version.change.given == 0));
    };
    if (after != places + first && place_decides(versions_[after[-1]])) {
      passed = std::max<std::size_t>(passed, after[-1] + 1);
    }
    if (after != places + end && place_decides(versions_[*after])) {
      passed = std::min<std::size_t>(passed, *after);
    }
  }
  return passed == first ? 0 : versions_[passed - 1].change.symbol;
}

}  // namespace telltale::trace
