// The recorder's only way to speak: one line on standard error for each kind of trouble.
#pragma once

#include "guest/ring/notices.hpp"

namespace telltale::recorder {

struct Recording;
using ring::Message;

enum class Trouble : std::uint8_t {
  write,
  ring_space,
  catalogue,
  definition,
  streams,
  labels,
  large_event,
  memory,
  first_notice,  ///< And one for each ring::Notice.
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

/// Prints what the tender or a writer has noted in the ring since the last call.
void print_notices(const Recording& recording);

}  // namespace telltale::recorder
