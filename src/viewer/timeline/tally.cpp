#include "viewer/timeline/blocks.hpp"
#include "viewer/timeline/search.hpp"
#include "viewer/timeline/workers.hpp"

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
      if (instants_[type] == 0) continue;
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

  void count_spans(const trace::Batch& batch) {
    for (std::size_t row = 0; row < batch.size; ++row) {
      const Time time = batch.times[row];
      const Time duration = batch.durations[row];
      if (!window_of(time, duration).overlaps(window_)) continue;
      const Window inside{std::max(time, window_.from),
                          std::min(trace::plus(time, duration), window_.to)};
      const std::uint32_t name = namer_.number({&batch, row});
      if (name >= spans_.size()) spans_.resize(name + 1);
      add_tally(spans_[name], {name,
                               1,
                               true,
                               static_cast<double>(inside.length()),
                               duration,
                               {time, batch.stream, batch.sequences[row]}});
    }
  }

  const trace::Reader& reader_;
  Names& names_;
  Window window_;
  Namer namer_;
  BlockReader blocks_;
  std::vector<std::uint64_t> instants_;  ///< By type.
  std::vector<Tally> spans_;             ///< By name.
};

}  // namespace

std::vector<Tally> tally(const trace::Reader& reader, Names& names,
                         const std::vector<trace::StreamId>& streams, Window window,
                         const std::stop_token& stop) {
  const std::vector<BlockRef> blocks =
      trace::Selection(trace::Store::of(reader),
                       {.streams = streams, .from = window.from, .to = window.to})
          .blocks(trace::Store::of(reader));
  std::mutex mutex;
  std::map<std::uint32_t, Tally> sums;
  share_out(blocks.size(), [&](const auto& take) {
    Tallier tallier(reader, names, window);
    for (auto number = take(); number && !stop.stop_requested(); number = take()) {
      tallier.count(*blocks[*number]);
    }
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

}  // namespace telltale::view
