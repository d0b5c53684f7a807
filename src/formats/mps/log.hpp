// A log's records in the order of the file, from either of its forms.
#pragma once

#include <memory>

#include "formats/common/input/source.hpp"
#include "formats/common/warnings.hpp"
#include "formats/mps/table.hpp"
#include "formats/mps/version.hpp"

namespace telltale::import::mps {

class Log {
 public:
  virtual ~Log() = default;

  /// Some whole records, of which only the last can be a clock sync. They are valid until the next
  /// call. Empty at the end.
  virtual std::string_view next() = 0;
  /// Whether the end was met inside a record, or at damage. A warning has then said so.
  [[nodiscard]] virtual bool broke_off() const = 0;
  [[nodiscard]] virtual const Source& source() const = 0;
};

/// With null `warnings`, damage passes in silence.
std::unique_ptr<Log> open_binary_log(const File& file, const Table& table, Warnings* warnings,
                                     Wait wait);
std::unique_ptr<Log> open_text_log(const File& file, const Table& table, Warnings* warnings,
                                   Wait wait);

}  // namespace telltale::import::mps
