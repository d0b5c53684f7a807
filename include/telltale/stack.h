/* Native call stacks, for fields of type STACK. C99 and C++. */
#ifndef TELLTALE_STACK_H
#define TELLTALE_STACK_H

#include "telltale/telltale.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { TELLTALE_MAX_NATIVE_FRAMES = 64 };

/* Interns the calling thread's stack, less its innermost `skip` frames, and records the executable
 * and libraries that it passes through. With `skip` 0 the first frame is the caller. Guest.
 *
 * It reads the unwind tables, so it needs no frame pointers. The stack ends early at a signal frame
 * or at code without tables, such as a JIT's. 0 if there is no frame or the catalogue is full. */
TELLTALE_PUBLIC uint32_t telltale_capture_stack(size_t skip);

#ifdef __cplusplus
}
#endif

#ifdef TELLTALE_DISABLE
#define telltale_capture_stack(skip) TELLTALE_ZERO_(uint32_t, telltale_capture_stack(skip))
#endif

#ifdef __cplusplus
#include "telltale/fields.hpp"

namespace telltale {

[[gnu::always_inline]] inline Stack capture_stack(std::size_t skip = 0) {
  return {telltale_capture_stack(skip)};
}

}  // namespace telltale
#endif

#endif
