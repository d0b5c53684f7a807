// Makes new events blocks out of parts of old ones.
#pragma once

#include "trace/scan/block_decoder.hpp"

namespace telltale::trace {

/// Gathers rows of one stream, in order, and encodes them a block at a time.
class RowEncoder {
 public:
  explicit RowEncoder(format::BlockSink& sink);

  /// The rows that follow are numbered from `state.first_sequence`.
  void start(std::uint64_t recording, const format::StreamState& state);
  void add(const format::LabelChange& change);
  /// `stamp` and `length` are as a writer would leave them for `tag`.
  void add(std::uint16_t tag, const format::Layout& layout, std::uint64_t stamp,
           std::uint64_t length, const Event& event);
  /// Writes what is gathered, even if that is nothing but the stream's state.
  void finish();

 private:
  struct alignas(64) Line {
    std::array<std::uint8_t, 64> bytes;
  };

  std::uint8_t* new_row(std::uint16_t tag, const format::Layout& layout, std::size_t size);

  format::BlockSink& sink_;
  std::unique_ptr<format::Layouts> layouts_;
  std::vector<std::uint8_t> rows_;
  std::vector<Line> scratch_;
  std::uint64_t recording_ = 0;
  format::StreamState state_;
};

/// The same block with another state in its head. `buffer` holds the result.
format::Bytes with_state(const StoredBlock& block, const format::EventsHead& head,
                         const format::StreamState& state, std::vector<std::uint8_t>& buffer);

}  // namespace telltale::trace
