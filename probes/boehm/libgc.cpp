// Stands in front of libgc. It takes the one collection callback and stands in for the functions
// that set it, so that the program's own callback still runs.
#include "boehm/libgc.hpp"

#include <atomic>
#include <csignal>

#include "boehm/collections.hpp"
#include "libraries.hpp"
#include "probe.hpp"
#include "telltale/gc.h"

namespace telltale::probe {
namespace {

constinit std::atomic<GC_on_collection_event_proc> program_callback{nullptr};
constinit struct sigaction libgc_suspend_action {};

/// The calls in which a collection or a step can happen. libgc calls them through the dynamic
/// linker too, when a thread's free list is empty; an ordinary allocation meets none of them.
struct SlowPaths {
  void* (*GC_generic_malloc)(size_t, int);
  void* (*GC_generic_malloc_ignore_off_page)(size_t, int);
  void* (*GC_generic_malloc_uncollectable)(size_t, int);
  void (*GC_generic_malloc_many)(size_t, int, void**);
  int (*GC_collect_a_little)();
  int (*GC_try_to_collect)(GC_stop_func);
  void (*GC_gcollect)();
  void (*GC_gcollect_and_unmap)();
  void (*GC_start_incremental_collection)();
};
constinit SlowPaths slow_paths{};

void on_collection_event(GC_EventType event) {
  record_collection_event(event);
  // Pairs with the release in GC_set_on_collection_event, in place of libgc's lock.
  if (const auto callback = program_callback.load(std::memory_order_acquire)) callback(event);
}

/// libgc reports when it signals a thread but not when the thread stops, so the probe stands in
/// front of its handler.
void on_suspend(int signal, siginfo_t* information, void* context) {
  record_arrival();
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
bool look_up(const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(libgc.library, name));
  return function != nullptr;
}

void bind_libgc() {
  look_up("GC_init", libgc.init);
  look_up("GC_set_on_collection_event", libgc.set_callback);
  look_up("GC_invoke_finalizers", libgc.invoke_finalizers);
  look_up("GC_should_invoke_finalizers", libgc.has_finalizers);
  look_up("GC_is_disabled", libgc.is_disabled);
  look_up("GC_is_incremental_mode", libgc.is_incremental);
  look_up("GC_get_suspend_signal", libgc.suspend_signal);
  // A libgc built without threads has only the plain form, which then takes no lock.
  if (!look_up("GC_get_prof_stats_unsafe", libgc.get_statistics)) {
    look_up("GC_get_prof_stats", libgc.get_statistics);
  }
#define TELLTALE_BIND(name) look_up(#name, slow_paths.name)
  TELLTALE_BIND(GC_generic_malloc);
  TELLTALE_BIND(GC_generic_malloc_ignore_off_page);
  TELLTALE_BIND(GC_generic_malloc_uncollectable);
  TELLTALE_BIND(GC_generic_malloc_many);
  TELLTALE_BIND(GC_collect_a_little);
  TELLTALE_BIND(GC_try_to_collect);
  TELLTALE_BIND(GC_gcollect);
  TELLTALE_BIND(GC_gcollect_and_unmap);
  TELLTALE_BIND(GC_start_incremental_collection);
}

bool attached() { return libgc.set_callback != nullptr && libgc.get_statistics != nullptr; }

/// libgc calls its own GC_init through the dynamic linker, so this runs before the first
/// collection however the program starts it, and like GC_init, on one thread.
[[gnu::cold]] void attach() {
  if (libgc.library != nullptr) return;
  libgc.library = open_library_with("GC_should_invoke_finalizers");
  if (libgc.library != nullptr) bind_libgc();
  clear_loader_error();
  if (!attached()) return;
  prepare_to_record_collections();
  libgc.set_callback(on_collection_event);
  announce("boehm");
}

/// For a libgc that was linked to call its own functions directly.
[[gnu::constructor]] void attach_early() {
  if (dlsym(RTLD_NEXT, "GC_init") != nullptr) attach();
  clear_loader_error();
}

[[gnu::destructor]] void report_libgc_at_exit() {
  if (attached()) record_heap_sizes();
}

template <class Result, class... Parameters, class... Arguments>
[[gnu::always_inline]] inline Result call_collector(Result (*&function)(Parameters...),
                                                    Arguments... arguments) {
  if (function == nullptr) attach();
  if (function == nullptr) return Result();
  struct Call {
    Call() { enter_collector(); }
    ~Call() { leave_collector(); }
  } const call;
  return function(arguments...);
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
  if (libgc.invoke_finalizers == nullptr) attach();
  if (libgc.invoke_finalizers == nullptr) return 0;
  if (libgc.has_finalizers() == 0) return libgc.invoke_finalizers();
  // Finalizers are the program's own code, and are reported apart from pauses.
  const bool was_in_collector = step_out_of_collector();
  // Timed by hand: a finalizer may leave by longjmp, which would abandon an open span.
  const std::int64_t start = telltale_now();
  const int count = libgc.invoke_finalizers();
  telltale_gc_finalizers_at(start, telltale_now() - start, static_cast<std::uint64_t>(count));
  if (was_in_collector) enter_collector();
  return count;
}

TELLTALE_PROBE_EXPORT void* GC_generic_malloc(size_t size, int kind) {
  return call_collector(slow_paths.GC_generic_malloc, size, kind);
}

TELLTALE_PROBE_EXPORT void* GC_generic_malloc_ignore_off_page(size_t size, int kind) {
  return call_collector(slow_paths.GC_generic_malloc_ignore_off_page, size, kind);
}

TELLTALE_PROBE_EXPORT void* GC_generic_malloc_uncollectable(size_t size, int kind) {
  return call_collector(slow_paths.GC_generic_malloc_uncollectable, size, kind);
}

TELLTALE_PROBE_EXPORT void GC_generic_malloc_many(size_t size, int kind, void** result) {
  call_collector(slow_paths.GC_generic_malloc_many, size, kind, result);
}

TELLTALE_PROBE_EXPORT int GC_collect_a_little() {
  return call_collector(slow_paths.GC_collect_a_little);
}

TELLTALE_PROBE_EXPORT int GC_try_to_collect(GC_stop_func stop) {
  return call_collector(slow_paths.GC_try_to_collect, stop);
}

TELLTALE_PROBE_EXPORT void GC_gcollect() { call_collector(slow_paths.GC_gcollect); }

TELLTALE_PROBE_EXPORT void GC_gcollect_and_unmap() {
  call_collector(slow_paths.GC_gcollect_and_unmap);
}

TELLTALE_PROBE_EXPORT void GC_start_incremental_collection() {
  call_collector(slow_paths.GC_start_incremental_collection);
}

}  // namespace telltale::probe
