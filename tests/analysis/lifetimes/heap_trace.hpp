// Writes `heap` events by hand, and reads back what the analysis makes of them.
#pragma once

#include <initializer_list>
#include <map>
#include <string>
#include <vector>

#include "analysis/lifetimes/shadow_heap.hpp"
#include "telltale/definition.hpp"
#include "telltale/heap.h"
#include "telltale/writer.hpp"

namespace telltale::lifetimes::testing {

/// Each event takes one nanosecond, from 1.
class HeapTrace {
 public:
  explicit HeapTrace(std::string path) : path_(std::move(path)), writer_(path_) { enter(0); }

  /// `skew` is added to the times that follow.
  void enter(std::size_t thread, trace::Time skew = 0) {
    while (streams_.size() <= thread) {
      streams_.push_back(writer_.add_stream(process_, "thread " + std::to_string(streams_.size())));
    }
    stream_ = streams_[thread];
    skew_ = skew;
  }

  void emit(const telltale_type& type, std::initializer_list<trace::Value> values = {}) {
    if (is_muted) return;
    const auto [entry, is_new] = types_.try_emplace(&type);
    if (is_new) entry->second = writer_.define(trace::event_type(type));
    writer_.emit(stream_, entry->second, ++time_ + skew_, values);
  }

  using Word = std::uint64_t;
  void alloc(Word address, Word size, trace::Value type = 0, trace::Value site = 0) {
    emit(telltale_heap_alloc_type, {address, size, type, site, 0});
  }
  void rooted(Word address, Word size, trace::Value type = 0, trace::Value site = 0) {
    alloc(address, size, type, site);
    add(address);
  }
  void add(Word target) { emit(telltale_heap_root_add_type, {target}); }
  void remove(Word target) { emit(telltale_heap_root_remove_type, {target}); }
  void store(Word object, Word slot, Word target) {
    emit(telltale_heap_store_type, {object, slot, target});
  }
  void free(Word address) { emit(telltale_heap_free_type, {address}); }
  void move(Word source, Word address) { emit(telltale_heap_moved_type, {source, address}); }
  void scan(const std::vector<Word>& roots) {
    for (const Word root : roots) emit(telltale_heap_root_type, {root});
    emit(telltale_heap_exact_type);
  }
  void label(Word address, std::string_view text) {
    writer_.label(process_, ++time_, address, text);
  }
  void move_label(Word from, Word to) { writer_.move_label(process_, ++time_, from, to); }
  void lose(Word events) { writer_.add_lost(stream_, events); }

  [[nodiscard]] trace::Time now() const { return time_; }
  const std::string& close() {
    writer_.close();
    return path_;
  }

  bool is_muted = false;

 private:
  std::string path_;
  trace::Writer writer_;
  trace::Writer::Process process_ = writer_.add_process();
  std::vector<trace::Writer::Stream> streams_;
  trace::Writer::Stream stream_{};
  std::map<const telltale_type*, trace::Writer::Type> types_;
  trace::Time time_ = 0;
  trace::Time skew_ = 0;
};

struct Replay final : Observer {
  explicit Replay(const std::string& path, const Tuning& tuning = {})
      : reader(path), survey(survey_heaps(reader).at(0)) {
    findings = find_lifetimes(reader, survey, *this, tuning);
  }

  void finished(const Lifetime& lifetime) override { objects[lifetime.birth.serial] = lifetime; }

  /// In bytes, by serial; -1 for a survivor.
  [[nodiscard]] std::vector<std::int64_t> deaths() const {
    std::vector<std::int64_t> bytes;
    for (const auto& [serial, object] : objects) {
      bytes.push_back(object.died ? static_cast<std::int64_t>(object.died->bytes) : -1);
    }
    return bytes;
  }

  trace::Reader reader;
  Survey survey;
  Findings findings;
  std::map<std::uint64_t, Lifetime> objects;
};

/// Collects only when it must, so that Merlin's propagation dates the cycles.
inline Tuning lazy(std::uint64_t interval = 1'000'000) {
  return {.collection_interval = interval, .eager_work = 0};
}

}  // namespace telltale::lifetimes::testing
