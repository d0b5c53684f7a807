#include "guest/os/clock.hpp"

#include <bit>
#include <ctime>

#include "guest/os/system.hpp"
#include "telltale/detail/platform.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace telltale::ring {
namespace {

std::int64_t read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * second + time.tv_nsec;
}

}  // namespace

#if defined(__x86_64__)
bool counter_is_trusted() {
  // The kernel watches the counter, and strikes it from this list if it misbehaves.
  std::array<std::uint8_t, 256> buffer{};
  const std::string_view sources =
      read_small_file("/sys/devices/system/clocksource/clocksource0/available_clocksource", buffer);
  if (!sources.empty()) {
    return before(sources, 4) == "tsc " || sources.find(" tsc ") != std::string_view::npos;
  }
  constexpr unsigned power_leaf = 0x80000007;
  constexpr unsigned invariant_counter = 1U << 8;
  std::array<unsigned, 4> leaf{};
  return __get_cpuid(power_leaf, leaf.data(), &leaf[1], &leaf[2], &leaf[3]) != 0 &&
         (leaf[3] & invariant_counter) != 0;
}
#else
bool counter_is_trusted() { return true; }  // The architecture requires it of the generic timer.
#endif

std::int64_t monotonic_now() { return read_clock(CLOCK_MONOTONIC); }

format::SyncEntry take_sync_point() {
  format::SyncEntry best;
  std::int64_t best_spread = INT64_MAX;
  for (int attempt = 0; attempt < 5; ++attempt) {
    const std::int64_t earlier = monotonic_now();
    const std::uint64_t ticks = TELLTALE_TICKS();
    const std::int64_t spread = monotonic_now() - earlier;
    if (spread < best_spread) {
      best_spread = spread;
      best = {ticks, earlier + spread / 2, 0};
    }
  }
  best.wall = read_clock(CLOCK_REALTIME) - (monotonic_now() - best.monotonic);
  return best;
}

Text<40> boot_id() {
  std::array<std::uint8_t, 36> buffer{};
  return Text<40>::of(read_small_file("/proc/sys/kernel/random/boot_id", buffer));
}

std::int64_t monotonic_offset() {
  std::array<std::uint8_t, 96> buffer{};
  // "monotonic SECONDS NANOSECONDS". The last byte stays 0.
  const std::string_view text =
      read_small_file("/proc/self/timens_offsets", format::Buffer(buffer).first(buffer.size() - 1));
  if (text.find(' ') == std::string_view::npos) return 0;
  std::array<std::int64_t, 2> numbers{};
  const char* at = text.data() + text.find(' ');
  for (std::int64_t& number : numbers) {
    while (*at == ' ') ++at;
    const bool negative = *at == '-';
    for (at += negative ? 1 : 0; *at >= '0' && *at <= '9'; ++at) number = number * 10 + (*at - '0');
    if (negative) number = -number;
  }
  return numbers[0] * second + numbers[1];
}

double tick_rate(const format::SyncEntry& earlier, const format::SyncEntry& later) {
  if (later.ticks <= earlier.ticks || later.monotonic <= earlier.monotonic) return 0;
  return static_cast<double>(later.ticks - earlier.ticks) /
         static_cast<double>(static_cast<std::uint64_t>(later.monotonic) -
                             static_cast<std::uint64_t>(earlier.monotonic));
}

bool keeps_rate(const format::SyncEntry& earlier, const format::SyncEntry& later, double rate) {
  if (rate <= 0) return false;
  // Time daemons slew the monotonic clock by up to a twelfth, so only more than that is a fault.
  const double elapsed =
      static_cast<double>(later.monotonic) - static_cast<double>(earlier.monotonic);
  const double counted =
      static_cast<double>(static_cast<std::int64_t>(later.ticks - earlier.ticks)) / rate;
  const double slack = elapsed / 8 + static_cast<double>(millisecond);
  return counted > elapsed - slack && counted < elapsed + slack;
}

void SyncTable::add(const format::SyncEntry& point) {
  // Point n goes to the level of the power of 8 that divides it, and each level is a circle.
  const std::uint64_t number = count_.add(1);
  const std::size_t level = std::min<std::size_t>(std::countr_zero(number) / 3, levels - 1);
  Place& place =
      places_[number == 0 ? 0 : 1 + level * level_size + (number >> (3 * level)) % level_size];
  place.serial.set(0);
  before_overwriting();
  place.point.set(point);
  place.serial.release(number + 1);
}

std::pair<format::SyncEntry, format::SyncEntry> SyncTable::ends() const {
  format::SyncEntry first;
  format::SyncEntry latest;
  for_each([&](const format::SyncEntry& point) {
    if (first.monotonic == 0 || point.monotonic < first.monotonic) first = point;
    if (point.monotonic > latest.monotonic) latest = point;
  });
  return {first, latest};
}

}  // namespace telltale::ring
