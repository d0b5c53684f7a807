/* Evaluates forms as they were read, with tail calls. A closure is its `lambda` form, less the
 * keyword, and a frame. A frame is its parent, the parameters' names and their values. */
#include <inttypes.h>
#include <telltale/telltale.h>

#include "lisp.h"

#ifndef TRACE_CALLS
#define TRACE_CALLS 0
#endif

/* Their names are the first symbols, in this order. */
enum { QUOTE, IF, DEFINE, SET, LAMBDA, BEGIN, FIRST_BUILTIN };
enum { CONS, CAR, CDR, SET_CAR, SET_CDR, MAKE_VECTOR, VECTOR_REF, VECTOR_SET };
enum { ADD = VECTOR_SET + 1, SUBTRACT, MULTIPLY, REMAINDER, LESS, EQUAL, PRINT, GC, BUILTIN_COUNT };

static const char* const keywords[] = {"quote", "if", "define", "set!", "lambda", "begin"};
static const struct {
  const char* name;
  size_t arity;
} builtins[] = {{"cons", 2},     {"car", 1},         {"cdr", 1},        {"set-car!", 2},
                {"set-cdr!", 2}, {"make-vector", 1}, {"vector-ref", 2}, {"vector-set!", 3},
                {"+", 2},        {"-", 2},           {"*", 2},          {"remainder", 2},
                {"<", 2},        {"=", 2},           {"print", 1},      {"gc", 0}};

static Object* expect(Type type, Value value) {
  Object* object = object_of(value);
  if (object == NULL || object->type != type) fail("a value has the wrong type", "");
  return object;
}

static intptr_t expect_tag(int tag, Value value) {
  if (tag_of(value) != tag) fail("a value has the wrong type", "");
  return payload_of(value);
}

static Value car(Value pair) { return expect(PAIR, pair)->slots[0]; }
static Value cdr(Value pair) { return expect(PAIR, pair)->slots[1]; }
static Symbol* symbol_of(Value name) { return &symbols[expect_tag(SYMBOL, name)]; }

void start_evaluator(void) {
  for (int i = 0; i < FIRST_BUILTIN; ++i) intern(keywords[i]);
  for (int i = 0; i < BUILTIN_COUNT; ++i) {
    set_global(symbol_of(intern(builtins[i].name)), tagged(BUILTIN, i));
  }
}

/* Makes an object of the stack's top `length` values, and leaves it there in their place. */
static Value gather(Type type, size_t length, uint32_t site) {
  Object* object = allocate(type, length, site);
  stack_top -= length;
  for (size_t slot = 0; slot < length; ++slot) set_slot(object, slot, stack_top[slot]);
  return *push((Value)object);
}

void cons_on_stack(uint32_t site) { gather(PAIR, 2, site); }

/* The frame that binds `name`, and where; null for a global. */
static Object* find_variable(Value name, Value frame, size_t* slot) {
  for (Object* scope = object_of(frame); scope != NULL; scope = object_of(scope->slots[0])) {
    *slot = 2;
    for (Value names = scope->slots[1]; *slot < scope->length; names = cdr(names), ++*slot) {
      if (car(names) == name) return scope;
    }
  }
  return NULL;
}

static Value variable(Value name, Value frame) {
  size_t slot = 0;
  const Object* scope = find_variable(name, frame, &slot);
  if (scope != NULL) return scope->slots[slot];
  if (!symbol_of(name)->defined) fail("undefined: ", symbol_of(name)->name);
  return symbol_of(name)->global;
}

static void assign(Value name, Value frame, Value value) {
  size_t slot = 0;
  Object* scope = find_variable(name, frame, &slot);
  scope != NULL ? set_slot(scope, slot, value) : set_global(symbol_of(name), value);
}

static void print(Value value) {
  if (tag_of(value) == NUMBER) {
    printf("%" PRIdPTR "\n", payload_of(value));
  } else {
    puts(tag_of(value) == SYMBOL ? symbol_of(value)->name : value == NIL ? "()" : "#<object>");
  }
}

static Value arithmetic(intptr_t builtin, intptr_t a, intptr_t b) {
  if (builtin == LESS) return a < b ? tagged(NUMBER, 1) : NIL;
  if (builtin == MULTIPLY) return tagged(NUMBER, (intptr_t)((uintptr_t)a * b));
  if (builtin != REMAINDER) return tagged(NUMBER, builtin == ADD ? a + b : a - b);
  if (b == 0) fail("division by zero", "");
  return tagged(NUMBER, a % b);
}

static size_t index_of(const Value* arguments) {
  const size_t index = expect_tag(NUMBER, arguments[1]);
  if (index >= expect(VECTOR, arguments[0])->length) fail("an index is out of range", "");
  return index;
}

static Value call_builtin(intptr_t builtin, const Value* arguments, uint32_t site) {
  if (arguments + builtins[builtin].arity != stack_top) {
    fail("wrong number of arguments to ", builtins[builtin].name);
  }
  switch (builtin) {
    case CONS:
      return gather(PAIR, 2, site);
    case CAR:
    case CDR:
      return expect(PAIR, arguments[0])->slots[builtin - CAR];
    case SET_CAR:
    case SET_CDR:
      set_slot(expect(PAIR, arguments[0]), builtin - SET_CAR, arguments[1]);
      return arguments[0];
    case MAKE_VECTOR:
      return (Value)allocate(VECTOR, expect_tag(NUMBER, arguments[0]), site);
    case VECTOR_REF:
      return expect(VECTOR, arguments[0])->slots[index_of(arguments)];
    case VECTOR_SET:
      set_slot(expect(VECTOR, arguments[0]), index_of(arguments), arguments[2]);
      return arguments[0];
    case EQUAL:
      return arguments[0] == arguments[1] ? tagged(NUMBER, 1) : NIL;
    case PRINT:
      print(arguments[0]);
      return NIL;
    case GC:
      return tagged(NUMBER, (intptr_t)collect(true, "requested"));
    default:
      return arithmetic(builtin, expect_tag(NUMBER, arguments[0]),
                        expect_tag(NUMBER, arguments[1]));
  }
}

/* Evaluates all but the last of the forms in the list, and leaves the last in its place. */
static void run_up_to_last(Value* forms, const Value* frame) {
  for (; cdr(*forms) != NIL; *forms = cdr(*forms)) eval(car(*forms), *frame);
  *forms = car(*forms);
}

/* These two take the top two values on the stack. They return true with the result in `*form`, or
 * false with a form and a frame to evaluate in their place. */

static bool special_form(intptr_t keyword, Value* form, Value* frame, uint32_t site) {
  *form = cdr(*form);
  if (keyword == QUOTE) {
    *form = car(*form);
  } else if (keyword == LAMBDA) {
    gather(CLOSURE, 2, site);
  } else if (keyword == BEGIN) {
    run_up_to_last(form, frame);
  } else if (keyword == IF) {
    const bool chosen = eval(car(*form), *frame) != NIL;
    const Value branches = chosen ? cdr(*form) : cdr(cdr(*form));
    *form = branches == NIL ? NIL : car(branches);
  } else {
    const Value value = eval(car(cdr(*form)), *frame);
    assign(car(*form), keyword == SET ? *frame : NIL, value);
    *form = NIL;
  }
  return keyword != BEGIN && keyword != IF;
}

static bool apply(Value* form, Value* frame, uint32_t site) {
  const Value* function = push(eval(car(*form), *frame));
  Value* parent = push(NIL);
  Value* names = push(NIL);
  for (*form = cdr(*form); *form != NIL; *form = cdr(*form)) push(eval(car(*form), *frame));
  if (tag_of(*function) == BUILTIN) {
    *form = call_builtin(payload_of(*function), names + 1, site);
    return true;
  }
  const Object* closure = expect(CLOSURE, *function);
  *parent = closure->slots[1];
  *names = car(closure->slots[0]);
  *form = cdr(closure->slots[0]);
  *frame = gather(FRAME, stack_top - parent, site);
  stack_top = frame + 1;
  run_up_to_last(form, frame);
  return false;
}

TELLTALE_SPAN(lisp_call, "lisp.call", "calls", "A call, up to its tail call", (SYMBOL, site, ""))

/* A span for every call is more than most runs want, so only `lisp_calls` has them. */
static bool call(Value* form, Value* frame, uint32_t site) {
  telltale_span span;
  if (TRACE_CALLS) lisp_call_begin(&span, site);
  const bool done = apply(form, frame, site);
  if (TRACE_CALLS) lisp_call_end(&span, site);
  return done;
}

Value eval(Value form, Value frame) {
  Value* const base = push(form);
  push(frame);
  for (bool done = false; !done;) {
    const Object* list = object_of(base[0]);
    if (list == NULL) {
      if (tag_of(base[0]) == SYMBOL) base[0] = variable(base[0], base[1]);
      break;
    }
    const Value head = list->slots[0];
    done = tag_of(head) == SYMBOL && payload_of(head) < FIRST_BUILTIN
               ? special_form(payload_of(head), base, base + 1, list->site)
               : call(base, base + 1, list->site);
  }
  stack_top = base;
  return base[0];
}
