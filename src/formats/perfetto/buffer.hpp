// What protozero writes into. It works a byte or five at a time, and with a std::string most of
// those steps are calls into the library.
#pragma once

#include <cstring>
#include <protozero/basic_pbf_writer.hpp>
#include <string_view>
#include <vector>

namespace telltale::exports::perfetto {

class Buffer {
 public:
  Buffer() = default;
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  [[nodiscard]] std::size_t size() const { return end_ - bytes_.data(); }
  [[nodiscard]] std::string_view view() const { return {bytes_.data(), size()}; }
  char* at(std::size_t offset) { return bytes_.data() + offset; }
  void cut_to(std::size_t size) { end_ = at(size); }
  /// Gives the place of so many more bytes.
  char* extend(std::size_t count) {
    if (count > static_cast<std::size_t>(bytes_.data() + bytes_.size() - end_)) grow(count);
    return (end_ += count) - count;
  }
  void push_back(char byte) { *extend(1) = byte; }
  void append(std::string_view text) { text.copy(extend(text.size()), text.size()); }

 private:
  [[gnu::noinline]] void grow(std::size_t count) {
    const std::size_t used = size();
    bytes_.resize(2 * (used + count));
    end_ = at(used);
  }

  std::vector<char> bytes_ = std::vector<char>(64);
  char* end_ = bytes_.data();
};

}  // namespace telltale::exports::perfetto

template <>
struct protozero::buffer_customization<telltale::exports::perfetto::Buffer> {
  using Buffer = telltale::exports::perfetto::Buffer;

  static std::size_t size(const Buffer* buffer) { return buffer->size(); }
  static void append(Buffer* buffer, const char* data, std::size_t count) {
    buffer->append({data, count});
  }
  static void append_zeros(Buffer* buffer, std::size_t count) {
    std::memset(buffer->extend(count), 0, count);
  }
  static void resize(Buffer* buffer, std::size_t size) { buffer->cut_to(size); }
  static void reserve_additional(Buffer* /*buffer*/, std::size_t /*size*/) {}
  static void erase_range(Buffer* buffer, std::size_t from, std::size_t to) {
    std::memmove(buffer->at(from), buffer->at(to), buffer->size() - to);
    buffer->cut_to(buffer->size() - (to - from));
  }
  static char* at_pos(Buffer* buffer, std::size_t offset) { return buffer->at(offset); }
  static void push_back(Buffer* buffer, char byte) { buffer->push_back(byte); }
};
