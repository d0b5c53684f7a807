// The rows of one reading of a trace. Pictures can be drawn at once; those that need summaries say
// what is pending until `summarise` has come that far.
#pragma once

#include <deque>
#include <stop_token>

#include "viewer/timeline/overlays.hpp"
#include "viewer/timeline/row.hpp"

namespace telltale::view {

struct RowId {
  RowSort sort = RowSort::stream;
  std::uint32_t number = 0;  ///< A stream, or for counters a process.
};

class Timeline {
 public:
  /// The arguments must outlive this. Leaves are sized by the number of streams unless
  /// `events_per_leaf` says otherwise.
  Timeline(const trace::Reader& reader, Names& names, SummaryStore& store,
           std::optional<std::uint64_t> events_per_leaf = {});

  enum class Scope : std::uint8_t { charts, everything };
  /// Call once. `charts` are the pauses and counters, which come first in any case. What has not
  /// changed since `earlier`, a reading of the same growing trace, is taken from there.
  void summarise(Scope scope, const std::stop_token& stop = {}, const Timeline* earlier = nullptr);
  /// From 0 to 1.
  [[nodiscard]] double progress() const;
  [[nodiscard]] bool charts_ready() const { return charts_ready_; }

  [[nodiscard]] bool has(RowId id) const { return id.number < rows_of(id.sort).size(); }
  [[nodiscard]] const Row& row(RowId id) const { return rows_of(id.sort).at(id.number); }
  [[nodiscard]] std::vector<Picture> draw(std::span<const RowId> rows, Window window,
                                          unsigned shift) const;
  /// Empty until they have been read.
  [[nodiscard]] const Pauses& pauses() const;
  [[nodiscard]] const Arrows& arrows() const;

 private:
  [[nodiscard]] const std::deque<Row>& rows_of(RowSort sort) const {
    return sort == RowSort::stream ? streams_ : counters_;
  }
  void summarise_rows(std::deque<Row>& rows, const std::stop_token& stop,
                      const SummaryIndex& known);

  const trace::Reader& reader_;
  Names& names_;
  SummaryStore& store_;
  std::deque<Row> streams_;
  std::deque<Row> counters_;
  std::uint64_t work_ = 0;
  std::atomic<std::uint64_t> work_done_ = 0;
  // Each flag is set once what it guards has been written, and that never changes again.
  Pauses pauses_;
  std::atomic<bool> charts_ready_ = false;
  Arrows arrows_;
  std::atomic<bool> finished_ = false;
};

}  // namespace telltale::view
