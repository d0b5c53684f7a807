/* LTTng-UST includes this file several times, to make the tracepoint and its probe. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER vm
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "lttng_events.h"

#if !defined(TELLTALE_LTTNG_EVENTS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define TELLTALE_LTTNG_EVENTS_H

#include <lttng/tracepoint.h>

/* clang-format off */
LTTNG_UST_TRACEPOINT_EVENT(vm, alloc,
  LTTNG_UST_TP_ARGS(uint64_t, address, uint32_t, size, uint32_t, type),
  LTTNG_UST_TP_FIELDS(
    lttng_ust_field_integer_hex(uint64_t, address, address)
    lttng_ust_field_integer(uint32_t, size, size)
    lttng_ust_field_integer(uint32_t, type, type)))
LTTNG_UST_TRACEPOINT_EVENT(vm, store,
  LTTNG_UST_TP_ARGS(uint64_t, source, uint64_t, target),
  LTTNG_UST_TP_FIELDS(
    lttng_ust_field_integer_hex(uint64_t, source, source)
    lttng_ust_field_integer_hex(uint64_t, target, target)))
LTTNG_UST_TRACEPOINT_EVENT(vm, call,
  LTTNG_UST_TP_ARGS(const char*, name, int32_t, depth),
  LTTNG_UST_TP_FIELDS(
    lttng_ust_field_string(name, name)
    lttng_ust_field_integer(int32_t, depth, depth)))
LTTNG_UST_TRACEPOINT_EVENT(vm, free,
  LTTNG_UST_TP_ARGS(uint64_t, address),
  LTTNG_UST_TP_FIELDS(lttng_ust_field_integer_hex(uint64_t, address, address)))
LTTNG_UST_TRACEPOINT_EVENT(vm, frame,
  LTTNG_UST_TP_ARGS(uint32_t, start, uint32_t, depth),
  LTTNG_UST_TP_FIELDS(
    lttng_ust_field_integer(uint32_t, start, start)
    lttng_ust_field_integer(uint32_t, depth, depth)))
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
