// Headings, paragraphs and small charts for reports on a terminal.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/sink.hpp"

namespace telltale {
inline namespace base {

void print_heading(Sink& out, std::string_view heading);
/// Printable and wrapped. Lines after the first are indented as far as `lead` is long.
void print_paragraph(Sink& out, std::string_view lead, std::string_view text);

/// Anything above 0 shows.
std::string draw_bar(double fraction, std::size_t width);
/// Heights count from 0. Where values share a column, it has their greatest.
std::string draw_sparkline(std::span<const std::uint64_t> values, std::size_t width);

}  // namespace base
}  // namespace telltale
