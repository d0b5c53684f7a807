#include <cmath>

#include "base/cores.hpp"
#include "viewer/timeline/blocks.hpp"
#include "viewer/timeline/search.hpp"

namespace telltale::view {
namespace {

void add_tally(Tally& sum, const Tally& more) {
  if (sum.count == 0 || more.longest > sum.longest) {
    sum.longest = more.longest;
    sum.longest_at = more.longest_at;
  }
  sum.name = more.name;
  sum.span = more.span;
  sum.count += more.count;
  sum.total += more.total;
}

/// One thread's share.
class Tallier {
 public:
  Tallier(const trace::Reader& reader, Names& names, Window window)
      : reader_(reader),
        names_(names),
        window_(window),
        namer_(reader, names),
        blocks_(reader, subjects(reader)),
        instants_(reader.types().size()) {}

  /// The blocks must be those of one stream.
  void count_stream(std::vector<BlockRef> blocks, const std::stop_token& stop) {
    std::ranges::sort(blocks, std::greater(), &trace::Block::to);
    for (std::size_t i = 0; i < blocks.size() && !stop.stop_requested(); ++i) {
      count(*blocks[i]);
      settle_after(i + 1 < blocks.size() ? blocks[i + 1]->to : trace::earliest_time);
    }
  }

  void count(const trace::Block& block) {
    // The index counts the instants of a block that lies wholly inside.
    bool by_index = block.skip == 0 && window_.holds(block.from) && window_.holds(block.to);
    for_each_run(reader_, block, [&](trace::TypeId type, auto) { by_index &= !is_span(type); });
    if (by_index) {
      return for_each_run(reader_, block,
                          [&](trace::TypeId type, auto run) { instants_[type] += run; });
    }
    for (const trace::Batch& batch : blocks_.read(block, true)) {
      if (is_span(batch.type)) {
        count_spans(batch);
      } else {
        instants_[batch.type] +=
            std::ranges::count_if(batch.times, [&](Time time) { return window_.holds(time); });
      }
    }
  }

  void add_to(std::map<std::uint32_t, Tally>& sums) const {
    for (const Tally& spans : spans_) {
      if (spans.count != 0) add_tally(sums[spans.name], spans);
    }
    for (trace::TypeId type = 0; type < instants_.size(); ++type) {
      if (instants_[type] == 0 || !namer_.appearance(type).levels().empty()) continue;
      const std::uint32_t name = names_.number(reader_.types()[type], {}, false);
      add_tally(sums[name], {name, instants_[type], false, 0, 0, {}});
    }
  }

 private:
  static BlockReader::Wanted subjects(const trace::Reader& reader) {
    BlockReader::Wanted wanted;
    for (const trace::EventType& type : reader.types()) {
      const bool span = type.shape == trace::Shape::span;
      wanted.emplace_back(span ? analysis::Appearance(type).fields_read() : 0);
    }
    return wanted;
  }
  [[nodiscard]] bool is_span(trace::TypeId type) const {
    return reader_.types()[type].shape == trace::Shape::span;
  }

  /// Adds up the periods that nothing which ends by `time` can overlap.
  void settle_after(Time time) {
    std::erase_if(unsettled_, [&](std::uint32_t name) {
      std::vector<Window>& periods = periods_[name];
      if (!std::ranges::is_sorted(periods, {}, &Window::from))
        std::ranges::sort(periods, {}, &Window::from);
      std::size_t kept = 0;
      for (std::size_t next = 0; next < periods.size();) {
        Window joined = periods[next++];
        while (next < periods.size() && periods[next].from < joined.to)
          joined.cover(periods[next++]);
        if (joined.from < time) {
          periods[kept++] = joined;
        } else {
          spans_[name].total += static_cast<double>(joined.length());
        }
      }
      periods.resize(kept);
      return kept == 0;
    });
  }

  void count_spans(const trace::Batch& batch) {
    for (std::size_t row = 0; row < batch.size; ++row) {
      const Time time = batch.times[row];
      const Time duration = batch.durations[row];
      if (!window_of(time, duration).overlaps(window_)) continue;
      const Window inside{std::max(time, window_.from),
                          std::min(trace::plus(time, duration), window_.to)};
      const std::uint32_t name = namer_.number({&batch, row});
      if (name >= spans_.size()) {
        spans_.resize(name + 1);
        periods_.resize(name + 1);
      }
      if (periods_[name].empty()) unsettled_.push_back(name);
      periods_[name].push_back(inside);
      add_tally(spans_[name],
                {name, 1, true, 0, duration, {time, batch.stream, batch.sequences[row]}});
    }
  }

  const trace::Reader& reader_;
  Names& names_;
  Window window_;
  Namer namer_;
  BlockReader blocks_;
  std::vector<std::uint64_t> instants_;       ///< By type.
  std::vector<Tally> spans_;                  ///< By name.
  std::vector<std::vector<Window>> periods_;  ///< By name: time that is not in its total yet.
  std::vector<std::uint32_t> unsettled_;      ///< The names that have any.
};

}  // namespace

std::vector<Tally> tally(const trace::Reader& reader, Names& names,
                         const std::vector<trace::StreamId>& streams, Window window,
                         const std::stop_token& stop) {
  const trace::Store& store = trace::Store::of(reader);
  std::vector<std::vector<BlockRef>> by_stream(reader.streams().size());
  for (const BlockRef block :
       trace::Selection(store, {.streams = streams, .from = window.from, .to = window.to})
           .blocks(store))
    by_stream[block->stream].push_back(block);
  std::mutex mutex;
  std::map<std::uint32_t, Tally> sums;
  Cores().share_out(by_stream.size(), [&](Tasks& tasks) {
    Tallier tallier(reader, names, window);
    while (const auto stream = tasks.take()) tallier.count_stream(by_stream[*stream], stop);
    const std::lock_guard lock(mutex);
    tallier.add_to(sums);
  });
  std::vector<Tally> tallies;
  tallies.reserve(sums.size());
  for (const auto& [name, sum] : sums) tallies.push_back(sum);
  std::ranges::stable_sort(tallies, std::greater(),
                           [](const Tally& one) { return std::pair(one.total, one.count); });
  return tallies;
}

std::vector<LevelTally> tally_levels(const trace::Reader& reader, Names& names,
                                     const std::vector<trace::StreamId>& streams, Window window,
                                     const std::stop_token& stop) {
  Namer namer(reader, names);
  trace::Filter filter{std::vector<trace::TypeId>(), streams, window.from, window.to};
  for (trace::TypeId type = 0; type < reader.types().size(); ++type) {
    if (!namer.appearance(type).levels().empty()) filter.types->push_back(type);
  }
  std::map<std::pair<std::uint32_t, std::string_view>, LevelTally> sums;
  trace::EventCursor cursor = reader.events(filter, trace::Order::stream);
  for (const trace::Event* event; !stop.stop_requested() && (event = cursor.next()) != nullptr;) {
    const std::uint32_t name = namer.number(*event);
    for (const std::size_t index : namer.appearance(event->type()).levels()) {
      const trace::Field& field = reader.types()[event->type()].fields[index];
      const double level = namer.appearance(event->type()).level(*event, index);
      if (!std::isfinite(level)) continue;
      LevelTally& sum =
          sums.try_emplace({name, field.name}, LevelTally{name, &field, 0, level, 0, level})
              .first->second;
      sum = {name,
             &field,
             sum.count + 1,
             std::min(sum.least, level),
             sum.sum + level,
             std::max(sum.most, level)};
    }
  }
  std::vector<LevelTally> tallies;
  tallies.reserve(sums.size());
  for (const auto& [key, sum] : sums) tallies.push_back(sum);
  return tallies;
}

}  // namespace telltale::view
