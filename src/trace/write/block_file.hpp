// An output file of blocks, indexed as it grows in fixed memory.
#pragma once

#include <string>
#include <vector>

#include "guest/format/closing.hpp"

namespace telltale::trace {

/// Every function throws `Error` if the file cannot be written.
class BlockFile final : public format::BlockSink {
 public:
  enum class Appears : std::uint8_t {
    at_once,      ///< Without `close`, what was flushed stays as an incomplete trace.
    when_closed,  ///< Written beside `path` and renamed; without `close`, `path` is untouched.
  };

  BlockFile(std::string path, Appears appears);
  BlockFile(const BlockFile&) = delete;
  BlockFile& operator=(const BlockFile&) = delete;
  ~BlockFile();

  /// Appends a sealed block, padding included. Not for index or padding blocks. Always true.
  bool write(format::Bytes block) override;
  /// Appends the close block of a recording other than the last.
  void end_recording(std::uint64_t recording, format::CloseHead head);
  /// Appends the last index segment and the last recording's close block; fills in `head.index`.
  void close(std::uint64_t recording, format::CloseHead head);
  /// Hands what is buffered to the kernel.
  void flush();

 private:
  void append(format::Bytes bytes);
  void write_index(std::uint64_t recording);
  [[noreturn]] void fail() const;

  std::string path_;
  std::string temporary_path_;  ///< Empty unless a rename is owed.
  int descriptor_ = -1;
  std::uint64_t size_ = 0;  ///< Buffered bytes included.
  std::vector<std::uint8_t> buffered_;
  std::vector<std::uint8_t> index_memory_;
  format::IndexBuilder index_;
  format::IndexHead segment_;
};

}  // namespace telltale::trace
