#include "base/table.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace telltale {
inline namespace base {

Table::Table(std::vector<Column> columns, std::size_t indent)
    : columns_(std::move(columns)), indent_(indent) {
  for (const Column& column : columns_) {
    headings_.push_back(printable(column.heading));
    widths_.push_back(display_width(headings_.back()));
  }
  if (std::ranges::all_of(headings_, &std::string::empty)) headings_.clear();
}

void Table::add(std::vector<std::string> cells) {
  // A longer cell pushes its own row out of line, rather than padding every other row to match.
  constexpr std::size_t widest_column = 120;
  cells.resize(columns_.size());
  for (std::size_t i = 0; i < cells.size(); ++i) {
    cells[i] = printable(cells[i]);
    widths_[i] = std::max(widths_[i], std::min(display_width(cells[i]), widest_column));
  }
  rows_.push_back(std::move(cells));
}

void Table::print(Sink& out) {
  if (!headings_.empty()) out.write(out.styled(line(headings_), Style::bold) + '\n');
  for (const auto& row : rows_) out.write(line(row) + '\n');
  headings_.clear();
  rows_.clear();
}

std::string Table::line(const std::vector<std::string>& cells) const {
  std::string text;
  std::size_t spaces = indent_;  // Written only before more text, so that no line ends in them.
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const std::size_t padding = widths_[i] - std::min(widths_[i], display_width(cells[i]));
    const bool right = columns_[i].align == Align::right;
    if (right) spaces += padding;
    if (!cells[i].empty()) text.append(std::exchange(spaces, 0), ' ').append(cells[i]);
    spaces += (right ? 0 : padding) + 2;
  }
  return text;
}

}  // namespace base
}  // namespace telltale
