#include "viewer/timeline/timeline.hpp"

#include "base/cores.hpp"

namespace telltale::view {
namespace {

/// Each has buffers of its own, and more would draw no screen sooner.
constexpr std::size_t most_painters = 8;

/// A picture decodes up to three leaves of each row on the screen. With few rows the leaves can be
/// larger, which makes the summaries smaller.
std::uint64_t leaf_size_for(std::size_t streams) {
  constexpr std::uint64_t events_in_all_rows = 1 << 19;
  constexpr std::size_t rows_on_a_screen = 16;
  // In powers of two, so that a new thread in a running process seldom moves the leaves.
  return events_in_all_rows / std::bit_ceil(std::min(streams, rows_on_a_screen));
}

}  // namespace

Timeline::Timeline(const trace::Reader& reader, Names& names, SummaryStore& store,
                   std::optional<std::uint64_t> events_per_leaf)
    : reader_(reader), names_(names), store_(store) {
  const trace::Store& state = trace::Store::of(reader);
  const std::vector<analysis::Appearance> appearances = analysis::appearances(reader);
  std::vector<std::vector<BlockRef>> of_stream(reader.streams().size());
  std::vector<std::vector<BlockRef>> of_process(reader.processes().size());
  for (const trace::Block& block : state.blocks) {
    if (block_bounds(&block).empty()) continue;
    for_each_run(reader, block, [&](trace::TypeId type, auto) {
      std::vector<BlockRef>& blocks = row_of(appearances[type]) == RowSort::stream
                                          ? of_stream[block.stream]
                                          : of_process[reader.streams()[block.stream].process];
      if (!blocks.empty() && blocks.back() == &block) return;
      blocks.push_back(&block);
      work_ += block.count;
    });
  }

  const std::uint64_t leaf_size = events_per_leaf.value_or(leaf_size_for(of_stream.size()));
  for (trace::StreamId id = 0; id < of_stream.size(); ++id) {
    streams_.emplace_back(RowSort::stream, reader.streams()[id].key, std::move(of_stream[id]),
                          leaf_size);
  }
  for (trace::ProcessId id = 0; id < of_process.size(); ++id) {
    counters_.emplace_back(RowSort::counters, ~reader.processes()[id].recording,
                           std::move(of_process[id]), leaf_size);
  }
}

void Timeline::summarise(Scope scope, const std::stop_token& stop, const Timeline* earlier) {
  SummaryIndex known;
  if (earlier != nullptr) {
    for (const Row& row : earlier->streams_) row.offer_summaries(known);
    for (const Row& row : earlier->counters_) row.offer_summaries(known);
  }
  pauses_ = Pauses(reader_);
  summarise_rows(counters_, stop, known);
  charts_ready_ = true;
  if (scope == Scope::everything) {
    summarise_rows(streams_, stop, known);
    if (!stop.stop_requested()) arrows_ = Arrows(reader_);
  }
  finished_ = true;
}

/// In order of time, so that the picture fills from the left.
void Timeline::summarise_rows(std::deque<Row>& rows, const std::stop_token& stop,
                              const SummaryIndex& known) {
  struct Job {
    Pending leaf;
    Row* row;
    std::size_t index;
  };
  std::vector<Job> jobs;
  for (Row& row : rows) {
    for (std::size_t i = 0; i < row.leaves(); ++i) jobs.push_back({row.leaf(i), &row, i});
  }
  std::ranges::sort(jobs, {}, [](const Job& job) { return job.leaf.window.from; });
  Cores().at_most(most_painters).share_out(jobs.size(), [&](Tasks& tasks) {
    Painter painter(reader_, names_);
    for (auto number = tasks.take(); number && !stop.stop_requested(); number = tasks.take()) {
      const Job& job = jobs[*number];
      job.row->summarise(job.index, painter, store_, known);
      work_done_ += job.leaf.events;
    }
  });
}

double Timeline::progress() const {
  constexpr double nearly = 0.99;
  return finished_ ? 1 : nearly * static_cast<double>(work_done_) / static_cast<double>(work_ + 1);
}

std::vector<Picture> Timeline::draw(std::span<const RowId> rows, Window window,
                                    unsigned shift) const {
  std::vector<Picture> pictures(rows.size());
  Cores().at_most(most_painters).share_out(rows.size(), [&](Tasks& tasks) {
    Painter painter(reader_, names_);
    while (const auto number = tasks.take()) {
      pictures[*number] = row(rows[*number]).draw(window, shift, painter);
    }
  });
  return pictures;
}

const Pauses& Timeline::pauses() const {
  static const Pauses none;
  return charts_ready_ ? pauses_ : none;
}

const Arrows& Timeline::arrows() const {
  static const Arrows none;
  return finished_ ? arrows_ : none;
}

}  // namespace telltale::view
