// A trace that the host's threads and the watcher all append to, none waiting for another. The
// kernel gives each write its place (O_APPEND), so nothing in a ring can say where one goes, and a
// file that was truncated has no hole. A writer that is killed may leave a torn block, which
// readers and the index pass over.
#pragma once

#include <fcntl.h>

#include "guest/format/closing.hpp"
#include "guest/os/system.hpp"
#include "guest/ring/access.hpp"

namespace telltale::ring {

/// How every writer opens a trace.
constexpr int trace_flags = O_RDWR | O_APPEND | O_NOFOLLOW;
/// The byte of a trace that its host holds locked.
constexpr int trace_lock = 0;

enum class Indexing : std::uint8_t {
  heads,
  whole_blocks,  ///< After a death, which may have torn one.
  none,          ///< Another may be extending the index.
};

/// It owns nothing and remembers only its first error, so any writer can make one at any time. Use
/// under a Shield.
class TraceFile final : public ExportSink {
 public:
  TraceFile(int descriptor, std::uint64_t recording)
      : descriptor_(descriptor), recording_(recording) {}

  /// Takes one block or several, stores all or none, and gives 0 or an errno.
  int append(format::Bytes blocks);
  bool write(format::Bytes block) override { return append(block) == 0; }
  /// Moves the end, if it is inside a torn block, to where a block may start.
  void align(std::uint64_t size);
  /// Keeps room for the close block. Call after the first block.
  void add_padding();

  // These are for one writer at a time. `last_index` is a guess at the offset of the latest index
  // segment.

  /// Indexes the blocks since that segment if they come to `least_bytes`. Gives the latest again.
  std::uint64_t extend_index(std::uint64_t last_index, Indexing indexing,
                             std::uint64_t least_bytes);
  /// Ends the index and writes the close block.
  int close(format::CloseHead head, std::uint64_t last_index, Indexing indexing);

  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] int error() const { return error_; }

 private:
  void close_in_padding(format::Bytes block) const;

  int descriptor_;
  std::uint64_t recording_;
  int error_ = 0;
};

/// How the file says that it ended; nothing unless its last block is a close block.
std::optional<format::Ending> ending_of(int descriptor);
/// The recording of its first block.
std::optional<std::uint64_t> recording_of(int descriptor);

/// The whole, intact block at `offset`, if there is one that fits `buffer`.
std::optional<format::Bytes> read_block(int descriptor, std::uint64_t offset,
                                        format::Buffer buffer);

}  // namespace telltale::ring
