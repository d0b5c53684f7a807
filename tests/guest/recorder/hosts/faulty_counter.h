/* Included before all else in counter_host, and in its copy of the recorder. */
#include <stdint.h>

uint64_t faulty_counter(void);
#define TELLTALE_TICKS() faulty_counter()
