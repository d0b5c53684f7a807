// The periodic work of a recording. The watcher does it or, while there is none at work, a writer
// that has just changed chunk. Whoever does is the tender.
#pragma once

#include "guest/drain/output.hpp"

namespace telltale::drain {

constexpr std::int64_t tick_period = 100 * ring::millisecond;

/// Makes the caller the tender, unless there is one already.
class TenderLock {
 public:
  TenderLock(const ring::Ring& ring, ring::Tender caller)
      : word_(ring.header().tending.tender),
        caller_(caller),
        held_(word_.replace(ring::Tender::nobody, caller)) {}
  TenderLock(const TenderLock&) = delete;
  TenderLock& operator=(const TenderLock&) = delete;
  /// Pairs with the next tender's exchange. One who is closing the trace may have taken over.
  ~TenderLock() {
    if (held_) word_.replace(caller_, ring::Tender::nobody);
  }
  [[nodiscard]] bool held() const { return held_; }

 private:
  ring::Shared<ring::Tender>& word_;
  ring::Tender caller_;
  bool held_;
};

/// Whether a watcher is keeping its appointments. `now` is by the host's clock.
inline bool is_watched(const ring::Ring& ring, std::int64_t now) {
  const std::int64_t due = ring.header().tending.watcher_due.get();
  return due != 0 && now - ring::second < due;
}

inline ring::Indexing indexing_for(const ring::Ring& ring) {
  return ring.header().trace.may_be_torn.get() != 0 ? ring::Indexing::whole_blocks
                                                    : ring::Indexing::heads;
}

// These are for the tender.

/// Checks the clock and the trace, frees the slots of ended streams and, once a second, writes out
/// what quiet streams hold.
void tick(const Drainer& drainer);
/// `keep` adds a sync point.
void check_clock(const Drainer& drainer, bool keep);
/// Notices a trace that was truncated or deleted, and starts it again.
void check_trace_file(const Drainer& drainer);
void check_ring_file(const ring::Ring& ring, int descriptor);
/// Takes the snapshot that a trigger asked for, if any.
void take_wanted_snapshot(const Drainer& drainer);

/// A number that changes when any stream emits. It leaves each stream's count in its slot, so that
/// the host need not wait to learn which are idle.
std::uint64_t note_activity(const ring::Ring& ring);

/// The next NAME.snapshot-NNNNNN.tell that is not in use. Anyone may call this.
ring::Path next_snapshot_path(const ring::Ring& ring, std::string_view trace);

}  // namespace telltale::drain
