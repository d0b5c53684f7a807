// The text that mpseventcnv writes: a timestamp, a code and the parameters, mostly in hex.
#include <fmt/core.h>

#include <cstring>
#include <utility>

#include "formats/common/input/lines.hpp"
#include "formats/common/input/words.hpp"
#include "formats/mps/log.hpp"

namespace telltale::import::mps {
namespace {

class TextLog final : public Log {
 public:
  TextLog(const File& file, const Table& table, Warnings* warnings, Wait wait)
      : lines_(file, std::move(wait)), table_(table), warnings_(warnings) {}

  std::string_view next() override {
    while (std::exchange(unread_line_, false) || lines_.next()) {
      Words words(lines_.text());
      if (words.empty()) continue;
      const std::uint64_t number = lines_.number();
      const Definition* const definition = read_header(words);
      if (definition != nullptr && read_parameters(*definition, words)) {
        return {record_.data(), Record{.bytes = record_.data()}.size()};
      }
      report(number, definition);
    }
    return {};
  }
  [[nodiscard]] bool broke_off() const override { return broke_off_; }
  [[nodiscard]] const Source& source() const override { return lines_.source(); }

 private:
  /// Null unless the line starts with a timestamp and a code.
  const Definition* read_header(Words& words) {
    // Without a time-stamp counter the timestamp is decimal, and not padded to 16 digits.
    const std::string_view line = trimmed(words.rest());
    Words decimal = words;
    std::uint64_t ticks = 0;
    std::uint64_t code = 0;
    if (!words.hex(ticks)) return nullptr;
    if (words.rest().data() != line.data() + 16 && !decimal.decimal(ticks)) return nullptr;
    if (!words.hex(code) || code > UINT16_MAX) return nullptr;
    format::store(record_.data(), static_cast<std::uint16_t>(code));
    format::store(record_.data() + ticks_offset, ticks);
    set_size(table_[code].known() ? table_[code].size : header_size);
    return &table_[code];
  }

  bool read_parameters(const Definition& definition, Words& words) {
    for (const Parameter& parameter : definition.parameters) {
      if (parameter.sort == Sort::string) return read_string(parameter, words.rest());
      if (!read_number(parameter, words)) return false;
    }
    return words.empty();
  }

  bool read_number(const Parameter& parameter, Words& words) {
    char* const place = record_.data() + parameter.offset;
    if (parameter.sort == Sort::real) {
      double real = 0;
      if (!words.real(real)) return false;
      format::store(place, real);
      return true;
    }
    std::uint64_t value = 0;
    if (!words.hex(value)) return false;
    if (parameter.sort == Sort::number) {
      format::store(place, static_cast<std::uint32_t>(value));
      return value <= UINT32_MAX;
    }
    if (parameter.sort == Sort::boolean) {
      // Bits that share a byte come in rising order.
      const int others = parameter.bit == 0 ? 0 : *place;
      *place = static_cast<char>(others | (value != 0 ? 1 << parameter.bit : 0));
    } else {
      format::store(place, value);
    }
    return true;
  }

  /// A newline in a string is written as it is, so the string runs on to its closing quote.
  bool read_string(const Parameter& parameter, std::string_view rest) {
    rest.remove_prefix(std::min(rest.find_first_not_of(" \t"), rest.size()));
    if (!rest.starts_with('"')) return false;
    rest.remove_prefix(1);
    std::string text;
    bool closed = unquote(rest, text);
    while (!closed && text.size() < max_string_size && lines_.next()) {
      // Sorting the lines parts a string from its continuation. Keep what there is of it.
      unread_line_ = starts_like_record(lines_.text());
      if (unread_line_) break;
      text += '\n';
      rest = lines_.text();
      closed = unquote(rest, text);
    }
    if (text.size() > max_string_size) return false;
    std::memcpy(record_.data() + parameter.offset, text.c_str(), text.size() + 1);
    set_size(format::round_up(parameter.offset + text.size() + 1, 8));
    return unread_line_ || (closed && trimmed(rest).empty());
  }

  /// Moves characters from `rest` to `text`; true if it met the closing quote.
  static bool unquote(std::string_view& rest, std::string& text) {
    for (std::size_t i = 0; i < rest.size(); ++i) {
      if (rest[i] == '"') {
        rest.remove_prefix(i + 1);
        return true;
      }
      if (rest[i] == '\\' && i + 1 < rest.size()) ++i;
      text += rest[i];
    }
    return false;
  }

  static bool starts_like_record(std::string_view line) {
    std::uint64_t number = 0;
    Words words(line);
    return line.find("   ") == line.find(' ') && words.hex(number) && words.hex(number);
  }

  void set_size(std::size_t size) {
    format::store(record_.data() + size_offset, static_cast<std::uint16_t>(size));
  }

  void report(std::uint64_t line, const Definition* definition) {
    broke_off_ = !lines_.terminated();
    if (warnings_ == nullptr) return;
    std::string what = "not a record, so it is skipped";
    if (broke_off_) {
      what = "the log is cut short inside a record";
    } else if (definition != nullptr) {
      what = fmt::format("not the parameters that {} has in event version {}, so it is skipped",
                         definition->known() ? definition->name : "any event", table_.version());
    }
    warnings_->damage(fmt::format("{}: line {}", source().name(), line), what);
  }

  Lines lines_;
  const Table& table_;
  Warnings* warnings_;
  std::array<char, max_record_size> record_{};
  bool unread_line_ = false;
  bool broke_off_ = false;
};

}  // namespace

std::unique_ptr<Log> open_text_log(const File& file, const Table& table, Warnings* warnings,
                                   Wait wait) {
  return std::make_unique<TextLog>(file, table, warnings, std::move(wait));
}

}  // namespace telltale::import::mps
