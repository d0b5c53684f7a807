// Finding the slot that the calling thread may write to.
#pragma once

#include "guest/recorder/recording.hpp"

namespace telltale::recorder {

enum class Lane : std::uint8_t { events, labels };

/// The current stream's first slot that no interrupted emit is using, marked busy with
/// `stack_pointer`. Null past a limit. Guest.
ring::Slot* enter_slot(Recording& recording, Lane lane, std::uintptr_t stack_pointer);
void leave_slot(const Recording& recording, ring::Slot& slot);

/// The slot that the current stream's events normally go to, if it has one yet.
ring::Slot* main_slot(const Recording* recording, const telltale_stream& stream);

/// Lets streams learn of their threads' exit. Not a guest.
void watch_thread_exits();
void stop_watching_thread_exits();

}  // namespace telltale::recorder
