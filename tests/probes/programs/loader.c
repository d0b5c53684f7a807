/* Runs the `main` of a library, which it loads privately and unloads again. */
#include <dlfcn.h>

int main(int count, char** arguments) {
  void* library = dlopen(arguments[1], RTLD_NOW | RTLD_LOCAL);
  if (!library) return 1;
  const int status = ((int (*)(int, char**))dlsym(library, "main"))(count - 1, arguments + 1);
  dlclose(library);
  return status;
}
