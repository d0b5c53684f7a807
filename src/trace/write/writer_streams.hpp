// The Writer's streams. Each gathers rows until it has a chunk's worth, or until all together hold
// too much, and is then encoded just as the recorder's drain would.
#pragma once

#include <algorithm>

#include "trace/load/archive.hpp"
#include "trace/write/writer_catalogue.hpp"

namespace telltale::trace {

class WriterStreams {
 public:
  struct Stream {
    std::vector<std::uint8_t> rows = {};  ///< Filled up to `size`.
    std::size_t size = 0;
    std::uint32_t process = 0;
    std::uint32_t last_type = 0;  ///< The process is known to have this type.
    bool pending = false;         ///< Listed for the next flush.
    bool state_written = false;
    format::StreamState state = {};  ///< Its name is set only while a block is written.
    std::string name = {};
  };

  WriterStreams(format::BlockSink& sink, WriterCatalogue& catalogue, Encoding encoding)
      : sink_(sink), catalogue_(catalogue), encoding_(encoding) {}

  /// Returns the stream's index. References to streams do not survive this.
  std::uint32_t add(std::uint32_t process, const format::StreamState& state);
  /// Throws `std::invalid_argument` for an unknown index.
  Stream& at(std::uint32_t index) {
    if (index >= streams_.size()) throw std::invalid_argument("unknown stream");
    return streams_[index];
  }
  void rename(Stream& stream, std::string_view name);
  void add_lost(Stream& stream, std::uint64_t events);

  /// Room for a row, which counts only once it is committed.
  std::uint8_t* reserve(Stream& stream, std::size_t size) {
    if (stream.size + size > std::min(stream.rows.size(), format::max_chunk_size)) {
      make_room(stream, size);
    }
    return stream.rows.data() + stream.size;
  }
  void commit(Stream& stream, std::size_t size) {
    stream.size += size;
    if (size > UINT16_MAX) write_large_row(stream);
  }

  /// Writes what every stream holds, and frees its memory.
  void flush();

 private:
  struct alignas(64) ScratchLine {
    std::array<std::uint8_t, 64> bytes;
  };

  void list_for_flush(Stream& stream);
  void make_room(Stream& stream, std::size_t size);
  void write_block(Stream& stream);
  void write_large_row(Stream& stream);
  void release(Stream& stream);

  format::BlockSink& sink_;
  WriterCatalogue& catalogue_;
  Encoding encoding_;
  Transcoder transcoder_;
  std::vector<Stream> streams_;
  std::vector<std::size_t> pending_;
  std::size_t held_ = 0;  ///< Bytes of all the streams' `rows`.
  std::vector<ScratchLine> scratch_;
};

}  // namespace telltale::trace
