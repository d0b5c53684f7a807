/* Links no MPI. It loads the plug-in that it is given as an interpreter would, for itself alone. */
#include <dlfcn.h>
#include <stddef.h>

int main(int argc, char** argv) {
  void* plugin = argc > 1 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
  int (*solve)(void) = plugin != NULL ? (int (*)(void))dlsym(plugin, "solve") : NULL;
  return solve != NULL ? solve() : 2;
}
