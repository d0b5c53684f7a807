// A two-generation collector of objects that each live for a fixed amount of allocation, recorded
// through gc.hpp. Usage: toy_collector NURSERY_OBJECTS EVENTS_PER_OBJECT.
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "telltale/gc.hpp"

namespace {

namespace gc = telltale::gc;

constexpr std::uint64_t object_size = 64;
constexpr std::uint64_t lifetime = 500;

/// An object is the count of allocations at which it dies.
using Generation = std::vector<std::uint64_t>;

void collect(Generation& young, Generation& old, std::uint64_t now) {
  const bool full = old.size() > 10 * lifetime;
  const auto is_dead = [&](std::uint64_t death) { return death <= now; };
  {
    const gc::Pause pause;
    gc::safepoint(1);
    gc::arrival();
    gc::Collection collection("nursery full", full ? gc::full : 0);
    const gc::Phase phase("copy");
    gc::Worker worker(0);
    const std::uint64_t condemned = young.size() + (full ? old.size() : 0);
    const std::uint64_t freed =
        std::erase_if(young, is_dead) + (full ? std::erase_if(old, is_dead) : 0);
    collection.yielded(condemned * object_size, (condemned - freed) * object_size,
                       young.size() * object_size);
    worker.processed(condemned * object_size);
    old.insert(old.end(), young.begin(), young.end());
    young.clear();
  }
  gc::heap("old", old.size() * object_size);
  gc::allocated(now * object_size);
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 3) return 2;
  const std::uint64_t nursery = std::strtoull(arguments[1], nullptr, 10);
  const std::uint64_t chatter = std::strtoull(arguments[2], nullptr, 10);
  Generation young;
  Generation old;
  std::uint64_t collections = 0;
  for (std::uint64_t now = 1; now <= 200'000; ++now) {
    young.push_back(now + lifetime);
    for (std::uint64_t i = 0; i < chatter; ++i) gc::generation(0, now, i);
    if (young.size() == nursery) collect(young, old, now), ++collections;
  }
  std::printf("{\"collections\": %lu}\n", collections);
}
