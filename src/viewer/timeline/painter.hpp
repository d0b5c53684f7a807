// Puts events on a grid.
#pragma once

#include <unordered_map>

#include "viewer/timeline/blocks.hpp"
#include "viewer/timeline/grid.hpp"
#include "viewer/timeline/names.hpp"

namespace telltale::view {

inline RowSort row_of(const analysis::Appearance& appearance) {
  return appearance.levels().empty() ? RowSort::stream : RowSort::counters;
}

/// For one thread.
class Painter {
 public:
  Painter(const trace::Reader& reader, Names& names);

  /// Adds the events that start in `window` and, with `earlier`, the spans that reach into it from
  /// before. Returns whether a span that it added has not ended.
  bool paint_stream(const Blocks& blocks, Window window, bool earlier, Grid& grid);
  void paint_counters(const Blocks& blocks, Window window, Grid& grid);

  [[nodiscard]] Namer& namer() { return namer_; }

 private:
  struct Span {
    Time time = 0;
    Time duration = -1;  ///< Negative for a place in a block that holds no span.
    std::uint32_t name = 0;
    bool open = false;
  };
  using LineLanes = std::vector<std::optional<std::uint32_t>>;

  void gather_spans(const trace::Block& block, std::span<const trace::Batch> batches,
                    Window window);
  void order_spans();
  bool place_spans(Window window, bool earlier, Grid& grid);
  const LineLanes& lanes_of(const trace::Event& event);

  const trace::Reader& reader_;
  Names& names_;
  Namer namer_;
  BlockReader streams_;
  BlockReader counters_;
  std::vector<Span> spans_;
  std::vector<Span> by_sequence_;
  /// Of the row being painted, by type and name.
  std::unordered_map<std::uint64_t, LineLanes> line_lanes_;
};

}  // namespace telltale::view
