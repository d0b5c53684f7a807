// The few registers that a walk up a stack needs.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace telltale::control::observe {

struct Registers {
  std::uint64_t pc = 0;
  std::uint64_t sp = 0;
  std::optional<std::uint64_t> fp = {};    ///< /proc does not show it for a blocked thread.
  std::optional<std::uint64_t> link = {};  ///< AArch64's return address; likewise.
};

/// Return addresses, innermost first.
using Frames = std::vector<std::uint64_t>;

}  // namespace telltale::control::observe
