// Pairs a source's begins with its ends. An end closes the latest open span with its key and leaves
// the others open, so spans may nest, overlap, or never end.
//
// Nearly every end closes the innermost span, which costs a comparison. The index that serves the
// others is built only when one comes, so no order of begins and ends takes quadratic time.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "telltale/model.hpp"

namespace telltale::import {

template <class Key, class Detail = std::monostate>
class SpanPairer {
 public:
  struct Span {
    Key key;
    trace::Time start = 0;
    Detail detail = {};  ///< What the begin said, for the end to use.
  };

  void begin(const Key& key, trace::Time start, Detail detail = {}) {
    slots_.emplace_back(Span{key, start, std::move(detail)});
  }

  /// The latest open span with this key, or null. Valid until the next begin or end.
  Span* find(const Key& key) {
    const std::optional<std::size_t> place = place_of(key);
    return place ? &*slots_[*place] : nullptr;
  }
  Span* innermost() { return slots_.empty() ? nullptr : &*slots_.back(); }

  /// Nothing if no span with this key is open.
  std::optional<Span> end(const Key& key) {
    const std::optional<std::size_t> place = place_of(key);
    if (!place) return std::nullopt;
    if (*place < indexed_) {
      const auto places = index_.find(key);
      places->second.pop_back();
      if (places->second.empty()) index_.erase(places);
    }
    std::optional<Span> span = std::exchange(slots_[*place], std::nullopt);
    ++vacant_;
    drop_vacant_slots();
    return span;
  }

  /// Takes the spans that are still open, the innermost first.
  std::vector<Span> end_all() {
    std::vector<Span> spans;
    for (auto slot = slots_.rbegin(); slot != slots_.rend(); ++slot) {
      if (*slot) spans.push_back(std::move(**slot));
    }
    *this = {};
    return spans;
  }

 private:
  std::optional<std::size_t> place_of(const Key& key) {
    if (slots_.empty()) return std::nullopt;
    if (slots_.back()->key == key) return slots_.size() - 1;
    for (; indexed_ < slots_.size(); ++indexed_) index_[slots_[indexed_]->key].push_back(indexed_);
    const auto places = index_.find(key);
    return places == index_.end() ? std::nullopt : std::optional(places->second.back());
  }

  void drop_vacant_slots() {
    for (; !slots_.empty() && !slots_.back(); --vacant_) slots_.pop_back();
    if (indexed_ > slots_.size()) indexed_ = slots_.size();
    if (vacant_ * 2 <= slots_.size()) return;
    std::erase(slots_, std::nullopt);
    index_.clear();
    indexed_ = vacant_ = 0;
  }

  /// In the order of their begins. The last is never vacant, nor is any from `indexed_` on.
  std::vector<std::optional<Span>> slots_;
  std::size_t vacant_ = 0;
  std::map<Key, std::vector<std::size_t>> index_;  ///< The open slots below `indexed_`, rising.
  std::size_t indexed_ = 0;
};

}  // namespace telltale::import
