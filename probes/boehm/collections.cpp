#include "boehm/collections.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "probe.hpp"
#include "telltale/gc.h"
#include "telltale/stack.h"

namespace telltale::probe {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;  // libgc's lock orders whatever must be.
/// Asking the kernel costs as much as all the rest of a collection's events.
constexpr std::int64_t resident_interval = 100'000'000;
/// A shorter wait for the allocation lock is no more than an ordinary allocation takes.
constexpr std::int64_t least_lock_wait = 20'000;
constexpr std::int64_t least_step_with_caller = 100'000;

/// Symbols. They are interned once, because a collection leaves the caches cold.
struct Names {
  std::uint32_t full, incremental, abandoned, step, lock, clear, mark, resume, reclaim;
};

/// One thread's time in the collector.
struct Hold {
  bool in_call = false;
  std::int64_t entered = 0;  ///< When the call began, if it may take a step or wait; else 0.
  bool may_step = false;
  bool may_wait = false;

  bool collecting = false;  ///< The callback has run, and the pause has not ended.
  bool full = false;        ///< Between START and END.
  bool marked = false;      ///< The latest marking got to its end.
  std::int64_t start = 0;   ///< Of the collection that the thread is working on.
  std::int64_t stop = 0;    ///< When it asked the world to stop.
  std::int64_t latest_event = 0;
  // Spans show while they are open, but cannot begin in the past. So with `entered`, the pause and
  // the stop are recorded at their ends.
  telltale_span pause{};
  telltale_span world_pause{};
  telltale_span phase{};
  std::uint32_t phase_name = 0;
};

/// Written under libgc's lock.
struct Collector {
  /// Of an incremental collection whose marking has begun; else 0.
  std::atomic<std::int64_t> cycle_start{0};
  std::uint32_t cycle_cause = 0;
  std::atomic<bool> busy{false};
  std::atomic<bool> stopping_world{false};
  std::atomic<std::int64_t> world_resumed{0};
  std::uint64_t used_before = 0;
  std::int64_t resident_due = 0;
};

constinit Names names{};
constinit Collector collector;
constinit std::uint64_t allocated_before_fork = 0;
TELLTALE_PROBE_THREAD_LOCAL Hold hold;

struct Statistics {
  std::uint64_t used = 0;  ///< Blocks that hold any object: sweeping is lazy, so no more is known.
  std::uint64_t committed = 0;
  std::uint64_t allocated = 0;
};

/// The locking form would deadlock in the callback, and perhaps at exit.
Statistics read_statistics() {
  GC_prof_stats_s figures{};
  libgc.get_statistics(&figures, sizeof figures);
  return {figures.heapsize_full - figures.free_bytes_full,
          figures.heapsize_full - figures.unmapped_bytes,
          figures.allocd_bytes_before_gc + figures.bytes_allocd_since_gc};
}

void report_sizes(const Statistics& now) {
  telltale_gc_heap(0, now.used, now.committed, 0);
  telltale_gc_allocated(now.allocated - allocated_before_fork);
}

bool is_incremental() { return libgc.is_incremental != nullptr && libgc.is_incremental() != 0; }

/// A libgc without threads has no world to stop: it serves one thread.
std::int64_t scope_of_hold() {
  return libgc.suspend_signal != nullptr && libgc.suspend_signal() > 0 ? TELLTALE_GC_THREAD
                                                                       : TELLTALE_GC_WORLD;
}

std::uint32_t cause_of_hold() { return hold.full ? names.full : names.incremental; }

void end_phase() { telltale_gc_phase_end(&hold.phase, hold.phase_name); }

void begin_phase(std::uint32_t name) {
  end_phase();
  hold.phase_name = name;
  telltale_gc_phase_begin(&hold.phase, name);
}

void begin_hold(std::int64_t now) {
  if (hold.collecting) return;
  hold.collecting = true;
  hold.start = hold.entered != 0 ? hold.entered : now;
  collector.busy.store(true, relaxed);
  if (hold.entered == 0) {
    telltale_gc_pause_begin(&hold.pause, scope_of_hold(), cause_of_hold(), false);
  } else if (!hold.full) {
    telltale_gc_phase_at(hold.entered, now - hold.entered,
                         hold.may_step ? names.mark : names.clear);
  }
  if (telltale_gc_caller_enabled()) telltale_gc_caller(telltale_capture_stack(0));
  if (collector.cycle_start.load(relaxed) == 0) {
    const Statistics before = read_statistics();
    telltale_gc_heap(0, before.used, before.committed, 0);
  }
}

void end_hold(std::int64_t now) {
  end_phase();
  if (hold.entered == 0) {
    telltale_gc_pause_end(&hold.pause, scope_of_hold(), cause_of_hold(), false);
  } else {
    telltale_gc_pause_at(hold.entered, now - hold.entered, scope_of_hold(), cause_of_hold(), false);
  }
  collector.busy.store(false, relaxed);
  hold.collecting = hold.full = false;
  hold.entered = 0;
}

/// libgc says nothing when a stop function ends a collection. In incremental mode, marking that has
/// begun is carried on by later steps.
void end_unfinished_hold(std::int64_t now) {
  if (hold.full && collector.cycle_start.load(relaxed) == 0) {
    telltale_gc_collection_at(hold.start, now - hold.start, names.abandoned, TELLTALE_GC_FULL, 0, 0,
                              0);
  }
  end_hold(now);
}

void end_collection(std::int64_t now) {
  const Statistics after = read_statistics();
  const std::int64_t cycle_start = collector.cycle_start.exchange(0, relaxed);
  const std::int64_t start = cycle_start != 0 ? cycle_start : hold.start;
  telltale_gc_collection_at(start, now - start,
                            cycle_start != 0 ? collector.cycle_cause : cause_of_hold(),
                            TELLTALE_GC_FULL, collector.used_before, after.used, 0);
  hold.start = now;  // A full collection first finishes an incremental one.
  report_sizes(after);
  if (now < collector.resident_due) return;
  collector.resident_due = now + resident_interval;
  report_resident();
}

void stop_world(std::int64_t now) {
  end_phase();
  hold.stop = now;
  if (hold.entered == 0) {
    telltale_gc_pause_begin(&hold.world_pause, TELLTALE_GC_WORLD, cause_of_hold(), false);
  }
  telltale_gc_safepoint(0);
  collector.stopping_world.store(true, relaxed);  // The signal orders it.
}

void resume_world(std::int64_t now) {
  end_phase();
  if (hold.entered == 0) {
    telltale_gc_pause_end(&hold.world_pause, TELLTALE_GC_WORLD, cause_of_hold(), false);
  } else {
    telltale_gc_pause_at(hold.stop, now - hold.stop, TELLTALE_GC_WORLD, cause_of_hold(), false);
  }
  collector.world_resumed.store(now, relaxed);
}

void begin_marking() {
  hold.marked = false;
  begin_phase(names.mark);
  if (is_incremental() && collector.cycle_start.load(relaxed) == 0) {
    collector.cycle_start.store(hold.start, relaxed);
    collector.cycle_cause = cause_of_hold();
  }
}

/// A call in which the callback did not run. Any time before the world last resumed is in that
/// stop.
void record_step_or_wait(std::int64_t now) {
  const std::int64_t start = std::max(hold.entered, collector.world_resumed.load(relaxed));
  const std::int64_t duration = now - start;
  if (duration < (hold.may_step ? 0 : least_lock_wait)) return;
  if (duration >= least_step_with_caller && telltale_gc_caller_enabled()) {
    telltale_gc_caller_at(start + duration / 2, telltale_capture_stack(0));
  }
  if (hold.may_step) telltale_gc_phase_at(start, duration, names.mark);
  telltale_gc_pause_at(start, duration, scope_of_hold(), hold.may_step ? names.step : names.lock,
                       false);
}

}  // namespace

void prepare_to_record_collections() {
  names = {telltale_symbol("full"), telltale_symbol("incremental"), telltale_symbol("abandoned"),
           telltale_symbol("step"), telltale_symbol("lock"),        telltale_symbol("clear"),
           telltale_symbol("mark"), telltale_symbol("resume"),      telltale_symbol("reclaim")};
  pthread_atfork(nullptr, nullptr, [] { allocated_before_fork = read_statistics().allocated; });
}

// Incremental mode omits START and END, a libgc without threads omits the four events of the world,
// and marking that runs out of time omits MARK_END. Every collection that libgc counts has one
// RECLAIM_END.
void record_collection_event(GC_EventType event) {
  const std::int64_t now = telltale_now();
  switch (event) {
    case GC_EVENT_START:
      if (hold.collecting) end_unfinished_hold(hold.latest_event);
      hold.full = true;
      begin_hold(now);
      begin_phase(names.clear);
      break;
    case GC_EVENT_PRE_STOP_WORLD:
      begin_hold(now);
      stop_world(now);
      break;
    case GC_EVENT_POST_STOP_WORLD:
      collector.stopping_world.store(false, relaxed);
      break;
    case GC_EVENT_MARK_START:
      begin_hold(now);
      begin_marking();
      break;
    case GC_EVENT_MARK_END:
      hold.marked = true;
      break;
    case GC_EVENT_PRE_START_WORLD:
      begin_phase(names.resume);
      break;
    case GC_EVENT_POST_START_WORLD:
      resume_world(now);
      if (!hold.marked && !hold.in_call) end_unfinished_hold(now);
      break;
    case GC_EVENT_RECLAIM_START:
      collector.used_before = read_statistics().used;
      begin_phase(names.reclaim);
      break;
    case GC_EVENT_RECLAIM_END:
      end_phase();
      end_collection(now);
      if (!hold.full) end_hold(telltale_now());
      break;
    case GC_EVENT_END:
      end_hold(now);
      break;
    default:
      break;
  }
  hold.latest_event = now;
}

void record_arrival() {
  if (collector.stopping_world.load(relaxed)) telltale_gc_arrival(0);
}

void record_heap_sizes() {
  report_sizes(read_statistics());
  report_resident();
}

void enter_collector() {
  if (hold.collecting) end_unfinished_hold(hold.latest_event);
  hold.in_call = true;
  hold.may_wait = collector.busy.load(relaxed);
  hold.may_step = collector.cycle_start.load(relaxed) != 0 && libgc.is_disabled() == 0;
  hold.entered = hold.may_wait || is_incremental() ? telltale_now() : 0;
}

void leave_collector() {
  if (hold.collecting) {
    end_unfinished_hold(telltale_now());
  } else if (hold.entered != 0 && (hold.may_step || hold.may_wait)) {
    record_step_or_wait(telltale_now());
  }
  hold.in_call = false;
  hold.entered = 0;
}

bool step_out_of_collector() {
  hold.entered = 0;
  return std::exchange(hold.in_call, false);
}

}  // namespace telltale::probe
