// Uses every form of `new` and `delete`, and the entry points of the allocator that it is built
// for. It prints, for each of the two, what it asked for and what it kept.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <new>

using std::size_t;

extern "C" {
void* mallocx(size_t, int);
void* rallocx(void*, size_t, int);
void dallocx(void*, int);
void sdallocx(void*, size_t, int);

void* tc_malloc(size_t);
void* tc_calloc(size_t, size_t);
void* tc_realloc(void*, size_t);
int tc_posix_memalign(void**, size_t, size_t);
void* tc_new(size_t);
void* tc_newarray_aligned(size_t, std::align_val_t);
void tc_free(void*);
void tc_free_sized(void*, size_t);
void tc_delete_sized(void*, size_t);
void tc_deletearray_aligned(void*, std::align_val_t);

void* mi_malloc(size_t);
void* mi_calloc_aligned(size_t, size_t, size_t);
void* mi_reallocn(void*, size_t, size_t);
void* mi_new_n(size_t, size_t);
char* mi_strdup(const char*);
void mi_free(void*);
void mi_free_size(void*, size_t);
void* mi_heap_new();
void* mi_heap_zalloc(void*, size_t);
void mi_heap_destroy(void*);
}

namespace {

// libstdc++ rounds a size up to the alignment, and mimalloc 2.0 misaligns one that is a multiple.
#ifdef WITH_mimalloc
constexpr size_t size = 1000;
#else
constexpr size_t size = 1024;
#endif
constexpr std::align_val_t wide{256};

struct Account {
  size_t objects = 0;
  size_t bytes = 0;
  size_t kept = 0;
};
Account account;
void* spare = nullptr;

void* got(void* block, size_t alignment = 8) {
  if (block == nullptr || reinterpret_cast<std::uintptr_t>(block) % alignment != 0) std::abort();
  ++account.objects;
  account.bytes += size;
  return block;
}

void keep(void* block) {
  got(block);
  account.kept += size;
}

void print_account(const char* before, const char* name) {
  std::printf(R"(%s"%s": {"objects": %zu, "bytes": %zu, "kept": %zu})", before, name,
              account.objects, account.bytes, account.kept);
  account = {};
}

/// A handler frees the spare block, and then `new` throws.
[[gnu::noinline, maybe_unused]] void ask_for_too_much() {
  std::set_new_handler([] {
    operator delete(spare);
    std::set_new_handler(nullptr);
  });
  try {
    const volatile size_t too_much = SIZE_MAX / 4;
    spare = operator new(too_much);
    std::abort();
  } catch (const std::bad_alloc&) {
    spare = nullptr;
  }
}

[[gnu::noinline]] void use_operators() {
  operator delete(got(operator new(size)));
  operator delete(got(operator new(size)), size);
  operator delete(got(operator new(size, std::nothrow)), std::nothrow);
  operator delete(got(operator new(size, wide), 256), wide);
  operator delete(got(operator new(size, wide), 256), size, wide);
  operator delete(got(operator new(size, wide, std::nothrow), 256), wide, std::nothrow);
  operator delete[](got(operator new[](size)));
  operator delete[](got(operator new[](size)), size);
  operator delete[](got(operator new[](size, std::nothrow)), std::nothrow);
  operator delete[](got(operator new[](size, wide), 256), wide);
  operator delete[](got(operator new[](size, wide), 256), size, wide);
  operator delete[](got(operator new[](size, wide, std::nothrow), 256), wide, std::nothrow);

  // mimalloc's `new`, being built as C, aborts where it should throw.
#ifndef WITH_mimalloc
  spare = got(operator new(size));
  ask_for_too_much();
#endif
  keep(operator new(size));
}

[[gnu::noinline, maybe_unused]] void use_entry_points() {
#if defined(WITH_jemalloc)
  dallocx(got(rallocx(got(mallocx(size, 0)), size, 0)), 0);
  sdallocx(got(mallocx(size, 8), 256), size, 8);
  keep(mallocx(size, 0));
#elif defined(WITH_tcmalloc)
  tc_free(got(tc_realloc(got(tc_calloc(4, size / 4)), size)));
  tc_free_sized(got(tc_malloc(size)), size);
  tc_delete_sized(got(tc_new(size)), size);
  tc_deletearray_aligned(got(tc_newarray_aligned(size, wide), 256), wide);
  if (tc_posix_memalign(&spare, 256, size) == 0) keep(spare);
#elif defined(WITH_mimalloc)
  mi_free(got(mi_reallocn(got(mi_calloc_aligned(4, size / 4, 256), 256), 2, size / 2)));
  mi_free_size(got(mi_new_n(8, size / 8)), size);
  static char text[size];
  for (size_t i = 0; i + 1 < size; ++i) text[i] = 'x';
  mi_free(got(mi_strdup(text)));
  for (int i = 0; i < 3; ++i) got(mi_heap_zalloc(spare, size));
  mi_heap_destroy(spare);
  keep(mi_malloc(size));
#endif
}

}  // namespace

int main() {
  use_operators();
  print_account("{", "use_operators");
#ifdef WITH_mimalloc
  spare = mi_heap_new();
#endif
#ifndef WITH_glibc
  use_entry_points();
  print_account(", ", "use_entry_points");
#endif
  std::puts("}");
}
