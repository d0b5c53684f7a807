// Writes fields whose size is known beforehand. protozero's writer tests for room at every byte and
// moves each nested message to fit its length, which is most of the cost of a small packet.
#pragma once

#include <protozero/types.hpp>
#include <protozero/varint.hpp>

#include "formats/perfetto/buffer.hpp"

namespace telltale::exports::perfetto {

/// Field numbers must be below 16, so that a key is one byte.
class SizedFields {
 public:
  static std::size_t size_of_number(std::uint64_t value) {
    return 1 + protozero::length_of_varint(value);
  }
  static std::size_t size_of_message(std::size_t size) { return size_of_number(size) + size; }

  /// Begins a message in `buffer`. Exactly `size` bytes must be added to it.
  SizedFields(Buffer& buffer, std::uint8_t field, std::size_t size)
      : next_(buffer.extend(size_of_message(size))) {
    begin_message(field, size);
  }

  void add_number(std::uint8_t field, std::uint64_t value) {
    add(field, protozero::pbf_wire_type::varint, value);
  }
  void begin_message(std::uint8_t field, std::size_t size) {
    add(field, protozero::pbf_wire_type::length_delimited, size);
  }
  void add_encoded(std::string_view fields) { next_ += fields.copy(next_, fields.size()); }

 private:
  void add(std::uint8_t field, protozero::pbf_wire_type type, std::uint64_t value) {
    *next_++ = static_cast<char>(field << 3 | static_cast<int>(type));
    next_ += protozero::add_varint_to_buffer(next_, value);
  }

  char* next_;
};

}  // namespace telltale::exports::perfetto
