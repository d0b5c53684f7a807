// The stacks of joinable threads, as mappings. The C library maps them out of the probe's sight,
// and keeps each until its thread is joined or detached, which a program can forget.
#include <pthread.h>
#include <unistd.h>

#include "block_table.hpp"
#include "malloc/next.hpp"
#include "malloc/upkeep.hpp"
#include "telltale/heap.h"
#include "telltale/stack.h"

namespace telltale::probe {

TELLTALE_NEXT(c_family, pthread_create,
              int(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*))
TELLTALE_NEXT(c_family, pthread_detach, int(pthread_t))
TELLTALE_NEXT(c_family, pthread_join, int(pthread_t, void**))
TELLTALE_NEXT(c_family, pthread_tryjoin_np, int(pthread_t, void**))
TELLTALE_NEXT(c_family, pthread_timedjoin_np, int(pthread_t, void**, const timespec*))
TELLTALE_NEXT(c_family, pthread_clockjoin_np, int(pthread_t, void**, clockid_t, const timespec*))

namespace {

/// In place of a size, for a thread that detached itself before its creator had noted it.
constexpr std::uint64_t detached_early = 1;

constinit BlockTable<12> stack_sizes;  ///< By thread.
/// Orders the calls that name one thread. Never held across a call that could wait.
constinit pthread_mutex_t stack_sizes_lock = PTHREAD_MUTEX_INITIALIZER;

class StackSizesLock {
 public:
  StackSizesLock() { pthread_mutex_lock(&stack_sizes_lock); }
  StackSizesLock(const StackSizesLock&) = delete;
  StackSizesLock& operator=(const StackSizesLock&) = delete;
  ~StackSizesLock() { pthread_mutex_unlock(&stack_sizes_lock); }
};

/// In whole pages. 0 if the thread is detached or the program supplies its stack.
std::uint64_t size_of_joinable_stack(const pthread_attr_t* given) {
  pthread_attr_t usual;
  pthread_attr_init(&usual);
  const pthread_attr_t* attributes = given != nullptr ? given : &usual;
  int state = 0;
  void* low = nullptr;
  size_t supplied = 0;
  size_t size = 0;
  pthread_attr_getdetachstate(attributes, &state);
  pthread_attr_getstack(attributes, &low, &supplied);
  pthread_attr_getstacksize(attributes, &size);
  pthread_attr_destroy(&usual);
  const bool has_own = low != nullptr && reinterpret_cast<std::uintptr_t>(low) + supplied != 0;
  return state == PTHREAD_CREATE_DETACHED || has_own ? 0 : size / getpagesize() * getpagesize();
}

/// A thread's handle points to its descriptor, which glibc puts at the top of its stack.
const void* stack_start(pthread_t thread, std::uint64_t size) {
  const std::uint64_t page = getpagesize();
  return reinterpret_cast<const void*>((thread / page + 1) * page - size);
}

/// The entry is taken first, since the handle may be another thread's once `release` has returned.
template <class Release>
int release_stack(pthread_t thread, Release release) {
  const std::uint64_t size = (StackSizesLock(), stack_sizes.take(thread));
  const int error = release();
  if (size == 0) return error;
  if (error != 0) {
    const StackSizesLock lock;
    stack_sizes.put(thread, size);
  } else if (size != detached_early) {
    telltale_heap_unmap(stack_start(thread, size), size);
  }
  return error;
}

[[gnu::constructor]] void unlock_in_children() {
  const OwnWork own_work;
  pthread_atfork(nullptr, nullptr, [] { pthread_mutex_init(&stack_sizes_lock, nullptr); });
}

}  // namespace

TELLTALE_PROBE_EXPORT int pthread_create(pthread_t* result, const pthread_attr_t* attributes,
                                         void* (*routine)(void*), void* argument) noexcept {
  const auto real = next_pthread_create();
  if (is_manager_code(__builtin_return_address(0)) || !is_programs_call()) {
    const OwnWork own_work;
    return real(result, attributes, routine, argument);
  }
  const std::uint64_t size = size_of_joinable_stack(attributes);
  const int error = real(result, attributes, routine, argument);
  if (error != 0 || size == 0 || !telltale_heap_map_enabled()) return error;
  const pthread_t thread = *result;
  const std::uint32_t stack = telltale_capture_stack(1);
  const StackSizesLock lock;
  if (stack_sizes.take(thread) != detached_early && stack_sizes.put(thread, size)) {
    telltale_heap_map(stack_start(thread, size), size, true, stack);
  }
  return 0;
}

TELLTALE_PROBE_EXPORT int pthread_detach(pthread_t thread) noexcept {
  {
    const StackSizesLock lock;
    const std::uint64_t size = stack_sizes.take(thread);
    if (size == 0) stack_sizes.put(thread, detached_early);
    if (size > detached_early) telltale_heap_unmap(stack_start(thread, size), size);
  }
  return next_pthread_detach()(thread);
}

TELLTALE_PROBE_EXPORT int pthread_join(pthread_t thread, void** result) {
  return release_stack(thread, [=] { return next_pthread_join()(thread, result); });
}

TELLTALE_PROBE_EXPORT int pthread_tryjoin_np(pthread_t thread, void** result) noexcept {
  return release_stack(thread, [=] { return next_pthread_tryjoin_np()(thread, result); });
}

TELLTALE_PROBE_EXPORT int pthread_timedjoin_np(pthread_t thread, void** result,
                                               const timespec* limit) {
  return release_stack(thread, [=] { return next_pthread_timedjoin_np()(thread, result, limit); });
}

TELLTALE_PROBE_EXPORT int pthread_clockjoin_np(pthread_t thread, void** result, clockid_t clock,
                                               const timespec* limit) {
  return release_stack(thread,
                       [=] { return next_pthread_clockjoin_np()(thread, result, clock, limit); });
}

}  // namespace telltale::probe
