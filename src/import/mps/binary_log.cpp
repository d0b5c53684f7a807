#include <fmt/core.h>

#include <utility>

#include "import/mps/log.hpp"

namespace telltale::import::mps {
namespace {

class BinaryLog final : public Log {
 public:
  BinaryLog(const File& file, const Table& table, Warnings* warnings, Wait wait)
      : source_(file, std::move(wait)), table_(table), warnings_(warnings) {}

  Record next() override {
    std::string_view window = source_.peek(header_size);
    if (window.size() < header_size) return window.empty() ? Record{} : cut_short();
    const Record header{.bytes = window.data()};
    const Definition& definition = table_[header.code()];
    const std::size_t size = header.size();
    if (size < header_size || size > max_record_size || size % 8 != 0 || !definition.allows(size)) {
      return damaged(header);
    }
    window = source_.peek(size);
    if (window.size() < size) return cut_short();
    source_.consume(size);
    return {&definition, window.data()};
  }
  [[nodiscard]] bool broke_off() const override { return broke_off_; }
  [[nodiscard]] const Source& source() const override { return source_; }

 private:
  Record cut_short() { return break_off("the log is cut short inside a record"); }

  // The format has no marker at which to pick the thread up again.
  Record damaged(const Record& header) {
    return break_off(fmt::format(
        "corrupt record: event version {} has none with code {:#x} and size {}; the rest of the "
        "log cannot be read",
        table_.version(), header.code(), header.size()));
  }

  Record break_off(std::string_view cause) {
    broke_off_ = true;
    if (warnings_ != nullptr) {
      warnings_->missing(fmt::format("{}: offset {}: {}", source_.name(), source_.offset(), cause));
    }
    return {};
  }

  Source source_;
  const Table& table_;
  Warnings* warnings_;
  bool broke_off_ = false;
};

}  // namespace

std::unique_ptr<Log> open_binary_log(const File& file, const Table& table, Warnings* warnings,
                                     Wait wait) {
  return std::make_unique<BinaryLog>(file, table, warnings, std::move(wait));
}

}  // namespace telltale::import::mps
