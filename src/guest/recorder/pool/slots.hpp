// The life of a stream's slot: claimed on first use, ended when its thread has gone or its fiber is
// closed, and retired for reuse once its rows are in the file. All under a Shield.
#pragma once

#include "guest/recorder/recording.hpp"

namespace telltale::recorder {

struct SlotRequest {
  std::uint64_t flags;
  std::uint64_t thread;
  std::string_view name;
  /// No destructor will say when the thread exits, so it has to be looked for.
  bool unwatched;
};

/// Null past the limit, or if the recording has ended.
ring::Slot* claim_slot(Recording& recording, const SlotRequest& request);
/// For a stream that no thread is in.
void end_slot(Recording& recording, ring::Slot& slot);
/// Ends the slots of threads that have gone.
void end_exited_slots(Recording& recording);

}  // namespace telltale::recorder
