// The functions that the probe stands in front of.
//
// They are looked up a family at a time, and as early as can be: any call to the loader discards
// the error that the program may be about to ask dlerror for.
#pragma once

#include <atomic>
#include <cstddef>

#include "libraries.hpp"

namespace telltale::probe {

/// Functions that come from one library, or not at all.
struct Family {
  const char* hallmark;  ///< One of them.
  Segment code{};        ///< Around the hallmark; empty while the family is absent.
};

extern constinit Family c_family;
extern constinit Family operator_family;
extern constinit Family jemalloc_family;
extern constinit Family tcmalloc_family;
extern constinit Family mimalloc_family;

struct alignas(32) NextSymbol {
  Family* family;
  const char* name;
  std::atomic<void*> address{nullptr};
  std::atomic<bool> is_absent{false};  ///< It was called for, and no library had it.
};

/// Looks among the libraries that came by dlopen too. Null if none has it.
[[gnu::cold]] void* find_symbol(NextSymbol& symbol);
/// Looks among those that the program started with. An absent family may still come.
void find_families();
/// Whether the code at `address` is an allocator's or the recorder's, and so not the program's.
bool is_manager_code(const void* address);

/// Null if no library has it.
template <class Function>
[[gnu::always_inline]] inline Function* function_of(NextSymbol& symbol) {
  // Pairs with the release in find_family, so that the family's `code` is seen too.
  void* address = symbol.address.load(std::memory_order_acquire);
  if (address == nullptr) [[unlikely]]
    address = find_symbol(symbol);
  return reinterpret_cast<Function*>(address);
}

}  // namespace telltale::probe

/// Defines `next_NAME()`, which gives the function. The linker gathers all the symbols in an array.
#define TELLTALE_NEXT_SYMBOL(family, name, symbol, ...)                                           \
  [[gnu::section("telltale_next"), gnu::used]] static constinit NextSymbol symbol_##name{&family, \
                                                                                         symbol}; \
  static inline auto next_##name() { return function_of<__VA_ARGS__>(symbol_##name); }
#define TELLTALE_NEXT(family, name, ...) TELLTALE_NEXT_SYMBOL(family, name, #name, __VA_ARGS__)
