// Rows in aligned columns.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "base/sink.hpp"

namespace telltale {
inline namespace base {

enum class Align : std::uint8_t { left, right };

class Table {
 public:
  struct Column {
    std::string heading;  ///< If all are empty, no heading line is printed.
    Align align = Align::left;
  };

  explicit Table(std::vector<Column> columns, std::size_t indent = 0);

  /// Cells are made printable here. Missing ones are blank.
  void add(std::vector<std::string> cells);
  [[nodiscard]] std::size_t size() const { return rows_.size(); }
  /// Prints the rows added since the last call, with the headings the first time. Columns never
  /// narrow, so a long table can be printed in parts.
  void print(Sink& out = standard_output());

 private:
  [[nodiscard]] std::string line(const std::vector<std::string>& cells) const;

  std::vector<Column> columns_;
  std::size_t indent_;
  std::vector<std::string> headings_;  ///< Empty once printed.
  std::vector<std::size_t> widths_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace base
}  // namespace telltale
