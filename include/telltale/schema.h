/* The numbers that describe an event type. They are stored in traces, so each keeps its meaning
 * for good. C99. */
#ifndef TELLTALE_SCHEMA_H
#define TELLTALE_SCHEMA_H

#define TELLTALE_VERSION "0.1.0"

enum telltale_field_type {
  TELLTALE_U8 = 1,
  TELLTALE_U16 = 2,
  TELLTALE_U32 = 3,
  TELLTALE_U64 = 4,
  TELLTALE_I8 = 5,
  TELLTALE_I16 = 6,
  TELLTALE_I32 = 7,
  TELLTALE_I64 = 8,
  TELLTALE_F32 = 9,
  TELLTALE_F64 = 10,
  TELLTALE_BOOL = 11,
  TELLTALE_ADDRESS = 12, /* 64 bits; labels attach to these */
  TELLTALE_ENUM = 13,    /* signed 64 bits, with named values */
  TELLTALE_SYMBOL = 14,  /* 32-bit id of an interned string; 0 is none */
  TELLTALE_STACK = 15,   /* 32-bit id of an interned call stack; 0 is none */
  TELLTALE_STRING = 16,
  TELLTALE_BYTES = 17,
  TELLTALE_ARRAY = 64 /* added to one of U8 to F64 */
};

enum telltale_shape {
  TELLTALE_SHAPE_INSTANT = 0,
  TELLTALE_SHAPE_SPAN = 1,
  TELLTALE_SHAPE_COUNTER = 2, /* an instant whose numeric fields are levels to plot */
  TELLTALE_SHAPE_UNTIMED = 3  /* an instant that takes its time from its neighbours */
};

enum { TELLTALE_MAX_FIELDS = 64 };

#endif
