// The shadow heap as a graph, for those who ask what holds an object.
#include <algorithm>

#include "analysis/lifetimes/shadow_heap.hpp"

namespace telltale::lifetimes {

bool ShadowHeap::holds(const Root& root, Handle handle) const {
  switch (root.kind) {
    case Root::Kind::added:
      return is(handle, rooted);
    case Root::Kind::static_slot:
      return statics_.find(root.slot) == handle;
    case Root::Kind::fresh:
      return scans_ || is(handle, fresh);
    default:
      return true;
  }
}

Handle ShadowHeap::target(Handle handle, Slot slot) const {
  const Handle held = at(handle).slots.find(slot);
  if (!is(held, cell)) return held;
  const auto ephemeron = ephemerons_.find(held);
  return ephemeron != ephemerons_.end() ? ephemeron->second.value : 0;
}

std::uint32_t ShadowHeap::name_of(Handle handle, Slot slot) const {
  const auto own = object_names_.find(handle);
  if (own != object_names_.end() && own->second.find(slot) != 0) return own->second.find(slot);
  const auto shared = type_names_.find(at(handle).birth.type);
  return shared != type_names_.end() ? shared->second.find(slot) : 0;
}

void ShadowHeap::each_root(const std::function<void(Handle, const Root&)>& visit) const {
  statics_.each([&](std::uint64_t slot, Handle held) {
    visit(held, {Root::Kind::static_slot, slot});
  });
  for (Handle held = 1; held < flags_.size(); ++held) {
    if (is(held, permanent)) visit(held, {Root::Kind::permanent});
    if (is(held, rooted)) visit(held, {Root::Kind::added});
    if (is(held, fresh)) visit(held, {Root::Kind::fresh});
  }
  for (const Scan& scan : heaps_) {
    for (const std::vector<Handle>* list : {&scan.found, &scan.finding, &dropped_}) {
      for (const Handle held : *list) {
        const bool is_new = at(held).birth.serial > scan.last_serial;
        if (!is(held, cell)) visit(held, {is_new ? Root::Kind::fresh : Root::Kind::scanned});
      }
    }
  }
}

void ShadowHeap::each_reference(Handle handle,
                                const std::function<void(Slot, Handle, Handle)>& visit) const {
  at(handle).slots.each([&](Slot slot, Handle held) {
    if (!is(held, cell)) return visit(slot, held, 0);
    const auto ephemeron = ephemerons_.find(held);
    if (ephemeron != ephemerons_.end()) visit(slot, ephemeron->second.value, ephemeron->second.key);
  });
}

Path ShadowHeap::path_to(Handle handle) const {
  // Breadth first. For each object: the one before it on the path, or itself if it is a root.
  std::vector<Path::Step> before(flags_.size());
  std::vector<Handle> queue;
  std::vector<Root> roots;  // Of the first objects in `queue`.
  std::multimap<Handle, std::pair<Path::Step, Handle>> awaiting_key;
  const auto visit = [&](Path::Step from, Handle to) {
    if (before[to].object != 0) return false;
    before[to] = from;
    queue.push_back(to);
    return true;
  };
  each_root([&](Handle held, const Root& root) {
    if (visit({0, held}, held)) roots.push_back(root);
  });
  for (std::size_t next = 0; next < queue.size() && before[handle].object == 0; ++next) {
    const Handle from = queue[next];
    each_reference(from, [&](Slot slot, Handle to, Handle key) {
      if (key == 0 || before[key].object != 0) return void(visit({slot, from}, to));
      awaiting_key.insert({key, {{slot, from}, to}});
    });
    for (auto [entry, end] = awaiting_key.equal_range(from); entry != end; ++entry)
      visit(entry->second.first, entry->second.second);
  }

  Path path;
  if (before[handle].object == 0) return path;
  for (Handle step = handle;; step = before[step].object) {
    path.steps.push_back({before[step].slot, step});
    if (before[step].object == step) break;
  }
  std::reverse(path.steps.begin(), path.steps.end());
  path.root = roots[std::find(queue.begin(), queue.end(), path.steps[0].object) - queue.begin()];
  return path;
}

}  // namespace telltale::lifetimes
