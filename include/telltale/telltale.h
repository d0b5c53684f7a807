/* Telltale's recorder, for C and C++.
 *
 * Functions marked "guest" take no lock, call no allocator, wait for no other thread and keep
 * errno, so they may be called from a signal handler, from inside malloc or with the world stopped.
 * Every emit is a guest. Functions that return int give 0 or an errno value.
 *
 * With TELLTALE_DISABLE defined, everything compiles to nothing and no library is needed. */
#ifndef TELLTALE_TELLTALE_H
#define TELLTALE_TELLTALE_H

/* What is used here beyond C89, gcc and clang have as extensions, and allow a system header. */
#if !defined(__STDC_VERSION__) && !defined(__cplusplus)
#pragma GCC system_header
#include <stdbool.h>
/* Else clang objects to each _Bool that a macro brings to the host's own file. */
__extension__ typedef _Bool telltale_bool;
#undef bool
#define bool telltale_bool
#else
#include <stdbool.h>
#endif

#include <stddef.h>
#include <stdint.h>

#include "telltale/detail/span.h"
#include "telltale/schema.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Event types ---- */

typedef struct telltale_enumerator {
  int64_t value;
  const char* name;
} telltale_enumerator;

typedef struct telltale_field {
  const char* name;
  int type; /* A telltale_field_type. */
  const char* unit;
  const telltale_enumerator* enumerators;
  size_t enumerator_count;
} telltale_field;

/* Made by the macros below, or zeroed, filled in and given to telltale_define. */
typedef struct telltale_type {
  const uint32_t* gate; /* The library's. */
  const char* name;     /* "domain.name" */
  const char* kind;     /* The domain, if null or empty. */
  const char* description;
  int shape; /* A telltale_shape. */
  const telltale_field* fields;
  size_t field_count;
  uint32_t sample_every; /* Keep one event in this many, at random; 0 keeps all. */
  int64_t threshold_ns;  /* Leave out shorter spans. */
} telltale_type;

/* Each of these defines an event type and its functions, in a header or a source file:
 *
 *   TELLTALE_INSTANT(vm_alloc, "vm.alloc", "object", "An object was allocated",
 *                    (ADDRESS, address, ""), (U32, size, "bytes"))
 *
 * The arguments are a C name, the type's name, its kind, its description and up to 16 fields, each
 * (TYPE, name, unit). TYPE is one of these, with the parameters that it takes:
 *
 *   U8 U16 U32 U64 I8 I16 I32 I64 F32 F64 BOOL    the number
 *   ADDRESS, ADDRESS64                            const void*, or uint64_t
 *   ENUM                                          int64_t; its unit is an array of enumerators
 *   SYMBOL, STACK                                 the uint32_t id
 *   STRING                                        const char*, ending in NUL, or null
 *   TEXT, BYTES                                   pointer and size
 *   U8_ARRAY to F64_ARRAY                         pointer and count
 *
 * Instants, counters and untimed types get NAME(fields) and NAME_at(time, fields). Spans get
 * NAME_begin(&span, fields), NAME_end(&span, fields) and NAME_at(start, duration, fields). The
 * fields given at the end are recorded; those given at the beginning show while the span is open.
 * A telltale_span must stay at one address until it ends. Times are nanoseconds of CLOCK_MONOTONIC.
 * All get NAME_enabled() and the telltale_type NAME_type.
 */
#define TELLTALE_INSTANT(...) TELLTALE_DEFINE_POINT_(TELLTALE_SHAPE_INSTANT, 1, __VA_ARGS__)
#define TELLTALE_COUNTER(...) TELLTALE_DEFINE_POINT_(TELLTALE_SHAPE_COUNTER, 1, __VA_ARGS__)
#define TELLTALE_UNTIMED(...) TELLTALE_DEFINE_POINT_(TELLTALE_SHAPE_UNTIMED, 0, __VA_ARGS__)
#define TELLTALE_SPAN(...) TELLTALE_DEFINE_SPAN_(__VA_ARGS__)

/* Keeps a call, or any expression, only where Telltale is compiled in. Under TELLTALE_DISABLE it is
 * still type-checked but its arguments are not evaluated. */
#ifdef TELLTALE_DISABLE
#define TELLTALE(...) (0 ? (void)(__VA_ARGS__) : (void)0)
#else
#define TELLTALE(...) ((void)(__VA_ARGS__))
#endif

/* ---- Types defined at run time. All are guests. ---- */

/* `type` is a telltale_field_type and says which member is set: `real` for floats; `data` and
 * `size` (in bytes) for strings, bytes and arrays; else `integer`, cast if it is signed. */
typedef struct telltale_value {
  int type;
  uint64_t integer;
  double real;
  const void* data;
  size_t size;
} telltale_value;

/* Registers `type`; what it points to may then be freed. Equal definitions are one type. EINVAL for
 * an unsound definition, ENOSPC past a limit: its events are then counted as lost. */
TELLTALE_PUBLIC int telltale_define(telltale_type* type);
/* The types of the `gc`, `heap` and `par` domains, for bindings; null past the last. */
TELLTALE_PUBLIC telltale_type* telltale_standard_type(size_t index);
/* Whether an event of this type would be recorded now. */
TELLTALE_PUBLIC bool telltale_enabled(telltale_type* type);

/* A field takes any integer that it can hold, a float field any number, and a symbol field also a
 * string. Any other call gives EINVAL and is counted as lost. `duration` is 0 unless it is a span.
 */
TELLTALE_PUBLIC int telltale_emit(telltale_type* type, const telltale_value* values, size_t count);
TELLTALE_PUBLIC int telltale_emit_at(telltale_type* type, int64_t time, int64_t duration,
                                     const telltale_value* values, size_t count);
TELLTALE_PUBLIC int telltale_begin(telltale_span* span, telltale_type* type,
                                   const telltale_value* values, size_t count);
TELLTALE_PUBLIC int telltale_end(telltale_span* span, const telltale_value* values, size_t count);

/* Moves an open span to another address. */
TELLTALE_PUBLIC void telltale_move_span(telltale_span* to, telltale_span* from);
/* CLOCK_MONOTONIC, in nanoseconds. */
TELLTALE_PUBLIC int64_t telltale_now(void);

/* ---- Recordings ---- */

enum telltale_mode { TELLTALE_STREAM = 1, TELLTALE_RING = 2 };
enum telltale_when_full { TELLTALE_DRAIN = 1, TELLTALE_DROP = 2 };
/* Whether the recorder may start a helper process or, for output callbacks, a thread. */
enum telltale_helper { TELLTALE_HELPER = 1, TELLTALE_NO_HELPER = 2 };

/* Takes the place of the file. Writing the blocks at their offsets makes a trace, and so does
 * appending each whole in any order.
 *
 * `write` runs on the drain thread and on writers that found the ring full, perhaps at once, and
 * wherever those were called. So it must be as much a guest as the host's emits need to be; with
 * TELLTALE_DROP, writers never call it. It may emit: it is never re-entered on one thread, and such
 * an event is dropped and counted if there is no room. It must not start, stop or flush. A
 * stop waits a second for another thread's `write`; one that takes longer may end after `close`. */
typedef struct telltale_output {
  int (*write)(void* context, const void* block, size_t size, uint64_t offset); /* 0 or an errno. */
  void (*flush)(void* context);                                                 /* May be null. */
  void (*close)(void* context); /* May be null. The last call. */
  void* context;
} telltale_output;

/* A member left zero is taken from its environment variable, or else has its default. */
typedef struct telltale_options {
  const char* file;      /* TELLTALE_FILE; telltale.%p.tell */
  const char* kinds;     /* Applied before TELLTALE_KINDS, which can override it. */
  int mode;              /* TELLTALE_MODE */
  int when_full;         /* TELLTALE_WHEN_FULL */
  uint64_t buffer;       /* TELLTALE_BUFFER, in bytes */
  const char* ring_dir;  /* TELLTALE_RING_DIR */
  uint64_t rotate_size;  /* TELLTALE_ROTATE_SIZE, in bytes */
  int64_t rotate_age_ns; /* TELLTALE_ROTATE_AGE */
  uint64_t rotate_keep;  /* TELLTALE_ROTATE_KEEP: files, the current one included */
  telltale_output output;
  int64_t helper;       /* TELLTALE_HELPER */
  uint64_t reserved[7]; /* Zero. */
} telltale_options;

/* Starts a recording, or joins the one that is running, whose options then stand. `options` may be
 * null. Each start that returns 0 needs one stop; the last stop, or the process's exit, ends it. */
TELLTALE_PUBLIC int telltale_start(const telltale_options* options);
TELLTALE_PUBLIC int telltale_stop(void);
TELLTALE_PUBLIC bool telltale_recording(void);
/* Writes every event committed so far, by any thread, and syncs the file. Not for ring mode. It
 * also fails, once, if events have been lost since the last call: to a failed write, or because the
 * file was truncated (ESTALE) or deleted (ENOENT). */
TELLTALE_PUBLIC int telltale_flush(void);
/* Writes what the ring holds as a trace. A null `path` gives NAME.snapshot-NNNNNN.tell. Guest. */
TELLTALE_PUBLIC int telltale_snapshot(const char* path);
/* True once for each `telltale ctl --heap-snapshot`, to a host that can answer it. Guest. */
TELLTALE_PUBLIC bool telltale_take_heap_request(void);
/* Prints each stream's latest `count` events and its open spans. Guest, and for debuggers. */
TELLTALE_PUBLIC void telltale_dump(int descriptor, size_t count);
/* Stored in this and every later recording. `rank` also fills in %r. Guest. */
TELLTALE_PUBLIC int telltale_set_property(const char* key, const char* value);

/* ---- What is recorded. A pattern is a type's name, kind or domain, a glob of these, or "all".
 * ---- */

/* Switch kinds on or off: `rules` is a list of patterns, each reversed by a leading "-". Guests. */
TELLTALE_PUBLIC int telltale_set_kinds(const char* rules);
TELLTALE_PUBLIC int telltale_reset_kinds(const char* rules);
/* Gives the rules in force, as snprintf would. telltale_set_kinds with them restores this state. */
TELLTALE_PUBLIC size_t telltale_get_kinds(char* rules, size_t size);

TELLTALE_PUBLIC int telltale_set_sampling(const char* pattern, uint32_t every);
TELLTALE_PUBLIC int telltale_set_threshold(const char* pattern, int64_t duration_ns);
/* Takes a snapshot after a matching span longer than `duration_ns` or, with 0, after any matching
 * event. A negative duration removes the trigger. */
TELLTALE_PUBLIC int telltale_set_trigger(const char* pattern, int64_t duration_ns);
/* The least time between two triggered snapshots; 10 s by default. */
TELLTALE_PUBLIC void telltale_set_trigger_interval(int64_t interval_ns);

/* ---- Streams. All are guests. ---- */

typedef struct telltale_stream telltale_stream;

/* A stream for a fiber. Null past the limit; entering null is harmless and loses no events. */
TELLTALE_PUBLIC telltale_stream* telltale_stream_open(const char* name);
/* The same for a task whose switches the host does not see, so that it enters the stream only to
 * emit. Reports take it to be on the thread that entered it last. */
TELLTALE_PUBLIC telltale_stream* telltale_stream_open_task(const char* name);
/* No other thread may be in it. The calling thread leaves it. */
TELLTALE_PUBLIC void telltale_stream_close(telltale_stream* stream);
/* This thread's events now go to `stream`, or with null to its own. Returns the one it left. One
 * thread at a time may be in a stream, and the host orders the hand-over as it does the fiber's. */
TELLTALE_PUBLIC telltale_stream* telltale_stream_enter(telltale_stream* stream);
/* The stream that this thread is in. A thread's own is valid until it exits. */
TELLTALE_PUBLIC telltale_stream* telltale_stream_current(void);
/* From any thread. Null is the current stream. */
TELLTALE_PUBLIC void telltale_stream_switch(telltale_stream* stream, bool on);
/* Names the current stream; up to 63 bytes are kept. By default it has the thread's name. */
TELLTALE_PUBLIC void telltale_stream_name(const char* name);

/* ---- Symbols, stacks, labels and meters. All are guests, and work before a recording starts. ----
 */

/* The same text gives the same id for the life of the process. 0 if the catalogue is full. */
TELLTALE_PUBLIC uint32_t telltale_symbol(const char* text);
TELLTALE_PUBLIC uint32_t telltale_symbol_sized(const char* text, size_t size);

/* Interns a call stack, innermost frame first: return addresses if `native`, else symbol ids. */
TELLTALE_PUBLIC uint32_t telltale_stack(const uint64_t* frames, size_t count, bool native);

/* The host orders calls that name one address. Moving from an address with no label removes the
 * label at `to`. */
TELLTALE_PUBLIC void telltale_label(const void* address, const char* text);
TELLTALE_PUBLIC void telltale_label_symbol(uint64_t address, uint32_t symbol);
TELLTALE_PUBLIC void telltale_move_label(const void* from, const void* to);
TELLTALE_PUBLIC void telltale_remove_label(const void* address);

typedef struct telltale_meter telltale_meter;

/* Its figures are written as a `telltale.meter` event each second in which it changed, when it is
 * closed and when the recording ends. Null past the limit; the other two accept null. */
TELLTALE_PUBLIC telltale_meter* telltale_meter_open(const char* name, const char* unit,
                                                    const void* owner);
TELLTALE_PUBLIC void telltale_meter_add(telltale_meter* meter, double value);
TELLTALE_PUBLIC void telltale_meter_close(telltale_meter* meter);

#ifdef __cplusplus
}
#endif

#include "telltale/detail/define.h"
#ifdef TELLTALE_DISABLE
#include "telltale/detail/disabled.h"
#endif

#endif
