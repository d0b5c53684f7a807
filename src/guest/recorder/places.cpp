#include "guest/recorder/places.hpp"

#include <new>

namespace telltale::recorder {
namespace {

/// The ids of the threads that hold a recording. One that exits leaves its id behind.
class Holders {
 public:
  /// Null if there is no room; the recording is then held for good.
  ring::Shared<pid_t>* add(pid_t thread) {
    constexpr int most_tries = 64;
    for (int tries = 0; tries < most_tries; ++tries) {
      ring::Shared<pid_t>& entry = threads_[next_.add(1) % threads_.size()];
      const pid_t before = entry.load();
      if ((before == 0 || !ring::thread_lives(before)) && entry.replace(before, thread)) {
        return &entry;
      }
    }
    overflowed_.store(true);
    return nullptr;
  }

  [[nodiscard]] bool any_but(const ring::Shared<pid_t>* own) {
    for (auto& entry : std::span(threads_).first(std::min(next_.load(), threads_.size()))) {
      const pid_t thread = entry.load();
      if (thread == 0 || &entry == own) continue;
      if (ring::thread_lives(thread)) return true;
      entry.replace(thread, 0);
    }
    return overflowed_.load();
  }

 private:
  ring::Shared<std::size_t> next_;
  ring::Shared<bool> overflowed_;
  std::array<ring::Shared<pid_t>, 8192> threads_;
};

struct Place {
  alignas(Recording) std::array<std::uint8_t, sizeof(Recording)> recording;
  format::Buffer region;  ///< Of the last ring here.
  ring::Shared<bool> in_use;
  Place* next;
  Holders holders;
};

ring::Shared<Place*> first_place;

Place& place_of(const Recording& recording) {
  return *reinterpret_cast<Place*>(const_cast<Recording*>(&recording));
}

Place* take_earlier_place(std::size_t ring_size) {
  for (Place* place = first_place.load(); place != nullptr; place = place->next) {
    // Pairs with the store in give_back_place.
    if (place->in_use.get() || place->in_use.exchange(true)) continue;
    const bool fits = place->region.empty() || place->region.size() >= ring_size;
    if (fits && !place->holders.any_but(nullptr)) return place;
    place->in_use.store(false);
  }
  return nullptr;
}

Place* add_place() {
  auto* const place = reinterpret_cast<Place*>(ring::map_private(sizeof(Place)).data());
  if (place == nullptr) return nullptr;
  place->in_use.set(true);
  do {
    place->next = first_place.load();
  } while (!first_place.replace(place->next, place));
  return place;
}

}  // namespace

Recording* take_place(std::size_t ring_size) {
  Place* place = take_earlier_place(ring_size);
  if (place == nullptr) place = add_place();
  if (place == nullptr) return nullptr;
  auto* const recording = new (place->recording.data()) Recording;
  recording->storage.use_region(place->region);
  return recording;
}

void give_back_place(Recording& recording) {
  Place& place = place_of(recording);
  place.region = recording.storage.region();
  place.in_use.store(false);
}

void let_go() {
  set_thread_cursor(nullptr);
  this_thread.held = nullptr;
  // Pairs with the loads in any_but: all that this thread did there comes before the place's reuse.
  if (ring::Shared<pid_t>* const entry = std::exchange(this_thread.hold, nullptr)) entry->store(0);
}

Recording* hold_current_recording() {
  const ring::Shield shield;
  // A recording is unpublished before its holders are counted, and all four steps are sequentially
  // consistent. So either that sees this thread or this sees that the recording has gone.
  for (Recording* recording = host.recording.load(); recording != nullptr;
       recording = host.recording.load()) {
    if (recording == this_thread.held) return recording;
    let_go();
    this_thread.hold = place_of(*recording).holders.add(ring::thread_id());
    this_thread.held = recording;
  }
  return nullptr;
}

NestedCalls::~NestedCalls() {
  if (this_thread.held != held_) let_go();
  this_thread.held = held_;
  this_thread.hold = hold_;
}

bool is_held_by_another(const Recording& recording) {
  return place_of(recording).holders.any_but(this_thread.hold);
}

}  // namespace telltale::recorder
