// Finds the libraries that a probe stands in front of.
#pragma once

#include <dlfcn.h>
#include <link.h>

#include <cstdint>

#include "guest/os/text.hpp"

namespace telltale::probe {

/// The loaded segment that holds some code.
struct Segment {
  std::uintptr_t start = 0;
  std::uintptr_t size = 0;

  [[nodiscard]] bool holds(const void* address) const {
    return reinterpret_cast<std::uintptr_t>(address) - start < size;
  }

  /// Empty if there is none.
  static Segment around(const void* address) {
    struct Search {
      const void* address;
      Segment found;
    } search{address, {}};
    dl_iterate_phdr(
        [](dl_phdr_info* module, std::size_t, void* context) {
          auto& wanted = *static_cast<Search*>(context);
          for (int i = 0; i < module->dlpi_phnum; ++i) {
            const ElfW(Phdr)& header = module->dlpi_phdr[i];
            const Segment segment{module->dlpi_addr + header.p_vaddr, header.p_memsz};
            if (header.p_type == PT_LOAD && segment.holds(wanted.address)) wanted.found = segment;
          }
          return static_cast<int>(wanted.found.size != 0);
        },
        &search);
    return search.found;
  }
};

/// A handle for the first library, other than this probe, that defines `symbol`; null if none.
/// One that came by dlopen is out of RTLD_NEXT's sight. The handle keeps it loaded.
inline void* open_library_with(const char* symbol) {
  struct Search {
    int left;
    ring::Text<1024> name;
  };
  // Opening one in the callback would take the loader's two locks in the wrong order.
  const auto copy_name = [](dl_phdr_info* module, std::size_t, void* context) {
    auto& search = *static_cast<Search*>(context);
    if (search.left-- != 0) return 0;
    search.name.add(module->dlpi_name);
    return 1;
  };
  const Segment own = Segment::around(reinterpret_cast<const void*>(&open_library_with));
  for (int place = 1;; ++place) {
    Search search{place, {}};
    if (dl_iterate_phdr(copy_name, &search) == 0) return nullptr;
    void* library = dlopen(search.name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) continue;
    const void* found = dlsym(library, symbol);
    Dl_info definer{};
    if (found != nullptr && !own.holds(found) && dladdr(found, &definer) != 0 &&
        search.name.view() == definer.dli_fname) {
      return library;
    }
    dlclose(library);
  }
}

/// The program must not find an error that it did not cause. The second call frees the message.
inline void clear_loader_error() {
  dlerror();
  dlerror();
}

}  // namespace telltale::probe
