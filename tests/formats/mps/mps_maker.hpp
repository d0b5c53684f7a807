// Writes MPS telemetry as the MPS and mpseventcnv do, for tests and benchmarks.
#pragma once

#include <fmt/core.h>

#include <bit>
#include <cstring>
#include <initializer_list>
#include <map>
#include <stdexcept>
#include <string>

#include "formats/mps/table.hpp"

namespace telltale::test {

class MpsMaker {
 public:
  using Numbers = std::initializer_list<std::uint64_t>;

  explicit MpsMaker(bool old_version = false) : table_(import::mps::tables()[old_version]) {}

  /// `values` are the leading parameters, a real number as its bits; the others are 0.
  MpsMaker& add(std::uint64_t ticks, std::string_view event, Numbers values = {},
                std::string_view text = {}) {
    const import::mps::Definition& definition = table_.find(event);
    pending_[definition.kind].insert(0, record(ticks, definition, values, text));
    return *this;
  }

  MpsMaker& init(std::uint64_t ticks) {
    return table_.version() == "2.0.0"
               ? add(ticks, "EventInit", {2, 0, 0, 0x5c, 19, 64, 1'000'000})
               : add(ticks, "EventInit", {1, 6, 1, 0x88, 19, 64, 1'000'000});
  }

  /// Ends a batch. Unless `clock` is given, a tick is a nanosecond.
  MpsMaker& sync(std::uint64_t ticks) { return sync(ticks, ticks / 1000); }
  MpsMaker& sync(std::uint64_t ticks, std::uint64_t clock) {
    for (const char* kind : {"arena", "pool", "trace", "seg", "ref", "object", "user"}) {
      log_ += pending_[kind];
    }
    pending_.clear();
    log_ += record(ticks, table_.find("EventClockSync"), {clock}, {});
    return *this;
  }

  [[nodiscard]] const std::string& binary() const { return log_; }
  [[nodiscard]] std::string text() const { return text_of(log_, table_); }

  static std::string text_of(std::string_view log, const import::mps::Table& table) {
    std::string text;
    while (!log.empty()) {
      const import::mps::Record record{.bytes = log.data()};
      text += fmt::format("{:016X} {:4X}", record.ticks(), record.code());
      for (const auto& parameter : table[record.code()].parameters) {
        text += ' ' + parameter_text(record, parameter);
      }
      text += '\n';
      log.remove_prefix(record.size());
    }
    return text;
  }

 private:
  using Sort = import::mps::Sort;

  static std::string record(std::uint64_t ticks, const import::mps::Definition& definition,
                            Numbers values, std::string_view text) {
    if (!definition.known()) throw std::invalid_argument("no such event");
    const std::size_t size =
        definition.size != 0 ? definition.size : format::round_up(24 + text.size() + 4, 8);
    std::string bytes(size, '\xa5');  // The MPS leaves rubbish in its padding.
    format::store(bytes.data(), definition.code);
    format::store(&bytes[2], static_cast<std::uint16_t>(size));
    format::store(&bytes[8], ticks);
    const auto* next = values.begin();
    for (const auto& [name, sort, offset, bit] : definition.parameters) {
      const std::uint64_t value = next != values.end() ? *next++ : 0;
      if (sort == Sort::string) {
        bytes.replace(offset, text.size() + 1, std::string(text) + '\0');
      } else if (sort == Sort::boolean) {
        bytes[offset] = static_cast<char>((bytes[offset] & ~(1 << bit)) | value << bit);
      } else {
        std::memcpy(&bytes[offset], &value, sort == Sort::number ? 4 : 8);
      }
    }
    return bytes;
  }

  static std::string parameter_text(const import::mps::Record& record,
                                    const import::mps::Parameter& parameter) {
    if (parameter.sort == Sort::real) {
      return fmt::format("{:.10G}", std::bit_cast<double>(record.bits(parameter)));
    }
    if (parameter.sort != Sort::string) return fmt::format("{:X}", record.bits(parameter));
    std::string quoted = "\"";
    for (const char letter : record.text(parameter)) {
      if (letter == '"' || letter == '\\') quoted += '\\';
      quoted += letter;
    }
    return quoted + '"';
  }

  const import::mps::Table& table_;
  std::map<std::string_view, std::string> pending_;
  std::string log_;
};

}  // namespace telltale::test
