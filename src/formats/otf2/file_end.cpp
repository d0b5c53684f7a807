#include "formats/otf2/file_end.hpp"

#include <cstring>
#include <fstream>
#include <string>
#include <utility>

namespace telltale::import::otf2 {
namespace {

// A chunk starts with a mark, its byte order, and the numbers (from 1) of its first and last event.
constexpr std::size_t chunk_head_size = 18;
constexpr char little_endian = 0x42;
constexpr std::string_view end_of_file = "\2\1";
constexpr unsigned char timestamp_record = 5;
constexpr unsigned char attributes_record = 6;

std::string read_part(const std::filesystem::path& file, std::uint64_t offset, std::size_t size) {
  std::string bytes(size, '\0');
  std::ifstream in(file, std::ios::binary);
  in.seekg(static_cast<std::streamoff>(offset))
      .read(bytes.data(), static_cast<std::streamsize>(size));
  bytes.resize(static_cast<std::size_t>(in.gcount()));
  return bytes;
}

std::uint64_t number_at(std::string_view chunk, std::size_t offset) {
  std::uint64_t number = 0;
  std::memcpy(&number, chunk.data() + offset, sizeof number);
  return chunk[1] == little_endian ? number : __builtin_bswap64(number);
}

/// A record is its type and a length byte, which if it is 255 has the true length after it.
std::uint64_t count_records(std::string_view chunk) {
  std::uint64_t count = 0;
  for (std::size_t at = chunk_head_size; at + 2 <= chunk.size();) {
    const auto type = static_cast<unsigned char>(chunk[at]);
    std::uint64_t length = type == timestamp_record ? 7 : static_cast<unsigned char>(chunk[at + 1]);
    at += 2;
    if (length == 255 && at + 8 <= chunk.size())
      length = number_at(chunk, std::exchange(at, at + 8));
    if (type < timestamp_record || length > chunk.size() - at) break;
    at += length;
    count += type > attributes_record ? 1 : 0;
  }
  return count;
}

}  // namespace

bool is_cut_short(const std::filesystem::path& file) {
  std::error_code absent;
  const std::uint64_t size = file_size(file, absent);
  return !absent && (size < 2 || read_part(file, size - 2, 2) != end_of_file);
}

std::uint64_t count_events(const std::filesystem::path& file, std::uint64_t chunk_size) {
  std::error_code absent;
  const std::uint64_t size = file_size(file, absent);
  if (absent || size < chunk_head_size || chunk_size < chunk_head_size) return 0;
  const std::uint64_t start = (size - chunk_head_size) / chunk_size * chunk_size;
  const bool cut = is_cut_short(file);
  const std::string chunk = read_part(file, start, cut ? chunk_size : chunk_head_size);
  if (chunk.size() < chunk_head_size) return 0;
  return std::min(size,
                  cut ? number_at(chunk, 2) - 1 + count_records(chunk) : number_at(chunk, 10));
}

}  // namespace telltale::import::otf2
