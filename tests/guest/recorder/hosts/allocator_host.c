/* An allocator that emits from inside malloc and free, and fails if an emit ever calls it. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "telltale/telltale.h"

TELLTALE_INSTANT(allocated, "test.malloc", "", "", (ADDRESS, address, ""), (U64, size, "bytes"),
                 (SYMBOL, name, ""))
TELLTALE_INSTANT(freed, "test.free", "", "", (ADDRESS, address, ""))

enum { header_size = 16, thread_count = 4, rounds = 20000, marked_size = 77 };

static char arena[64 << 20] __attribute__((aligned(16)));
static size_t arena_used;
static __thread int emitting;

void* malloc(size_t size) {
  const size_t taken = header_size + (size + 15) / 16 * 16;
  char* const block = arena + __atomic_fetch_add(&arena_used, taken, __ATOMIC_RELAXED);
  if (emitting++ != 0) _exit(9);
  memcpy(block, &size, sizeof size);
  telltale_label(block + header_size, "block");
  allocated(block + header_size, size, telltale_symbol("malloc"));
  --emitting;
  return block + header_size;
}

void free(void* block) {
  if (emitting++ != 0) _exit(9);
  freed(block);
  telltale_remove_label(block);
  --emitting;
}

/* The arena is never reused, so it is still zero. */
void* calloc(size_t count, size_t size) { return malloc(count * size); }

void* realloc(void* old, size_t size) {
  void* const block = malloc(size);
  size_t old_size = 0;
  if (old == NULL) return block;
  memcpy(&old_size, (char*)old - header_size, sizeof old_size);
  memcpy(block, old, old_size < size ? old_size : size);
  free(old);
  return block;
}

static void* allocate(void* unused) {
  int i;
  for (i = 0; i < rounds; ++i) {
    void* volatile block = malloc(marked_size);
    free(block);
  }
  return unused;
}

int main(void) {
  pthread_t threads[thread_count];
  int i;
  for (i = 0; i < thread_count; ++i) pthread_create(&threads[i], NULL, allocate, NULL);
  for (i = 0; i < thread_count; ++i) pthread_join(threads[i], NULL);
  return puts("done") < 0;
}
