/* A program that uses malloc and knows nothing of Telltale. It does what its argument says. Each
 * function whose name a test looks for is kept out of line. */
#define _GNU_SOURCE
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SITE static __attribute__((noinline))

int lodger_is_loaded(void);

static void* volatile sink;
static volatile size_t too_much = SIZE_MAX / 2;

/* Asks for 1000 to 1008 bytes in nine calls, and keeps the last. */
SITE int use_every_function(void) {
  void* blocks[7] = {malloc(1000),       calloc(7, 143), aligned_alloc(2, 1002),
                     memalign(64, 1003), valloc(1004),   pvalloc(1005)};
  int failed = posix_memalign(&blocks[6], 128, 1006);
  sink = reallocarray(NULL, 1, 1007);
  sink = realloc(sink, 1008);
  failed |= (uintptr_t)blocks[3] % 64 != 0 || (uintptr_t)blocks[6] % 128 != 0;
  errno = EDOM;
  for (int i = 0; i < 7; ++i) free(blocks[i]);
  free(NULL);
  failed |= errno != EDOM;
  failed |= malloc(too_much) != NULL || errno != ENOMEM || calloc(too_much, 4) != NULL ||
            reallocarray(NULL, too_much, 4) != NULL || posix_memalign(&blocks[0], 3, 8) != EINVAL;
  return failed;
}

SITE void allocate_small(void) { free(sink = malloc(40)); }
SITE void allocate_large(void) { free(sink = malloc(4000)); }

static void* slots[64];

/* Most of what a thread frees here came from another. */
SITE void* swap_blocks(void* unused) {
  for (unsigned i = 0; i < 20000; ++i) {
    free(__atomic_exchange_n(&slots[i * 7 % 64], malloc(2000), __ATOMIC_ACQ_REL));
  }
  return unused;
}

static void share_between_threads(void) {
  pthread_t threads[4];
  for (int i = 0; i < 4; ++i) pthread_create(&threads[i], NULL, swap_blocks, NULL);
  for (int i = 0; i < 4; ++i) pthread_join(threads[i], NULL);
}

/* Frees all but one block in `spacing`, in shuffled order, and then goes on working. */
static void thin_out(size_t spacing) {
  enum { count = 400000 };
  void** blocks = malloc(count * sizeof *blocks);
  for (size_t i = 0; i < count; ++i) blocks[i] = memset(malloc(100), 1, 100);
  for (size_t i = 0; i < count; ++i) {
    const size_t victim = i * 7919 % count;
    if (victim % spacing != 0) free(blocks[victim]);
  }
  free(blocks);
  for (int i = 0; i < 30; ++i) {
    free(sink = malloc(4096));
    usleep(10000);
  }
}

int main(int count, char** arguments) {
  const char* mode = count > 1 ? arguments[1] : "";
  if (strcmp(mode, "functions") == 0) return use_every_function();
  if (strcmp(mode, "threads") == 0) share_between_threads();
  if (strcmp(mode, "fragment") == 0) thin_out(1000);
  if (strcmp(mode, "dense") == 0) thin_out(2);
  if (strcmp(mode, "two-sites") == 0) {
    for (int i = 0; i < 200000; ++i) i % 100 == 0 ? allocate_large() : allocate_small();
  }
  if (strcmp(mode, "fork") == 0) {
    sink = malloc(500000);
    if (fork() == 0) {
      free(sink);
      allocate_large();
      _exit(0);
    }
    wait(NULL);
  }
  return !lodger_is_loaded();
}
