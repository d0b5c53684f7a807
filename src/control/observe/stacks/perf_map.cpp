#include "control/observe/stacks/perf_map.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

namespace telltale::control::observe {

PerfMap::PerfMap(Descriptor folder, pid_t own_id, uid_t owner, Time not_before)
    : folder_(std::move(folder)),
      name_(fmt::format("perf-{}.map", own_id)),
      owner_(owner),
      not_before_(not_before) {}

bool PerfMap::read_on(std::size_t most_bytes) {
  const Descriptor file(
      openat(folder_.get(), name_.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  struct stat facts {};
  if (!file || fstat(file.get(), &facts) != 0 || !S_ISREG(facts.st_mode) ||
      facts.st_uid != owner_ ||
      facts.st_mtim.tv_sec * second + facts.st_mtim.tv_nsec < not_before_) {
    return false;
  }
  if (facts.st_size < read_up_to_) read_up_to_ = 0;  // It was written afresh.
  std::string added(std::min<std::size_t>(facts.st_size - read_up_to_, most_bytes), '\0');
  added.resize(std::max<ssize_t>(0, pread(file.get(), added.data(), added.size(), read_up_to_)));
  // The last line may be half written.
  std::string_view lines = std::string_view(added).substr(0, added.rfind('\n') + 1);
  const std::size_t used = lines.empty() && added.size() == most_bytes ? most_bytes : lines.size();
  read_up_to_ += static_cast<off_t>(used);
  while (!lines.empty()) add(take_line(lines));
  return used != 0;
}

void PerfMap::add(std::string_view line) {
  constexpr std::size_t longest_name = 256;
  constexpr std::size_t most_functions = std::size_t{1} << 18;
  const std::uint64_t start = to_number(take_word(line), 16);
  const std::uint64_t end = start + to_number(take_word(line), 16);
  if (line.ends_with('\r')) line.remove_suffix(1);
  line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
  if (start == 0 || end <= start || line.empty()) return;
  auto overlapped = by_end_.upper_bound(start);
  while (overlapped != by_end_.end() && overlapped->second.start < end) {
    overlapped = by_end_.erase(overlapped);
  }
  if (by_end_.size() == most_functions) return;
  by_end_.emplace_hint(overlapped, end,
                       Function{start, end, std::string(line.substr(0, longest_name))});
}

const PerfMap::Function* PerfMap::find(std::uint64_t address) const {
  const auto found = by_end_.upper_bound(address);
  return found != by_end_.end() && found->second.start <= address ? &found->second : nullptr;
}

}  // namespace telltale::control::observe
