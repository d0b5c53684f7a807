#include <telltale/telltale.h>

TELLTALE_INSTANT(vm_alloc, "vm.alloc", "object", "An object was allocated", (U32, size, "bytes"))

int main(void) {
  for (uint32_t size = 1; size <= 100; ++size) vm_alloc(size);
  return 0;
}
