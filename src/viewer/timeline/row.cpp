#include "viewer/timeline/row.hpp"

#include <array>

#include "guest/format/checksum.hpp"

namespace telltale::view {
namespace {

template <class... Numbers>
std::uint64_t mix(std::uint64_t seed, Numbers... numbers) {
  const std::array words{static_cast<std::uint64_t>(numbers)...};
  return format::checksum({reinterpret_cast<const std::uint8_t*>(words.data()), sizeof words},
                          seed);
}

std::vector<BlockRef> by_end(std::vector<BlockRef> blocks) {
  std::ranges::stable_sort(blocks, {}, &trace::Block::to);
  return blocks;
}

}  // namespace

Row::Row(RowSort sort, std::uint64_t identity, std::vector<BlockRef> blocks,
         std::uint64_t events_per_leaf)
    : sort_(sort), blocks_(by_end(std::move(blocks))) {
  const std::vector<Part> parts = cut(events_per_leaf);
  for (std::size_t i = 0; Node & node : levels_.emplace_back(parts.size())) {
    static_cast<Part&>(node) = parts[i++];
    node.fingerprint = fingerprint(node.window, identity);
  }
  while (levels_.back().size() > 1) {
    const std::size_t level = levels_.size();
    levels_.emplace_back((levels_.back().size() + fan_out - 1) / fan_out);
    for (std::size_t i = 0; Node & node : levels_.back()) {
      for (const Node& child : children(level, i++)) {
        node.window.cover(child.window);
        node.fingerprint = mix(node.fingerprint, child.fingerprint);
      }
    }
  }
}

/// A leaf ends where a block does. Blocks that reach across its end are decoded again for the next
/// leaf, so it must have enough blocks of its own to keep the whole job linear.
std::vector<Row::Part> Row::cut(std::uint64_t events_per_leaf) const {
  constexpr std::size_t most_shared_per_own = 4;
  const std::vector<BlockRef>& blocks = blocks_.all();
  std::vector<Time> starts(blocks.size());
  std::ranges::transform(blocks, starts.begin(), &trace::Block::from);
  std::ranges::sort(starts);

  std::vector<Part> parts;
  std::uint64_t events = 0;
  for (std::size_t first = 0, started = 0, next = 1; next <= blocks.size(); ++next) {
    const Time end = block_bounds(blocks[next - 1]).to;
    events += blocks[next - 1]->count;
    while (started < starts.size() && starts[started] < end) ++started;
    const bool enough =
        events >= events_per_leaf && next + (next - first) * most_shared_per_own >= started;
    if (next < blocks.size() && (!enough || blocks[next]->to < end)) continue;
    parts.push_back({{parts.empty() ? starts[0] : parts.back().window.to, end}, events});
    first = next;
    events = 0;
  }
  return parts;
}

std::uint64_t Row::fingerprint(Window window, std::uint64_t identity) const {
  std::uint64_t print = mix(identity, window.from, window.to);
  blocks_.for_each_in(window, [&](BlockRef block) {
    // A running stream's last block lists its open spans and is new each time. Only where they
    // start does that matter, and those summaries are provisional.
    const bool last = block == blocks_.all().back() && block->to >= window.to;
    print = last ? mix(print, block->from)
                 : mix(print, block->from, block->to, block->first_sequence, block->count);
  });
  return print;
}

std::span<const Row::Node> Row::children(std::size_t level, std::size_t index) const {
  const auto rest = std::span(levels_[level - 1]).subspan(index * fan_out);
  return rest.first(std::min(fan_out, rest.size()));
}

Pending Row::leaf(std::size_t index) const {
  return {levels_[0][index].window, levels_[0][index].events};
}

bool Row::paint_events(Window window, bool earlier, Painter& painter, Grid& grid) const {
  if (sort_ == RowSort::stream) return painter.paint_stream(blocks_, window, earlier, grid);
  painter.paint_counters(blocks_, window, grid);
  return false;
}

void Row::summarise(std::size_t leaf, Painter& painter, SummaryStore& store,
                    const SummaryIndex& known) {
  for (std::size_t level = 0, index = leaf; level < levels_.size(); ++level, index /= fan_out) {
    Node& node = levels_[level][index];
    // The count, being sequentially consistent, also hands the children's summaries to this thread.
    if (level != 0 && ++node.children_done != children(level, index).size()) return;
    const auto found = known.find(node.fingerprint);
    node.summary =
        found != known.end() ? found->second : make_summary(level, index, painter, store);
    if (level == 0) note_extents(*node.summary);
    // Pairs with the acquire loads in `draw_node` and `offer_summaries`.
    node.ready.store(true, std::memory_order_release);
  }
}

std::shared_ptr<const Summary> Row::make_summary(std::size_t level, std::size_t index,
                                                 Painter& painter, SummaryStore& store) const {
  const Node& node = levels_[level][index];
  Grid grid(sort_, node.window, node.shift());
  bool provisional = false;
  if (level == 0) {
    provisional = paint_events(node.window, false, painter, grid);
  } else {
    for (const Node& child : children(level, index)) {
      child.summary->paint(grid, painter.namer());
      provisional = provisional || child.summary->provisional();
    }
  }
  return std::make_shared<const Summary>(store, sort_, grid.lanes(), provisional);
}

void Row::offer_summaries(SummaryIndex& index) const {
  for (const std::vector<Node>& level : levels_) {
    for (const Node& node : level) {
      if (!node.ready.load(std::memory_order_acquire) || node.summary->provisional()) continue;
      index.emplace(node.fingerprint, node.summary);
    }
  }
}

void Row::note_extents(const Summary& summary) {
  const std::lock_guard lock(extents_mutex_);
  for (const Summary::Extent& extent : summary.extents()) {
    const auto known = std::ranges::lower_bound(extents_, extent.lane, {}, &Summary::Extent::lane);
    if (known == extents_.end() || known->lane != extent.lane) {
      extents_.insert(known, extent);
    } else {
      *known = {extent.lane, std::min(known->low, extent.low), std::max(known->high, extent.high)};
    }
  }
}

std::vector<Summary::Extent> Row::extents() const {
  const std::lock_guard lock(extents_mutex_);
  return extents_;
}

struct Row::Drawing {
  Grid grid;
  Namer& namer;
  Window reach;  ///< Counters need the levels that they had when the window began.
  std::vector<Window> to_decode = {};
  std::vector<Pending> pending = {};
};

Picture Row::draw(Window window, unsigned shift, Painter& painter) const {
  Drawing drawing{Grid(sort_, window, shift), painter.namer(), {}};
  window = drawing.reach = drawing.grid.window();
  if (sort_ == RowSort::counters) drawing.reach.from = trace::earliest_time;
  if (leaves() != 0) draw_node(levels_.size() - 1, 0, drawing);

  // A summary has only the spans that start in it. Those open at the window's start are decoded.
  if (sort_ == RowSort::stream && window.from != trace::earliest_time &&
      (drawing.to_decode.empty() || drawing.to_decode[0].from != window.from)) {
    Grid edge(sort_, {window.from, window.from + 1}, 0);
    paint_events(edge.window(), true, painter, edge);
    for (const Lane& lane : edge.lanes()) {
      if (lane.marks[0].time < window.from) drawing.grid.add(lane.number, lane.marks[0]);
    }
  }
  for (const Window part : drawing.to_decode) {
    paint_events(part, part.from == window.from, painter, drawing.grid);
  }
  return {drawing.grid.lanes(), std::move(drawing.pending)};
}

void Row::draw_node(std::size_t level, std::size_t index, Drawing& drawing) const {
  const Node& node = levels_[level][index];
  if (!node.window.overlaps(drawing.reach)) return;
  const bool before = node.window.to <= drawing.grid.window().from;
  const bool fine_enough = before || node.shift() <= drawing.grid.shift();
  if (fine_enough && node.ready.load(std::memory_order_acquire)) {
    node.summary->paint(drawing.grid, drawing.namer);
  } else if (level != 0) {
    for (std::size_t i = 0; i < children(level, index).size(); ++i) {
      draw_node(level - 1, index * fan_out + i, drawing);
    }
  } else if (!fine_enough) {
    const Window part{std::max(node.window.from, drawing.reach.from),
                      std::min(node.window.to, drawing.reach.to)};
    const bool joins = !drawing.to_decode.empty() && drawing.to_decode.back().to == part.from;
    (joins ? drawing.to_decode.back() : drawing.to_decode.emplace_back()).cover(part);
  } else if (!before) {
    const bool joins =
        !drawing.pending.empty() && drawing.pending.back().window.to == node.window.from;
    Pending& pending = joins ? drawing.pending.back() : drawing.pending.emplace_back();
    pending.window.cover(node.window);
    pending.events += node.events;
  }
}

}  // namespace telltale::view
