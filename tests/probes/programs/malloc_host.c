/* A program that uses malloc and knows nothing of Telltale. It does what its argument says. Each
 * function whose name a test looks for is kept out of line. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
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

/* With one arena and blocks too large for a thread's cache, what one leaves another soon gets. */
SITE void* grow_blocks(void* unused) {
  for (unsigned i = 0; i < 5000; ++i) {
    void* block = NULL;
    for (size_t size = 2000; size <= 16000; size *= 2) block = realloc(block, size);
    free(block);
  }
  return unused;
}

static void in_four_threads(void* (*work)(void*)) {
  pthread_t threads[4];
  for (int i = 0; i < 4; ++i) pthread_create(&threads[i], NULL, work, NULL);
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

SITE void allocate_after_frees(void) { sink = malloc(50000); }

/* glibc merges all the small free blocks when it is next asked for a large one. */
static void make_a_slow_call(void) {
  enum { count = 500000 };
  static void* blocks[count];
  for (size_t i = 0; i < count; ++i) blocks[i] = malloc(40);
  for (size_t i = 0; i < count; ++i) free(blocks[i * 7919 % count]);
  allocate_after_frees();
}

SITE void map_for_itself(void) {
  const int anonymous = MAP_PRIVATE | MAP_ANONYMOUS;
  void* buffer = mmap(NULL, (1 << 20) - 100, PROT_READ | PROT_WRITE, anonymous, -1, 0);
  void* reserved = mmap(NULL, 4 << 20, PROT_NONE, anonymous, -1, 0);
  sink = mremap(buffer, 1 << 20, 2 << 20, MREMAP_MAYMOVE);
  mprotect(reserved, 1 << 16, PROT_READ);
  munmap(reserved, 4 << 20);
  free(sink = malloc(50 << 20));
}

static void* detach_if_asked(void* asked) {
  if (asked != NULL) pthread_detach(pthread_self());
  return NULL;
}

SITE pthread_t start_thread(int state, void* detaches_itself) {
  pthread_t thread;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 256 << 10);
  pthread_attr_setdetachstate(&attributes, state);
  pthread_create(&thread, &attributes, detach_if_asked, detaches_itself);
  return thread;
}

/* The folder has a link for each. */
static nlink_t count_threads(void) {
  struct stat tasks;
  return stat("/proc/self/task", &tasks) == 0 ? tasks.st_nlink : 0;
}

static void forget_seven_threads(void) {
  const nlink_t at_first = count_threads();
  for (int i = 0; i < 7; ++i) {
    pthread_join(start_thread(PTHREAD_CREATE_JOINABLE, NULL), NULL);
    pthread_detach(start_thread(PTHREAD_CREATE_JOINABLE, NULL));
    start_thread(PTHREAD_CREATE_JOINABLE, slots);
    start_thread(PTHREAD_CREATE_DETACHED, NULL);
    start_thread(PTHREAD_CREATE_JOINABLE, NULL);
  }
  while (count_threads() > at_first) usleep(1000);
}

SITE void forget_block(void) { sink = malloc(4000); }

static void leak_slowly(void) {
  for (int i = 0; i < 6000; ++i) {
    forget_block();
    for (int j = 0; j < 100; ++j) allocate_small();
    if (i % 10 == 0) usleep(1000);
  }
}

static void free_as_jemalloc_would(void* block, size_t size) {
  void* sdallocx = dlsym(RTLD_DEFAULT, "sdallocx");
  if (sdallocx != NULL) ((void (*)(void*, size_t, int))sdallocx)(block, size, 0);
}

int main(int count, char** arguments) {
  const char* mode = count > 1 ? arguments[1] : "";
  if (strcmp(mode, "functions") == 0) return use_every_function();
  if (strcmp(mode, "threads") == 0) in_four_threads(swap_blocks);
  if (strcmp(mode, "realloc-threads") == 0 && mallopt(M_ARENA_MAX, 1)) in_four_threads(grow_blocks);
  if (strcmp(mode, "failed-realloc") == 0) return realloc(sink = malloc(5000), too_much) != NULL;
  if (strcmp(mode, "slow-call") == 0) make_a_slow_call();
  if (strcmp(mode, "mappings") == 0) map_for_itself();
  if (strcmp(mode, "thread-stacks") == 0) forget_seven_threads();
  if (strcmp(mode, "leak") == 0) leak_slowly();
  if (strcmp(mode, "weak") == 0) free_as_jemalloc_would(malloc(100), 100);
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
