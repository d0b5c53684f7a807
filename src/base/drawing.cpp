#include "base/drawing.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <sstream>

#include "base/text.hpp"

namespace telltale {
inline namespace base {

void print_heading(Sink& out, std::string_view heading) {
  out.print("\n{}\n", out.styled(printable(heading), Style::bold));
}

void print_paragraph(Sink& out, std::string_view lead, std::string_view text) {
  constexpr std::size_t width = 96;
  std::istringstream words(printable(text));
  std::string line;
  std::string margin(lead);
  for (std::string word; words >> word;) {
    if (!line.empty() && lead.size() + display_width(line) + display_width(word) >= width) {
      out.print("{}{}\n", margin, line);
      margin.assign(lead.size(), ' ');
      line.clear();
    }
    line += line.empty() ? word : " " + word;
  }
  out.print("{}{}\n", margin, line);
}

std::string draw_bar(double fraction, std::size_t width) {
  constexpr std::array parts{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  const auto eighths =
      static_cast<std::size_t>(std::ceil(fraction * static_cast<double>(width * 8)));
  std::string bar;
  for (std::size_t i = 0; i < eighths / 8; ++i) bar += "█";
  return bar + parts[eighths % 8];
}

std::string draw_sparkline(std::span<const std::uint64_t> values, std::size_t width) {
  constexpr std::array levels{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  if (values.empty()) return {};
  const auto top = static_cast<double>(*std::max_element(values.begin(), values.end()));
  const std::size_t columns = std::min(width, values.size());
  std::string line;
  for (std::size_t i = 0; i < columns; ++i) {
    const std::uint64_t* first = values.data() + values.size() * i / columns;
    const std::uint64_t* last = values.data() + values.size() * (i + 1) / columns;
    const auto height = static_cast<double>(*std::max_element(first, last));
    line += levels[std::lround(7 * height / std::max(top, 1.0))];
  }
  return line;
}

}  // namespace base
}  // namespace telltale
