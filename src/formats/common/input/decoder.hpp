// The wrappings that files come in: gzip, zstd, and the UTF-16 of a Windows shell's redirection.
#pragma once

#include <memory>
#include <span>
#include <string_view>

namespace telltale::import {

class Decoder {
 public:
  Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  /// Advances `in` and `out` past what it took and gave. Returns what is wrong, if anything.
  virtual std::string_view decode(std::string_view& in, std::span<char>& out) = 0;
  /// Whether the input may end here.
  [[nodiscard]] virtual bool whole() const = 0;
  [[nodiscard]] virtual std::string_view name() const = 0;
};

/// Null for a plain file.
std::unique_ptr<Decoder> decoder_for(std::string_view first_bytes);

}  // namespace telltale::import
