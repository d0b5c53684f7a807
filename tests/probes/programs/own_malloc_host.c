/* Has a malloc of its own, as a program does that links its allocator statically. */
#include <stddef.h>
#include <string.h>

static _Alignas(16) char arena[1 << 20];
static size_t used;

void* malloc(size_t size) {
  void* block = &arena[used];
  used += (size + 15) / 16 * 16;
  return block;
}

void* calloc(size_t count, size_t size) { return malloc(count * size); }
void* realloc(void* old, size_t size) { return memmove(malloc(size), old ? old : arena, size); }
void free(void* block) { (void)block; }

int main(void) { return malloc(10) == NULL; }
