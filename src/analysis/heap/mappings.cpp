// Replays the mappings that a program made outside its allocator.
#include <algorithm>
#include <map>

#include "analysis/heap/ledger.hpp"
#include "domains/heap.hpp"
#include "domains/reader.hpp"

namespace telltale::analysis::heap {
namespace {

class MappingReplay {
 public:
  MappingReplay(const trace::Process& process, Period window, Profile& profile)
      : ledger(process, window, std::nullopt, profile) {}

  void on(const domains::heap::Map& map) {
    unmap(map.start, map.size);
    insert(map.start, {room(map.start, map.size), ledger.origin_of(0, 0, map.stack), map.usable});
  }
  void on(const domains::heap::Unmap& range) { unmap(range.start, range.size); }
  void on(const domains::heap::Remap& remap) {
    const auto source = split_at(remap.source);
    const bool known = source != ranges_.end() && source->first == remap.source;
    Range moved = known ? source->second : Range{};
    unmap(remap.source, remap.source_size);
    unmap(remap.start, remap.size);
    moved.size = room(remap.start, remap.size);
    if (known) insert(remap.start, moved);
  }
  void on(const domains::heap::Protect& protect) {
    const auto [first, last] = inside(protect.start, protect.size);
    for (auto entry = first; entry != last; ++entry) {
      Range& range = entry->second;
      if (std::exchange(range.usable, protect.usable) == protect.usable) continue;
      range.usable ? ledger.add(range.origin, range.amount())
                   : ledger.remove(range.origin, range.amount());
    }
  }

  Ledger ledger;

 private:
  struct Range {
    std::uint64_t size = 0;
    Ledger::OriginId origin = 0;
    bool usable = false;
    double share = 1;  ///< Of the mapping that it was cut from.

    [[nodiscard]] Amount amount() const { return {size, share}; }
  };
  using Ranges = std::map<std::uint64_t, Range>;  ///< By start. None is empty, and no two overlap.

  /// As much of `size` as the addresses have room for.
  static std::uint64_t room(std::uint64_t start, std::uint64_t size) {
    return std::min(size, ~start);
  }

  /// The first range that starts at or after `address`, once none straddles it.
  Ranges::iterator split_at(std::uint64_t address) {
    const auto next = ranges_.lower_bound(address);
    if (next == ranges_.begin()) return next;
    auto& [start, head] = *std::prev(next);
    if (start + head.size <= address) return next;
    Range tail = head;
    tail.size -= address - start;
    tail.share *= static_cast<double>(tail.size) / static_cast<double>(head.size);
    head.size -= tail.size;
    head.share -= tail.share;
    return ranges_.emplace_hint(next, address, tail);
  }

  std::pair<Ranges::iterator, Ranges::iterator> inside(std::uint64_t start, std::uint64_t size) {
    const auto last = split_at(start + room(start, size));
    return {split_at(start), last};
  }

  void unmap(std::uint64_t start, std::uint64_t size) {
    const auto [first, last] = inside(start, size);
    for (auto entry = first; entry != last; ++entry) {
      if (entry->second.usable) ledger.remove(entry->second.origin, entry->second.amount());
    }
    ranges_.erase(first, last);
  }

  void insert(std::uint64_t start, const Range& range) {
    if (range.size == 0) return;
    ranges_.emplace(start, range);
    if (range.usable) ledger.add(range.origin, range.amount());
  }

  Ranges ranges_;
};

}  // namespace

std::map<trace::ProcessId, Profile> profile_mappings(const trace::Reader& reader, Period window) {
  const domains::Reader<domains::heap::Map> maps(reader);
  const domains::Reader<domains::heap::Unmap> unmaps(reader);
  const domains::Reader<domains::heap::Remap> remaps(reader);
  const domains::Reader<domains::heap::Protect> protections(reader);
  std::map<trace::ProcessId, Profile> profiles;
  if (maps.count() == 0) return profiles;

  std::map<trace::ProcessId, MappingReplay> replays;
  trace::EventCursor cursor =
      reader.events({.types = types_of(maps, unmaps, remaps, protections), .to = window.to});
  while (const trace::Event* event = cursor.next()) {
    const trace::ProcessId id = event->process();
    MappingReplay& replay =
        replays.try_emplace(id, reader.processes()[id], window, profiles[id]).first->second;
    replay.ledger.advance(event->time());
    if (maps.matches(event->type())) replay.on(maps(*event));
    if (unmaps.matches(event->type())) replay.on(unmaps(*event));
    if (remaps.matches(event->type())) replay.on(remaps(*event));
    if (protections.matches(event->type())) replay.on(protections(*event));
  }
  for (auto& [id, replay] : replays) {
    replay.ledger.finish();
    profiles[id].process = id;
  }
  std::erase_if(profiles, [](const auto& entry) { return entry.second.total.at_peak.bytes == 0; });
  return profiles;
}

}  // namespace telltale::analysis::heap
