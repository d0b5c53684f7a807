// Each function under both its names. Fortran's bindings call the C functions, some as MPI_Send and
// some as PMPI_Send, so every language is recorded by the same wrappers.
//
// Every argument in MPI is an integer or a pointer. Each has a register or a word of the stack to
// itself, so it can be passed on without knowing its type.
#include <pthread.h>

#include "function.hpp"

namespace telltale::mpi {

constinit std::array<Function, row::count> functions{{
#define TELLTALE_MPI_3(name, arity, wrapper) {"PMPI_" #name},
#define TELLTALE_MPI_4 TELLTALE_MPI_3
#include "functions.def"
}};

namespace {

using Word = std::uintptr_t;
enum class Prefix : std::uint8_t { mpi, pmpi };

constinit std::atomic<bool> library_bound = false;

[[gnu::cold, gnu::noinline]] void bind_once() {
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, bind_library);
  // Pairs with the acquire load in `enter`, which would otherwise see null pointers.
  library_bound.store(true, std::memory_order_release);
}

template <class... Words>
[[gnu::noinline]] int enter(Function& function, Prefix prefix, Words... words) {
  if (!library_bound.load(std::memory_order_acquire)) bind_once();
  if (prefix == Prefix::mpi && function.rival != nullptr) {
    return reinterpret_cast<int (*)(Words...)>(function.rival)(words...);
  }
  const auto frame = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  const Nesting outer = frame < nesting.frame ? nesting : Nesting{};
  if (outer.frame != 0 && !(outer.calls_back && prefix == Prefix::mpi)) return function(words...);

  nesting = {.frame = frame};
  const auto wrapper = reinterpret_cast<int (*)(Function&, Words...)>(function.wrapper);
  const int result = wrapper != nullptr ? wrapper(function, words...) : function.timed(words...);
  nesting = outer;
  return result;
}

}  // namespace

// TELLTALE_WORDS_2(T) is "T w1, T w2".
#define TELLTALE_WORDS_0(T)
#define TELLTALE_WORDS_1(T) T w1
#define TELLTALE_WORDS_2(T) TELLTALE_WORDS_1(T), T w2
#define TELLTALE_WORDS_3(T) TELLTALE_WORDS_2(T), T w3
#define TELLTALE_WORDS_4(T) TELLTALE_WORDS_3(T), T w4
#define TELLTALE_WORDS_5(T) TELLTALE_WORDS_4(T), T w5
#define TELLTALE_WORDS_6(T) TELLTALE_WORDS_5(T), T w6
#define TELLTALE_WORDS_7(T) TELLTALE_WORDS_6(T), T w7
#define TELLTALE_WORDS_8(T) TELLTALE_WORDS_7(T), T w8
#define TELLTALE_WORDS_9(T) TELLTALE_WORDS_8(T), T w9
#define TELLTALE_WORDS_10(T) TELLTALE_WORDS_9(T), T w10
#define TELLTALE_WORDS_11(T) TELLTALE_WORDS_10(T), T w11
#define TELLTALE_WORDS_12(T) TELLTALE_WORDS_11(T), T w12
#define TELLTALE_WORDS_13(T) TELLTALE_WORDS_12(T), T w13
#define TELLTALE_ENTER(name, prefix, ...) \
  enter(functions[row::name], prefix __VA_OPT__(, ) __VA_ARGS__)

#define TELLTALE_MPI_3(name, arity, wrapper)                             \
  TELLTALE_PROBE_EXPORT int MPI_##name(TELLTALE_WORDS_##arity(Word)) {   \
    return TELLTALE_ENTER(name, Prefix::mpi, TELLTALE_WORDS_##arity());  \
  }                                                                      \
  TELLTALE_PROBE_EXPORT int PMPI_##name(TELLTALE_WORDS_##arity(Word)) {  \
    return TELLTALE_ENTER(name, Prefix::pmpi, TELLTALE_WORDS_##arity()); \
  }
#define TELLTALE_MPI_4 TELLTALE_MPI_3
#include "functions.def"

}  // namespace telltale::mpi
