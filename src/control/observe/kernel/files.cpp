#include "control/observe/kernel/files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <climits>
#include <sstream>

namespace telltale::control::observe {
namespace {

/// The kernel gives the lowest free number, so this leaves those above it to the rest of `record`.
std::atomic<int> highest_kept_descriptor{256};

Descriptor open_to_read(const std::string& path) {
  return Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
}

}  // namespace

Time read_clock(clockid_t clock) {
  timespec now{};
  return clock_gettime(clock, &now) == 0 ? now.tv_sec * second + now.tv_nsec : -1;
}

Time time_namespace_offset() {
  static const Time offset = [] {
    std::istringstream words(
        std::string(value_of(read_file("/proc/self/timens_offsets"), "monotonic")));
    Time seconds = 0;
    Time nanoseconds = 0;
    words >> seconds >> nanoseconds;
    return seconds * second + nanoseconds;
  }();
  return offset;
}

Descriptor::~Descriptor() {
  if (number_ < 0) return;
  const int earlier_error = errno;
  close(number_);
  errno = earlier_error;
}

std::string_view PolledFile::read(std::span<char> buffer) {
  Descriptor file = kept_ ? std::move(kept_) : open_to_read(path_);
  if (!file) return {};
  const ssize_t size = pread(file.get(), buffer.data(), buffer.size(), 0);
  if (file.get() <= highest_kept_descriptor) kept_ = std::move(file);
  return {buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

void make_room_for_polled_files() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit raised{limit.rlim_max, limit.rlim_max};
  if (setrlimit(RLIMIT_NOFILE, &raised) == 0) limit = raised;
  const int highest = static_cast<int>(std::min<rlim_t>(limit.rlim_cur / 4, 4000));
  highest_kept_descriptor = highest;
  // Once there are two threads, each growth of the table stalls its caller for many milliseconds.
  const Descriptor far(fcntl(open_to_read("/").get(), F_DUPFD_CLOEXEC, highest));
}

std::string read_file(const std::string& path) {
  const Descriptor file = open_to_read(path);
  std::string text;
  std::array<char, 16384> buffer;
  for (ssize_t size = 0; file && (size = read(file.get(), buffer.data(), buffer.size())) > 0;) {
    text.append(buffer.data(), static_cast<std::size_t>(size));
  }
  return text;
}

std::string command_in(const std::string& path) {
  std::string command = read_file(path).substr(0, 4096);
  std::ranges::replace(command, '\0', ' ');
  command.resize(command.find_last_not_of(' ') + 1);
  return command;
}

std::string read_link(const std::string& path) {
  std::array<char, PATH_MAX> target;
  const ssize_t size = readlink(path.c_str(), target.data(), target.size());
  return {target.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

std::vector<pid_t> numbered_entries(const std::string& folder) {
  std::vector<pid_t> numbers;
  DIR* listing = opendir(folder.c_str());
  if (listing == nullptr) return numbers;
  while (const dirent* entry = readdir(listing)) {
    if (const auto number = static_cast<pid_t>(to_number(entry->d_name))) numbers.push_back(number);
  }
  closedir(listing);
  return numbers;
}

std::string_view take_word(std::string_view& text) {
  const char* at = text.data();
  const char* const end = at + text.size();
  while (at != end && (*at == ' ' || *at == '\t' || *at == '\n')) ++at;
  const char* const start = at;
  while (at != end && *at != ' ' && *at != '\t' && *at != '\n') ++at;
  text = {at, end};
  return {start, at};
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

std::uint64_t to_number(std::string_view word, int base) {
  if (base == 16 && word.starts_with("0x")) word.remove_prefix(2);
  std::uint64_t number = 0;
  std::from_chars(word.data(), word.data() + word.size(), number, base);
  return number;
}

std::string_view value_of(std::string_view text, std::string_view key) {
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    if (line.starts_with(key)) return line.substr(key.size());
  }
  return {};
}

std::uint64_t number_after(std::string_view text, std::string_view key) {
  std::string_view value = value_of(text, key);
  return to_number(take_word(value));
}

}  // namespace telltale::control::observe
