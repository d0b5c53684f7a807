#include "guest/watcher/shedding.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "guest/os/memory.hpp"

/// Defined in a program that runs under a sanitizer, whose state lies in ordinary mappings.
extern "C" __attribute__((weak, visibility("default"))) void __sanitizer_set_report_path(
    const char*);

namespace telltale::watcher {
namespace {

/// A library's zeroed data lies at the start of an anonymous mapping, and a thread's locals lie on
/// either side of its errno.
constexpr std::uintptr_t spared_size = std::uintptr_t{1} << 20;

void close_between(unsigned first, unsigned last) {
  if (first > last || syscall(SYS_close_range, first, last, 0) == 0) return;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);  // Before Linux 5.9.
  for (rlim_t number = first; number <= last && number < limit.rlim_cur; ++number) {
    syscall(SYS_close, number);
  }
}

std::uintptr_t take_address(std::string_view& line) {
  std::uintptr_t address = 0;
  std::size_t length = 0;
  for (; length < line.size() && line[length] != '-' && line[length] != ' '; ++length) {
    address = address * 16 + std::string_view("0123456789abcdef").find(line[length]);
  }
  line = ring::from(line, length + 1);
  return address;
}

/// Drops the pages from `start` to `end` that are not near one of `in_use`, which is in order.
void drop_pages(std::uintptr_t start, std::uintptr_t end, std::span<const std::uintptr_t> in_use) {
  const auto drop = [](std::uintptr_t from, std::uintptr_t to) {
    if (from < to) ring::advise({std::bit_cast<std::uint8_t*>(from), to - from}, MADV_DONTNEED);
  };
  for (const std::uintptr_t address : in_use) {
    const std::uintptr_t around = address / spared_size * spared_size;
    drop(start, std::min(end, around - spared_size));
    start = std::max(start, around + 2 * spared_size);
  }
  drop(start, end);
}

/// "START-END rw-p OFFSET DEVICE INODE PATH"
void shed_mapping(std::string_view line, std::span<const std::uintptr_t> in_use) {
  const std::uintptr_t start = take_address(line);
  const std::uintptr_t end = take_address(line);
  const std::string_view access = ring::before(line, 4);
  if (access.ends_with('s')) {
    ring::unmap({std::bit_cast<std::uint8_t*>(start), end - start});
  } else if (access == "rw-p" && line.find(" 00:00 0 ") != std::string_view::npos) {
    drop_pages(start + spared_size, end, in_use);
  }
}

}  // namespace

void close_all_but(std::span<int> kept) {
  std::sort(kept.begin(), kept.end());
  unsigned next = 0;
  for (const int number : kept) {
    if (number > 0) close_between(next, static_cast<unsigned>(number) - 1);
    if (number >= 0) next = static_cast<unsigned>(number) + 1;
  }
  close_between(next, ~0U);
}

void shed_memory() {
  if (__sanitizer_set_report_path != nullptr) return;
  std::array<char, 8192> buffer{};
  std::array in_use{reinterpret_cast<std::uintptr_t>(&errno),
                    reinterpret_cast<std::uintptr_t>(buffer.data())};
  std::sort(in_use.begin(), in_use.end());
  const ring::Descriptor maps = ring::open_file("/proc/self/maps", O_RDONLY);
  for (std::size_t size = 0;;) {
    const long got = syscall(SYS_read, maps.get(), buffer.data() + size, buffer.size() - size);
    if (got <= 0) return;
    std::string_view text(buffer.data(), size + static_cast<std::size_t>(got));
    for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos;) {
      shed_mapping(ring::before(text, end), in_use);
      text = ring::from(text, end + 1);
    }
    size = text.size();
    std::memmove(buffer.data(), text.data(), size);
  }
}

}  // namespace telltale::watcher
