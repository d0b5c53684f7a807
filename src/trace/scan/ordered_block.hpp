// One block's events, decoded, and listed in the order in which an EventCursor gives them.
#pragma once

#include "trace/scan/block_decoder.hpp"

namespace telltale::trace {

class OrderedBlock {
 public:
  OrderedBlock(const Store& store, Order order) : decoder_(store), order_(order) {}

  /// The slots' keys never fall. In the order of time they are starts. In the others they are ends,
  /// raised to the key before and the first to `floor`: a merge that always takes the earliest of
  /// the streams' next events comes to the same as a sort by those.
  void load(const Block& block, const Selection& selection, Time floor);

  [[nodiscard]] const Rows& rows() const { return rows_; }
  [[nodiscard]] std::span<const Slot> slots() const { return {slots_.data(), count_}; }

 private:
  void list_by_sequence(const Block& block);

  BlockDecoder decoder_;
  Order order_;
  Rows rows_;
  std::vector<Slot> slots_;  ///< It only grows, as growing clears.
  std::size_t count_ = 0;
};

}  // namespace telltale::trace
