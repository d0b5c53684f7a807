// Running a thread one instruction at a time, on x86.
#pragma once

#include <ucontext.h>

#include <atomic>
#include <csignal>
#include <cstdint>

#if defined(__x86_64__)
namespace host {

/// It raises SIGTRAP after every instruction.
constexpr std::uint64_t trap_flag = 0x100;
/// For the handler to count down.
inline std::atomic<std::uint64_t> steps_left;

inline void handle_steps(void (*handler)(int, siginfo_t*, void*)) {
  struct sigaction action = {};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGTRAP, &action, nullptr);
}

[[gnu::always_inline]] inline void single_step(bool on) {
  const std::uint64_t flags = __builtin_ia32_readeflags_u64();
  __builtin_ia32_writeeflags_u64(on ? flags | trap_flag : flags & ~trap_flag);
}

/// For the handler: the thread runs freely once it returns.
inline void stop_stepping(void* interrupted) {
  static_cast<ucontext_t*>(interrupted)->uc_mcontext.gregs[REG_EFL] &=
      ~static_cast<greg_t>(trap_flag);
}

}  // namespace host
#endif
