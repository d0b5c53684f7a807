/* The `par` domain: what a parallel runtime records so that `telltale profile` can explain it.
 * C99 and C++; par.hpp adds scoped forms. docs/par-domain.md has examples.
 *
 * Every type is optional. Ranks are those of the whole job, never of a communicator. A message is
 * recorded in one of two ways:
 *   - by id: par.spawn where it is sent, and a par.task for each execution that it causes;
 *   - by order: par.send and par.receive. The n-th send of one sender, receiver, communicator and
 *     tag belongs to the n-th such receive.
 * Names are ids from telltale_symbol; 0 leaves one out.
 *
 * A type's function never changes its arguments: new facts go in new types. */
#ifndef TELLTALE_PAR_H
#define TELLTALE_PAR_H

#include "telltale/telltale.h"

/* For a rank or a tag that is unknown or does not apply. */
enum { TELLTALE_PAR_NONE = -1 };

enum telltale_par_operation {
  TELLTALE_PAR_OTHER = 0, /* Members may wait for each other, but nothing says that they must. */
  TELLTALE_PAR_BARRIER = 1,
  TELLTALE_PAR_BROADCAST = 2,
  TELLTALE_PAR_SCATTER = 3,
  TELLTALE_PAR_GATHER = 4,
  TELLTALE_PAR_REDUCE = 5,
  TELLTALE_PAR_ALLGATHER = 6,
  TELLTALE_PAR_ALLTOALL = 7,
  TELLTALE_PAR_ALLREDUCE = 8,
  TELLTALE_PAR_REDUCE_SCATTER = 9,
  TELLTALE_PAR_SCAN = 10,
  /* For par.join and par.await. Any rank may be a root, and is waited for by those that name it. */
  TELLTALE_PAR_SIGNAL = 11
};

static const telltale_enumerator telltale_par_operations[] = {
    {TELLTALE_PAR_OTHER, "other"},         {TELLTALE_PAR_BARRIER, "barrier"},
    {TELLTALE_PAR_BROADCAST, "broadcast"}, {TELLTALE_PAR_SCATTER, "scatter"},
    {TELLTALE_PAR_GATHER, "gather"},       {TELLTALE_PAR_REDUCE, "reduce"},
    {TELLTALE_PAR_ALLGATHER, "allgather"}, {TELLTALE_PAR_ALLTOALL, "alltoall"},
    {TELLTALE_PAR_ALLREDUCE, "allreduce"}, {TELLTALE_PAR_REDUCE_SCATTER, "reduce_scatter"},
    {TELLTALE_PAR_SCAN, "scan"},           {TELLTALE_PAR_SIGNAL, "signal"}};

/* clang-format off */

/* `tag` is the runtime's number for `name`. `sender` and `message` name the par.spawn that caused
 * it, unless `sender` is NONE. */
TELLTALE_SPAN(telltale_par_task, "par.task", "par", "One execution of a task",
              (SYMBOL, name, ""), (I32, tag, ""), (I32, sender, ""), (U64, message, ""),
              (U64, size, "bytes"))

/* `message` is unique among this rank's spawns. `tag` is that of the task it is meant for: a task
 * with another is still matched, but not as certain. `receiver` may be NONE, as for a broadcast. */
TELLTALE_INSTANT(telltale_par_spawn, "par.spawn", "par", "A message that starts tasks was sent",
                 (I32, receiver, ""), (I32, tag, ""), (U64, message, ""), (U64, size, "bytes"),
                 (U32, receivers, ""))

TELLTALE_SPAN(telltale_par_overhead, "par.overhead", "par",
              "The runtime's own work, such as packing a message, inside or outside a task",
              (SYMBOL, name, ""))

TELLTALE_SPAN(telltale_par_untraced, "par.untraced", "par",
              "Tracing was off, so the time is neither busy nor idle")

TELLTALE_SPAN(telltale_par_idle, "par.idle", "par", "The scheduler had nothing to run")

/* The thread counts as idle only while this is its innermost span, so it may run tasks inside. */
TELLTALE_SPAN(telltale_par_wait, "par.wait", "par",
              "A thread waited at a barrier, lock or join, or for a device", (SYMBOL, name, ""))

/* It has no bearing on whether the rank counts as busy, and may overlap other spans freely. */
TELLTALE_SPAN(telltale_par_region, "par.region", "par", "A named part of the program",
              (SYMBOL, name, ""))

/* Record the sends that it starts and the receives that it completes inside it. */
TELLTALE_SPAN(telltale_par_call, "par.call", "par", "A call to the communication library",
              (SYMBOL, name, ""))

/* Before the message leaves. */
TELLTALE_INSTANT(telltale_par_send, "par.send", "par", "A message was sent",
                 (I32, receiver, ""), (U64, communicator, ""), (I32, tag, ""), (U64, size, "bytes"))

/* Straight after a par.send. `request` is unique among the process's sends that are not yet over. */
TELLTALE_UNTIMED(telltale_par_request, "par.request", "par",
                 "The stream's latest send goes on after its call", (U64, request, ""))

/* Inside the call that waited for it. It may be left out for a send that held nothing up. */
TELLTALE_UNTIMED(telltale_par_sent, "par.sent", "par",
                 "A send that went on after its call is over", (U64, request, ""),
                 (BOOL, cancelled, ""))

/* Inside a call that posts a receive and leaves it to another to complete. */
TELLTALE_UNTIMED(telltale_par_post, "par.post", "par", "A receive was posted", (U64, posted, ""))

/* After it has arrived. Where receives can complete out of order, `posted` counts up through the
 * process's receives in the order in which they were posted; otherwise it may always be 0. */
TELLTALE_INSTANT(telltale_par_receive, "par.receive", "par", "A message was received",
                 (I32, sender, ""), (U64, communicator, ""), (I32, tag, ""), (U64, size, "bytes"),
                 (U64, posted, ""))

/* In place of a par.call. Every member gives the same `communicator` and `number`, which counts the
 * communicator's collectives. `sent` and `received` are this rank's own. */
TELLTALE_SPAN(telltale_par_collective, "par.collective", "par", "A rank took part in a collective",
              (SYMBOL, name, ""), (ENUM, operation, telltale_par_operations),
              (U64, communicator, ""), (U64, number, ""), (I32, root, ""), (U64, sent, "bytes"),
              (U64, received, "bytes"))

/* A collective that does not block is these two, each inside a par.call, with the same operation,
 * communicator, number and root. */
TELLTALE_INSTANT(telltale_par_join, "par.join", "par", "A rank began its part in a collective",
                 (ENUM, operation, telltale_par_operations), (U64, communicator, ""),
                 (U64, number, ""), (I32, root, ""), (U64, sent, "bytes"), (U64, received, "bytes"))

TELLTALE_UNTIMED(telltale_par_await, "par.await", "par",
                 "The call could not end before others had joined a collective",
                 (ENUM, operation, telltale_par_operations), (U64, communicator, ""),
                 (U64, number, ""), (I32, root, ""))

/* clang-format on */

/* At any time: it also holds for the events recorded before. A guest. */
TELLTALE_INLINE void telltale_par_set_rank(uint32_t rank) {
  char digits[11];
  char* first = digits + sizeof digits - 1;
  *first = '\0';
  do {
    *--first = (char)('0' + rank % 10);
    rank /= 10;
  } while (rank != 0);
  (void)telltale_set_property("rank", first);
}

#endif
