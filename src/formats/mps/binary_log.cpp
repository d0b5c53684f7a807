#include <fmt/core.h>

#include <utility>

#include "formats/mps/log.hpp"

namespace telltale::import::mps {
namespace {

class BinaryLog final : public Log {
 public:
  BinaryLog(const File& file, const Table& table, Warnings* warnings, Wait wait)
      : source_(file, std::move(wait)),
        table_(table),
        sync_code_(table.find("EventClockSync").code),
        warnings_(warnings) {}

  std::string_view next() override {
    for (std::size_t wanted = header_size;;) {
      const std::string_view window = source_.peek(wanted);
      if (window.size() < wanted) {
        return window.empty() ? window : break_off("the log is cut short inside a record");
      }
      const Record first{.bytes = window.data()};
      if (!is_sound(first)) return damaged(first);
      if (const std::size_t size = sound_prefix(window)) {
        source_.consume(size);
        return window.substr(0, size);
      }
      wanted = first.size();
    }
  }
  [[nodiscard]] bool broke_off() const override { return broke_off_; }
  [[nodiscard]] const Source& source() const override { return source_; }

 private:
  [[nodiscard]] bool is_sound(const Record& header) const {
    const std::size_t size = header.size();
    return size >= header_size && size <= max_record_size && size % 8 == 0 &&
           table_[header.code()].allows(size);
  }

  [[nodiscard]] std::size_t sound_prefix(std::string_view window) const {
    std::size_t size = 0;
    while (size + header_size <= window.size()) {
      const Record record{.bytes = window.data() + size};
      if (!is_sound(record) || size + record.size() > window.size()) break;
      size += record.size();
      if (record.code() == sync_code_) break;
    }
    return size;
  }

  // The format has no marker at which to pick the thread up again.
  std::string_view damaged(const Record& header) {
    return break_off(fmt::format(
        "corrupt record: event version {} has none with code {:#x} and size {}; the rest of the "
        "log cannot be read",
        table_.version(), header.code(), header.size()));
  }

  std::string_view break_off(std::string_view cause) {
    broke_off_ = true;
    if (warnings_ != nullptr) {
      warnings_->missing(fmt::format("{}: offset {}: {}", source_.name(), source_.offset(), cause));
    }
    return {};
  }

  Source source_;
  const Table& table_;
  std::uint16_t sync_code_;
  Warnings* warnings_;
  bool broke_off_ = false;
};

}  // namespace

std::unique_ptr<Log> open_binary_log(const File& file, const Table& table, Warnings* warnings,
                                     Wait wait) {
  return std::make_unique<BinaryLog>(file, table, warnings, std::move(wait));
}

}  // namespace telltale::import::mps
