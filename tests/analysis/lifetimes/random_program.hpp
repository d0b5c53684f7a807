// A seeded program on a simulated runtime that makes no mistake. It only touches what it can reach
// by walking from a root, and its collector marks, moves, frees and hands addresses out again.
#pragma once

#include <algorithm>
#include <functional>
#include <random>
#include <set>

#include "analysis/lifetimes/heap_trace.hpp"

namespace telltale::lifetimes::testing {

struct ProgramShape {
  unsigned seed = 0;
  int steps = 600;
  bool scans = false;
  bool weak = false;
  /// Their clocks are far apart, so only tickets give the order. The program is the same for any
  /// number.
  std::size_t threads = 1;
  bool ephemerons = false;
  bool reshapes = false;  ///< Objects are resized, and ranges of slots cleared.
  bool interior = false;
  std::size_t heaps = 1;  ///< Each is a program of its own.
  int snapshot_at = 0;    ///< The step before which nothing is recorded.
};

class RandomProgram {
 public:
  using Index = std::size_t;  // In order of birth; 0 is null.
  static constexpr std::size_t fields = 3;
  static constexpr std::size_t elements = 12;
  static constexpr std::size_t type_slot = fields + elements;

  struct Object {
    std::uint64_t address = 0;
    std::uint64_t size = 0;
    Space space = Space::ordinary;
    std::array<Index, type_slot + 1> slots{};
    std::array<Index, type_slot + 1> keys{};  ///< Of the slots that are ephemerons.
  };

  RandomProgram(HeapTrace& out, const ProgramShape& shape, std::uint64_t heap = 0)
      : out_(out), shape_(shape), random_(shape.seed + 7919 * heap), base_(heap << 40) {}

  void run() {
    out_.is_muted = shape_.snapshot_at != 0;
    for (int count = 0; count < shape_.steps; ++count) {
      if (count == shape_.snapshot_at) begin_recording();
      step();
    }
  }

  void step() {
    if (below(6) == 0) switch_thread(below(16) % shape_.threads);
    take_step();
    if (below(10) == 0) scan();
    if (below(60) == 0) collect();
  }

  void snapshot() {
    const auto is_there = [&](Index object) { return unreclaimed_.contains(object); };
    out_.emit(telltale_heap_snapshot_begin_type);
    for (const Index object : unreclaimed_)
      out_.emit(telltale_heap_snapshot_object_type, {at(object), objects_[object].size, 0, 0});
    for (const Index holder : unreclaimed_) {
      for (std::size_t slot = 0; slot <= type_slot; ++slot) {
        const Index target = objects_[holder].slots[slot], key = objects_[holder].keys[slot];
        if (target == 0 || (key != 0 && !is_there(key))) continue;
        out_.emit(telltale_heap_snapshot_reference_type,
                  {at(holder), slot_number(slot), 0, inside(target), at(key)});
      }
    }
    const auto state = [&](Index root, telltale_heap_root_sort sort, std::uint64_t slot = 0) {
      out_.emit(telltale_heap_snapshot_root_type, {inside(root), static_cast<int>(sort), slot, 0});
    };
    for (const Index root : roots_)
      state(root, shape_.scans ? TELLTALE_HEAP_SCANNED : TELLTALE_HEAP_ADDED);
    for (const Index root : permanent_) state(root, TELLTALE_HEAP_ADDED);
    for (std::size_t slot = 0; slot < statics_.size(); ++slot)
      state(statics_[slot], TELLTALE_HEAP_STATIC, base_ + slot);
    for (const Index weak : weak_) {
      if (weak != 0) out_.emit(telltale_heap_store_weak_type, {0, 0, at(weak)});
    }
    out_.emit(telltale_heap_snapshot_end_type);
  }

  [[nodiscard]] const std::vector<Object>& objects() const { return objects_; }

  /// What is reachable without passing through `avoided`, and null. An ephemeron's key counts if it
  /// is among those, or among `keys`.
  [[nodiscard]] std::set<Index> mark(Index avoided = 0, const std::set<Index>& keys = {}) const {
    std::vector<Index> waiting = roots_;
    waiting.insert(waiting.end(), statics_.begin(), statics_.end());
    waiting.insert(waiting.end(), permanent_.begin(), permanent_.end());
    std::set<Index> marked{0};
    std::multimap<Index, Index> values_by_key;
    while (!waiting.empty()) {
      const Index object = waiting.back();
      waiting.pop_back();
      if (object == avoided || !marked.insert(object).second) continue;
      for (auto [entry, end] = values_by_key.equal_range(object); entry != end; ++entry)
        waiting.push_back(entry->second);
      for (std::size_t slot = 0; slot <= type_slot; ++slot) {
        const Index target = objects_[object].slots[slot], key = objects_[object].keys[slot];
        if (target == 0) continue;
        if (marked.contains(key) || keys.contains(key)) {
          waiting.push_back(target);
        } else {
          values_by_key.emplace(key, target);
        }
      }
    }
    return marked;
  }

  /// Called just before an object is born with this size, or grows to it. A new object is not yet
  /// reachable, and its own `size` is 0.
  std::function<void(Index object, std::uint64_t size)> before_allocation = [](auto, auto) {};

 private:
  static constexpr std::uint64_t spacing = 8192;

  static std::uint32_t slot_number(std::size_t slot) {
    if (slot == type_slot) return class_slot;
    return slot < fields ? 8 * slot : TELLTALE_HEAP_ELEMENT + (slot - fields);
  }

  void begin_recording() {
    out_.is_muted = false;
    if (shape_.snapshot_at != 0) snapshot();
    if (shape_.interior) out_.emit(telltale_heap_interior_type);
  }

  std::size_t below(std::size_t limit) { return random_() % limit; }
  std::uint64_t at(Index object) { return objects_[object].address; }

  std::uint64_t inside(Index object) {
    return at(object) + (shape_.interior && object != 0 ? below(objects_[object].size) : 0);
  }
  std::uint64_t some_size() {
    return shape_.reshapes && below(40) == 0 ? 1 + below(spacing) : 8 * (type_slot + below(20));
  }

  void take_step() {
    const std::size_t choice = below(100);
    if (choice < 22 || roots_.empty()) {
      allocate();
    } else if (choice >= 50 && choice < 58 && shape_.ephemerons) {
      store_ephemeron();
    } else if (choice >= 44 && choice < 50 && shape_.reshapes) {
      choice < 48 ? resize() : clear();
    } else if (choice < 24) {
      chain(below(2) == 0);
    } else if (choice < 58) {
      const Index holder = reachable();
      const Index target = below(5) == 0 ? 0 : reachable();
      store(holder, below(below(2) == 0 ? fields : type_slot + 1), target);
    } else if (choice < 64) {
      add_root(reachable());
    } else if (choice < 67) {
      const std::size_t slot = below(statics_.size());
      statics_[slot] = below(2) == 0 ? 0 : reachable();
      out_.emit(telltale_heap_store_static_type, {base_ + slot, inside(statics_[slot])});
    } else if (choice < 70) {
      copy();
    } else if (choice < 72) {
      swap_root();
    } else if (choice < 76 && shape_.weak) {
      use_weak_reference();
    } else {
      remove_root(below(roots_.size()));
      if (roots_.size() > 12) remove_root(0);
    }
  }

  Index reachable() {
    Index object = roots_[below(roots_.size())];
    for (std::size_t hops = below(20); hops != 0; --hops) {
      const std::size_t slot = below(type_slot + 1);
      const Index next = objects_[object].slots[slot], key = objects_[object].keys[slot];
      if (next != 0 && (key == 0 || mark().contains(key))) object = next;
    }
    return object;
  }

  std::uint64_t take_address() {
    if (spare_.empty()) return top_ += spacing;
    std::swap(spare_[below(spare_.size())], spare_.back());
    const std::uint64_t address = spare_.back();
    spare_.pop_back();
    return address;
  }

  Index allocate() {
    const Index object = objects_.size();
    objects_.push_back({take_address()});
    unreclaimed_.insert(object);
    const std::uint64_t size = some_size();
    const Space space = objects_[object].space =
        below(150) == 0 ? static_cast<Space>(1 + below(2)) : Space::ordinary;
    before_allocation(object, size);
    objects_[object].size = size;
    if (space != Space::ordinary) {
      out_.emit(telltale_heap_permanent_type, {at(object), size, 0, 0, static_cast<int>(space)});
      permanent_.push_back(object);
    } else {
      out_.alloc(at(object), size);
    }
    add_root(object);
    return object;
  }

  void chain(bool closed) {
    const Index first = allocate();
    Index last = first;
    for (std::size_t length = below(40); length != 0; --length) {
      const Index next = allocate();
      store(last, 0, next);
      remove_root(roots_.size() - 1);
      last = next;
    }
    if (closed) store(last, 0, first);
  }

  void store(Index holder, std::size_t slot, Index target) {
    objects_[holder].slots[slot] = target;
    objects_[holder].keys[slot] = 0;
    if (slot < fields) return out_.store(at(holder), 8 * slot, inside(target));
    if (slot == type_slot)
      return out_.emit(telltale_heap_store_class_type, {at(holder), inside(target)});
    out_.emit(telltale_heap_store_element_type, {at(holder), slot - fields, inside(target)});
  }

  void store_ephemeron() {
    const Index holder = reachable(), key = reachable(), value = reachable();
    const std::size_t slot = below(type_slot);
    objects_[holder].slots[slot] = value;
    objects_[holder].keys[slot] = key;
    out_.emit(telltale_heap_store_ephemeron_type,
              {at(holder), slot_number(slot), at(key), inside(value)});
  }

  void resize() {
    const Index index = reachable();
    if (objects_[index].space != Space::ordinary) return;
    const std::uint64_t size = some_size(), source = at(index);
    if (size > objects_[index].size) before_allocation(index, size);
    Object& object = objects_[index];
    if (below(2) == 0) spare_.push_back(std::exchange(object.address, take_address()));
    out_.emit(telltale_heap_resize_type,
              {source, std::exchange(object.size, size), object.address, size});
  }

  void clear() {
    Object& holder = objects_[reachable()];
    const std::size_t first = fields + below(elements), count = below(type_slot - first + 1);
    std::fill_n(&holder.slots[first], count, 0);
    out_.emit(telltale_heap_clear_type, {holder.address, slot_number(first), count});
  }

  void copy() {
    const Index to = reachable();
    const Index from = below(2) == 0 ? to : reachable();
    const std::size_t count = below(elements);
    const std::size_t to_first = below(elements - count + 1);
    const std::size_t from_first = below(elements - count + 1);
    const Object old = objects_[from];
    std::copy_n(&old.slots[fields + from_first], count, &objects_[to].slots[fields + to_first]);
    std::copy_n(&old.keys[fields + from_first], count, &objects_[to].keys[fields + to_first]);
    out_.emit(telltale_heap_copy_type, {at(to), to_first, at(from), from_first, count});
  }

  void add_root(Index object) {
    roots_.push_back(object);
    if (!shape_.scans) out_.add(inside(object));
  }

  void remove_root(std::size_t place) {
    if (!shape_.scans) out_.remove(at(roots_[place]));
    roots_.erase(roots_.begin() + static_cast<std::ptrdiff_t>(place));
  }

  /// For a moment nothing holds the object.
  void swap_root() {
    const Index object = reachable();
    out_.emit(telltale_heap_atomic_begin_type);
    remove_root(below(roots_.size()));
    add_root(object);
    out_.emit(telltale_heap_atomic_end_type);
  }

  void use_weak_reference() {
    Index& weak = weak_[below(weak_.size())];
    if (weak != 0) return add_root(weak);
    const Index holder = reachable();
    weak = reachable();
    objects_[holder].slots[1] = 0;
    out_.emit(telltale_heap_store_weak_type, {at(holder), 8, at(weak)});
  }

  void switch_thread(std::size_t thread) {
    if (thread == thread_) return;
    out_.emit(telltale_heap_ticket_type, {tickets_++});
    out_.enter(thread_ = thread, static_cast<trace::Time>(thread % 3) * 500);
    out_.emit(telltale_heap_ticket_type, {tickets_++});
  }

  void scan() {
    if (!shape_.scans) return;
    std::vector<std::uint64_t> addresses;
    for (const Index root : roots_) addresses.push_back(inside(root));
    out_.scan(addresses);
  }

  void collect() {
    scan();
    out_.emit(telltale_heap_collection_begin_type);
    const std::set<Index> marked = mark();
    for (Index& weak : weak_) weak = marked.contains(weak) ? weak : 0;
    const bool copying = below(2) == 0;
    const std::uint64_t old_top = top_;
    if (copying) spare_.clear();
    for (const Index object : std::exchange(unreclaimed_, {})) {
      const std::uint64_t address = at(object);
      if (marked.contains(object)) {
        unreclaimed_.insert(object);
        if (!copying && below(3) != 0) continue;
        out_.move(address, objects_[object].address = take_address());
      } else if (!copying) {
        out_.free(address);
      }
      if (!copying) spare_.push_back(address);
    }
    if (copying) out_.emit(telltale_heap_reclaim_type, {base_, old_top - base_ + 1});
    out_.emit(telltale_heap_collection_end_type, {true});
  }

  HeapTrace& out_;
  ProgramShape shape_;
  std::mt19937 random_;
  std::vector<Object> objects_{1};
  std::set<Index> unreclaimed_;
  std::vector<Index> roots_;
  std::vector<Index> permanent_;
  std::array<Index, 3> statics_{};
  std::array<Index, 4> weak_{};
  std::vector<std::uint64_t> spare_;
  std::uint64_t base_;
  std::uint64_t top_ = base_ + spacing;
  std::size_t thread_ = 0;
  std::uint64_t tickets_ = 0;
};

inline std::string write_random_program(const std::string& path, const ProgramShape& shape) {
  HeapTrace out(path);
  std::vector<RandomProgram> programs;
  for (std::size_t heap = 0; heap < shape.heaps; ++heap) programs.emplace_back(out, shape, heap);
  if (shape.heaps == 1) programs[0].run();
  if (shape.heaps > 1 && shape.interior) out.emit(telltale_heap_interior_type);
  std::mt19937 random(shape.seed);
  for (int step = 0; shape.heaps > 1 && step < shape.steps; ++step) {
    const std::size_t heap = random() % shape.heaps;
    out.emit(telltale_heap_enter_type, {heap});
    programs[heap].step();
  }
  return out.close();
}

}  // namespace telltale::lifetimes::testing
