// The kernels in plain C++.
#include <utility>

#include "guest/format/group_reader.hpp"
#include "guest/format/group_writer.hpp"
#include "guest/format/kernels.hpp"
#include "guest/format/portable_steps.hpp"

namespace telltale::format {
namespace portable {
namespace {

[[gnu::flatten]] void put_groups(Packing& packing, std::span<const std::uint64_t> values) {
  GroupWriter<PortableSteps>::put_groups(packing, values);
}

[[gnu::flatten]] void take_groups(Unpacking& unpacking, std::span<std::uint64_t> values) {
  GroupReader<PortableSteps>::take_groups(unpacking, values);
}

void sort_by_run(std::span<const std::uint16_t> runs, const std::uint16_t* items,
                 std::uint16_t* sorted, std::span<std::uint16_t> counts) {
  std::ranges::fill(counts, 0);
  for (const std::size_t run : runs) {
    if (run < counts.size()) ++counts[run];
  }
  // Each count becomes where its run starts, then where it ends, and then a count again.
  std::uint16_t start = 0;
  for (std::uint16_t& count : counts) start += std::exchange(count, start);
  for (std::size_t i = 0; i < runs.size(); ++i) {
    if (runs[i] < counts.size()) sorted[counts[runs[i]]++] = items[i];
  }
  start = 0;
  for (std::uint16_t& count : counts) count -= std::exchange(start, count);
}

bool follow_line(std::span<const std::uint64_t> values, const Line& line, std::uint64_t* out) {
  const auto [origin, start, fraction, slope] = line;
  std::uint64_t all_bits = 0;
  for (std::uint64_t before = origin; const std::uint64_t value : values) {
    all_bits |= (value - before) | (value - origin);
    before = value;
    *out++ = start + static_cast<std::uint64_t>((__uint128_t{value - origin} * slope + fraction) >>
                                                Line::fraction_bits);
  }
  return all_bits <= Line::reach;
}

}  // namespace
}  // namespace portable

constinit const Kernels portable_kernels{"portable", portable::put_groups, portable::take_groups,
                                         portable::sort_by_run, portable::follow_line};

}  // namespace telltale::format
