/* lisp [-n NURSERY_BYTES] [-g GRANULARITY_BYTES] PROGRAM [SIZE]
 *
 * The program finds SIZE, or else the empty list, in the global `size`. Set TELLTALE_FILE to record
 * the run: the recorder needs no call to start or stop. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lisp.h"

void fail(const char* what, const char* detail) {
  fprintf(stderr, "lisp: %s%s\n", what, detail);
  exit(1);
}

static size_t count_from(const char* text) {
  char* end = NULL;
  const long count = strtol(text, &end, 10);
  if (end == text || *end != '\0' || count < 0 || count > 1 << 30) fail("a bad number: ", text);
  return count;
}

int main(int argc, char** argv) {
  const char* usage = "usage: lisp [-n NURSERY_BYTES] [-g GRANULARITY_BYTES] PROGRAM [SIZE]";
  size_t nursery_size = 256 << 10;
  size_t granularity = 4 << 10;
  for (int option; (option = getopt(argc, argv, "n:g:")) != -1;) {
    if (option == '?') fail(usage, "");
    *(option == 'n' ? &nursery_size : &granularity) = count_from(optarg);
  }
  if (optind == argc || argc - optind > 2) fail(usage, "");
  const char* path = argv[optind];
  const char* size = argv[optind + 1];
  Source source = {fopen(path, "r"), strrchr(path, '/') ? strrchr(path, '/') + 1 : path, 1};
  if (source.file == NULL) fail("cannot read ", path);

  start_memory(nursery_size, granularity);
  start_evaluator();
  set_global(&symbols[payload_of(intern("size"))],
             size == NULL ? NIL : tagged(NUMBER, (intptr_t)count_from(size)));
  while (read_form(&source)) eval(*--stack_top, NIL);
  fclose(source.file);
  collect(true, "exit"); /* Ends at an exact point, so that every survivor is a true one. */
  record_snapshot();
  return 0;
}
