#include "guest/recorder/stacks/modules.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <span>

#include "guest/format/bytes.hpp"
#include "guest/format/entries.hpp"
#include "guest/os/text.hpp"
#include "guest/recorder/catalogue/catalogue.hpp"

namespace telltale::recorder {

// _dl_find_object, the only lookup that takes no lock, came with glibc 2.35.
#ifdef DLFO_EH_SEGMENT_TYPE

namespace {

using Segments = std::span<const Elf64_Phdr>;

/// Identities of the modules in the catalogue. Past this many, frames are left unnamed.
constinit std::array<std::atomic<std::uint64_t>, 2048> recorded_modules{};

/// True once for each identity. Relaxed, because the set guards no other memory.
bool claim_module(std::uint64_t identity) {
  for (std::size_t i = 0; i < recorded_modules.size(); ++i) {
    auto& slot = recorded_modules[((identity >> 32) + i) % recorded_modules.size()];
    std::uint64_t seen = slot.load(std::memory_order_relaxed);
    if (seen == 0 && slot.compare_exchange_strong(seen, identity, std::memory_order_relaxed)) {
      return true;
    }
    if (seen == identity) return false;
  }
  return false;
}

bool is_executable(const link_map& map) { return map.l_name == nullptr || *map.l_name == '\0'; }

Segments segments_of(const dl_find_object& object) {
  if (is_executable(*object.dlfo_link_map)) {
    return {reinterpret_cast<const Elf64_Phdr*>(getauxval(AT_PHDR)), getauxval(AT_PHNUM)};
  }
  const auto* bytes = static_cast<const char*>(object.dlfo_map_start);
  if (std::memcmp(bytes, ELFMAG, SELFMAG) != 0) return {};
  const auto header = format::load<Elf64_Ehdr>(bytes);
  // Only the first page is sure to be mapped as it is in the file.
  if (header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr) > 4096) return {};
  return {reinterpret_cast<const Elf64_Phdr*>(bytes + header.e_phoff), header.e_phnum};
}

std::string_view build_id_of(Segments segments, std::uintptr_t bias) {
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_type != PT_NOTE) continue;
    const std::size_t unit = segment.p_align == 8 ? 8 : 4;
    const auto* notes = reinterpret_cast<const char*>(bias + segment.p_vaddr);
    for (std::size_t at = 0; at + sizeof(Elf64_Nhdr) <= segment.p_memsz;) {
      const auto note = format::load<Elf64_Nhdr>(notes + at);
      const std::size_t content = format::round_up(at + sizeof note + note.n_namesz, unit);
      if (content + note.n_descsz > segment.p_memsz) break;
      if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 &&
          std::memcmp(notes + at + sizeof note, "GNU", 4) == 0) {
        return {notes + content, note.n_descsz};
      }
      at = format::round_up(content + note.n_descsz, unit);
    }
  }
  return {};
}

ring::Path path_of(const link_map& map) {
  if (!is_executable(map) && *map.l_name == '/') return ring::Path::of(map.l_name);
  std::array<char, 1024> target{};
  const char* link = is_executable(map) ? "/proc/self/exe" : "/proc/self/cwd";
  if (readlink(link, target.data(), target.size() - 1) < 0) return {};
  return is_executable(map) ? ring::Path::of(target.data())
                            : ring::Path::of(target.data(), "/", map.l_name);
}

[[gnu::cold, gnu::noinline]] void record_module(const dl_find_object& object) {
  const int saved_errno = errno;
  const Segments segments = segments_of(object);
  const ring::Path path = path_of(*object.dlfo_link_map);
  format::ModuleEntry entry{.start = reinterpret_cast<std::uintptr_t>(object.dlfo_map_start),
                            .end = reinterpret_cast<std::uintptr_t>(object.dlfo_map_end),
                            .bias = object.dlfo_link_map->l_addr,
                            .path = path.view()};
  entry.build_id = build_id_of(segments, entry.bias);
  add_entry(entry);
  errno = saved_errno;
}

}  // namespace

LoadedModule find_module(std::uintptr_t pc) {
  dl_find_object object;
  if (_dl_find_object(reinterpret_cast<void*>(pc), &object) != 0) return {};
  const auto start = reinterpret_cast<std::uintptr_t>(object.dlfo_map_start);
  const auto end = reinterpret_cast<std::uintptr_t>(object.dlfo_map_end);
  const void* table = object.dlfo_eh_frame;
  std::uint64_t identity = 0;
  for (const std::uint64_t part :
       {start, end, reinterpret_cast<std::uintptr_t>(table),
        table != nullptr ? format::load<std::uint64_t>(static_cast<const char*>(table) + 4) : 0}) {
    identity = std::rotl(identity ^ part, 29) * 0x9e3779b97f4a7c15;
  }
  identity |= 1;
  if (claim_module(identity)) record_module(object);
  return {start, end - start, table, identity};
}

#else

LoadedModule find_module(std::uintptr_t /*pc*/) { return {}; }

#endif

}  // namespace telltale::recorder
