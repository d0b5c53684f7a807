// The head of an events block: whose events these are, and enough about them to count and to place
// them without the body. It is a StreamState, an EventsExtent and `run_count` Run.
//
// A block holds sequence numbers [first_sequence, first_sequence + count) of its stream. Blocks may
// repeat and overlap, so writing one twice is always safe: a reader takes each number once.
#pragma once

#include "guest/format/entries.hpp"

namespace telltale::format {

/// The stream holds label changes, not events.
constexpr std::uint64_t stream_labels = 1;
/// The block lists the spans that were open when the stream held `first_sequence` events. It is
/// void if the stream is known to have gone on, and of several with one number the last holds.
constexpr std::uint64_t stream_open_spans = 2;

/// A block with no events carries this alone: it says that `first_sequence` events came before.
struct StreamState {
  std::uint64_t stream = 0;  ///< From 1; never reused in a recording.
  std::uint64_t flags = 0;
  std::uint64_t thread = 0;
  std::uint64_t first_sequence = 0;
  /// Events refused so far. They have no sequence numbers.
  std::uint64_t dropped = 0;
  /// Ticks at or before the first event, for untimed events with no timed one before them; 0 if
  /// unknown.
  std::uint64_t anchor = 0;
  /// That of the block with the highest sequence numbers holds, unless it is empty.
  std::string_view name = {};

  void members(auto&& visit) {
    visit(stream, flags, thread, first_sequence, dropped, anchor, name);
  }
};

/// Bounds cover spans from start to end, and are 0 where no run has that kind of stamp.
struct EventsExtent {
  std::uint64_t count = 0;
  std::uint64_t min_ticks = 0;
  std::uint64_t max_ticks = 0;
  std::int64_t min_given = 0;
  std::int64_t max_given = 0;
  std::uint64_t run_count = 0;

  void members(auto&& visit) {
    visit(count, min_ticks, max_ticks, min_given, max_given, run_count);
  }
};

/// The events of a block that share a row tag.
struct Run {
  std::uint64_t tag = 0;
  std::uint64_t count = 0;

  void members(auto&& visit) { visit(tag, count); }
};

constexpr std::size_t max_block_events = max_chunk_size / row_header_size;
constexpr std::size_t max_stream_name_size = 1024;

}  // namespace telltale::format
