/* The `os` domain: what the kernel knows of a process and its threads. `telltale record` writes it
 * from outside; a host need not. C99 and C++. docs/os-domain.md says how exact each figure is.
 *
 * A thread's events are on a stream of their own, which has the thread's id as the process itself
 * sees it. The process's events are on a stream with no thread.
 *
 * A released event never changes its fields: new facts go in new event types. */
#ifndef TELLTALE_OS_H
#define TELLTALE_OS_H

#include "telltale/telltale.h"

/* What a thread that could not run was waiting for. */
enum telltale_os_wait {
  TELLTALE_OS_NONE = 0,      /* It was not blocked. */
  TELLTALE_OS_UNKNOWN = 1,   /* The wait was too short to be seen, or may not be looked at. */
  TELLTALE_OS_LOCK = 2,      /* A mutex, a read-write lock or a file lock. */
  TELLTALE_OS_CONDITION = 3, /* Any other futex: a condition, a semaphore, a join, some locks. */
  TELLTALE_OS_IO = 4,        /* A file, pipe, socket or device. */
  TELLTALE_OS_POLL = 5,      /* Any of several descriptors, or a new connection. */
  TELLTALE_OS_SLEEP = 6,
  TELLTALE_OS_PAGE_FAULT = 7,
  TELLTALE_OS_STOPPED = 8, /* By a signal, a debugger or a freezer. */
  TELLTALE_OS_CHILD = 9,
  TELLTALE_OS_SIGNAL = 10,
  TELLTALE_OS_KERNEL = 11 /* In some other system call. */
};

/* clang-format off */

static const telltale_enumerator telltale_os_waits[] = {
    {TELLTALE_OS_NONE, "none"},       {TELLTALE_OS_UNKNOWN, "unknown"},
    {TELLTALE_OS_LOCK, "lock"},       {TELLTALE_OS_CONDITION, "condition"},
    {TELLTALE_OS_IO, "io"},           {TELLTALE_OS_POLL, "poll"},
    {TELLTALE_OS_SLEEP, "sleep"},     {TELLTALE_OS_PAGE_FAULT, "page_fault"},
    {TELLTALE_OS_STOPPED, "stopped"}, {TELLTALE_OS_CHILD, "child"},
    {TELLTALE_OS_SIGNAL, "signal"},   {TELLTALE_OS_KERNEL, "kernel"}};

enum telltale_os_mapping {
  TELLTALE_OS_HEAP = 0,      /* The break, and the arenas of glibc's malloc. */
  TELLTALE_OS_STACK = 1,     /* Of threads, those that have ended included. */
  TELLTALE_OS_ANONYMOUS = 2, /* All other private memory with no file. */
  TELLTALE_OS_FILE = 3,
  TELLTALE_OS_SHARED = 4     /* Shared memory, the recorder's ring included. */
};

static const telltale_enumerator telltale_os_mapping_kinds[] = {
    {TELLTALE_OS_HEAP, "heap"}, {TELLTALE_OS_STACK, "stack"}, {TELLTALE_OS_ANONYMOUS, "anonymous"},
    {TELLTALE_OS_FILE, "file"}, {TELLTALE_OS_SHARED, "shared"}};

/* A thread's spans follow each other with no gap or overlap for as long as it is watched. The first
 * three fields are parts of the duration, in no known order, and the rest of the duration was spent
 * in `wait`. `stack`, `call`, `file` and `holder` describe that wait, and are 0 if unknown. `holder`
 * is the id of the thread that had the lock.
 *
 * `switches` counts the times that the thread was given a processor, so adjacent spans with none
 * are pieces of one wait. */
TELLTALE_SPAN(telltale_os_state, "os.state", "os", "How a thread spent a period",
              (U64, running, "ns"), (U64, run_queue, "ns"), (U64, throttled, "ns"),
              (ENUM, wait, telltale_os_waits), (STACK, stack, ""), (SYMBOL, call, ""),
              (SYMBOL, file, ""), (U32, holder, ""), (U32, switches, ""))

/* Covers the period between two readings, and is left out if nothing rose. `kernel` is a part of
 * the thread's running time, which Linux gives in steps of 10 ms. `read` and `written` count bytes
 * through files and pipes, and are read only when `kernel` rises. `processor` is the latest. */
TELLTALE_SPAN(telltale_os_usage, "os.usage", "os", "What a thread had the kernel do in a period",
              (U64, kernel, "ns"), (U32, minor_faults, ""), (U32, major_faults, ""),
              (U64, read, "bytes"), (U64, written, "bytes"), (U32, processor, ""))

/* `weight` is the running time that the sample stands for. */
TELLTALE_INSTANT(telltale_os_sample, "os.sample", "os", "Where a running thread was",
                 (STACK, stack, ""), (U64, weight, "ns"), (BOOL, in_kernel, ""))

/* `weight` is the number of faults that the sample stands for. */
TELLTALE_INSTANT(telltale_os_fault, "os.fault", "os", "Where a thread had a page fault",
                 (STACK, stack, ""), (U32, weight, ""))

/* The first three add up to the resident size. */
TELLTALE_COUNTER(telltale_os_memory, "os.memory", "os", "The process's memory, by what backs it",
                 (U64, anonymous, "bytes"), (U64, file, "bytes"), (U64, shared, "bytes"),
                 (U64, swapped, "bytes"))

/* One for each kind, all with one time. They are dear to read, so rarer than os.memory. */
TELLTALE_COUNTER(telltale_os_mappings, "os.mappings", "os", "The process's mappings of one kind",
                 (ENUM, kind, telltale_os_mapping_kinds), (U64, resident, "bytes"),
                 (U32, count, ""))

/* The edges of a wait may be wrong by up to `interval`. */
TELLTALE_COUNTER(telltale_os_polling, "os.polling", "os", "How often the watcher looks",
                 (U64, interval, "ns"))

/* clang-format on */

#endif
