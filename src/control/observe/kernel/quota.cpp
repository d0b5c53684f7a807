#include "control/observe/kernel/quota.hpp"

#include <algorithm>
#include <array>

namespace telltale::control::observe {
namespace {

bool lists_cpu(std::string_view names) {
  return ("," + std::string(names) + ",").find(",cpu,") != std::string::npos;
}

bool has_quota(const std::string& folder) {
  // With none, these say "max" and "-1".
  return to_number(read_file(folder + "/cpu.max")) != 0 ||
         to_number(read_file(folder + "/cpu.cfs_quota_us")) != 0;
}

}  // namespace

void Quota::look(Time now) {
  std::array<char, 1024> buffer;
  const std::string_view text = stat_.read(buffer);
  if (text.empty()) return;
  const auto total = static_cast<Time>(number_after(text, "throttled_usec ") * 1000 +
                                       number_after(text, "throttled_time "));
  if (total_ >= 0 && total > total_) recent_.emplace_back(now, total - total_);
  total_ = total;
  while (!recent_.empty() && recent_.front().first < now - 10 * second) recent_.pop_front();
}

Time Quota::throttled_since(Time time) const {
  Time sum = 0;
  for (auto each = recent_.rbegin(); each != recent_.rend() && each->first > time; ++each) {
    sum += each->second;
  }
  return sum;
}

std::vector<std::string> cgroup_folders(std::string_view cgroups, std::string_view mounts) {
  std::string_view group;
  bool first_version = false;
  while (!cgroups.empty() && !first_version) {
    std::string_view line = take_line(cgroups);
    line.remove_prefix(line.find(':') + 1);
    const std::string_view controllers = line.substr(0, line.find(':'));
    first_version = lists_cpu(controllers);
    if (first_version || controllers.empty()) group = line.substr(line.find(':') + 1);
  }
  while (!mounts.empty() && group.starts_with('/')) {
    std::string_view line = take_line(mounts);
    for (int skipped = 0; skipped < 3; ++skipped) take_word(line);
    std::string_view root = take_word(line);
    const std::string_view place = take_word(line);
    line.remove_prefix(std::min(line.find(" - "), line.size()));
    take_word(line);
    const std::string_view type = take_word(line);
    take_word(line);
    if (first_version ? type != "cgroup" || !lists_cpu(take_word(line)) : type != "cgroup2") {
      continue;
    }
    if (root == "/") root = {};
    if (!(std::string(group) + "/").starts_with(std::string(root) + "/")) continue;
    std::vector<std::string> folders;
    for (std::string_view below = group.substr(root.size()); below.size() > 1;
         below = below.substr(0, below.rfind('/'))) {
      folders.push_back(std::string(place) + std::string(below));
    }
    folders.emplace_back(place);
    return folders;
  }
  return {};
}

Quotas::Set Quotas::of(std::string_view cgroups) {
  if (mounts_.empty()) mounts_ = read_file("/proc/self/mountinfo");
  Set quotas;
  for (const std::string& folder : cgroup_folders(cgroups, mounts_)) {
    if (!has_quota(folder)) continue;
    std::shared_ptr<Quota>& quota = by_folder_[folder];
    if (!quota) {
      quota = std::make_shared<Quota>(folder);
      quota->look(read_clock());
    }
    quotas.push_back(quota);
  }
  return quotas;
}

void Quotas::look(Time now) {
  std::erase_if(by_folder_, [](const auto& entry) { return entry.second.use_count() == 1; });
  for (const auto& [folder, quota] : by_folder_) quota->look(now);
}

}  // namespace telltale::control::observe
