// Durations, sizes and counts as people type and read them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace telltale {
inline namespace base {

// The parsers throw std::invalid_argument with a message that quotes the text.

/// "10ms", "1.5 s", "250us", "2min", "1h", "3d", in nanoseconds. Only 0 may go without a unit.
std::int64_t parse_duration(std::string_view text);
/// "4096", "64K", "1.5MB", "2GiB", in bytes. Every unit is a power of 1024.
std::uint64_t parse_size(std::string_view text);
std::uint64_t parse_count(std::string_view text);

/// To three digits: "820 ms", "1.25 s".
std::string format_duration(double nanoseconds);
inline std::string format_duration(std::int64_t nanoseconds) {
  return format_duration(static_cast<double>(nanoseconds));
}
/// A moment, to the microsecond, in a form that --from and --to take: "1.250300s".
std::string format_time(std::int64_t nanoseconds);
/// To three digits: "512 B", "1.50 MiB".
std::string format_size(double bytes);
inline std::string format_size(std::uint64_t bytes) {
  return format_size(static_cast<double>(bytes));
}
/// "1,234,567".
std::string format_count(std::uint64_t count);
/// "1 event", "2,000 events".
std::string format_count(std::uint64_t count, std::string_view noun);
/// 0.125 is "12.5%".
std::string format_share(double fraction);

}  // namespace base
}  // namespace telltale
