#include "formats/otf2/file_end.hpp"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <string>
#include <utility>

namespace telltale::import::otf2 {
namespace {

// A chunk starts with a mark, its byte order, and the numbers (from 1) of its first and last event.
constexpr std::size_t chunk_head_size = 18;
constexpr char little_endian = 0x42;
constexpr unsigned char end_of_file = 2;
constexpr unsigned char first_record = 5;
constexpr unsigned char timestamp_record = 5;
constexpr unsigned char attributes_record = 6;
/// Events that are one number. They have no length but its own, which is 255 for "undefined".
constexpr std::string_view bare_records = "\x0c\x0d\x10\x11\x14\x15\x18\x1c\x1d\x1e";

std::string last_chunk(const std::filesystem::path& file, std::uint64_t size,
                       std::uint64_t chunk_size) {
  if (size < chunk_head_size || chunk_size < chunk_head_size) return {};
  const std::uint64_t start = (size - chunk_head_size) / chunk_size * chunk_size;
  std::string bytes(std::min(size - start, chunk_size), '\0');
  std::ifstream in(file, std::ios::binary);
  in.seekg(static_cast<std::streamoff>(start))
      .read(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  bytes.resize(static_cast<std::size_t>(in.gcount()));
  return bytes;
}

std::uint64_t number_at(std::string_view chunk, std::size_t offset) {
  std::uint64_t number = 0;
  std::memcpy(&number, chunk.data() + offset, sizeof number);
  return chunk[1] == little_endian ? number : __builtin_bswap64(number);
}

/// A record is its type and a length byte, which if it is 255 has the true length after it.
EventFile inspect(const std::filesystem::path& file, std::uint64_t chunk_size, bool has_events) {
  std::error_code absent;
  const std::uint64_t size = file_size(file, absent);
  if (absent) return {};
  const std::string chunk = last_chunk(file, size, chunk_size);
  if (chunk.size() < chunk_head_size) return {.cut_short = true};
  EventFile found{std::min(number_at(chunk, 2) - 1, size), true};
  for (std::size_t at = chunk_head_size; at < chunk.size();) {
    const auto type = static_cast<unsigned char>(chunk[at]);
    found.cut_short = type != end_of_file;
    if (type < first_record || at + 2 > chunk.size()) break;
    std::uint64_t length = static_cast<unsigned char>(chunk[at + 1]);
    at += 2;
    if (has_events && type == timestamp_record) {
      length = 7;
    } else if (length == 255 && has_events &&
               bare_records.find(static_cast<char>(type)) != std::string_view::npos) {
      length = 0;
    } else if (length == 255 && at + 8 <= chunk.size()) {
      length = number_at(chunk, std::exchange(at, at + 8));
    }
    if (length > chunk.size() - at) break;
    at += length;
    found.events += type > attributes_record ? 1 : 0;
  }
  return found;
}

}  // namespace

EventFile inspect_events(const std::filesystem::path& file, std::uint64_t chunk_size) {
  return inspect(file, chunk_size, true);
}

bool definitions_are_cut(const std::filesystem::path& file, std::uint64_t chunk_size) {
  return inspect(file, chunk_size, false).cut_short;
}

}  // namespace telltale::import::otf2
