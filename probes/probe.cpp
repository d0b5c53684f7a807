#include "probe.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>

#include "guest/os/text.hpp"
#include "telltale/gc.h"

namespace telltale::probe {

void announce(const char* name) {
  telltale_set_property(ring::Text<32>::of("probe.", name).c_str(), "attached");
}

TELLTALE_INSTANT(runtime_attached, "runtime.attached", "", "A runtime's probe took hold",
                 (TEXT, version, ""))

void announce_runtime(const char* name, std::string_view version) {
  announce(name);
  telltale_set_property("runtime", name);
  telltale_define(&telltale_gc_collection_type);
  telltale_define(&telltale_gc_pause_type);
  runtime_attached(version.data(), version.size());
}

std::uint32_t frame_symbol(std::string_view function, std::string_view file, int line) {
  const auto text = ring::Text<1024>::of(ring::before(function, 200), " (", ring::before(file, 800),
                                         ':', line, ')');
  return telltale_symbol_sized(text.c_str(), text.view().size());
}

std::int64_t setting(const char* variable, std::int64_t otherwise) {
  const char* text = secure_getenv(variable);
  if (text == nullptr) return otherwise;
  const int saved_errno = errno;
  char* end = nullptr;
  const std::int64_t number = std::strtoll(text, &end, 10);
  errno = saved_errno;
  return end != text && *end == '\0' ? number : otherwise;
}

std::uint64_t report_resident() {
  if (!telltale_gc_resident_enabled()) return 0;
  std::uint64_t size = 0;
  const int saved_errno = errno;
  // Plain system calls, because libc's wrappers are points at which a thread can be cancelled.
  const long file = syscall(SYS_openat, AT_FDCWD, "/proc/self/statm", O_RDONLY | O_CLOEXEC);
  if (file >= 0) {
    std::array<char, 128> text{};
    const bool read = syscall(SYS_read, file, text.data(), text.size() - 1) > 0;
    syscall(SYS_close, file);
    char* next = text.data();
    std::strtoull(next, &next, 10);
    const std::uint64_t resident = std::strtoull(next, &next, 10);
    // Files and shared memory, the ring among them.
    const std::uint64_t shared = std::strtoull(next, &next, 10);
    if (read && resident >= shared) size = (resident - shared) * getpagesize();
  }
  errno = saved_errno;
  if (size != 0) telltale_gc_resident(size);
  return size;
}

TickClock::Reading TickClock::sample() {
  // A thread that lost its processor between the two clocks would get a false pair.
  Reading best;
  std::uint64_t narrowest = ~std::uint64_t{0};
  for (int attempt = 0; attempt < 2; ++attempt) {
    const std::uint64_t before = ticks();
    const std::int64_t time = telltale_now();
    const std::uint64_t width = ticks() - before;
    if (width < narrowest) best = {before + width / 2, time}, narrowest = width;
  }
  return best;
}

TickClock::Reading TickClock::read() const {
  Reading now = sample();
  const std::int64_t elapsed = std::max<std::int64_t>(1, now.time - origin_.time);
  now.tick_length = static_cast<double>(elapsed) /
                    static_cast<double>(std::max<std::uint64_t>(1, now.ticks - origin_.ticks));
  now.settled = elapsed > 100'000;
  return now;
}

void StackSampler::configure() {
  constexpr std::int64_t greatest = std::int64_t{1} << 32;
  interval_ = std::min(greatest, setting("TELLTALE_STACK_INTERVAL", 32 << 10));
  if (interval_ > 0) {
    telltale_set_property("heap.stack_interval", ring::Text<24>::of(interval_).c_str());
  }
}

}  // namespace telltale::probe
