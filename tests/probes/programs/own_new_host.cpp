// Replaces only the plain `new` and `delete`, with ones that put a header before each block. The
// C++ library's other forms are built on these.
#include <cstdlib>
#include <new>

#pragma GCC diagnostic ignored "-Wpragmas"
#pragma GCC diagnostic ignored "-Wunknown-warning-option"
#pragma GCC diagnostic ignored "-Wsized-deallocation"

[[gnu::noinline]] void* operator new(std::size_t size) {
  char* header = static_cast<char*>(std::malloc(size + 16));
  return header + 16;
}

[[gnu::noinline]] void operator delete(void* block) noexcept {
  std::free(static_cast<char*>(block) - 16);
}

int main() {
  long* volatile one = new long;
  long* volatile many = new long[100];
  delete one;
  delete[] many;
}
