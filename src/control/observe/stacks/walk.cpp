#include "control/observe/stacks/walk.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace telltale::control::observe {
namespace {

constexpr std::size_t deepest_walk = 64;
/// The bits above these may hold a signature of the pointer.
constexpr std::uint64_t code_address_bits = (std::uint64_t{1} << 48) - 1;

class StackWalk {
 public:
  /// With no `copy`, the thread's own memory is read as the walk needs it.
  StackWalk(const Task& task, CodeMap& code, const Registers& registers,
            std::optional<std::span<const std::byte>> copy)
      : task_(task),
        code_(code),
        now_(registers),
        is_live_(!copy),
        window_start_(registers.sp),
        window_(copy.value_or(std::span<const std::byte>{})) {}

  /// `interrupted` is false if the innermost frame is just after a system call.
  Frames run(bool interrupted) {
    Frames frames;
    code_.read_if_old(task_);
    for (std::size_t depth = 0; depth < deepest_walk; ++depth) {
      // A return address may already belong to the next function.
      const std::uint64_t inside = interrupted ? now_.pc : now_.pc - 1;
      const CodeMap::Region* region = code_.find(task_, inside);
      if (region == nullptr) break;
      if (!region->is_vdso()) frames.push_back(inside + 1);
      if (!region->binary) code_.want_name(inside);
      const FrameRule* rule =
          region->binary ? region->binary->rule_at(inside - region->bias) : nullptr;
      if (!step(rule != nullptr ? *rule : by_frame_pointer, rule != nullptr)) break;
      interrupted = rule != nullptr && rule->is_signal;
    }
    return frames;
  }

 private:
  static constexpr FrameRule by_frame_pointer{{Place::From::fp, false, 16},
                                              {Place::From::base, false, -8},
                                              {Place::From::base, false, -16}};

  bool step(const FrameRule& rule, bool from_table) {
    if (rule.base.from == Place::From::fp && !now_.fp && from_table) {
      now_.fp = find_frame_record(now_.sp + rule.least_size);
    }
    const auto base = address_of(rule.base, 0);
    if (!base || (!rule.is_signal && *base < now_.sp)) return false;
    const auto pc = restored(rule.return_address, *base, now_.link);
    if (!pc || *pc == 0) return false;
    // Code with no table may keep anything in that register.
    if (!from_table && !code_.holds(*pc & code_address_bits)) return false;
    now_ = {*pc & code_address_bits, *base, restored(rule.fp, *base, now_.fp)};
    return true;
  }

  std::optional<std::uint64_t> address_of(const Place& place, std::uint64_t base) {
    std::optional<std::uint64_t> from;
    if (place.from == Place::From::base) from = base;
    if (place.from == Place::From::sp) from = now_.sp;
    if (place.from == Place::From::fp) from = now_.fp;
    if (!from) return std::nullopt;
    const std::uint64_t address = *from + static_cast<std::uint64_t>(place.offset);
    return place.indirect ? word_at(address) : address;
  }

  std::optional<std::uint64_t> restored(const Place& place, std::uint64_t base,
                                        std::optional<std::uint64_t> present) {
    if (place.from == Place::From::unchanged) return present;
    const auto address = address_of(place, base);
    return address ? word_at(*address) : std::nullopt;
  }

  /// The frame pointer of a blocked thread is unknown until some callee has saved it. It points at
  /// the caller's frame pointer and a return address, which lie at `lowest` unless the function
  /// pushed arguments or used `alloca`.
  std::optional<std::uint64_t> find_frame_record(std::uint64_t lowest) {
    constexpr std::uint64_t farthest = 256;
    for (std::uint64_t at = lowest; at <= lowest + farthest; at += 8) {
      const auto pc = word_at(at + 8);
      if (!pc) break;
      // The caller may be code that has been mapped since we last looked.
      if ((at == lowest || code_.holds(*pc)) && follows_call(*pc)) return at;
    }
    return std::nullopt;
  }

  /// On x86-64: E8 and a distance, or FF with 2 in the middle of the next byte.
  [[nodiscard]] bool follows_call(std::uint64_t pc) const {
    std::array<std::uint8_t, 7> code{};
    const std::span<std::byte> bytes = std::as_writable_bytes(std::span(code));
    const std::size_t in_page = std::min<std::uint64_t>(pc % 4096, code.size());
    if (task_.peek(pc - code.size(), bytes) != code.size() &&
        task_.peek(pc - in_page, bytes.last(in_page)) == 0) {
      return false;
    }
    return code[2] == 0xe8 || std::ranges::any_of(std::array{0, 1, 3, 4, 5}, [&](int at) {
             return code[at] == 0xff && (code[at + 1] & 0x38) == 0x10;
           });
  }

  std::optional<std::uint64_t> word_at(std::uint64_t address) {
    std::uint64_t word = 0;
    const auto in_window = [&] {
      return window_.size() >= sizeof word &&
             address - window_start_ <= window_.size() - sizeof word;
    };
    if (!in_window() && is_live_) {
      // A frame's saved registers lie just below its return address.
      window_start_ = std::max(address - 64, std::min(address, now_.sp));
      window_ = std::span(buffer_).first(task_.peek(window_start_, buffer_));
    }
    if (!in_window()) return std::nullopt;
    std::memcpy(&word, &window_[address - window_start_], sizeof word);
    return word;
  }

  const Task& task_;
  CodeMap& code_;
  Registers now_;
  bool is_live_;
  std::uint64_t window_start_;
  std::span<const std::byte> window_;
  std::array<std::byte, 4096> buffer_;
};

}  // namespace

Frames walk_blocked(const Task& task, CodeMap& code, const Entry& entry) {
  return StackWalk(task, code, {entry.pc, entry.sp}, std::nullopt)
      .run(entry.call == Entry::no_call);
}

Frames walk_sample(const Task& task, CodeMap& code, const Registers& registers,
                   std::span<const std::byte> stack) {
  return StackWalk(task, code, registers, stack).run(true);
}

}  // namespace telltale::control::observe
