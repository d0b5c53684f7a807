// One row of the timeline, and the tree of summaries that draws it at any scale.
//
// The leaves cut the row's time into pieces with about equal numbers of events. Every node is
// summarised in at most `cells_per_node` cells, however long it is. A picture uses the highest
// nodes that are fine enough, and decodes the leaves that are not. Such a leaf is a large part of
// the picture's width, so there are at most a few: the cost of a picture does not grow with the
// trace.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "viewer/timeline/painter.hpp"
#include "viewer/timeline/summary.hpp"

namespace telltale::view {

/// Events that have not been summarised yet.
struct Pending {
  Window window;
  std::uint64_t events = 0;
};

struct Picture {
  std::vector<Lane> lanes;
  std::vector<Pending> pending;
};

/// Summaries by the fingerprint of the blocks that they were made from.
using SummaryIndex = std::unordered_map<std::uint64_t, std::shared_ptr<const Summary>>;

class Row {
 public:
  /// `identity` tells this row from all others, in any reader of the same recording.
  Row(RowSort sort, std::uint64_t identity, std::vector<BlockRef> blocks,
      std::uint64_t events_per_leaf);

  [[nodiscard]] const Blocks& blocks() const { return blocks_; }
  [[nodiscard]] std::size_t leaves() const { return levels_[0].size(); }
  [[nodiscard]] Pending leaf(std::size_t index) const;

  /// Call once for each leaf, from any thread. Nodes above it follow when their last child is done.
  void summarise(std::size_t leaf, Painter& painter, SummaryStore& store,
                 const SummaryIndex& known);
  void offer_summaries(SummaryIndex& index) const;

  /// May be called while the row is being summarised.
  [[nodiscard]] Picture draw(Window window, unsigned shift, Painter& painter) const;
  /// Of the leaves summarised so far, by lane.
  [[nodiscard]] std::vector<Summary::Extent> extents() const;

 private:
  static constexpr std::uint64_t cells_per_node = 1024;
  static constexpr std::size_t fan_out = 4;

  struct Part {
    Window window;
    std::uint64_t events = 0;
    std::uint64_t fingerprint = 0;
  };
  struct Node : Part {
    std::shared_ptr<const Summary> summary;  ///< Read only after `ready` was seen.
    std::atomic<bool> ready = false;
    std::atomic<std::size_t> children_done = 0;

    [[nodiscard]] unsigned shift() const { return shift_for(window, cells_per_node); }
  };
  struct Drawing;

  [[nodiscard]] std::vector<Part> cut(std::uint64_t events_per_leaf) const;
  [[nodiscard]] std::uint64_t fingerprint(Window window, std::uint64_t identity) const;
  [[nodiscard]] std::span<const Node> children(std::size_t level, std::size_t index) const;
  bool paint_events(Window window, bool earlier, Painter& painter, Grid& grid) const;
  std::shared_ptr<const Summary> make_summary(std::size_t level, std::size_t index,
                                              Painter& painter, SummaryStore& store) const;
  void note_extents(const Summary& summary);
  void draw_node(std::size_t level, std::size_t index, Drawing& drawing) const;

  RowSort sort_;
  Blocks blocks_;
  std::vector<std::vector<Node>> levels_;  ///< Leaves first. The last has at most one node.
  mutable std::mutex extents_mutex_;
  std::vector<Summary::Extent> extents_;
};

}  // namespace telltale::view
