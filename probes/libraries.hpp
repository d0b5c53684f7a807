// Finds the libraries that a probe stands in front of.
#pragma once

#include <dlfcn.h>
#include <link.h>

#include <cstdint>
#include <span>
#include <string_view>

#include "guest/os/text.hpp"

namespace telltale::probe {

/// The loaded segment that holds some code.
struct Segment {
  std::uintptr_t start = 0;
  std::uintptr_t size = 0;

  [[nodiscard]] bool holds(const void* address) const {
    return reinterpret_cast<std::uintptr_t>(address) - start < size;
  }

  // These are empty if there is none.

  static Segment in(const dl_phdr_info& module, const void* address) {
    for (const ElfW(Phdr) & header : std::span(module.dlpi_phdr, module.dlpi_phnum)) {
      const Segment segment{module.dlpi_addr + header.p_vaddr, header.p_memsz};
      if (header.p_type == PT_LOAD && segment.holds(address)) return segment;
    }
    return {};
  }

  static Segment around(const void* address) {
    struct Search {
      const void* address;
      Segment found;
    } search{address, {}};
    dl_iterate_phdr(
        [](dl_phdr_info* module, std::size_t, void* context) {
          auto& wanted = *static_cast<Search*>(context);
          wanted.found = in(*module, wanted.address);
          return static_cast<int>(wanted.found.size != 0);
        },
        &search);
    return search.found;
  }
};

/// By the module's GNU hash table. dlsym would need a handle, and to open a library is to run its
/// constructors, which may not be due yet.
inline bool defines(const dl_phdr_info& module, std::string_view name) {
  const auto table = [&](ElfW(Sxword) tag) -> std::uintptr_t {
    for (const ElfW(Phdr) & header : std::span(module.dlpi_phdr, module.dlpi_phnum)) {
      if (header.p_type != PT_DYNAMIC) continue;
      for (const auto* entry =
               reinterpret_cast<const ElfW(Dyn)*>(module.dlpi_addr + header.p_vaddr);
           entry->d_tag != DT_NULL; ++entry) {
        // The loader adds the bias only where it can write.
        const std::uintptr_t address = entry->d_un.d_ptr;
        if (entry->d_tag == tag)
          return address + (address < module.dlpi_addr ? module.dlpi_addr : 0);
      }
    }
    return 0;
  };
  struct Header {
    std::uint32_t bucket_count, first_symbol, filter_words, filter_shift;
  };
  const auto* header = reinterpret_cast<const Header*>(table(DT_GNU_HASH));
  const auto* symbols = reinterpret_cast<const ElfW(Sym)*>(table(DT_SYMTAB));
  const auto* strings = reinterpret_cast<const char*>(table(DT_STRTAB));
  if (header == nullptr || header->bucket_count == 0) return false;
  const auto* buckets =
      reinterpret_cast<const std::uint32_t*>(header + 1) + 2 * header->filter_words;
  const std::uint32_t* chains = buckets + header->bucket_count;

  std::uint32_t hash = 5381;
  for (const unsigned char letter : name) hash = hash * 33 + letter;
  for (std::uint32_t i = buckets[hash % header->bucket_count]; i != 0; ++i) {
    if (symbols[i].st_shndx != SHN_UNDEF && name == strings + symbols[i].st_name) return true;
    if ((chains[i - header->first_symbol] & 1) != 0) break;
  }
  return false;
}

/// A handle for the first library after this probe that defines `symbol`; null if none does. One
/// that came by dlopen is out of RTLD_NEXT's sight. The handle keeps it loaded.
inline void* open_library_with(const char* symbol) {
  struct Search {
    const char* symbol;
    bool past_probe = false;
    ring::Text<1024> found{};
  } search{symbol};
  // Opening it in the callback would take the loader's two locks in the wrong order.
  dl_iterate_phdr(
      [](dl_phdr_info* module, std::size_t, void* context) {
        auto& wanted = *static_cast<Search*>(context);
        if (wanted.past_probe && defines(*module, wanted.symbol))
          wanted.found.add(module->dlpi_name);
        wanted.past_probe |= Segment::in(*module, reinterpret_cast<void*>(&defines)).size != 0;
        return static_cast<int>(!wanted.found.empty());
      },
      &search);
  return search.found.empty() ? nullptr : dlopen(search.found.c_str(), RTLD_LAZY | RTLD_NOLOAD);
}

/// The program must not find an error that it did not cause. The second call frees the message.
inline void clear_loader_error() {
  dlerror();
  dlerror();
}

}  // namespace telltale::probe
