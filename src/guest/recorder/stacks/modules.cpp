#include "guest/recorder/stacks/modules.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cerrno>
#include <cstring>
#include <span>

#include "guest/format/bytes.hpp"
#include "guest/format/entries.hpp"
#include "guest/format/frames.hpp"
#include "guest/os/text.hpp"
#include "guest/recorder/catalogue/catalogue.hpp"
#include "guest/recorder/stacks/fingerprint.hpp"

namespace telltale::recorder {

// _dl_find_object, the only lookup that takes no lock, came with glibc 2.35.
#ifdef DLFO_EH_SEGMENT_TYPE

namespace {

using Segments = std::span<const Elf64_Phdr>;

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

ring::Path link_target(const char* link) {
  std::array<char, 1024> target{};
  return readlink(link, target.data(), target.size() - 1) < 0 ? ring::Path{}
                                                              : ring::Path::of(target.data());
}

/// The kernel's name for the file behind the first segment: right whatever the working folder has
/// become, and the name of no file once that one has been replaced. Empty if it cannot be had.
ring::Path mapped_file(Segments segments, std::uintptr_t bias) {
  const auto first = std::find_if(segments.begin(), segments.end(),
                                  [](const Elf64_Phdr& one) { return one.p_type == PT_LOAD; });
  if (first == segments.end()) return {};
  const std::uintptr_t page = getauxval(AT_PAGESZ);
  const std::uintptr_t start = bias + first->p_vaddr;
  auto link = ring::Text<64>::of("/proc/self/map_files/");
  link.add_digits(start / page * page, 16, 1).add('-');
  link.add_digits(format::round_up(start + first->p_filesz, page), 16, 1);
  return link_target(link.c_str());
}

/// For where the kernel does not say.
ring::Path likely_file(const link_map& map) {
  if (is_executable(map)) return link_target("/proc/self/exe");
  if (*map.l_name == '/' || std::strchr(map.l_name, '/') == nullptr) {
    return ring::Path::of(map.l_name);
  }
  return link_target("/proc/self/cwd").add("/", map.l_name);
}

/// The path by which the program was started, which may be a link, if that still leads to it.
const char* started_as() {
  const char* path = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  struct stat named {};
  struct stat running {};
  const bool same = path != nullptr && *path == '/' && std::strncmp(path, "/proc/", 6) != 0 &&
                    std::strncmp(path, "/dev/", 5) != 0 && stat(path, &named) == 0 &&
                    stat("/proc/self/exe", &running) == 0 && named.st_dev == running.st_dev &&
                    named.st_ino == running.st_ino;
  return same ? path : "";
}

[[gnu::cold, gnu::noinline]] void record_module(const dl_find_object& object,
                                                const LoadedModule& module) {
  const int saved_errno = errno;
  const link_map& map = *object.dlfo_link_map;
  const Segments segments = segments_of(object);
  format::ModuleEntry entry{.start = format::in_turn(module.start, module.turn),
                            .end = format::in_turn(module.start + module.size, module.turn),
                            .bias = format::in_turn(module.bias, module.turn),
                            .build_id = build_id_of(segments, module.bias)};
  // The name by which a file was loaded is the one that people know.
  const char* name = is_executable(map) ? started_as() : map.l_name;
  const bool name_will_do = !entry.build_id.empty() && *name == '/';
  ring::Path path = name_will_do ? ring::Path::of(name) : mapped_file(segments, module.bias);
  if (path.empty()) path = likely_file(map);
  entry.path = path.view();

  struct stat file {};
  const bool fingerprinted = entry.build_id.empty() && stat(path.c_str(), &file) == 0;
  const Fingerprint fingerprint(file);
  if (fingerprinted) entry.build_id = fingerprint.view();
  add_entry(entry);
  errno = saved_errno;
}

/// Never 0, and even. Two builds of one plug-in can agree in every address, so this looks inside.
std::uint64_t identity_of(const dl_find_object& object) {
  std::uint64_t identity = 0;
  const auto mix = [&](std::uint64_t part) {
    identity = std::rotl(identity ^ part, 29) * 0x9e3779b97f4a7c15;
  };
  const auto mix_text = [&](std::string_view text) {
    for (; text.size() >= 8; text.remove_prefix(8)) mix(format::load<std::uint64_t>(text.data()));
    for (const char rest : text) mix(static_cast<unsigned char>(rest));
  };
  mix(reinterpret_cast<std::uintptr_t>(object.dlfo_map_start));
  mix(reinterpret_cast<std::uintptr_t>(object.dlfo_map_end));
  if (const link_map& map = *object.dlfo_link_map; !is_executable(map)) {
    const std::string_view build_id = build_id_of(segments_of(object), map.l_addr);
    mix_text(build_id);
    if (build_id.empty()) {
      mix_text(map.l_name);
      mix_text({static_cast<const char*>(object.dlfo_map_start), sizeof(Elf64_Ehdr)});
    }
  }
  return (identity & ~std::uint64_t{1}) | 2;
}

/// The modules in the catalogue. Entries are only added. All is relaxed: a module is noted by a
/// thread that is running its code, so the loader's lock orders that before its successor comes.
class RecordedModules {
 public:
  /// Sets the module's turn. True once for each identity.
  bool claim(LoadedModule& module) {
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      const std::size_t slot = ((module.identity >> 32) + i) % keys_.size();
      std::uint64_t key = keys_[slot].load(std::memory_order_relaxed);
      bool is_new = false;
      if (key == 0) [[unlikely]] {
        const std::uint64_t own = module.identity | (was_occupied(module) ? took_a_turn : 0);
        is_new = keys_[slot].compare_exchange_strong(key, own, std::memory_order_relaxed);
        if (is_new) {
          key = own;
          places_[slot].store(std::bit_cast<std::uint64_t>(Place::of(module)),
                              std::memory_order_relaxed);
        }
      }
      if ((key & ~took_a_turn) != module.identity) continue;
      module.turn = (key & took_a_turn) != 0 ? slot + 1 : 0;
      return is_new;
    }
    module.turn = format::unknown_turn;
    return false;
  }

 private:
  static constexpr std::uint64_t took_a_turn = 1;
  static constexpr std::size_t capacity = 2048;

  /// In pages of 4096 bytes.
  struct Place {
    std::uint64_t first : 36;
    std::uint64_t count : 28;

    static Place of(const LoadedModule& module) {
      const std::uint64_t page = module.start / 4096;
      return {page, (module.start + module.size + 4095) / 4096 - page};
    }
    [[nodiscard]] std::uint64_t end() const { return std::uint64_t{first} + count; }
  };

  [[nodiscard]] bool was_occupied(const LoadedModule& module) const {
    const Place own = Place::of(module);
    return std::any_of(places_.begin(), places_.end(), [&](const auto& word) {
      const auto other = std::bit_cast<Place>(word.load(std::memory_order_relaxed));
      return other.first < own.end() && own.first < other.end();
    });
  }

  std::array<std::atomic<std::uint64_t>, capacity> keys_{};  ///< An identity, and `took_a_turn`.
  std::array<std::atomic<std::uint64_t>, capacity> places_{};
};
constinit RecordedModules recorded_modules;

}  // namespace

LoadedModule find_module(std::uintptr_t pc) {
  dl_find_object object;
  if (_dl_find_object(reinterpret_cast<void*>(pc), &object) != 0) {
    // A library may have been here, or may come, and this code is not its.
    return {.turn = format::unknown_turn};
  }
  const auto start = reinterpret_cast<std::uintptr_t>(object.dlfo_map_start);
  LoadedModule module{.start = start,
                      .size = reinterpret_cast<std::uintptr_t>(object.dlfo_map_end) - start,
                      .bias = object.dlfo_link_map->l_addr,
                      .unwind_header = object.dlfo_eh_frame,
                      .is_executable = is_executable(*object.dlfo_link_map),
                      .identity = identity_of(object)};
  if (recorded_modules.claim(module)) record_module(object, module);
  return module;
}

#else

LoadedModule find_module(std::uintptr_t /*pc*/) { return {}; }

#endif

}  // namespace telltale::recorder
