#include "control/observe/kernel/mappings.hpp"

#include <algorithm>

#include "control/observe/kernel/files.hpp"

namespace telltale::control::observe {
namespace {

bool is_reserve(const Mapping& mapping) { return mapping.access == "---p" && mapping.path.empty(); }

/// glibc reserves an aligned 64 MB for each, and opens up its beginning as needed.
bool is_arena(const Mapping& mapping, const Mapping* next) {
  constexpr std::uint64_t arena_size = std::uint64_t{64} << 20;
  if (mapping.start % arena_size != 0) return false;
  const bool has_reserve = next != nullptr && next->start == mapping.end && is_reserve(*next);
  return has_reserve && next->end % arena_size == 0 && next->size() < arena_size;
}

/// The kernel marks only the first thread's. The others lie just above a small guard. It may
/// join one to the mapping above, so more than a usual stack can hold is taken for that mapping's.
bool is_thread_stack(const Mapping& mapping, const Mapping* previous) {
  constexpr std::uint64_t largest_guard = std::uint64_t{64} << 10;
  constexpr std::uint64_t usual_size = std::uint64_t{8} << 20;
  return mapping.resident <= usual_size && previous != nullptr && previous->end == mapping.start &&
         is_reserve(*previous) && previous->size() <= largest_guard &&
         mapping.size() > previous->size();
}

telltale_os_mapping kind_of(const Mapping* previous, const Mapping& mapping, const Mapping* next) {
  if (mapping.path == "[heap]") return TELLTALE_OS_HEAP;
  if (mapping.path == "[stack]") return TELLTALE_OS_STACK;
  if (mapping.access.ends_with('s')) {
    const bool in_memory = !mapping.path.starts_with('/') || mapping.path.ends_with("(deleted)") ||
                           mapping.path.starts_with("/dev/shm/");
    return in_memory ? TELLTALE_OS_SHARED : TELLTALE_OS_FILE;
  }
  if (mapping.path.starts_with('/')) return TELLTALE_OS_FILE;
  if (mapping.access != "rw-p") return TELLTALE_OS_ANONYMOUS;
  if (is_arena(mapping, next)) return TELLTALE_OS_HEAP;
  return is_thread_stack(mapping, previous) ? TELLTALE_OS_STACK : TELLTALE_OS_ANONYMOUS;
}

}  // namespace

std::vector<Mapping> parse_mappings(std::string_view text) {
  std::vector<Mapping> mappings;
  while (!text.empty()) {
    std::string_view line = take_line(text);
    const std::string_view first = take_word(line);
    if (first.ends_with(':')) {
      if (first == "Rss:" && !mappings.empty()) {
        mappings.back().resident = to_number(take_word(line)) * 1024;
      }
      continue;
    }
    Mapping mapping;
    mapping.start = to_number(first, 16);
    mapping.end = to_number(first.substr(first.find('-') + 1), 16);
    mapping.access = take_word(line);
    mapping.offset = to_number(take_word(line), 16);
    take_word(line);  // The device.
    take_word(line);  // The inode.
    mapping.path = line.substr(std::min(line.find_first_not_of(' '), line.size()));
    // The list is read a page at a time, and may change meanwhile.
    const bool in_order = mappings.empty() || mappings.back().end <= mapping.start;
    if (mapping.access.size() == 4 && in_order) mappings.push_back(mapping);
  }
  return mappings;
}

MappingTotals add_up_by_kind(const std::vector<Mapping>& mappings) {
  MappingTotals totals;
  for (std::size_t kind = 0; kind < totals.size(); ++kind) {
    totals[kind].kind = static_cast<std::int64_t>(kind);
  }
  for (std::size_t i = 0; i < mappings.size(); ++i) {
    const Mapping& mapping = mappings[i];
    if (is_reserve(mapping) && mapping.resident == 0) continue;
    domains::os::Mappings& total =
        totals[kind_of(i > 0 ? &mappings[i - 1] : nullptr, mapping,
                       i + 1 < mappings.size() ? &mappings[i + 1] : nullptr)];
    total.resident += mapping.resident;
    ++total.count;
  }
  return totals;
}

}  // namespace telltale::control::observe
