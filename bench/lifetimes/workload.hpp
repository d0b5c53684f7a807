// Synthetic heap traces with every root recorded.
#pragma once

#include <random>
#include <string>
#include <vector>

#include "telltale/definition.hpp"
#include "telltale/heap.h"
#include "telltale/writer.hpp"

namespace telltale::bench {

/// A program that builds lists of one to seven objects, a quarter of them closed into rings. One
/// in ten replaces a random entry of a table; the others die at once. Every 65,536 allocations a
/// sweep frees the dead, and their addresses are used again.
class HeapWorkload {
 public:
  explicit HeapWorkload(const std::string& path) : writer_(path) {}

  /// Without `frees` no address is used twice, as in a text trace.
  void write_churn(std::uint64_t objects, std::uint64_t live, bool frees) {
    constexpr std::uint64_t sweep_interval = 1 << 16;
    std::vector<List> table(live / 4 + 1);
    const std::uint64_t array = allocate(8 * table.size(), 0);
    emit(root_add_, {array});
    for (std::uint64_t step = 0, swept = 0; allocated_ < objects; ++step) {
      List list = build(1 + random_() % 7, random_() % 4 == 0);
      const std::uint64_t head = list.front();
      if (step < table.size() || random_() % 10 == 0) {
        const std::uint64_t entry = step < table.size() ? step : random_() % table.size();
        emit(store_element_, {array, entry, head});
        list.swap(table[entry]);
      }
      emit(root_remove_, {head});
      if (frees) dead_.insert(dead_.end(), list.begin(), list.end());
      if (allocated_ - swept < sweep_interval) continue;
      swept = allocated_;
      sweep();
    }
    writer_.close();
  }

  /// One list that is closed into a ring and then dropped, so that Merlin must date all of it.
  void write_ring(std::uint64_t length) {
    emit(root_remove_, {build(length, true).front()});
    writer_.close();
  }

  /// Half a tree and half one long list. Every second object also refers to a random one.
  void write_snapshot(std::uint64_t objects) {
    const auto object = define(telltale_heap_snapshot_object_type);
    const auto reference = define(telltale_heap_snapshot_reference_type);
    const auto address = [&](std::uint64_t index) { return top_ + 48 * index; };
    emit(define(telltale_heap_snapshot_begin_type), {});
    for (std::uint64_t i = 0; i < objects; ++i) emit(object, {address(i), 48, 0, 0});
    for (std::uint64_t i = 1; i < objects; ++i) {
      const std::uint64_t parent = i < objects / 2 ? (i - 1) / 2 : i - 1;
      emit(reference, {address(parent), i < objects / 2 ? i % 2 : 2, 0, address(i), 0});
      if (i % 2 == 0) emit(reference, {address(i), 3, 0, address(random_() % objects), 0});
    }
    emit(define(telltale_heap_snapshot_root_type), {address(0), 0, 0, 0});
    emit(define(telltale_heap_snapshot_end_type), {});
    writer_.close();
  }

 private:
  using List = std::vector<std::uint64_t>;

  trace::Writer::Type define(const telltale_type& type) {
    return writer_.define(trace::event_type(type));
  }
  void emit(trace::Writer::Type type, std::initializer_list<trace::Value> values) {
    writer_.emit(stream_, type, time_ += 10, values);
  }

  std::uint64_t allocate(std::uint64_t size, std::uint64_t kind) {
    if (spare_.empty()) spare_.push_back(top_ += 48);
    const std::uint64_t address = spare_.back();
    spare_.pop_back();
    while (names_.size() <= kind) names_.push_back(writer_.symbol(std::to_string(names_.size())));
    emit(alloc_, {address, size, names_[kind], names_[kind], 0});
    ++allocated_;
    return address;
  }

  /// Leaves its head rooted.
  List build(std::uint64_t length, bool closed) {
    List list;
    list.reserve(length);
    while (list.size() < length) {
      const std::uint64_t address = allocate(16 + 8 * (random_() % 5), random_() % 40);
      list.empty() ? emit(root_add_, {address}) : emit(store_, {list.back(), 8, address});
      list.push_back(address);
    }
    if (closed) emit(store_, {list.back(), 8, list.front()});
    return list;
  }

  void sweep() {
    for (const std::uint64_t address : dead_) emit(free_, {address});
    spare_.insert(spare_.end(), dead_.rbegin(), dead_.rend());
    dead_.clear();
  }

  trace::Writer writer_;
  trace::Writer::Stream stream_ = writer_.add_stream(writer_.add_process(), "main");
  trace::Writer::Type alloc_ = define(telltale_heap_alloc_type);
  trace::Writer::Type free_ = define(telltale_heap_free_type);
  trace::Writer::Type store_ = define(telltale_heap_store_type);
  trace::Writer::Type store_element_ = define(telltale_heap_store_element_type);
  trace::Writer::Type root_add_ = define(telltale_heap_root_add_type);
  trace::Writer::Type root_remove_ = define(telltale_heap_root_remove_type);
  std::mt19937_64 random_{1};
  trace::Time time_ = 0;
  std::uint64_t allocated_ = 0;
  std::uint64_t top_ = 0x7f0000000000;
  std::vector<std::uint32_t> names_;
  List spare_;
  List dead_;
};

}  // namespace telltale::bench
