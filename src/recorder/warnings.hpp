// The recorder's only way to speak: one line on standard error for each kind of trouble.
#pragma once

#include "ring/text.hpp"

namespace telltale::recorder {

using Message = ring::Text<512>;

enum class Trouble : std::uint8_t {
  write,
  ring_space,
  catalogue,
  definition,
  streams,
  labels,
  large_event,
  clock,
  snapshot,
  rotation,
};

/// True only the first time, since the recording began, that this trouble is named.
bool first_time(Trouble trouble);
void forget_troubles();

/// Says nothing if descriptor 2 is no longer the file that it was when this was last called: the
/// host may have closed it and opened a file of its own.
void remember_standard_error();
void print_warning(const Message& message);
/// Also stores it in the trace, where every reader shows it.
void warn(const Message& message);
void store_warning(const Message& message);

}  // namespace telltale::recorder
