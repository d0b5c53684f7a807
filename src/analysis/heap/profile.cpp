// Replays allocations, frees, moves and deaths.
#include "analysis/heap/profile.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/heap/ledger.hpp"
#include "analysis/lifetimes/address_map.hpp"
#include "analysis/lifetimes/events.hpp"
#include "domains/gc.hpp"
#include "domains/os.hpp"
#include "domains/reader.hpp"

namespace telltale::analysis::heap {
namespace {

namespace op = domains::heap;

class ObjectReplay {
 public:
  ObjectReplay(Ledger& ledger, Profile& profile) : ledger_(ledger), profile_(profile) {}

  void on(const op::Alloc& alloc) {
    allocate(alloc.address, {alloc.size, ledger_.origin_of(alloc.type, alloc.site, alloc.stack)},
             true);
  }
  void on(const op::Permanent& birth) {
    allocate(birth.address, {birth.size, ledger_.origin_of(birth.type, birth.site, 0)},
             birth.space != TELLTALE_HEAP_BOOT);
  }
  void on(const op::Free& free) { release(known(addresses_.remove(free.address))); }
  void on(const op::Reclaim& range) {
    addresses_.remove_range(range.start, range.size, [&](Index index) { release(index); });
  }
  void on(const op::Move& move) {
    if (const Index index = known(addresses_.remove(move.source))) {
      release(addresses_.exchange(move.address, index));
    }
  }
  void on(const op::Resize& resize) {
    on(op::Move{resize.source, resize.address});
    Object& object = objects_[addresses_.find(resize.address)];
    if (!object.live) return;
    if (resize.size > object.size) ledger_.add(object.origin, {resize.size - object.size, 0}, true);
    if (resize.size < object.size) ledger_.remove(object.origin, {object.size - resize.size, 0});
    object.size = resize.size;
  }
  void on(const op::Death& death) { end_life(known(addresses_.find(death.address))); }
  /// The rest have no bearing on who holds memory.
  void on(const auto& /*other*/) {}

 private:
  using Index = std::uint32_t;  ///< In `objects_`; 0 is none.
  struct Object {
    std::uint64_t size = 0;
    Ledger::OriginId origin = 0;
    bool live = true;
  };

  Index known(Index index) {
    profile_.unknown_frees += index == 0 ? 1 : 0;
    return index;
  }

  void allocate(std::uint64_t address, const Object& object, bool is_new) {
    if (spare_.empty()) {
      spare_.push_back(static_cast<Index>(objects_.size()));
      objects_.emplace_back();
    }
    const Index index = spare_.back();
    spare_.pop_back();
    release(addresses_.exchange(address, index));
    objects_[index] = object;
    ledger_.add(object.origin, {object.size, 1}, is_new);
  }

  void end_life(Index index) {
    Object& object = objects_[index];
    if (std::exchange(object.live, false)) ledger_.remove(object.origin, {object.size, 1});
  }

  void release(Index index) {
    if (index == 0) return;
    end_life(index);
    spare_.push_back(index);
    ++profile_.frees;
  }

  Ledger& ledger_;
  Profile& profile_;
  lifetimes::AddressMap addresses_;
  std::vector<Object> objects_{Object{.live = false}};
  std::vector<Index> spare_;
};

/// Between full collections a collected heap holds garbage too, so only their ends show what is
/// live. Has an entry, in order of time, for each process whose recorded heap is collected.
std::map<trace::ProcessId, std::vector<Time>> full_collections(const trace::Reader& reader) {
  std::map<trace::ProcessId, std::vector<Time>> ends;
  const auto add = [&](const trace::Event& event, bool full) {
    if (reader.processes()[event.process()].properties.contains("probe.malloc")) return;
    std::vector<Time>& own = ends[event.process()];
    if (full) own.push_back(threads::bounded_period(event).to);
  };
  domains::Reader<domains::gc::Collection>(reader).each(
      [&](const trace::Event& event, const auto& one) {
        add(event, one.generation < 0 && !event.open());
      });
  domains::Reader<op::CollectionEnd>(reader).each(
      [&](const trace::Event& event, const op::CollectionEnd& end) { add(event, end.complete); });
  for (auto& [process, times] : ends) std::ranges::sort(times);
  return ends;
}

/// By process.
std::vector<std::uint64_t> resident_peaks(const trace::Reader& reader, Period window) {
  std::vector<std::uint64_t> peaks(reader.processes().size());
  const auto raise = [&](const trace::Event& event, std::uint64_t size) {
    peaks[event.process()] = std::max(peaks[event.process()], size);
  };
  const trace::Filter filter{.from = window.from, .to = window.to};
  domains::Reader<domains::gc::Resident>(reader).each(
      filter,
      [&](const trace::Event& event, const auto& resident) { raise(event, resident.size); });
  domains::Reader<domains::os::Memory>(reader).each(
      filter,
      [&](const trace::Event& event, const auto& memory) { raise(event, memory.anonymous); });
  return peaks;
}

/// A host may record an old round again, so that it outlives a ring's wrap.
std::vector<Round> running_totals(const trace::Reader& reader, const trace::Filter& filter) {
  using Site = std::pair<std::uint32_t, std::uint32_t>;
  std::map<Time, std::map<Site, std::uint64_t>> recorded;
  domains::Reader<op::Held>(reader).each(
      filter, [&](const trace::Event& event, const op::Held& held) {
        recorded[bounded(event.time())][{held.site, held.stack}] = held.size;
      });
  std::vector<Round> rounds;
  std::map<Site, std::uint64_t> latest;
  std::vector<Round::Change> changes;
  for (const auto& [time, sizes] : recorded) {
    for (const auto& [site, bytes] : sizes) {
      const auto change = static_cast<std::int64_t>(bytes - std::exchange(latest[site], bytes));
      if (site != Site{}) changes.push_back({site.first, site.second, change});
    }
    if (sizes.contains({})) rounds.push_back({time, sizes.at({}), std::exchange(changes, {})});
  }
  return rounds;
}

/// Whether what is missing could pass for growth. A free that is lost looks like a leak; and with
/// no beginning, so does a cache that replaces its entries.
bool growth_is_in_doubt(const Profile& profile, std::span<const model::Limit* const> limits) {
  const double live = profile.total.at_end.objects;
  double missing = 0;
  for (const model::Limit* limit : limits) {
    if (limit->cause == model::Limit::Cause::tail_missing) continue;
    missing += limit->events != 0 ? static_cast<double>(limit->events) : HUGE_VAL;
  }
  return missing > live / 100 || static_cast<double>(profile.unknown_frees) > live / 2;
}

}  // namespace

std::vector<Profile> profile(const trace::Reader& reader, const Request& request) {
  auto streams_by_process = lifetimes::heap_streams(reader);
  if (request.process) {
    std::erase_if(streams_by_process,
                  [&](const auto& entry) { return entry.first != request.process; });
  }
  const std::map<trace::ProcessId, std::vector<Time>> collections = full_collections(reader);
  const std::vector<std::uint64_t> resident = resident_peaks(reader, request.window);
  std::vector<Profile> profiles;
  for (const auto& [id, streams] : streams_by_process) {
    Profile& one = profiles.emplace_back();
    one.process = id;
    one.peak_resident = resident[id];
    one.stack_interval = stack_interval_of(reader.processes()[id]);
  }
  request.cores.share_out(profiles.size(), [&](Tasks& tasks) {
    while (const auto number = tasks.take()) {
      Profile& one = profiles[*number];
      const trace::ProcessId id = one.process;
      Ledger ledger(reader.processes()[id], request.window,
                    collections.contains(id) ? std::optional(collections.at(id)) : std::nullopt,
                    one);
      ObjectReplay replay(ledger, one);
      lifetimes::HeapEvents source(reader, streams_by_process.at(id), request.window.to);
      for (auto events = source.next(); !events.empty(); events = source.next()) {
        for (const lifetimes::HeapEvent& event : events) {
          ledger.advance(event.time);
          event.pass_to(replay);
        }
        if (!request.progress || !tasks.is_first_thread()) continue;
        request.progress((static_cast<double>(*number) + source.progress()) /
                         static_cast<double>(profiles.size()));
      }
      ledger.finish();
    }
  });
  std::erase_if(profiles,
                [](const Profile& one) { return one.origins.empty() && one.unknown_frees == 0; });

  const model::Coverage coverage = model::Coverage(reader)
                                       .about({"heap.alloc", "heap.permanent", "heap.free",
                                               "heap.reclaim", "heap.move", "heap.death"})
                                       .during({all_time.from, request.window.to});
  for (Profile& one : profiles) {
    const std::vector<const model::Limit*> limits =
        lifetimes::missing_events(coverage.of(one.process));
    one.missing_events = !limits.empty();
    if (!growth_is_in_doubt(one, limits)) continue;
    one.rounds = running_totals(reader, {.streams = streams_by_process.at(one.process),
                                         .from = request.window.from,
                                         .to = request.window.to});
    one.growth_unseen = one.rounds.empty() && one.total.at_end.bytes >= least_growth;
  }
  std::ranges::stable_sort(profiles, std::greater{},
                           [](const Profile& one) { return one.total.at_peak.bytes; });
  return profiles;
}

}  // namespace telltale::analysis::heap
