// C++'s `new` and `delete`, in all twenty forms.
//
// The C++ library's own are built on malloc and free, or on forms that the program has replaced, so
// they are seen there and passed straight on here. Those of an allocator bypass its malloc, and are
// recorded here. The probe has no C++ library, so they are written under the linker's names, with
// an alignment as a number and std::nothrow as a pointer.
// clang-format off
#include "malloc/calls.hpp"
// clang-format on

#include <algorithm>

namespace telltale::probe {

// As the library that has the operators sees them.
TELLTALE_NEXT(operator_family, malloc, void*(size_t))
TELLTALE_NEXT(operator_family, posix_memalign, int(void**, size_t, size_t))
TELLTALE_NEXT(operator_family, free, void(void*))
TELLTALE_NEXT(operator_family, malloc_usable_size, size_t(void*))

namespace {

/// The process's first call may be an operator's.
template <class Next>
[[gnu::always_inline]] inline auto started_next(Next next) {
  is_programs_call();
  return next();
}

template <class Function>
bool is_beside_operators(Function* function) {
  return operator_family.code.holds(reinterpret_cast<const void*>(function));
}

template <class Function>
bool is_allocators(Function* function) {
  return is_beside_operators(next_malloc()) && is_beside_operators(function);
}

size_t measure_object(void* block) {
  const auto measure = next_malloc_usable_size();
  return is_beside_operators(measure) ? measure(block) : 0;
}

/// An alignment of 0 is the usual one.
[[gnu::always_inline]] inline void* try_to_allocate(size_t size, size_t alignment) {
  if (alignment == 0) return next_malloc()(size);
  void* block = nullptr;
  return next_posix_memalign()(&block, std::max(alignment, sizeof block), size) == 0 ? block
                                                                                     : nullptr;
}

}  // namespace

#define TELLTALE_NEW(name, alignment, parameters, arguments)                                    \
  TELLTALE_NEXT(operator_family, name, void* parameters)                                        \
  TELLTALE_PROBE_EXPORT void* name parameters {                                                 \
    const auto real = started_next(next_##name);                                                \
    if (!is_allocators(real)) return real arguments;                                            \
    return allocate_or_handle(                                                                  \
        "operator new", measure_object, size, [=] { return try_to_allocate(size, alignment); }, \
        [=] { return real arguments; });                                                        \
  }

#define TELLTALE_DELETE(name, parameters, arguments)                                \
  TELLTALE_NEXT(operator_family, name, void parameters)                             \
  TELLTALE_PROBE_EXPORT void name parameters {                                      \
    const auto real = started_next(next_##name);                                    \
    if (!is_allocators(real)) return real arguments;                                \
    release("operator delete", measure_object, block, [=] { next_free()(block); }); \
  }

#define TELLTALE_OPERATORS(new_, delete_)                                                  \
  TELLTALE_NEW(new_##m, 0, (size_t size), (size))                                          \
  TELLTALE_NEW(new_##mRKSt9nothrow_t, 0, (size_t size, const void* tag), (size, tag))      \
  TELLTALE_NEW(new_##mSt11align_val_t, align, (size_t size, size_t align), (size, align))  \
  TELLTALE_NEW(new_##mSt11align_val_tRKSt9nothrow_t, align,                                \
               (size_t size, size_t align, const void* tag), (size, align, tag))           \
  TELLTALE_DELETE(delete_##Pv, (void* block), (block))                                     \
  TELLTALE_DELETE(delete_##Pvm, (void* block, size_t size), (block, size))                 \
  TELLTALE_DELETE(delete_##PvRKSt9nothrow_t, (void* block, const void* tag), (block, tag)) \
  TELLTALE_DELETE(delete_##PvSt11align_val_t, (void* block, size_t align), (block, align)) \
  TELLTALE_DELETE(delete_##PvmSt11align_val_t, (void* block, size_t size, size_t align),   \
                  (block, size, align))                                                    \
  TELLTALE_DELETE(delete_##PvSt11align_val_tRKSt9nothrow_t,                                \
                  (void* block, size_t align, const void* tag), (block, align, tag))

TELLTALE_OPERATORS(_Znw, _Zdl)
TELLTALE_OPERATORS(_Zna, _Zda)

}  // namespace telltale::probe
