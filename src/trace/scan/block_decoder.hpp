// Turns an events block into batches, with times, and without the events that a filter leaves out.
#pragma once

#include "guest/format/events_decoder.hpp"
#include "trace/load/archive.hpp"
#include "trace/load/correction.hpp"
#include "trace/load/store.hpp"

namespace telltale::trace {

/// A filter, ready for use.
class Selection {
 public:
  Selection(const Store& store, const Filter& filter);

  [[nodiscard]] bool wants(TypeId type) const { return types_.empty() || types_[type]; }
  [[nodiscard]] bool keeps(Time start, Time duration) const {
    return start < to && (start >= from || plus(start, duration) > from);
  }
  [[nodiscard]] bool keeps_all_of(const Block& block) const {
    return block.from >= from && (block.to < to || to == latest_time);
  }
  /// The blocks that may hold wanted events, by stream and sequence. Streams that are not
  /// wanted cost nothing.
  [[nodiscard]] std::vector<const Block*> blocks(const Store& store) const;

  Time from;
  Time to;
  std::uint64_t fields;
  bool times;
  bool sequences;
  bool stamps = false;  ///< For `BlockDecoder::stored`.

 private:
  [[nodiscard]] bool may_want(const Store& store, const Block& block) const;

  std::vector<bool> types_;  ///< Empty for all.
  std::optional<std::vector<StreamId>> streams_;
};

/// An event of a `Rows`, with something to sort it by.
struct Slot {
  Time key;
  std::uint16_t place;  ///< In its block.
  std::uint16_t batch;
  std::uint16_t row;
};

/// Batches and the memory that they point into.
struct Rows {
  std::vector<Batch> batches;
  std::vector<Column> columns;
  std::vector<std::uint64_t> values;
  std::vector<char> data;

  /// Becomes a copy of some events of `from`, and makes `slots` point at the copies.
  void gather(const Rows& from, std::span<Slot> slots, const SharedNames& names);
};

/// For one thread.
class BlockDecoder {
 public:
  explicit BlockDecoder(const Store& store) : store_(store) {}

  /// A damaged block gives a warning and no batches.
  void decode(const Block& block, const Selection& selection, Rows& rows);
  /// Adds the changes that a block of a label stream holds.
  void decode_labels(const Place& place, Labels& labels);

  /// A run of the last block as it was stored.
  struct Run {
    enum class Stamps : std::uint8_t { ticks, given, none };
    std::uint16_t tag;
    Stamps stamps;
    bool wanted;
    TypeId type;
    const format::Layout* layout;
    std::uint32_t first;  ///< Runs lie one after another in arrays of the block's size.
    std::uint32_t count;
  };
  struct Stored {
    format::StreamState state;
    std::span<const Run> runs;  ///< One for each batch of `rows`.
    const Rows* rows;
    const std::uint64_t* stamps;
    const std::uint64_t* lengths;
  };
  /// Every event of a block, skipped ones too, with its stamp as the writer left it. Valid until
  /// the next call.
  std::optional<Stored> stored(const Block& block);

 private:
  struct Needs {
    bool times;
    bool sequences;
  };

  struct InOrder {
    std::uint16_t at;  ///< By run.
    Run::Stamps stamps;
  };

  bool decode_whole(const Block& block, const Selection& selection, Needs needs, Rows& rows);
  bool read_runs(const Block& block, const Selection& selection);
  void lay_out(const Block& block, const Selection& selection, Needs needs, Rows& rows);
  void read_columns(format::EventsDecoder& decoder, Needs needs, Rows& rows);
  void number_events(const Block& block);
  void place_ticked();
  void place_given(const Clock& clock);
  void place_mixed(const Block& block, const Clock& clock);
  void finish_spans(const Block& block, const Clock& clock, bool all_stamps);
  void correct_times(const Correction& correction);
  void select(const Block& block, const Selection& selection, Rows& rows);

  const Store& store_;
  BlockReader block_reader_;
  DecodeWorkspace workspace_;
  format::EventsHead head_;
  std::vector<Run> runs_;
  std::uint32_t ticked_count_ = 0;
  bool has_untimed_ = false;
  bool has_spans_ = false;
  // In stream order.
  std::vector<InOrder> in_order_;
  std::vector<std::uint64_t> tick_room_;
  format::Values ticks_;
  std::vector<Time> tick_times_;
  // By run. The last three lie in the rows being made.
  std::span<const std::uint16_t> places_;  ///< Empty if there is one run.
  std::vector<std::uint64_t> stamps_;
  std::vector<std::uint64_t> lengths_;
  Time* times_ = nullptr;
  Time* durations_ = nullptr;
  std::uint64_t* sequences_ = nullptr;

  Rows whole_;
  std::vector<Slot> slots_;
};

}  // namespace telltale::trace
