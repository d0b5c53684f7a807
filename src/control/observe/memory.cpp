#include "control/observe/memory.hpp"

#include <algorithm>

namespace telltale::control::observe {
namespace {

std::uint64_t distance_between(std::uint64_t a, std::uint64_t b) { return a > b ? a - b : b - a; }

}  // namespace

bool Memory::look(const Task& task, Time now) {
  constexpr std::uint64_t least_change = std::uint64_t{64} << 10;
  if (now < next_look_) return false;
  next_look_ = now + 20 * millisecond;
  const std::string status = read_file(task.path("status"));
  const auto bytes = [&](std::string_view key) { return number_after(status, key) * 1024; };
  const domains::os::Memory levels{bytes("RssAnon:"), bytes("RssFile:"), bytes("RssShmem:"),
                                   bytes("VmSwap:")};
  if (levels.anonymous == 0 && levels.file == 0) return true;  // It is ending.
  if (!levels_ || distance_between(levels.anonymous, levels_->anonymous) +
                          distance_between(levels.file, levels_->file) +
                          distance_between(levels.shared, levels_->shared) +
                          distance_between(levels.swapped, levels_->swapped) >=
                      least_change) {
    levels_ = levels;
    recording_.emit(stream_, now, levels);
  }
  return look_at_mappings(task, now);
}

// The kernel walks the page tables for these, and the host's own calls of mmap wait meanwhile.
bool Memory::look_at_mappings(const Task& task, Time now) {
  constexpr std::uint64_t least_change = std::uint64_t{256} << 10;
  constexpr std::uint64_t most_resident = std::uint64_t{2} << 30;
  const std::uint64_t resident = levels_->anonymous + levels_->file + levels_->shared;
  if (distance_between(resident, resident_at_mappings_) < std::max(least_change, resident / 64)) {
    return true;
  }
  if (now < std::max(next_mappings_, recording_.start() + 40 * millisecond)) return false;
  if (resident > most_resident) {
    mappings_.reset();
    recording_.declare("unseen.os.mappings",
                       "above 2 GiB, dividing memory by kind of mapping would hold up the program, "
                       "so only its total was followed");
    return true;
  }
  const Time before = read_clock(CLOCK_THREAD_CPUTIME_ID);
  const std::string text = read_file(task.path("smaps"));
  const MappingTotals totals = add_up_by_kind(parse_mappings(text));
  const Time cost = read_clock(CLOCK_THREAD_CPUTIME_ID) - before;
  next_mappings_ = now + std::max(40 * millisecond, 150 * cost);
  // The list stops short if the process ends as it is read.
  if (text.find("[stack]") == std::string::npos) return true;
  resident_at_mappings_ = resident;
  mappings_ = totals;
  for (const domains::os::Mappings& kind : totals) recording_.emit(stream_, now, kind);
  return true;
}

void Memory::repeat(Time now) {
  if (levels_) recording_.emit(stream_, now, *levels_);
  if (!mappings_) return;
  for (const domains::os::Mappings& kind : *mappings_) recording_.emit(stream_, now, kind);
}

}  // namespace telltale::control::observe
