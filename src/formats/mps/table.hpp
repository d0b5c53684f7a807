// An MPS log does not describe itself: its codes mean what its version's table says.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "guest/format/bytes.hpp"

namespace telltale::import::mps {

// A record starts with a u16 code, a u16 size, padding and a u64 timestamp.
constexpr std::size_t size_offset = 2;
constexpr std::size_t ticks_offset = 8;
constexpr std::size_t header_size = 16;
constexpr std::size_t max_record_size = 288;
constexpr std::size_t max_string_size = 255;

enum class Sort : char {
  pointer = 'P',
  address = 'A',
  word = 'W',
  number = 'U',
  real = 'D',
  boolean = 'B',
  string = 'S',
};

struct Parameter {
  std::string_view name;
  Sort sort = Sort::word;
  std::uint8_t offset = 0;
  std::uint8_t bit = 0;
};

struct Definition {
  std::uint16_t code = 0;
  std::string_view name;  ///< Empty for a code that the version does not have.
  std::string_view kind;
  std::uint16_t size = 0;  ///< 0 if it ends in a string.
  std::vector<Parameter> parameters;

  [[nodiscard]] bool known() const { return !name.empty(); }
  /// Whether a record of this code may have this size, which is sound in itself.
  [[nodiscard]] bool allows(std::size_t record_size) const {
    return size == record_size ||
           (size == 0 && (!known() || record_size > parameters.back().offset));
  }
};

class Table {
 public:
  /// Every code from here up is unknown.
  static constexpr std::size_t code_limit = 256;

  Table(std::string_view version, std::string_view rows);

  [[nodiscard]] std::string_view version() const { return version_; }
  [[nodiscard]] const Definition& operator[](std::uint64_t code) const {
    return definitions_[code < code_limit ? code : 0];
  }
  /// The definition of no code, if this version has no such event.
  [[nodiscard]] const Definition& find(std::string_view name) const;

 private:
  std::string_view version_;
  std::array<Definition, code_limit> definitions_;
};

extern const std::string_view rows_2_0_0;
extern const std::string_view rows_1_6_1;

/// The newest first.
const std::array<Table, 2>& tables();

/// A record in the binary layout, which lines of text are brought into as well. Its size agrees
/// with its definition.
struct Record {
  const Definition* definition = nullptr;
  const char* bytes = nullptr;

  [[nodiscard]] std::uint16_t code() const { return format::load<std::uint16_t>(bytes); }
  [[nodiscard]] std::uint16_t size() const {
    return format::load<std::uint16_t>(bytes + size_offset);
  }
  [[nodiscard]] std::uint64_t ticks() const {
    return format::load<std::uint64_t>(bytes + ticks_offset);
  }

  /// For any sort but a string. A real number is given as its bits.
  [[nodiscard]] std::uint64_t bits(const Parameter& parameter) const {
    const char* const place = bytes + parameter.offset;
    if (parameter.sort == Sort::number) return format::load<std::uint32_t>(place);
    if (parameter.sort == Sort::boolean) {
      return format::load<std::uint8_t>(place) >> parameter.bit & 1U;
    }
    return format::load<std::uint64_t>(place);
  }
  /// Padding is not cleared, so what follows the NUL is rubbish.
  [[nodiscard]] std::string_view text(const Parameter& parameter) const {
    const std::string_view room(bytes + parameter.offset, size() - parameter.offset);
    return room.substr(0, room.find('\0'));
  }
  /// 0 if this version's event has no such parameter. Inline, a literal is compared as a number.
  [[nodiscard, gnu::always_inline]] std::uint64_t operator[](std::string_view name) const {
    for (const Parameter& parameter : definition->parameters) {
      if (parameter.name.size() == name.size() &&
          std::memcmp(parameter.name.data(), name.data(), name.size()) == 0) {
        return bits(parameter);
      }
    }
    return 0;
  }
};

/// `records` are whole and sound.
template <class Take>
void for_each_record(const Table& table, std::string_view records, Take take) {
  for (const char* at = records.data(); at != records.data() + records.size();) {
    const Record record{&table[Record{.bytes = at}.code()], at};
    at += record.size();
    take(record);
  }
}

}  // namespace telltale::import::mps
