#include "base/scratch.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <system_error>

namespace telltale {
inline namespace base {
namespace {

// A plain array, because a signal handler reads it and exit handlers outlive strings.
std::array<char, PATH_MAX> scratch_name;

// Async-signal-safe.
void remove_scratch() {
  const int folder = open(scratch_name.data(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return;
  alignas(dirent64) std::array<char, 4096> entries{};
  for (ssize_t size = 0; (size = getdents64(folder, entries.data(), entries.size())) > 0;) {
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(entries.data() + at);
      unlinkat(folder, entry->d_name, 0);
      at += entry->d_reclen;
    }
  }
  close(folder);
  rmdir(scratch_name.data());
}

void remove_scratch_and_die(int signal) {
  remove_scratch();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

std::string make_scratch_folder() {
  const char* chosen = std::getenv("TMPDIR");
  const std::string parent = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
  fmt::format_to_n(scratch_name.data(), scratch_name.size() - 1, "{}/telltale-XXXXXX", parent);
  if (mkdtemp(scratch_name.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(),
                            "cannot make a temporary folder in " + parent + " (set TMPDIR)");
  }
  std::atexit(remove_scratch);
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) {
    const auto previous = std::signal(signal, remove_scratch_and_die);
    if (previous != SIG_DFL) std::signal(signal, previous);
  }
  return scratch_name.data();
}

}  // namespace

const std::string& scratch_folder() {
  static const std::string folder = make_scratch_folder();
  return folder;
}

std::string scratch_path(std::string_view suffix) {
  static std::atomic<unsigned> count = 0;
  return fmt::format("{}/{}{}", scratch_folder(), ++count, suffix);
}

}  // namespace base
}  // namespace telltale
