#include "viewer/timeline/painter.hpp"

#include <array>
#include <cfloat>
#include <cmath>

namespace telltale::view {
namespace {

BlockReader::Wanted wanted_for(const trace::Reader& reader, RowSort row) {
  BlockReader::Wanted wanted;
  for (const analysis::Appearance& appearance : analysis::appearances(reader)) {
    wanted.push_back(row_of(appearance) == row ? std::optional(appearance.fields_read())
                                               : std::nullopt);
  }
  // These would take lanes from the states that they overlap.
  for (const trace::TypeId type : reader.find_types("os.usage")) wanted[type].reset();
  return wanted;
}

}  // namespace

Painter::Painter(const trace::Reader& reader, Names& names)
    : reader_(reader),
      names_(names),
      namer_(reader, names),
      streams_(reader, wanted_for(reader, RowSort::stream)),
      counters_(reader, wanted_for(reader, RowSort::counters)) {}

bool Painter::paint_stream(const Blocks& blocks, Window window, bool earlier, Grid& grid) {
  // Only given times in no order at all bring this many together. They are nested in batches.
  constexpr std::size_t most_held = std::size_t{2} << 20;
  bool open = false;
  blocks.for_each_in(window, [&](BlockRef block) {
    std::size_t span_runs = 0;
    for_each_run(reader_, *block, [&](trace::TypeId type, auto) {
      span_runs += reader_.types()[type].shape == trace::Shape::span ? 1 : 0;
    });
    const std::span<const trace::Batch> batches = streams_.read(*block, span_runs > 1);
    for (const trace::Batch& batch : batches) {
      if (batch.size == 0 || !batch.durations.empty()) continue;
      const std::uint32_t name = namer_.number({&batch, 0});
      grid.add_instants(batch.times, window, name, namer_.weight(name));
    }
    if (span_runs != 0) gather_spans(*block, batches, window);
    if (spans_.size() > most_held) open = place_spans(window, earlier, grid) || open;
  });
  return place_spans(window, earlier, grid) || open;
}

/// Keeps the stream's order, which is nearly that of the spans' ends.
void Painter::gather_spans(const trace::Block& block, std::span<const trace::Batch> batches,
                           Window window) {
  const bool mixed = !batches.empty() && !batches.front().sequences.empty();
  if (mixed) by_sequence_.assign(block.count, {});
  for (const trace::Batch& batch : batches) {
    for (std::size_t row = 0; row < batch.durations.size(); ++row) {
      // One that ends just as the window begins may hold a span of no length there.
      if (batch.times[row] >= window.to ||
          trace::plus(batch.times[row], batch.durations[row]) < window.from)
        continue;
      Span& span =
          mixed ? by_sequence_[batch.sequences[row] - block.first_sequence] : spans_.emplace_back();
      span = {batch.times[row], batch.durations[row], namer_.number({&batch, row}), batch.open};
    }
  }
  if (!mixed) return;
  std::ranges::copy_if(by_sequence_, std::back_inserter(spans_),
                       [](const Span& span) { return span.duration >= 0; });
}

/// By end, and each span after those that it holds.
void Painter::order_spans() {
  const auto before = [](const Span& a, const Span& b) {
    const Time a_end = trace::plus(a.time, a.duration);
    const Time b_end = trace::plus(b.time, b.duration);
    return a_end < b_end || (a_end == b_end && a.time > b.time);
  };
  // An insertion sort, for as long as that proves cheap.
  std::size_t moves = 0;
  for (auto span = spans_.begin(); span != spans_.end(); ++span) {
    for (auto at = span; at != spans_.begin() && before(at[0], at[-1]); --at, ++moves) {
      std::swap(at[0], at[-1]);
    }
    if (moves > 4 * spans_.size()) return std::stable_sort(spans_.begin(), spans_.end(), before);
  }
}

/// A span lies one lane below the deepest that holds it. All of those reach into any window that it
/// does, so its lane does not depend on the window. Going backwards, they are those that came
/// before and began no later.
bool Painter::place_spans(Window window, bool earlier, Grid& grid) {
  order_spans();
  std::array<Time, deepest_lane + 1> earliest{};
  earliest.fill(trace::latest_time);
  bool open = false;
  for (auto span = spans_.rbegin(); span != spans_.rend(); ++span) {
    std::uint32_t lane = 1;
    while (lane < deepest_lane && earliest[lane] <= span->time) ++lane;
    earliest[lane] = span->time;
    if (span->time < window.from &&
        !(earlier && window_of(span->time, span->duration).overlaps(window)))
      continue;
    grid.add(lane, {.time = span->time, .weight = span->duration, .count = 1, .name = span->name});
    open = open || span->open;
  }
  spans_.clear();
  return open;
}

void Painter::paint_counters(const Blocks& blocks, Window window, Grid& grid) {
  line_lanes_.clear();
  const auto paint = [&](const trace::Event& event) {
    const analysis::Appearance& appearance = namer_.appearance(event.type());
    const LineLanes& lanes = lanes_of(event);
    for (std::size_t i = 0; i < lanes.size(); ++i) {
      const std::optional<std::uint32_t> lane = lanes[i];
      const double exact = appearance.level(event, appearance.levels()[i]);
      if (!lane || !(std::abs(exact) <= FLT_MAX)) continue;
      const auto level = static_cast<float>(exact);
      grid.add(*lane,
               {.time = event.time(), .count = 1, .low = level, .high = level, .last = level});
    }
  };
  blocks.for_each_in(window, [&](BlockRef block) {
    for (const trace::Batch& batch : counters_.read(*block, false)) {
      for (std::size_t row = 0; row < batch.size; ++row) {
        if (window.holds(batch.times[row])) paint({&batch, row});
      }
    }
  });
}

const Painter::LineLanes& Painter::lanes_of(const trace::Event& event) {
  const std::uint32_t name = namer_.number(event);
  LineLanes& lanes = line_lanes_[std::uint64_t{event.type()} << 32 | name];
  if (!lanes.empty()) return lanes;
  const std::uint64_t recording = reader_.processes()[event.process()].recording;
  for (const std::size_t level : namer_.appearance(event.type()).levels()) {
    const trace::Field& field = reader_.types()[event.type()].fields[level];
    lanes.push_back(names_.lane(recording, {name, field.name, field.unit}));
  }
  return lanes;
}

}  // namespace telltale::view
