// The gc domain for a program that uses libgc, the Boehm-Demers-Weiser collector.
//
// It takes libgc's one collection callback and stands in for the functions that set it, so that the
// program's own callback still runs. libgc is found at run time: the probe is also loaded into
// shells and other programs that do not have it.
#define GC_THREADS
#define GC_NO_THREAD_REDIRECTS
#include <dlfcn.h>
#include <gc/gc.h>
#include <link.h>
#include <pthread.h>

#include <atomic>
#include <csignal>

#include "probe.hpp"
#include "telltale/gc.h"

namespace telltale::probe {
namespace {

struct Libgc {
  decltype(&GC_init) init = nullptr;
  decltype(&GC_set_on_collection_event) set_callback = nullptr;
  decltype(&GC_get_prof_stats_unsafe) get_statistics = nullptr;
  decltype(&GC_invoke_finalizers) invoke_finalizers = nullptr;
  decltype(&GC_should_invoke_finalizers) has_finalizers = nullptr;
  decltype(&GC_get_suspend_signal) suspend_signal = nullptr;
};

/// Written only in the callback, and so under libgc's lock.
struct Cycle {
  std::int64_t start = 0;  ///< 0 between collections.
  std::uint32_t cause = 0;
  std::uint64_t used_before = 0;
  telltale_span pause{};
  telltale_span phase{};
  std::uint32_t phase_name = 0;
  std::int64_t resident_due = 0;
};

/// Symbols. They are interned once, because a collection leaves the caches cold.
struct Names {
  std::uint32_t full, incremental, mark, resume, reclaim;
};

/// Asking the kernel costs as much as all the rest of a collection's events.
constexpr std::int64_t resident_interval = 100'000'000;

constinit Libgc libgc;
constinit Names names{};
constinit Cycle cycle;
constinit std::atomic<GC_on_collection_event_proc> program_callback{nullptr};
constinit std::atomic<bool> stopping_world{false};
constinit std::uint64_t allocated_before_fork = 0;
constinit struct sigaction libgc_suspend_action {};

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

void end_phase() { telltale_gc_phase_end(&cycle.phase, cycle.phase_name); }

void begin_phase(std::uint32_t name) {
  end_phase();
  cycle.phase_name = name;
  telltale_gc_phase_begin(&cycle.phase, cycle.phase_name);
}

void begin_collection(std::uint32_t cause) {
  if (cycle.start != 0) return;
  const Statistics before = read_statistics();
  telltale_gc_heap(0, before.used, before.committed, 0);
  cycle.start = telltale_now();
  cycle.cause = cause;
}

void end_collection() {
  const Statistics after = read_statistics();
  const std::int64_t now = telltale_now();
  telltale_gc_collection_at(cycle.start, now - cycle.start, cycle.cause, TELLTALE_GC_FULL,
                            cycle.used_before, after.used, 0);
  cycle.start = 0;
  report_sizes(after);
  if (now < cycle.resident_due) return;
  cycle.resident_due = now + resident_interval;
  report_resident();
}

// Incremental mode omits START and END, and a mark that runs out of time omits MARK_END. Every
// collection that libgc counts has one RECLAIM_END.
void record_event(GC_EventType event) {
  switch (event) {
    case GC_EVENT_START:
      begin_collection(names.full);
      break;
    case GC_EVENT_PRE_STOP_WORLD:
      begin_collection(names.incremental);
      telltale_gc_pause_begin(&cycle.pause, TELLTALE_GC_WORLD, 0, false);
      telltale_gc_safepoint(0);
      stopping_world.store(true, std::memory_order_relaxed);  // The signal orders it.
      break;
    case GC_EVENT_POST_STOP_WORLD:
      stopping_world.store(false, std::memory_order_relaxed);
      break;
    case GC_EVENT_MARK_START:
      begin_phase(names.mark);
      break;
    case GC_EVENT_PRE_START_WORLD:
      begin_phase(names.resume);
      break;
    case GC_EVENT_POST_START_WORLD:
      end_phase();
      telltale_gc_pause_end(&cycle.pause, TELLTALE_GC_WORLD, 0, false);
      break;
    case GC_EVENT_RECLAIM_START:
      begin_collection(names.incremental);
      cycle.used_before = read_statistics().used;
      begin_phase(names.reclaim);
      break;
    case GC_EVENT_RECLAIM_END:
      end_phase();
      end_collection();
      break;
    default:
      break;
  }
}

void on_collection_event(GC_EventType event) {
  record_event(event);
  // Pairs with the release in GC_set_on_collection_event, in place of libgc's lock.
  if (const auto callback = program_callback.load(std::memory_order_acquire)) callback(event);
}

/// libgc reports when it signals a thread but not when the thread stops, so the probe stands in
/// front of its handler.
void on_suspend(int signal, siginfo_t* information, void* context) {
  if (stopping_world.load(std::memory_order_relaxed)) telltale_gc_arrival(0);
  libgc_suspend_action.sa_sigaction(signal, information, context);
}

void watch_arrivals() {
  const int signal = libgc.suspend_signal != nullptr ? libgc.suspend_signal() : -1;
  struct sigaction action {};
  if (libgc_suspend_action.sa_sigaction != nullptr || signal <= 0 ||
      sigaction(signal, nullptr, &action) != 0 || (action.sa_flags & SA_SIGINFO) == 0) {
    return;
  }
  libgc_suspend_action = action;
  action.sa_sigaction = on_suspend;
  sigaction(signal, &action, nullptr);
}

template <class Function>
bool look_up(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  return function != nullptr;
}

bool bind_libgc(void* library) {
  // This probe has no such function, so it cannot mistake itself for libgc.
  if (!look_up(library, "GC_should_invoke_finalizers", libgc.has_finalizers)) return false;
  look_up(library, "GC_set_on_collection_event", libgc.set_callback);
  look_up(library, "GC_invoke_finalizers", libgc.invoke_finalizers);
  look_up(library, "GC_get_suspend_signal", libgc.suspend_signal);
  // A libgc built without threads has only the plain form, which then takes no lock.
  if (!look_up(library, "GC_get_prof_stats_unsafe", libgc.get_statistics)) {
    look_up(library, "GC_get_prof_stats", libgc.get_statistics);
  }
  return look_up(library, "GC_init", libgc.init);
}

/// A libgc that came with a dlopened library is out of RTLD_NEXT's sight. The handle is kept, so
/// that it stays loaded.
bool find_libgc() {
  if (bind_libgc(RTLD_NEXT)) return true;
  for (const link_map* map = _r_debug.r_map; map != nullptr; map = map->l_next) {
    void* library = *map->l_name != '\0' ? dlopen(map->l_name, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
    if (library == nullptr) continue;
    if (bind_libgc(library)) return true;
    dlclose(library);
  }
  return false;
}

bool attached() { return libgc.set_callback != nullptr && libgc.get_statistics != nullptr; }

/// libgc calls its own GC_init through the dynamic linker, so this runs before the first
/// collection however the program starts it, and like GC_init, on one thread.
void attach() {
  if (libgc.init != nullptr || !find_libgc() || !attached()) return;
  names = {telltale_symbol("full"), telltale_symbol("incremental"), telltale_symbol("mark"),
           telltale_symbol("resume"), telltale_symbol("reclaim")};
  libgc.set_callback(on_collection_event);
  pthread_atfork(nullptr, nullptr, [] { allocated_before_fork = read_statistics().allocated; });
  announce("boehm");
}

/// For a libgc that was linked to call its own functions directly.
[[gnu::constructor]] void attach_early() {
  if (dlsym(RTLD_NEXT, "GC_init") != nullptr) attach();
  dlerror();  // The program must not find an error that it did not cause.
}

[[gnu::destructor]] void report_at_exit() {
  if (!attached()) return;
  report_sizes(read_statistics());
  report_resident();
}

}  // namespace

TELLTALE_PROBE_EXPORT void GC_init() {
  attach();
  if (libgc.init == nullptr) return;
  libgc.init();
  watch_arrivals();
}

TELLTALE_PROBE_EXPORT void GC_set_on_collection_event(GC_on_collection_event_proc callback) {
  attach();
  program_callback.store(callback, std::memory_order_release);
}

TELLTALE_PROBE_EXPORT GC_on_collection_event_proc GC_get_on_collection_event() {
  return program_callback.load(std::memory_order_acquire);
}

TELLTALE_PROBE_EXPORT int GC_invoke_finalizers() {
  attach();
  if (libgc.invoke_finalizers == nullptr) return 0;
  if (libgc.has_finalizers() == 0) return libgc.invoke_finalizers();
  // Timed by hand: a finalizer may leave by longjmp, which would abandon an open span.
  const std::int64_t start = telltale_now();
  const int count = libgc.invoke_finalizers();
  telltale_gc_finalizers_at(start, telltale_now() - start, static_cast<std::uint64_t>(count));
  return count;
}

}  // namespace telltale::probe
