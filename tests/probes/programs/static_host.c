/* Records one stack. It is linked statically. */
#include "telltale/stack.h"

TELLTALE_INSTANT(here, "test.here", "", "A place", (STACK, stack, ""))

static __attribute__((noinline)) void inner(void) { here(telltale_capture_stack(0)); }

int main(void) {
  inner();
  return 0;
}
