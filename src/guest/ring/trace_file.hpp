// A trace that many threads append to at once. Each reserves its own place, so none waits for
// another; one that dies in between leaves a hole, which readers pass over.
#pragma once

#include "guest/format/closing.hpp"
#include "guest/os/guarded_file.hpp"
#include "guest/ring/access.hpp"

namespace telltale::ring {

enum class Indexing : std::uint8_t {
  heads,
  whole_blocks,  ///< After a crash, which may have torn some.
  none,          ///< Another thread may be extending the index.
};

class TraceFile final : public ExportSink {
 public:
  /// Appends from `size` on. `last_index` is a guess at the offset of the latest index segment.
  void open(Descriptor file, std::string_view path, std::uint64_t recording, std::uint64_t size = 0,
            std::uint64_t last_index = 0);
  void release();

  /// Any thread, under a Shield. `append` takes one block or several, stores all or none, and gives
  /// 0 or an errno; `error` keeps the first.
  int append(format::Bytes block);
  bool write(format::Bytes block) override { return append(block) == 0; }

  // The rest is for one thread at a time.

  /// Keeps room for the close block.
  void add_padding();
  /// Reads back the heads of the blocks written since the last call, and writes an index segment
  /// whenever one is full. Does nothing while a write is in progress.
  void extend_index();
  /// Ends the index and writes the close block.
  int close(format::CloseHead head, Indexing indexing = Indexing::heads);

  [[nodiscard]] std::uint64_t size() const { return end_.load(); }
  [[nodiscard]] bool is_regular() const { return regular_; }
  [[nodiscard]] int error() const { return error_.get(); }
  [[nodiscard]] std::uint64_t last_index() const { return last_index_; }
  GuardedFile& file() { return file_; }

 private:
  int place(format::Bytes block, std::uint64_t& offset);
  bool index_settled_blocks(bool verify);
  bool write_segment();

  GuardedFile file_;
  std::uint64_t recording_ = 0;
  bool regular_ = false;
  Shared<std::uint64_t> end_{};
  Shared<std::uint64_t> writes_in_progress_{};
  Shared<int> error_{};
  std::uint64_t padding_ = 0;

  format::Buffer index_memory_;
  std::optional<format::IndexBuilder> index_;
  std::uint64_t last_index_ = 0;
  std::uint64_t segment_start_ = 0;
  std::uint64_t indexed_ = 0;  ///< Blocks before this are in `index_` or in a written segment.
};

/// The whole, intact block at `offset`, if there is one that fits `buffer`.
std::optional<format::Bytes> read_block(int descriptor, std::uint64_t offset,
                                        format::Buffer buffer);

}  // namespace telltale::ring
