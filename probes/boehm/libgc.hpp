// The functions of the recorded program's libgc, the Boehm-Demers-Weiser collector. It is found at
// run time: the probe is also loaded into shells and other programs that do not have it.
#pragma once

#define GC_THREADS
#define GC_NO_THREAD_REDIRECTS
#include <gc/gc.h>

namespace telltale::probe {

struct Libgc {
  void* library = nullptr;
  decltype(&GC_init) init = nullptr;
  decltype(&GC_set_on_collection_event) set_callback = nullptr;
  decltype(&GC_get_prof_stats_unsafe) get_statistics = nullptr;
  decltype(&GC_invoke_finalizers) invoke_finalizers = nullptr;
  decltype(&GC_should_invoke_finalizers) has_finalizers = nullptr;
  decltype(&GC_is_disabled) is_disabled = nullptr;
  // These may be null.
  decltype(&GC_is_incremental_mode) is_incremental = nullptr;
  decltype(&GC_get_suspend_signal) suspend_signal = nullptr;
};

/// Written before libgc has started, and so by one thread.
inline constinit Libgc libgc;

}  // namespace telltale::probe
