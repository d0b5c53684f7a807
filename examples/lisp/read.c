/* Turns text into forms. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <telltale/telltale.h>

#include "lisp.h"

Symbol symbols[MAX_SYMBOLS];
size_t symbol_count;

Value intern(const char* name) {
  size_t index = 0;
  while (index < symbol_count && strcmp(symbols[index].name, name) != 0) ++index;
  if (index == MAX_SYMBOLS) fail("too many symbols at ", name);
  if (index == symbol_count) {
    Symbol* symbol = &symbols[symbol_count++];
    snprintf(symbol->name, sizeof symbol->name, "%s", name);
    telltale_label(&symbol->global, name); /* So that a path from this root names it. */
  }
  return tagged(SYMBOL, (intptr_t)index);
}

/* The next character that is not a space or in a comment. It is left unread. */
static int peek(Source* source) {
  bool in_comment = false;
  for (;;) {
    const int next = getc(source->file);
    in_comment = (in_comment || next == ';') && next != '\n';
    if (next == '\n') ++source->line;
    if (next == EOF || (!in_comment && !isspace(next))) return ungetc(next, source->file);
  }
}

static uint32_t site_of(const Source* source) {
  char site[128];
  snprintf(site, sizeof site, "%s:%d", source->name, source->line);
  return telltale_symbol(site);
}

static void read_list(Source* source) {
  const uint32_t site = site_of(source);
  const Value* first = push(NIL); /* Takes room, so that nesting cannot overflow the C stack. */
  while (peek(source) != ')') {
    if (!read_form(source)) fail("a ) is missing in ", source->name);
  }
  getc(source->file);
  for (push(NIL); stack_top != first + 2;) {
    cons_on_stack(telltale_symbol("reader"));
    object_of(stack_top[-1])->site = site;
  }
  --stack_top;
  stack_top[-1] = stack_top[0];
}

static void read_atom(Source* source) {
  char text[sizeof symbols[0].name];
  if (fscanf(source->file, "%31[^(); \t\r\n]", text) != 1) fail("a stray ) in ", source->name);
  if (strlen(text) == sizeof text - 1) fail("too long: ", text);
  char* end = NULL;
  const long number = strtol(text, &end, 10);
  push(*end == '\0' ? tagged(NUMBER, number) : intern(text));
}

bool read_form(Source* source) {
  const int next = peek(source);
  if (next == '(') {
    getc(source->file);
    read_list(source);
  } else if (next != EOF) {
    read_atom(source);
  }
  return next != EOF;
}
