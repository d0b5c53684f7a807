#include "malloc/next.hpp"

#include <algorithm>
#include <array>
#include <cerrno>

#include "malloc/upkeep.hpp"

extern "C" {
[[gnu::visibility("hidden")]] extern telltale::probe::NextSymbol __start_telltale_next[];
[[gnu::visibility("hidden")]] extern telltale::probe::NextSymbol __stop_telltale_next[];
}

namespace telltale::probe {

constinit Family c_family{"malloc"};
constinit Family operator_family{"_Znwm"};
constinit Family jemalloc_family{"mallocx"};
constinit Family tcmalloc_family{"tc_malloc"};
constinit Family mimalloc_family{"mi_malloc"};

namespace {

constinit Segment recorder_code;
constinit bool families_found = false;

/// Keeps what is already known. Threads that do this at once find the same.
void find_family(Family& family, void* library) {
  const void* hallmark = dlsym(library, family.hallmark);
  if (hallmark == nullptr) return;
  if (family.code.size == 0) family.code = Segment::around(hallmark);
  for (NextSymbol* symbol = __start_telltale_next; symbol != __stop_telltale_next; ++symbol) {
    if (symbol->family == &family && symbol->address.load(std::memory_order_relaxed) == nullptr) {
      symbol->address.store(dlsym(library, symbol->name), std::memory_order_release);
    }
  }
}

/// The C library has all of its family, and a look-up that succeeds does not allocate. So this can
/// be done from inside malloc, or while an allocator holds its lock.
void find_c_family() {
  find_family(c_family, RTLD_NEXT);
  recorder_code = Segment::around(reinterpret_cast<const void*>(&telltale_symbol));
}

void find_optional_families(void* library) {
  for (Family* family : {&operator_family, &jemalloc_family, &tcmalloc_family, &mimalloc_family}) {
    find_family(*family, library);
  }
}

}  // namespace

void* find_symbol(NextSymbol& symbol) {
  if (symbol.is_absent.load(std::memory_order_relaxed)) return nullptr;
  const int saved_errno = errno;
  const OwnWork own_work;
  if (symbol.family == &c_family) {
    find_c_family();
  } else if (!families_found) {
    // An allocator may call its own entry points while they are being looked for.
    symbol.address.store(dlsym(RTLD_NEXT, symbol.name), std::memory_order_release);
  } else {
    if (void* library = open_library_with(symbol.name)) {
      find_optional_families(library);
      symbol.address.store(dlsym(library, symbol.name), std::memory_order_release);
    }
    clear_loader_error();
  }
  errno = saved_errno;
  void* const address = symbol.address.load(std::memory_order_acquire);
  symbol.is_absent.store(address == nullptr, std::memory_order_relaxed);
  return address;
}

void find_families() {
  find_c_family();
  find_optional_families(RTLD_NEXT);
  families_found = true;
  clear_loader_error();
}

bool is_manager_code(const void* address) {
  const std::array segments{recorder_code, c_family.code, jemalloc_family.code,
                            tcmalloc_family.code, mimalloc_family.code};
  return std::ranges::any_of(segments, [&](const Segment& code) { return code.holds(address); });
}

}  // namespace telltale::probe
