/* Has a malloc of its own, as a program does that links its allocator statically. It maps with its
 * lock held, and a library calls it before any probe has started. */
#include <pthread.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>

enum { arena_size = 1 << 20 };

int lodger_is_loaded(void);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char* arena;
static size_t used;

void* malloc(size_t size) {
  pthread_mutex_lock(&lock);
  if (arena == NULL) {
    arena = mmap(NULL, arena_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  }
  void* block = arena + used;
  used += (size + 15) / 16 * 16;
  pthread_mutex_unlock(&lock);
  return block;
}

void* calloc(size_t count, size_t size) { return malloc(count * size); }
void free(void* block) { (void)block; }

void* realloc(void* old, size_t size) {
  void* block = malloc(size);
  return old != NULL ? memmove(block, old, size) : block;
}

int main(void) { return !lodger_is_loaded(); }
