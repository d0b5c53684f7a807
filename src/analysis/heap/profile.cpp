#include "analysis/heap/profile.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <unordered_map>

#include "analysis/lifetimes/address_map.hpp"
#include "analysis/lifetimes/events.hpp"
#include "telltale/heap.h"

namespace telltale::analysis::heap {
namespace {

using lifetimes::HeapEvent;
using lifetimes::Op;

constexpr trace::Time timeline_slices = 200;

class HeapReplay {
 public:
  HeapReplay(const trace::Process& process, Profile& profile)
      : profile_(profile), slice_length_((process.end - process.start) / timeline_slices + 1) {
    slice_.time = process.start + slice_length_;
  }

  void apply(const HeapEvent& event) {
    while (event.time >= slice_.time && profile_.timeline.size() + 1 < timeline_slices) end_slice();
    switch (event.op) {
      case Op::alloc:
      case Op::permanent:
        return allocate(event);
      case Op::free:
        return release(known(addresses_.remove(event.object)));
      case Op::reclaim:
        return addresses_.remove_range(event.object, event.size,
                                       [&](std::uint32_t index) { release(index); });
      case Op::move:
        if (const std::uint32_t index = known(addresses_.remove(event.target))) {
          release(addresses_.exchange(event.object, index));
        }
        return;
      case Op::death:
        return end_life(known(addresses_.find(event.object)));
      default:
        return;
    }
  }

  void finish() {
    while (profile_.timeline.size() < timeline_slices) end_slice();
    for (std::uint32_t origin = 0; origin < profile_.origins.size(); ++origin) {
      profile_.total += settle(origin).recorded;
    }
  }

 private:
  struct Object {
    std::uint64_t size = 0;
    std::uint32_t origin = 0;
    bool live = false;
  };
  using OriginKey = std::array<std::uint32_t, 3>;
  struct HashOfKey {
    std::size_t operator()(const OriginKey& key) const {
      return (key[0] * 0x9e3779b97f4a7c15 + key[1]) * 0x9e3779b97f4a7c15 + key[2];
    }
  };

  std::uint32_t known(std::uint32_t index) {
    profile_.unknown_frees += index == 0 ? 1 : 0;
    return index;
  }

  std::uint32_t origin_of(const HeapEvent& event) {
    const OriginKey key{static_cast<std::uint32_t>(event.type),
                        static_cast<std::uint32_t>(event.site),
                        static_cast<std::uint32_t>(event.stack)};
    const auto [entry, is_new] = origin_numbers_.try_emplace(key, profile_.origins.size());
    if (is_new) {
      profile_.origins.push_back({key[0], key[1], key[2]});
      peaks_seen_.push_back(peaks_);
    }
    return entry->second;
  }

  /// An origin that has not changed since the latest peak holds now what it held then. So each is
  /// copied only when it next changes, and a new peak costs nothing however many there are.
  Origin& settle(std::uint32_t number) {
    Origin& origin = profile_.origins[number];
    if (std::exchange(peaks_seen_[number], peaks_) != peaks_) {
      origin.recorded.at_peak = origin.recorded.at_end;
      origin.attributed.at_peak = origin.attributed.at_end;
    }
    return origin;
  }

  /// A stack is taken with probability size / interval; dividing by that leaves no bias.
  [[nodiscard]] Amount stands_for(const Origin& origin, std::uint64_t size) const {
    const std::uint64_t interval = profile_.stack_interval;
    if (interval == 0 || origin.site != 0) return {size, 1};
    if (origin.stack == 0) return {};
    if (size >= interval || size == 0) return {size, 1};
    return {interval, static_cast<double>(interval) / static_cast<double>(size)};
  }

  void allocate(const HeapEvent& event) {
    if (spare_.empty()) {
      spare_.push_back(static_cast<std::uint32_t>(objects_.size()));
      objects_.emplace_back();
    }
    const std::uint32_t index = spare_.back();
    spare_.pop_back();
    release(addresses_.exchange(event.object, index));
    objects_[index] = {event.size, origin_of(event), true};

    Origin& origin = settle(objects_[index].origin);
    const Amount recorded{event.size, 1};
    const Amount attributed = stands_for(origin, event.size);
    origin.recorded.at_end += recorded;
    origin.attributed.at_end += attributed;
    if (event.op == Op::alloc || event.detail != TELLTALE_HEAP_BOOT) {
      origin.recorded.allocated += recorded;
      origin.attributed.allocated += attributed;
    }
    slice_.live += event.size;
    slice_.highest = std::max(slice_.highest, slice_.live);
    if (slice_.live > peak_) {
      peak_ = slice_.live;
      profile_.peak_time = event.time;
      ++peaks_;
    }
  }

  void end_life(std::uint32_t index) {
    Object& object = objects_[index];
    if (!std::exchange(object.live, false)) return;
    Origin& origin = settle(object.origin);
    origin.recorded.at_end -= {object.size, 1};
    origin.attributed.at_end -= stands_for(origin, object.size);
    slice_.live -= object.size;
  }

  void release(std::uint32_t index) {
    if (index == 0) return;
    end_life(index);
    spare_.push_back(index);
    ++profile_.frees;
  }

  void end_slice() {
    profile_.timeline.push_back(slice_);
    slice_ = {slice_.time + slice_length_, slice_.live, slice_.live};
  }

  Profile& profile_;
  trace::Time slice_length_;
  Slice slice_;
  lifetimes::AddressMap addresses_;  ///< To indexes in `objects_`, of which 0 is none.
  std::vector<Object> objects_{1};
  std::vector<std::uint32_t> spare_;
  std::unordered_map<OriginKey, std::uint32_t, HashOfKey> origin_numbers_;
  std::uint64_t peak_ = 0;
  std::uint64_t peaks_ = 0;
  std::vector<std::uint64_t> peaks_seen_;  ///< By origin.
};

std::uint64_t stack_interval_of(const trace::Process& process) {
  std::uint64_t interval = 0;
  if (const auto property = process.properties.find("heap.stack_interval");
      property != process.properties.end()) {
    const std::string& text = property->second;
    std::from_chars(text.data(), text.data() + text.size(), interval);
  }
  return interval;
}

bool lacks_events(const trace::Reader& reader, trace::ProcessId process) {
  const std::vector<trace::Setting>& settings = reader.processes()[process].settings;
  return std::any_of(reader.gaps().begin(), reader.gaps().end(),
                     [&](const trace::Gap& gap) { return gap.process == process; }) ||
         std::any_of(settings.begin(), settings.end(), [&](const trace::Setting& setting) {
           return setting.sample_every > 1 && reader.types()[setting.type].domain() == "heap";
         });
}

}  // namespace

std::vector<Profile> profile(const trace::Reader& reader,
                             const std::function<void(double)>& progress) {
  std::vector<Profile> profiles;
  const std::size_t count = reader.processes().size();
  for (trace::ProcessId id = 0; id < count; ++id) {
    Profile one;
    one.process = id;
    one.stack_interval = stack_interval_of(reader.processes()[id]);
    one.missing_events = lacks_events(reader, id);
    HeapReplay replay(reader.processes()[id], one);
    lifetimes::HeapEvents source(reader, id);
    for (auto events = source.next(); !events.empty(); events = source.next()) {
      for (const HeapEvent& event : events) replay.apply(event);
      if (progress) progress((id + source.progress()) / static_cast<double>(count));
    }
    replay.finish();
    if (!one.origins.empty() || one.unknown_frees != 0) profiles.push_back(std::move(one));
  }
  std::stable_sort(profiles.begin(), profiles.end(), [](const Profile& a, const Profile& b) {
    return a.total.at_peak.bytes > b.total.at_peak.bytes;
  });
  return profiles;
}

}  // namespace telltale::analysis::heap
