/* A library of malloc_host's. Its constructor runs before a preloaded probe's, and its destructor
 * after. */
#include <stdlib.h>

static void* block;

__attribute__((constructor)) static void allocate_early(void) { block = malloc(77777); }
__attribute__((destructor)) static void free_late(void) { free(block); }

int lodger_is_loaded(void) { return block != NULL; }
