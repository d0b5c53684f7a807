// What the top 16 bits of a native stack's frame mean. No address uses them.
#pragma once

#include <cstdint>
#include <string_view>

namespace telltale::format {

constexpr std::uint64_t frame_address_bits = (std::uint64_t{1} << 48) - 1;
constexpr std::uint64_t symbol_frame_flag = std::uint64_t{1} << 63;
/// No module is ever recorded with this turn, so its frames have no names.
constexpr std::uint64_t unknown_turn = 0x7fff;

/// A library that is loaded where another has been gets a turn other than 0. Its frames and its
/// module's start, end and bias all carry the turn, so to a reader it lies at addresses of its own.
constexpr std::uint64_t in_turn(std::uint64_t address, std::uint64_t turn) {
  return address + (turn << 48);
}

/// A frame that is named by a symbol, such as a JIT's, in a stack that is otherwise native.
constexpr std::uint64_t symbol_frame(std::uint32_t symbol) { return symbol_frame_flag | symbol; }

/// A module whose path is this and then a name is one function that a JIT made. It has no file.
constexpr std::string_view jit_module_prefix = "[jit] ";

}  // namespace telltale::format
