// The archive encoding: an events block whose columns are compressed with zstd. Heads are the same
// in both encodings, and one decoder reads both.
#pragma once

#include <memory>
#include <vector>

#include "guest/format/block.hpp"
#include "guest/format/events_decoder.hpp"

namespace telltale::trace {

/// Holds nothing until a block needs it, so there may be one for each open stream.
class DecodeWorkspace final : public format::Workspace {
 public:
  format::Buffer allocate(std::size_t size) override;
  bool inflate(format::Bytes from, format::Buffer to) override;
  /// Ends the life of all that was allocated. Call it before each block.
  void reset();

 private:
  std::vector<std::vector<std::uint8_t>> pieces_;
  std::size_t used_ = 0;
};

enum class Encoding : std::uint8_t { plain, archive };

class Transcoder {
 public:
  Transcoder();
  ~Transcoder();

  /// `block` is an events block, in either encoding, whose checksums hold. Gives it sealed in
  /// `encoding`, or nothing if its body is unsound. Valid until the next call; may be `block`.
  format::Bytes transcode(format::Bytes block, Encoding encoding);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace telltale::trace
