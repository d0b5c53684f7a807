#include "control/rings.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <set>
#include <stdexcept>

#include "guest/ring/trace_file.hpp"
#include "trace/load/rings.hpp"

namespace telltale::control {
namespace {

bool is_own_process(std::int64_t pid) {
  struct stat status {};
  return stat(fmt::format("/proc/{}", pid).c_str(), &status) == 0 && status.st_uid == geteuid();
}

// What the process calls itself: the last of its ids in nested pid namespaces.
std::int64_t innermost_pid(std::int64_t pid) {
  std::ifstream status(fmt::format("/proc/{}/status", pid));
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("NSpid:")) return std::stoll(line.substr(line.rfind('\t')));
  }
  return pid;
}

constexpr std::string_view removed_suffix = ".ring (deleted)";

std::set<std::string> mapped_rings(std::int64_t pid) {
  std::set<std::string> paths;
  std::ifstream maps(fmt::format("/proc/{}/maps", pid));
  for (std::string line; std::getline(maps, line);) {
    const std::size_t start = line.find('/');
    if (start != std::string::npos && (line.ends_with(".ring") || line.ends_with(removed_suffix))) {
      paths.insert(line.substr(start));
    }
  }
  return paths;
}

std::vector<std::int64_t> own_processes() {
  std::vector<std::int64_t> pids;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
    const std::int64_t pid = std::strtoll(entry.path().filename().c_str(), nullptr, 10);
    if (pid > 0 && is_own_process(pid)) pids.push_back(pid);
  }
  return pids;
}

std::optional<std::string> descriptor_path(std::int64_t pid, const std::string& target) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry(fmt::format("/proc/{}/fd", pid), error), end;
       !error && entry != end; entry.increment(error)) {
    std::error_code closed_meanwhile;
    if (read_symlink(entry->path(), closed_meanwhile) == target) return entry->path();
  }
  return std::nullopt;
}

/// A ring that has been removed is still open in its host or, if that closed it, in its watcher.
int open_removed(std::int64_t pid, const std::string& path, ring::File::Access access) {
  std::optional<std::string> link = descriptor_path(pid, path);
  for (const std::int64_t other : link ? std::vector<std::int64_t>() : own_processes()) {
    if (!link) link = descriptor_path(other, path);
  }
  const int flags = access == ring::File::Access::steer ? O_RDWR : O_RDONLY;
  return link ? ring::open_file(link->c_str(), flags).release() : -1;
}

std::unique_ptr<ring::File> open_mapped(std::int64_t pid, const std::string& path,
                                        ring::File::Access access) {
  if (path.ends_with(removed_suffix)) {
    return std::make_unique<ring::File>(open_removed(pid, path, access), access);
  }
  // Through the process's own root, which finds a ring in a container. After a chroot the kernel
  // gives the path as this process sees it.
  const std::string rooted = fmt::format("/proc/{}/root{}", pid, path);
  const std::string& chosen = ring::identity_of(rooted.c_str()) ? rooted : path;
  return std::make_unique<ring::File>(chosen.c_str(), access, ring::File::Owner::any);
}

bool is_live(const ring::File& file) { return file.view() && file.alive(); }

class RingFinder {
 public:
  explicit RingFinder(ring::File::Access access) : access_(access) {}

  // A process may also map another's ring, to read it.
  void add_mapped_by(std::int64_t pid) {
    for (const std::string& path : mapped_rings(pid)) {
      auto file = open_mapped(pid, path, access_);
      if (is_live(*file) && file->view()->pid() == innermost_pid(pid)) add(pid, std::move(file));
    }
  }

  // Finds those of a process whose mappings cannot be read.
  void add_from_default_folder(std::optional<std::int64_t> pid) {
    for (const std::string& path : rings_in(ring::default_folder().c_str())) {
      auto file = std::make_unique<ring::File>(path.c_str(), access_);
      if (!is_live(*file)) continue;
      const std::int64_t owner = file->view()->pid();
      if (owner == pid.value_or(owner)) add(owner, std::move(file));
    }
  }

  std::vector<LiveRing> take() { return std::move(found_); }

 private:
  void add(std::int64_t pid, std::unique_ptr<ring::File> file) {
    if (seen_.insert(file->view()->recording()).second) found_.push_back({pid, std::move(file)});
  }

  ring::File::Access access_;
  std::set<std::uint64_t> seen_;
  std::vector<LiveRing> found_;
};

}  // namespace

std::vector<std::string> rings_in(const std::string& folder) {
  std::vector<std::string> paths;
  const auto collect = [](const char* path, void* list) {
    static_cast<std::vector<std::string>*>(list)->emplace_back(path);
    return true;
  };
  ring::for_each_ring(folder.c_str(), collect, &paths);
  std::ranges::sort(paths);
  return paths;
}

std::vector<LiveRing> live_rings() {
  RingFinder finder(ring::File::Access::read);
  for (const std::int64_t pid : own_processes()) finder.add_mapped_by(pid);
  finder.add_from_default_folder(std::nullopt);
  std::vector<LiveRing> rings = finder.take();
  std::ranges::stable_sort(rings, {}, &LiveRing::pid);
  return rings;
}

std::vector<LiveRing> live_rings_of(std::int64_t pid, ring::File::Access access) {
  RingFinder finder(access);
  finder.add_mapped_by(pid);
  std::vector<LiveRing> rings = finder.take();
  if (rings.empty()) {
    finder.add_from_default_folder(pid);
    rings = finder.take();
  }
  if (!rings.empty()) return rings;
  const char* cause = !std::filesystem::exists(fmt::format("/proc/{}", pid)) ? "does not exist"
                      : is_own_process(pid)                                  ? "is not recording"
                                            : "belongs to another user";
  throw std::runtime_error(
      fmt::format("process {} {}; 'telltale ps' lists your recording processes", pid, cause));
}

bool maps_ring(std::int64_t pid, std::uint64_t recording) {
  const std::set<std::string> paths = mapped_rings(pid);
  const std::string name = fmt::format("-{:016x}.ring", recording);
  return std::any_of(paths.begin(), paths.end(),
                     [&](const std::string& path) { return path.find(name) != std::string::npos; });
}

std::vector<DeadRing> dead_rings() {
  std::vector<DeadRing> rings;
  for (const std::string& path : rings_in(ring::default_folder().c_str())) {
    auto file = std::make_unique<ring::File>(path.c_str());
    if (!file->view() || file->alive()) continue;
    const bool is_orphan = !file->view()->has_trace_in_place();
    rings.push_back({path, std::move(file), is_orphan});
  }
  return rings;
}

bool is_locked_by_writer(const std::string& trace) {
  const ring::Descriptor file = ring::open_file(trace.c_str(), O_RDONLY);
  return ring::lock_state(file.get(), ring::trace_lock) == ring::Lock::held;
}

ring::FoldResult fold_ring_of(const std::string& trace) {
  const std::optional<std::string> found = trace::find_ring_of(trace);
  return found ? ring::fold(found->c_str(), trace.c_str()) : ring::FoldResult{ring::Folded::gone};
}

std::string fold_failure(const std::string& path, const ring::FoldResult& result) {
  return fmt::format("{}: cannot be recovered now: {}; nothing is lost, and it can be tried again",
                     path, std::strerror(result.error));
}

}  // namespace telltale::control
