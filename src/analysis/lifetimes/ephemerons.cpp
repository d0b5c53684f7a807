// An ephemeron's value lives while both its cell and its key do, so by that reference it dies with
// the earlier of the two. A collection dates the latest deaths first: the reference is followed
// when it comes to the second of them, or to one while the other lives on.
#include "analysis/lifetimes/shadow_heap.hpp"

namespace telltale::lifetimes {

void ShadowHeap::on(const op::StoreEphemeron& store) {
  const Handle holder = use(store.object);
  const Handle key = use(store.key);
  const Handle value = key != 0 && holder != 0 ? acquire(store.target, holder) : 0;
  if (!has_graph_ || holder == 0) return references_changed();
  Handle made = 0;
  if (value != 0) {
    made = take_handle();
    at(made) = {
        .references = 1, .slots = {}, .stamp = now_, .birth = {.heap = at(holder).birth.heap}};
    flags_[made] = alive | cell | conditional;
    ++living_;
    ephemerons_[made] = {key, value};
    cells_by_key_[key].insert(made);
    set(key, conditional);
    set(value, revivable);
  }
  if (key != 0) set(key, revivable);
  if (key != 0 && key != holder) end_freshness(key);
  lose(at(holder).slots.exchange(store.slot, made));
  tell_store(holder, store.slot, made);
  references_changed();
}

/// Those of the unbroken ephemerons that have this cell or key.
std::vector<Handle> ShadowHeap::cells_of(Handle handle) const {
  if (ephemerons_.contains(handle)) return {handle};
  const auto cells = cells_by_key_.find(handle);
  if (cells == cells_by_key_.end()) return {};
  return {cells->second.begin(), cells->second.end()};
}

// What is spared has no date yet, so its partner must wait too, to be dated in the same collection.
void ShadowHeap::reach_through_ephemerons(Handle handle, bool sparing) {
  for (const Handle each : cells_of(handle)) {
    const auto [key, value] = ephemerons_.at(each);
    if (sparing) reach(each == handle ? key : each);
    if (is(each, reached) && is(key, reached)) reach(value);
  }
}

std::vector<Handle> ShadowHeap::break_ephemerons(Handle handle) {
  std::vector<Handle> values;
  for (const Handle each : cells_of(handle)) {
    const auto [key, value] = ephemerons_.at(each);
    if (is(each == handle ? key : each, condemned)) continue;
    values.push_back(value);
    ephemerons_.erase(each);
    const auto cells = cells_by_key_.find(key);
    cells->second.erase(each);
    if (cells->second.empty()) cells_by_key_.erase(cells);
  }
  return values;
}

}  // namespace telltale::lifetimes
