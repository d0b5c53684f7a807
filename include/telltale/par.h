/* The `par` domain: what a parallel runtime records so that its processes' time and messages can be
 * accounted for. C99 and C++. docs/par-domain.md has an example.
 *
 * A process's rank is its property `rank`, which may be set at any time. A receive belongs to a
 * send in one of two ways:
 *   - by number: both have the same `message`, which is unique among the sender's sends. The send
 *     need not know its destination, and may have many receives;
 *   - by order, if `message` is TELLTALE_PAR_NONE: the nth receive with a given source,
 *     destination, `communicator` and `tag` belongs to the nth such send.
 * Names are ids from telltale_symbol. Every type is optional. */
#ifndef TELLTALE_PAR_H
#define TELLTALE_PAR_H

#include "telltale/telltale.h"

/* For a rank, a message number or a tag that is unknown or does not apply. */
enum { TELLTALE_PAR_NONE = -1 };

/* clang-format off */

/* Tasks on one stream do not overlap: one that is interrupted ends, and begins again. `source` and
 * `message` are those of the receive that caused it. `tag` is the runtime's number for `name`. */
TELLTALE_SPAN(telltale_par_task, "par.task", "par", "One execution of a task",
              (SYMBOL, name, ""), (I32, tag, ""), (I32, source, ""), (I64, message, ""))

TELLTALE_SPAN(telltale_par_idle, "par.idle", "par", "The scheduler had nothing to run")

/* It lasts as long as the sender was held. `receivers` is 1 unless it is a broadcast. A match by
 * number is certain if the receive has the same `tag`, and otherwise only likely. */
TELLTALE_SPAN(telltale_par_send, "par.send", "par", "A message was sent",
              (I32, destination, ""), (I64, message, ""), (U64, communicator, ""), (I32, tag, ""),
              (U64, size, "bytes"), (U32, receivers, ""))

/* It begins when the receiver began to wait, and ends when it had the message. */
TELLTALE_SPAN(telltale_par_receive, "par.receive", "par", "A message was received",
              (I32, source, ""), (I64, message, ""), (U64, communicator, ""), (I32, tag, ""),
              (U64, size, "bytes"))

/* The nth collective on a communicator is the same one in all its members. */
TELLTALE_SPAN(telltale_par_collective, "par.collective", "par", "One rank's part in a collective",
              (SYMBOL, name, ""), (U64, communicator, ""), (I32, root, ""), (U64, sent, "bytes"),
              (U64, received, "bytes"))

TELLTALE_SPAN(telltale_par_overhead, "par.overhead", "par",
              "The runtime's own work, such as packing a message, inside or outside a task",
              (SYMBOL, name, ""))

TELLTALE_SPAN(telltale_par_region, "par.region", "par",
              "An interval that the program named; it may overlap tasks", (SYMBOL, name, ""))

TELLTALE_SPAN(telltale_par_untraced, "par.untraced", "par",
              "Tracing was off, so the time is neither busy nor idle")

/* clang-format on */

#endif
