// A seeded program on a simulated runtime that makes no mistake. It only touches what it can reach
// by walking from a root, and its collector marks, moves, frees and hands addresses out again.
#pragma once

#include <algorithm>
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
};

class RandomProgram {
 public:
  RandomProgram(HeapTrace& out, const ProgramShape& shape)
      : out_(out), shape_(shape), random_(shape.seed) {}

  void run() {
    for (int step = 0; step < shape_.steps; ++step) {
      if (below(6) == 0) switch_thread(below(16) % shape_.threads);
      take_step();
      if (below(10) == 0) scan();
      if (below(60) == 0) collect();
    }
  }

 private:
  using Index = std::size_t;  // 0 is null.
  static constexpr std::size_t fields = 3;
  static constexpr std::size_t elements = 12;
  static constexpr std::size_t type_slot = fields + elements;

  struct Object {
    std::uint64_t address = 0;
    std::array<Index, type_slot + 1> slots{};
  };

  std::size_t below(std::size_t limit) { return random_() % limit; }
  std::uint64_t at(Index object) { return objects_[object].address; }

  void take_step() {
    const std::size_t choice = below(100);
    if (choice < 22 || roots_.empty()) {
      allocate();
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
      out_.emit(telltale_heap_store_static_type, {slot, at(statics_[slot])});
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
      if (const Index next = objects_[object].slots[below(type_slot + 1)]) object = next;
    }
    return object;
  }

  std::uint64_t take_address() {
    if (spare_.empty()) return top_ += 24;
    std::swap(spare_[below(spare_.size())], spare_.back());
    const std::uint64_t address = spare_.back();
    spare_.pop_back();
    return address;
  }

  Index allocate() {
    const Index object = objects_.size();
    objects_.push_back({take_address()});
    unreclaimed_.insert(object);
    const std::uint64_t size = 8 * (type_slot + below(20));
    if (below(150) == 0) {
      out_.emit(telltale_heap_permanent_type, {at(object), size, 0, 0, 1 + below(2)});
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
    if (slot < fields) return out_.store(at(holder), 8 * slot, at(target));
    if (slot == type_slot)
      return out_.emit(telltale_heap_store_class_type, {at(holder), at(target)});
    out_.emit(telltale_heap_store_element_type, {at(holder), slot - fields, at(target)});
  }

  void copy() {
    const Index to = reachable();
    const Index from = below(2) == 0 ? to : reachable();
    const std::size_t count = below(elements);
    const std::size_t to_first = below(elements - count + 1);
    const std::size_t from_first = below(elements - count + 1);
    const auto old = objects_[from].slots;
    std::copy_n(&old[fields + from_first], count, &objects_[to].slots[fields + to_first]);
    out_.emit(telltale_heap_copy_type, {at(to), to_first, at(from), from_first, count});
  }

  void add_root(Index object) {
    roots_.push_back(object);
    if (!shape_.scans) out_.add(at(object));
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
    for (const Index root : roots_) addresses.push_back(at(root));
    out_.scan(addresses);
  }

  [[nodiscard]] std::set<Index> mark() const {
    std::vector<Index> waiting = roots_;
    waiting.insert(waiting.end(), statics_.begin(), statics_.end());
    waiting.insert(waiting.end(), permanent_.begin(), permanent_.end());
    std::set<Index> marked{0};
    while (!waiting.empty()) {
      const Index object = waiting.back();
      waiting.pop_back();
      if (!marked.insert(object).second) continue;
      waiting.insert(waiting.end(), objects_[object].slots.begin(), objects_[object].slots.end());
    }
    return marked;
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
    if (copying) out_.emit(telltale_heap_reclaim_type, {0, old_top + 1});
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
  std::uint64_t top_ = 0x1000;
  std::size_t thread_ = 0;
  std::uint64_t tickets_ = 0;
};

inline std::string write_random_program(const std::string& path, const ProgramShape& shape) {
  HeapTrace out(path);
  RandomProgram(out, shape).run();
  return out.close();
}

}  // namespace telltale::lifetimes::testing
