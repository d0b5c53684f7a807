#include "ledger.hpp"

#include <algorithm>
#include <cstdlib>
#include <span>
#include <string_view>

#include "telltale/gc.h"
#include "telltale/heap.h"

namespace telltale::probe {
namespace {

constexpr std::uint64_t ledger_unit = 256;
constexpr std::uint64_t least_ledger_interval = 32 << 10;
constexpr std::int64_t first_round_spacing = 20'000'000;
/// A ring keeps about the last thousand events of a rare type, and each note comes with some.
constexpr int notes_between_replays = 300;

}  // namespace

constinit Ledger ledger;

void Ledger::configure(std::int64_t stack_interval) {
  const char* mode = secure_getenv("TELLTALE_MODE");
  stack_interval_ = static_cast<std::uint64_t>(std::max<std::int64_t>(0, stack_interval));
  is_open_ = (mode != nullptr && std::string_view(mode) == "ring") ||
             secure_getenv("TELLTALE_ROTATE_KEEP") != nullptr;
}

void Ledger::add(const void* block, std::uint64_t size, std::uint32_t stack,
                 std::uint64_t& random) {
  if (!is_open_ || stack == 0) return;
  // The sample thins as the table fills. Each block carries its own weight, so that adds no bias.
  const std::uint64_t interval = least_ledger_interval
                                 << count_.load(std::memory_order_relaxed) / 8192;
  const std::uint64_t stands_for = std::max(size, stack_interval_);
  random = random * 6364136223846793005U + 1442695040888963407U;
  if ((random >> 32) % interval >= stands_for) return;
  const std::uint64_t units =
      std::min<std::uint64_t>(UINT32_MAX, std::max(stands_for, interval) / ledger_unit);
  if (blocks_.put(reinterpret_cast<std::uintptr_t>(block), units << 32 | stack)) {
    count_.fetch_add(1, std::memory_order_relaxed);
  }
}

Ledger::Round Ledger::add_up(std::int64_t time, std::uint64_t used, std::uint64_t resident) {
  sites_ = {};
  blocks_.each_value([&](std::uint64_t value) {
    const auto stack = static_cast<std::uint32_t>(value);
    for (std::size_t step = 0; step < 32; ++step) {
      Site& site = sites_[((stack * 0x9e3779b9U >> 16) + step) % sites_.size()];
      if (site.stack != 0 && site.stack != stack) continue;
      site = {stack, site.size + (value >> 32) * ledger_unit};
      break;
    }
  });
  Round round{time, used, resident, {}};
  std::partial_sort_copy(sites_.begin(), sites_.end(), round.largest.begin(), round.largest.end(),
                         [](const Site& a, const Site& b) { return a.size > b.size; });
  return round;
}

void Ledger::record(const Round& round) {
  for (const Site& site : round.largest) {
    if (site.stack != 0) telltale_heap_held_at(round.time, 0, site.stack, site.size);
  }
  telltale_heap_held_at(round.time, 0, 0, round.used);
  if (round.resident == 0) return;
  telltale_gc_heap_at(round.time, 0, round.used, 0, 0);
  telltale_gc_resident_at(round.time, round.resident);
}

void Ledger::note_sizes(std::uint64_t used, std::uint64_t resident) {
  // Pairs with the release below, so that each holder sees the rounds as the last one left them.
  if (!is_open_ || busy_.exchange(true, std::memory_order_acquire)) return;
  const std::int64_t now = telltale_now();
  const bool due = round_count_ == 0 || now - rounds_[round_count_ - 1].time >= first_round_spacing
                                                                                    << thinnings_;
  const bool full = due && round_count_ == rounds_.size();
  if (full) {
    round_count_ /= 2;
    for (std::size_t i = 0; i < round_count_; ++i) rounds_[i] = rounds_[2 * i];
    ++thinnings_;
  }
  const bool replays = full || ++notes_since_replay_ >= notes_between_replays;
  if (replays) {
    notes_since_replay_ = 0;
    for (const Round& round : std::span(rounds_).first(round_count_)) record(round);
  }
  if (due || replays) {
    const Round round = add_up(now, used, resident);
    record(round);
    if (due) rounds_[round_count_++] = round;
  }
  busy_.store(false, std::memory_order_release);
}

void Ledger::forget_rounds() {
  round_count_ = 0;
  thinnings_ = 0;
  busy_.store(false, std::memory_order_relaxed);
}

}  // namespace telltale::probe
