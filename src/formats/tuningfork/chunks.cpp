#include "formats/tuningfork/chunks.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace telltale::import::tuningfork {
namespace {

constexpr std::string_view chunk_magic = "\xde\xad\xbe\xef\xca\xfe\xba\xbe";
constexpr std::size_t feed_header_size = 20;
constexpr std::size_t chunk_header_size = 16;

/// The UTF-16 surrogate that `text` starts with, or 0.
std::uint32_t surrogate_at(std::string_view text) {
  if (text.size() < 3 || text[0] != '\xed' || (text[1] & 0xe0) != 0xa0) return 0;
  return 0xd000U | (text[1] & 0x3fU) << 6 | (text[2] & 0x3fU);
}

/// CESU-8 differs from UTF-8 only in writing a character above U+FFFF as two surrogates.
void join_surrogates(std::string_view text, std::string& out) {
  out.clear();
  while (!text.empty()) {
    const std::uint32_t high = surrogate_at(text);
    const std::uint32_t low = high != 0 && high < 0xdc00 ? surrogate_at(text.substr(3)) : 0;
    if (low >= 0xdc00) {
      const std::uint32_t code = 0x10000 + ((high & 0x3ff) << 10 | (low & 0x3ff));
      out += static_cast<char>(0xf0 | code >> 18);
      for (const int shift : {12, 6, 0}) out += static_cast<char>(0x80 | (code >> shift & 0x3f));
      text.remove_prefix(6);
    } else if (high != 0) {
      out += "\ufffd";
      text.remove_prefix(3);
    } else {
      out += text.front();
      text.remove_prefix(1);
    }
  }
}

}  // namespace

std::string_view Body::text(std::string& scratch) {
  const std::string_view bytes = format::as_text(reader_.raw(static_cast<std::uint32_t>(int32())));
  if (bytes.find('\xed') == std::string_view::npos) return bytes;
  join_surrogates(bytes, scratch);
  return scratch;
}

Chunks::Chunks(const File& file, Warnings* warnings) : source_(file), warnings_(warnings) {
  const std::string_view header = source_.peek(feed_header_size);
  if (header.starts_with(swapped_feed_magic)) {
    throw trace::Error(
        fmt::format("{}: little-endian TuningFork feeds are not supported", file.name));
  }
  if (!header.starts_with(feed_magic)) throw trace::Error(where(0) + ": not a TuningFork feed");
  Body version(header.substr(feed_magic.size()));
  const std::int32_t major = version.int32();
  const std::int32_t minor = version.int32();
  if (header.size() < feed_header_size) {
    throw trace::Error(where(header.size()) + ": the feed is cut short inside its header");
  }
  if (major != 1 || minor != 4) {
    throw trace::Error(fmt::format("{}: TuningFork version {}.{} is not supported; 1.4 is",
                                   file.name, major, minor));
  }
  source_.consume(feed_header_size);
}

std::optional<Chunk> Chunks::next() {
  for (;; skip_to_magic()) {
    std::string_view window = source_.peek(chunk_header_size);
    if (window.size() < chunk_header_size) {
      if (!window.empty()) report("the feed is cut short inside a chunk's header");
      return std::nullopt;
    }
    if (!window.starts_with(chunk_magic)) {
      report("corrupt: no chunk starts here; going on at the next one");
      continue;
    }
    Body header(window.substr(chunk_magic.size()));
    const std::size_t size = static_cast<std::uint32_t>(header.int32());
    const auto kind = static_cast<ChunkKind>(header.int32());
    if (size > max_body_size) {
      report(
          fmt::format("a chunk of {} bytes is corrupt or over the limit of {} MiB; going on at "
                      "the next one",
                      size, max_body_size >> 20));
      continue;
    }

    window = source_.peek(chunk_header_size + size + chunk_magic.size()).substr(chunk_header_size);
    Chunk chunk{kind, window.substr(0, size), source_.offset() + chunk_header_size};
    // The magic number can occur in event data, so it is believed only if the length is not.
    const std::string_view after = window.substr(chunk.body.size(), chunk_magic.size());
    if (chunk.body.size() < size || !chunk_magic.starts_with(after)) {
      const bool overlaps = chunk.body.find(chunk_magic) != std::string_view::npos;
      chunk.body = chunk.body.substr(0, chunk.body.find(chunk_magic));
      chunk.whole = chunk.body.size() == size;
      if (overlaps) report("corrupt: this chunk's length runs into the next chunk");
      if (!overlaps && !chunk.whole) report("the feed is cut short inside this chunk");
    }
    source_.consume(chunk_header_size + chunk.body.size());
    return chunk;
  }
}

void Chunks::skip_to_magic() {
  source_.consume(1);
  for (;;) {
    const std::string_view window = source_.peek(chunk_magic.size());
    if (window.size() < chunk_magic.size()) return source_.consume(window.size());
    const std::size_t found = window.find(chunk_magic);
    if (found != std::string_view::npos) return source_.consume(found);
    source_.consume(window.size() - (chunk_magic.size() - 1));
  }
}

std::string Chunks::where(std::uint64_t offset) const {
  return fmt::format("{}: offset {}", source_.name(), offset);
}

void Chunks::report(std::string_view what) const {
  if (warnings_ != nullptr) warnings_->damage(where(source_.offset()), what);
}

}  // namespace telltale::import::tuningfork
