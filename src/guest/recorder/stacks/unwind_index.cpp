#include "guest/recorder/stacks/unwind_index.hpp"

#include <elf.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <new>

#include "guest/format/bytes.hpp"
#include "guest/os/memory.hpp"
#include "guest/recorder/stacks/frame_rule.hpp"

namespace telltale::recorder {
namespace {

/// The loaded .eh_frame of the executable that is open as `file`. Empty if it cannot be found.
format::Bytes find_frame_section(long file, std::uintptr_t bias) {
  const auto read_at = [&](auto& into, std::uint64_t offset) {
    return syscall(SYS_pread64, file, &into, sizeof into, offset) == sizeof into;
  };
  Elf64_Ehdr header{};
  Elf64_Shdr names{};
  if (!read_at(header, 0) || !read_at(names, header.e_shoff + header.e_shstrndx * sizeof names)) {
    return {};
  }
  for (unsigned i = 0; i < header.e_shnum; ++i) {
    constexpr auto wanted = std::to_array(".eh_frame");
    Elf64_Shdr section{};
    std::array<char, wanted.size()> name{};
    if (read_at(section, header.e_shoff + i * sizeof section) &&
        read_at(name, names.sh_offset + section.sh_name) && name == wanted) {
      return {reinterpret_cast<const std::uint8_t*>(bias + section.sh_addr), section.sh_size};
    }
  }
  return {};
}

/// /proc/self/exe is another file if the program was started through a loader or an emulator.
bool is_in_executable(format::Bytes bytes, std::uintptr_t bias) {
  const std::span segments(reinterpret_cast<const Elf64_Phdr*>(getauxval(AT_PHDR)),
                           getauxval(AT_PHNUM));
  const std::uintptr_t start = reinterpret_cast<std::uintptr_t>(bytes.data()) - bias;
  return std::any_of(segments.begin(), segments.end(), [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD && start >= segment.p_vaddr &&
           start + bytes.size() <= segment.p_vaddr + segment.p_filesz;
  });
}

constinit const UnwindIndex no_unwind_index;
constinit std::atomic<const UnwindIndex*> executables_index{nullptr};

void index_executable(std::uintptr_t bias) {
  const ring::Shield shield;
  const long file = syscall(SYS_openat, AT_FDCWD, "/proc/self/exe", O_RDONLY | O_CLOEXEC);
  const format::Bytes records = find_frame_section(file, bias);
  if (file >= 0) syscall(SYS_close, file);

  // A record is longer than its entry, and the pages that are left over are never touched.
  const format::Buffer memory = is_in_executable(records, bias)
                                    ? ring::map_private(sizeof(UnwindIndex) + records.size())
                                    : format::Buffer{};
  const UnwindIndex* index = &no_unwind_index;
  if (!memory.empty()) {
    auto* const entries = reinterpret_cast<UnwindIndex::Entry*>(&memory[sizeof(UnwindIndex)]);
    const std::size_t count = list_frame_records(records, entries);
    std::sort(entries, entries + count,
              [](const auto& a, const auto& b) { return a.function < b.function; });
    index = new (memory.data()) UnwindIndex{records.data(), {entries, count}};
  }
  // Pairs with the acquire loads in of_executable, so that they see the entries sorted.
  const UnwindIndex* none = nullptr;
  if (!executables_index.compare_exchange_strong(none, index, std::memory_order_acq_rel)) {
    ring::unmap(memory);
  }
}

}  // namespace

UnwindIndex UnwindIndex::of_header(const void* header) {
  struct Header {
    std::array<std::uint8_t, 4> encodings;
    std::int32_t frames;
    std::uint32_t count;
  };
  constexpr std::array<std::uint8_t, 4> usual_encodings{1, 0x1b, 0x03, 0x3b};
  const auto* head = static_cast<const Header*>(header);
  if (head == nullptr || head->encodings != usual_encodings) return {};
  return {static_cast<const std::uint8_t*>(header),
          {reinterpret_cast<const Entry*>(head + 1), head->count}};
}

UnwindIndex UnwindIndex::of_executable(std::uintptr_t bias) {
  if (executables_index.load(std::memory_order_acquire) == nullptr) index_executable(bias);
  return *executables_index.load(std::memory_order_acquire);
}

}  // namespace telltale::recorder
