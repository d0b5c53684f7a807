/* In C89, as some collectors are. */
#include <telltale/gc.h>
#include <telltale/heap.h>
#include <telltale/stack.h>

TELLTALE_INSTANT(vm_alloc, "vm.alloc", "object", "An object was allocated", (U32, size, "bytes"))
TELLTALE_SPAN(vm_run, "vm.run", "", "The whole run")

int main(void) {
  telltale_span span;
  uint32_t size;
  vm_run_begin(&span);
  for (size = 1; size <= 100; ++size) vm_alloc(size);
  vm_run_end(&span);
  return 0;
}
