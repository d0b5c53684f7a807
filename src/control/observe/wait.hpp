// What a blocked thread is waiting for.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "control/observe/kernel/task.hpp"
#include "control/observe/stacks/registers.hpp"
#include "telltale/os.h"

namespace telltale::control::observe {

struct Wait {
  telltale_os_wait kind = TELLTALE_OS_UNKNOWN;
  std::string call = {};
  std::string file = {};
  std::uint32_t holder = 0;
  Frames stack = {};

  bool operator==(const Wait&) const = default;
};

/// Whether an id, as the process sees it, is of one of its threads.
using IsThread = std::function<bool(std::uint32_t)>;

/// All but the stack. `state` is the thread's letter in /proc, and `entry` is absent if it may not
/// be seen. `in_glibc` says that the call was made from there.
Wait describe_wait(const Task& task, char state, const std::optional<Entry>& entry, bool in_glibc,
                   const IsThread& is_thread);

/// From the name of the kernel's function in which a thread is blocked.
telltale_os_wait wait_in_channel(std::string_view channel);

}  // namespace telltale::control::observe
