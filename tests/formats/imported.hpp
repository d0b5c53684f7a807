// A foreign file's events as lines of text, so that a test can say what it expects at a glance.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "formats/common/import.hpp"
#include "support/tool.hpp"
#include "telltale/reader.hpp"

namespace telltale::test {

using Texts = std::vector<std::string>;

class Imported {
 public:
  explicit Imported(const std::string& path, const import::Options& options = {},
                    std::string_view format = {});

  /// Those whose type starts with `prefix`, in their streams' order, as
  /// `TIME[+DURATION[?]] TYPE FIELD=VALUE...`. `?` marks an open span. MPS's `ticks` are left out.
  [[nodiscard]] Texts events(std::string_view prefix = {}) const;
  /// One type's events in the order of time, with their fields and `_time`, `_duration`, `_open`,
  /// `_process` and `_stream` (its name). A stack is an array of names.
  [[nodiscard]] Json rows(std::string_view type) const;
  /// Each as `SORT SUBJECT: REASON`.
  [[nodiscard]] Texts declarations() const;

  Texts warnings;
  trace::Totals totals;
  std::vector<trace::Process> processes;
  std::vector<trace::Stream> streams;

 private:
  std::shared_ptr<const TempFolder> folder_ = std::make_shared<TempFolder>();
  std::shared_ptr<const trace::Reader> reader_;
};

/// `count`, `total_ns` and `longest_ns` of the spans that ended, by a field or by what a function
/// makes of each row. Rows for which that is empty are left out.
Json totals_by(const Json& rows, const std::function<std::string(const Json&)>& name_of);
Json totals_by(const Json& rows, const char* field);
Json totals_of(const Json& rows);

/// The message with which importing fails; empty if it does not.
std::string refusal_of(const std::string& path, std::string_view format = {});

std::string with_crlf(std::string_view text);

}  // namespace telltale::test
