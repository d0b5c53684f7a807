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

#include "trace/load/rings.hpp"

namespace telltale::cli {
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

// Paths through the process's own root, which finds a ring in a container or beside its trace.
std::set<std::string> mapped_rings(std::int64_t pid) {
  std::set<std::string> paths;
  std::ifstream maps(fmt::format("/proc/{}/maps", pid));
  for (std::string line; std::getline(maps, line);) {
    const std::size_t start = line.find('/');
    if (start == std::string::npos || !line.ends_with(".ring")) continue;
    const std::string path = line.substr(start);
    const std::string rooted = fmt::format("/proc/{}/root{}", pid, path);
    // After a chroot the kernel gives the path as this process sees it.
    paths.insert(access(rooted.c_str(), F_OK) == 0 ? rooted : path);
  }
  return paths;
}

class RingFinder {
 public:
  explicit RingFinder(ring::File::Access access) : access_(access) {}

  // A process may also map another's ring, to read it.
  void add_mapped_by(std::int64_t pid) {
    for (const std::string& path : mapped_rings(pid)) {
      auto file = open_live(path);
      if (file && file->view()->pid() == innermost_pid(pid)) add(pid, std::move(file));
    }
  }

  // Finds those of a process whose mappings cannot be read.
  void add_from_default_folder(std::optional<std::int64_t> pid) {
    for (const std::string& path : rings_in(ring::default_folder().c_str())) {
      auto file = open_live(path);
      if (!file) continue;
      const std::int64_t owner = file->view()->pid();
      if (owner == pid.value_or(owner)) add(owner, std::move(file));
    }
  }

  std::vector<LiveRing> take() { return std::move(found_); }

 private:
  [[nodiscard]] std::unique_ptr<ring::File> open_live(const std::string& path) const {
    auto file = std::make_unique<ring::File>(path.c_str(), access_);
    return file->view() && file->alive() ? std::move(file) : nullptr;
  }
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
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
    const std::int64_t pid = std::strtoll(entry.path().filename().c_str(), nullptr, 10);
    if (pid > 0 && is_own_process(pid)) finder.add_mapped_by(pid);
  }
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

ring::FoldResult fold_ring_of(const std::string& trace) {
  // A ring that lay beside its trace may have been moved with it.
  const std::filesystem::path named = trace::ring_named_by(trace);
  if (named.empty()) return {ring::Folded::gone};
  const auto beside = std::filesystem::path(trace).parent_path() / named.filename();
  if (ring::File(beside.c_str()).view()) return ring::fold(beside.c_str(), trace.c_str());
  const ring::File file(named.c_str());
  if (!file.view() || !file.view()->drains_into(trace.c_str())) return {ring::Folded::gone};
  return ring::fold(named.c_str(), trace.c_str());
}

std::string fold_failure(const std::string& path, const ring::FoldResult& result) {
  return fmt::format("{}: cannot be recovered now: {}; nothing is lost, and it can be tried again",
                     path, std::strerror(result.error));
}

}  // namespace telltale::cli
