// Walks the calling thread's stack: for each frame, one cache lookup and two loads.
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cerrno>

#include "guest/format/frames.hpp"
#include "guest/os/memory.hpp"
#include "guest/recorder/first_recorder.hpp"
#include "guest/recorder/stacks/frame_rule.hpp"
#include "guest/recorder/stacks/modules.hpp"
#include "telltale/stack.h"

namespace telltale::recorder {
namespace {

/// Shared by all threads with no lock and no ordering: `check` is the key xor the rule, so halves
/// from two different writes match no key and count as a miss.
struct CachedRule {
  std::atomic<std::uint64_t> check;
  std::atomic<std::uint64_t> rule;
};
constexpr int rule_cache_bits = 14;
constinit std::atomic<CachedRule*> shared_rule_cache{nullptr};

/// Mapped by the first walk, so that a host that takes no stacks does not pay for it. Null if there
/// is no memory. Relaxed: the kernel has cleared the pages.
CachedRule* find_rule_cache() {
  CachedRule* cache = shared_rule_cache.load(std::memory_order_relaxed);
  if (cache != nullptr) [[likely]]
    return cache;
  const int saved_errno = errno;
  const format::Buffer memory = ring::map_private(sizeof(CachedRule) << rule_cache_bits);
  auto* const fresh = reinterpret_cast<CachedRule*>(memory.data());
  if (shared_rule_cache.compare_exchange_strong(cache, fresh, std::memory_order_relaxed)) {
    cache = fresh;
  } else {
    ring::unmap(memory);
  }
  errno = saved_errno;
  return cache;
}

FrameRule cached_rule(CachedRule* rule_cache, const LoadedModule& module, std::uintptr_t pc) {
  const std::uint64_t key = (pc ^ module.identity) * 0x9e3779b97f4a7c15;
  CachedRule& slot = rule_cache[key >> (64 - rule_cache_bits)];
  std::uint64_t rule = slot.rule.load(std::memory_order_relaxed);
  if ((slot.check.load(std::memory_order_relaxed) ^ rule) != key) [[unlikely]] {
    rule = std::bit_cast<std::uint64_t>(find_frame_rule(module.unwind_index(), pc));
    slot.rule.store(rule, std::memory_order_relaxed);
    slot.check.store(key ^ rule, std::memory_order_relaxed);
  }
  return std::bit_cast<FrameRule>(rule);
}

/// Pages of 4096 bytes that this thread's walks have found readable. One word, so that a signal
/// handler sees all of it or none.
struct KnownPages {
  std::uint64_t first : 44;
  std::uint64_t count : 20;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local std::atomic<std::uint64_t> known_pages{0};

/// A table can be wrong, and a fiber's stack can end without a mark. So the kernel is asked, once,
/// about each page before a walk reads it.
class ReadableStack {
 public:
  explicit ReadableStack(std::uintptr_t sp) : first_(sp / page), end_(first_ + 1) {}

  [[nodiscard]] bool reaches(std::uintptr_t address) {
    return address / page < end_ || extend(address / page + 1);
  }

 private:
  static constexpr std::uintptr_t page = 4096;
  static constexpr std::uintptr_t most_pages = 1 << 16;

  /// Given a bad operation, rt_sigprocmask changes nothing but still reads its argument first.
  static bool readable(std::uintptr_t address) {
    const int saved_errno = errno;
    const bool was_read =
        syscall(SYS_rt_sigprocmask, -1, address, nullptr, 8) != 0 && errno == EINVAL;
    errno = saved_errno;
    return was_read;
  }

  bool extend(std::uintptr_t wanted_end) {
    if (wanted_end - first_ > most_pages) return false;
    const auto known = std::bit_cast<KnownPages>(known_pages.load(std::memory_order_relaxed));
    std::uintptr_t first = first_;
    while (end_ < wanted_end) {
      if (end_ - known.first < known.count) {
        first = std::min<std::uintptr_t>(first, known.first);
        end_ = std::uintptr_t{known.first} + known.count;
      } else if (readable(end_ * page)) {
        ++end_;
      } else {
        return false;
      }
    }
    first_ = first;
    known_pages.store(std::bit_cast<std::uint64_t>(KnownPages{first_, end_ - first_}),
                      std::memory_order_relaxed);
    return true;
  }

  std::uintptr_t first_;
  std::uintptr_t end_;
};

}  // namespace
}  // namespace telltale::recorder

// It reads other frames' saved registers, which a sanitizer may think out of bounds.
[[gnu::noinline, gnu::no_sanitize_address, gnu::no_sanitize_thread]] uint32_t
telltale_capture_stack(size_t skip) {
  using namespace telltale::recorder;
  if (const telltale_functions* const first = first_recorder()) {
    std::uint32_t id = first->capture_stack(skip + 1);
    __asm__ __volatile__("" : "+r"(id));  // So that this frame is there to be skipped.
    return id;
  }
  std::uintptr_t pc = 0;
  std::uintptr_t sp = 0;
  std::uintptr_t fp = 0;
  TELLTALE_READ_FRAME(pc, sp, fp);

  CachedRule* const rule_cache = find_rule_cache();
  if (rule_cache == nullptr) return 0;
  std::array<std::uint64_t, TELLTALE_MAX_NATIVE_FRAMES> frames;
  std::size_t count = 0;
  ReadableStack stack(sp);
  LoadedModule module = find_module(pc);
  while (count < frames.size()) {
    // A call can be a function's last instruction, so what counts is the byte before the return.
    const FrameRule rule = cached_rule(rule_cache, module, pc - 1);
    const std::uintptr_t base =
        (rule.base_is_fp != 0 ? fp : sp) + 8 * std::int64_t{rule.base_offset};
    const std::uintptr_t return_slot = base + 8 * std::int64_t{rule.return_offset};
    const std::uintptr_t fp_slot = base + 8 * std::int64_t{rule.fp_offset};
    if (rule.return_offset >= 0 || rule.fp_offset > 0 || base <= sp || base % 8 != 0 ||
        return_slot < sp || fp_slot < sp || !stack.reaches(base - 1)) {
      break;
    }
    // Without the signature that aarch64 may keep in a return address.
    pc = *reinterpret_cast<const std::uintptr_t*>(return_slot) &
         telltale::format::frame_address_bits;
    if (rule.fp_offset != 0) fp = *reinterpret_cast<const std::uintptr_t*>(fp_slot);
    sp = base;
    if (pc == 0) break;
    if (!module.holds(pc - 1)) module = find_module(pc - 1);
    if (skip == 0) {
      frames[count++] = telltale::format::in_turn(pc, module.turn);
    } else {
      --skip;
    }
  }
  return count == 0 ? 0 : telltale_stack(frames.data(), count, true);
}
