/* A small Lisp with a precise, generational, copying collector. It is here to show how a runtime is
 * instrumented: all of that is in memory.c, but for naming sites and globals in read.c. */
#ifndef LISP_H
#define LISP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* The low two bits say what a value is. The empty list, which is also false, is a null object. */
typedef uintptr_t Value;
enum { OBJECT = 0, NUMBER = 1, SYMBOL = 2, BUILTIN = 3, TAG_BITS = 2, NIL = 0 };

static inline int tag_of(Value value) { return (int)(value & 3); }
static inline Value tagged(int tag, intptr_t payload) { return (Value)payload << TAG_BITS | tag; }
static inline intptr_t payload_of(Value value) { return (intptr_t)value >> TAG_BITS; }

typedef enum Type { PAIR, VECTOR, CLOSURE, FRAME, FORWARDED } Type;

typedef struct Object {
  unsigned type : 3;
  unsigned remembered : 1;
  unsigned length : 28;
  uint32_t site; /* Of a pair that is source code: its file and line. */
  Value slots[];
} Object;

static inline Object* object_of(Value value) {
  return tag_of(value) == OBJECT ? (Object*)value : NULL;
}

typedef struct Symbol {
  char name[32];
  bool defined;
  Value global;
} Symbol;

enum { MAX_SYMBOLS = 1024, STACK_SIZE = 20000 };

/* The roots. Any allocation may move every object, so a value that must outlast one is kept on the
 * stack and read from there again. */
extern Symbol symbols[MAX_SYMBOLS];
extern size_t symbol_count;
extern Value stack_base[STACK_SIZE];
extern Value* stack_top;

__attribute__((noreturn)) void fail(const char* what, const char* detail);

static inline Value* push(Value value) {
  if (stack_top == stack_base + STACK_SIZE) fail("the stack is full", "");
  *stack_top = value;
  return stack_top++;
}

/* memory.c. Both sizes are in bytes; `granularity` is that between two scans of the roots. */
void start_memory(size_t nursery_size, size_t granularity);
Object* allocate(Type type, size_t length, uint32_t site);
void set_slot(Object* object, size_t slot, Value value);
void set_global(Symbol* symbol, Value value);
void record_snapshot(void);
/* Returns how many objects survived. */
size_t collect(bool full, const char* cause);

/* read.c */
typedef struct Source {
  FILE* file;
  const char* name;
  int line;
} Source;

Value intern(const char* name);
/* Pushes the next form; false at the end of the file. */
bool read_form(Source* source);

/* eval.c */
void start_evaluator(void);
Value eval(Value form, Value frame);
/* Replaces the top two values on the stack with a pair of them. */
void cons_on_stack(uint32_t site);

#endif
