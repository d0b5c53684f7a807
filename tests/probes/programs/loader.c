/* Runs the `main` of a library, which it loads privately and unloads again. Given a second
 * argument, it fails if the library stays loaded. */
#include <dlfcn.h>
#include <stddef.h>

int main(int count, char** arguments) {
  void* library = dlopen(arguments[1], RTLD_NOW | RTLD_LOCAL);
  if (!library) return 1;
  const int status = ((int (*)(int, char**))dlsym(library, "main"))(count - 1, arguments + 1);
  dlclose(library);
  return status != 0 || (count > 2 && dlopen(arguments[1], RTLD_NOW | RTLD_NOLOAD) != NULL);
}
