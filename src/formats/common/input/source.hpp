// A file's bytes, unwrapped, through a window that moves forwards.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "formats/common/input/decoder.hpp"
#include "formats/common/input/file.hpp"

namespace telltale::import {

/// Called at the end of a growing file. Returns true, after a pause, to look again.
using Wait = std::function<bool()>;

class Source {
 public:
  explicit Source(const File& file, Wait wait = {});

  /// What has been read and not consumed: at least `size` bytes, unless the data ends first.
  /// Valid until the next call.
  std::string_view peek(std::size_t size) {
    if (end_ - begin_ < size) fill(size);
    return {buffer_.data() + begin_, end_ - begin_};
  }
  void consume(std::size_t size) { begin_ += size; }
  /// Of the window's start, in the unwrapped data.
  [[nodiscard]] std::uint64_t offset() const { return buffer_offset_ + begin_; }

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool wrapped() const { return decoder_ != nullptr; }
  /// Once the data has ended: empty, or a warning that the compressed file is cut short or damaged.
  [[nodiscard]] const std::string& fault() const { return fault_; }

 private:
  void fill(std::size_t size);
  std::size_t read_file(std::span<char> into);
  std::size_t unwrap(std::span<char> into);
  bool read_wrapped();

  std::string name_;
  Descriptor file_;
  Wait wait_;
  std::vector<char> buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::uint64_t buffer_offset_ = 0;
  bool ended_ = false;
  std::string fault_;

  std::unique_ptr<Decoder> decoder_;
  std::vector<char> wrapped_;
  std::string_view undecoded_;  ///< Within `wrapped_`.
  std::uint64_t file_offset_ = 0;
};

}  // namespace telltale::import
