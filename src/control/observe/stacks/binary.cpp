#include "control/observe/stacks/binary.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <span>

#include "guest/recorder/stacks/fingerprint.hpp"

namespace telltale::control::observe {
namespace {

#ifdef __x86_64__
constexpr unsigned dwarf_fp = 6;
constexpr unsigned dwarf_sp = 7;
constexpr bool has_link_register = false;
#else
constexpr unsigned dwarf_fp = 29;
constexpr unsigned dwarf_sp = 31;
constexpr bool has_link_register = true;
#endif

Place register_place(std::uint64_t number, std::uint64_t offset) {
  if (number != dwarf_sp && number != dwarf_fp) return {};
  return {number == dwarf_sp ? Place::From::sp : Place::From::fp, false,
          static_cast<std::int64_t>(offset)};
}

/// Follows the expressions that compilers and signal frames use, and gives up on any other.
Place place_of(std::span<const Dwarf_Op> expression) {
  Place place;
  for (const Dwarf_Op& step : expression) {
    if (place.indirect) return {};
    if (step.atom == DW_OP_call_frame_cfa) {
      place = {Place::From::base};
    } else if (step.atom == DW_OP_bregx) {
      place = register_place(step.number, step.number2);
    } else if (step.atom >= DW_OP_breg0 && step.atom <= DW_OP_breg31) {
      place = register_place(step.atom - DW_OP_breg0, step.number);
    } else if (step.atom == DW_OP_plus_uconst) {
      place.offset += static_cast<std::int64_t>(step.number);
    } else if (step.atom == DW_OP_deref) {
      place.indirect = true;
    } else {
      return {};
    }
  }
  return place;
}

/// One row of an unwind table.
class TableRow {
 public:
  TableRow(Dwarf_CFI* table, std::uint64_t address) {
    if (dwarf_cfi_addrframe(table, address, &row_) != 0) row_ = nullptr;
    if (row_ != nullptr) return_column = dwarf_frame_info(row_, &start, nullptr, &is_signal);
  }
  TableRow(const TableRow&) = delete;
  TableRow& operator=(const TableRow&) = delete;
  ~TableRow() { std::free(row_); }

  explicit operator bool() const { return row_ != nullptr; }

  [[nodiscard]] Place base() const {
    Dwarf_Op* steps = nullptr;
    std::size_t count = 0;
    return dwarf_frame_cfa(row_, &steps, &count) == 0 ? place_of({steps, count}) : Place{};
  }

  /// A register that the table says nothing of counts as unchanged.
  [[nodiscard]] Place saved(int column) const {
    std::array<Dwarf_Op, 3> room{};
    Dwarf_Op* steps = nullptr;
    std::size_t count = 0;
    if (dwarf_frame_register(row_, column, room.data(), &steps, &count) != 0) return {};
    return count == 0 ? Place{Place::From::unchanged} : place_of({steps, count});
  }

  Dwarf_Addr start = 0;
  int return_column = 0;
  bool is_signal = false;

 private:
  Dwarf_Frame* row_ = nullptr;
};

Elf_Scn* section_ending(Elf* elf, std::string_view ending) {
  std::size_t names = 0;
  if (elf_getshdrstrndx(elf, &names) != 0) return nullptr;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header;
    const char* name = gelf_getshdr(section, &header) != nullptr
                           ? elf_strptr(elf, names, header.sh_name)
                           : nullptr;
    if (name != nullptr && std::string_view(name).ends_with(ending)) return section;
  }
  return nullptr;
}

/// libdw reads every debug section at once, so this asks first whether the one we need is there.
Dwarf* open_debug_frames(Elf* elf) {
  return section_ending(elf, "debug_frame") != nullptr ? dwarf_begin_elf(elf, DWARF_C_READ, nullptr)
                                                       : nullptr;
}

/// What the first `sub $N, %rsp` in x86-64 code takes.
std::uint32_t first_stack_allocation(std::string_view code) {
  const std::size_t narrow = code.find("\x48\x83\xec");
  const std::size_t wide = code.find("\x48\x81\xec");
  const std::size_t at = std::min(narrow, wide);
  if (at == std::string_view::npos || at + 7 > code.size()) return 0;
  std::uint32_t size = 0;
  std::memcpy(&size, &code[at + 3], at == narrow ? 1 : 4);
  return size;
}

}  // namespace

Binary::Binary(Descriptor file, const struct stat& facts) : file_(std::move(file)) {
  elf_version(EV_CURRENT);
  elf_ = elf_begin(file_.get(), ELF_C_READ, nullptr);
  read_headers();
  if (build_id_.empty()) build_id_ = recorder::Fingerprint(facts).view();
}

Binary::Binary() {
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(getauxval(AT_SYSINFO_EHDR));
  if (header == nullptr) return;
  const auto* bytes = reinterpret_cast<const char*>(header);
  image_.assign(bytes, bytes + header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr));
  elf_version(EV_CURRENT);
  elf_ = elf_memory(image_.data(), image_.size());
  read_headers();
}

Binary::~Binary() {
  dwarf_cfi_end(unwind_table_);
  dwarf_end(debug_.value_or(nullptr));
  elf_end(elf_);
}

void Binary::read_headers() {
  std::size_t count = 0;
  if (gelf_getclass(elf_) != ELFCLASS64 || elf_getphdrnum(elf_, &count) != 0) return;
  for (std::size_t i = 0; i < count; ++i) {
    GElf_Phdr segment;
    if (gelf_getphdr(elf_, static_cast<int>(i), &segment) == nullptr) break;
    if (segment.p_type != PT_LOAD) continue;
    const std::uint64_t into_page = segment.p_offset % getpagesize();
    start_ = std::min(start_, segment.p_vaddr - into_page);
    end_ = std::max(end_, segment.p_vaddr + segment.p_memsz);
    if ((segment.p_flags & PF_X) == 0) continue;
    code_.push_back(
        {segment.p_offset - into_page, segment.p_filesz + into_page, segment.p_vaddr - into_page});
  }
  const void* id = nullptr;
  const ssize_t size = dwelf_elf_gnu_build_id(elf_, &id);
  if (size > 0) build_id_.assign(static_cast<const char*>(id), static_cast<std::size_t>(size));
  unwind_table_ = dwarf_getcfi_elf(elf_);
}

std::optional<std::uint64_t> Binary::address_of(std::uint64_t offset) const {
  for (const Segment& segment : code_) {
    if (offset - segment.offset < segment.size) return segment.address + offset - segment.offset;
  }
  return std::nullopt;
}

std::optional<std::uint64_t> Binary::exported(const char* name) {
  const auto [known, is_new] = exports_.try_emplace(name);
  Elf_Scn* const table = is_new ? section_ending(elf_, ".dynsym") : nullptr;
  GElf_Shdr header;
  if (table == nullptr || gelf_getshdr(table, &header) == nullptr) return known->second;
  Elf_Data* const symbols = elf_getdata(table, nullptr);
  GElf_Sym symbol;
  for (int i = 0; !known->second && gelf_getsym(symbols, i, &symbol) != nullptr; ++i) {
    const char* const found = elf_strptr(elf_, header.sh_link, symbol.st_name);
    if (symbol.st_shndx != SHN_UNDEF && found != nullptr && std::strcmp(found, name) == 0)
      known->second = symbol.st_value;
  }
  return known->second;
}

bool Binary::is_go() const { return section_ending(elf_, ".go.buildinfo") != nullptr; }

const FrameRule* Binary::rule_at(std::uint64_t address) {
  constexpr std::size_t most_remembered = std::size_t{1} << 16;
  if (rules_.size() == most_remembered) rules_.clear();
  const auto [entry, is_new] = rules_.try_emplace(address);
  if (is_new) entry->second = find_rule(address);
  return entry->second ? &*entry->second : nullptr;
}

std::optional<FrameRule> Binary::find_rule(std::uint64_t address) {
  Dwarf_CFI* table = unwind_table_;
  if (!TableRow(table, address)) {
    if (!debug_) debug_ = open_debug_frames(elf_);
    table = dwarf_getcfi(*debug_);
  }
  const TableRow row(table, address);
  if (!row) return std::nullopt;
  FrameRule rule{row.base(), row.saved(row.return_column), row.saved(dwarf_fp), row.is_signal};
  if (rule.base.from == Place::From::fp && !has_link_register) {
    rule.least_size = least_frame_size(table, address);
  }
  return rule;
}

// The table gives the registers that the function pushes, and leads back to its prologue, whose
// code gives the room for its variables.
std::uint32_t Binary::least_frame_size(Dwarf_CFI* table, std::uint64_t address) const {
  std::int64_t pushed = 0;
  const TableRow own_row(table, address);
  for (const int preserved : {3, 12, 13, 14, 15}) {
    const Place place = own_row.saved(preserved);
    if (place.from == Place::From::base) pushed = std::max(pushed, -place.offset - 16);
  }
  std::uint64_t body = own_row.start;
  for (int steps = 0; steps < 64; ++steps) {
    const TableRow before(table, body - 1);
    if (!before) break;
    // Between `push %rbp` and `mov %rsp, %rbp`.
    if (const Place base = before.base(); base.from != Place::From::sp || base.offset != 16) {
      body = before.start;
      continue;
    }
    std::array<char, 64> code{};
    for (const Segment& segment : code_) {
      if (body - segment.address >= segment.size) continue;
      const auto offset = static_cast<off_t>(segment.offset + body - segment.address);
      if (pread(file_.get(), code.data(), code.size(), offset) < 0) code = {};
    }
    const std::size_t before_call = std::min<std::uint64_t>(code.size(), address - body + 7);
    pushed += first_stack_allocation({code.data(), before_call});
    break;
  }
  return static_cast<std::uint32_t>(pushed);
}

std::shared_ptr<Binary> Binaries::open(const std::string& path) {
  struct stat facts {};
  const auto key = [&] {
    return std::tuple(facts.st_dev, facts.st_ino,
                      Time{facts.st_ctim.tv_sec * second + facts.st_ctim.tv_nsec});
  };
  if (stat(path.c_str(), &facts) != 0 || !S_ISREG(facts.st_mode)) return nullptr;
  if (const auto known = files_.find(key()); known != files_.end()) return known->second;
  Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  if (!file || fstat(file.get(), &facts) != 0 || !S_ISREG(facts.st_mode)) return nullptr;
  if (constexpr std::size_t most_kept = 64; files_.size() >= most_kept) {
    std::erase_if(files_, [](const auto& entry) { return entry.second.use_count() == 1; });
  }
  return files_[key()] = std::make_shared<Binary>(std::move(file), facts);
}

std::shared_ptr<Binary> Binaries::vdso() {
  if (!vdso_) vdso_ = std::make_shared<Binary>();
  return vdso_;
}

}  // namespace telltale::control::observe
