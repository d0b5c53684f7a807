#include "model/symbols/debug_file.hpp"

#include <dwarf.h>
#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "guest/recorder/stacks/fingerprint.hpp"
#include "model/symbols/demangle.hpp"
#include "model/symbols/signature.hpp"
#include "model/symbols/sites.hpp"

namespace telltale::model {
namespace {

template <class Ranges>
auto* range_holding(Ranges& ranges, std::uint64_t address) {
  const auto after = std::partition_point(
      ranges.begin(), ranges.end(), [&](const auto& range) { return range.start <= address; });
  return after != ranges.begin() && address < after[-1].end ? &after[-1] : nullptr;
}

template <class Ranges>
void sort_by_start(Ranges& ranges) {
  std::stable_sort(ranges.begin(), ranges.end(),
                   [](const auto& a, const auto& b) { return a.start < b.start; });
}

template <class Visit>
void each_code_range(Dwarf_Die& die, Visit visit) {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t at = 0; (at = dwarf_ranges(&die, at, &base, &start, &end)) > 0;) {
    // The linker leaves what it discarded at 0.
    if (start != 0 && start < end) visit(start, end);
  }
}

const char* name_of_function(Dwarf_Die& function) {
  Dwarf_Attribute attribute;
  for (const unsigned name : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name}) {
    const char* text = dwarf_formstring(dwarf_attr_integrate(&function, name, &attribute));
    if (text != nullptr) return text;
  }
  return "?";
}

Dwarf_Word attribute_number(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  dwarf_formudata(dwarf_attr(&die, name, &attribute), &number);
  return number;
}

}  // namespace

std::unique_ptr<DebugFile> DebugFile::open(const std::string& path, std::string_view build_id) {
  static const Dwfl_Callbacks callbacks{dwfl_build_id_find_elf, dwfl_standard_find_debuginfo,
                                        dwfl_offline_section_address, nullptr};
  struct stat facts {};
  if (build_id.empty() || stat(path.c_str(), &facts) != 0 || !S_ISREG(facts.st_mode))
    return nullptr;
  auto file = std::make_unique<DebugFile>();
  file->session_.reset(dwfl_begin(&callbacks));
  file->module_ = dwfl_report_elf(file->session_.get(), "", path.c_str(), -1, 0, true);
  if (file->module_ == nullptr) return nullptr;
  dwfl_report_end(file->session_.get(), nullptr, nullptr);
  const unsigned char* bytes = nullptr;
  GElf_Addr where = 0;
  const int size = std::max(0, dwfl_module_build_id(file->module_, &bytes, &where));
  if (build_id != std::string_view(reinterpret_cast<const char*>(bytes), size) &&
      build_id != recorder::Fingerprint(facts).view()) {
    return nullptr;
  }
  file->index();
  return file;
}

void DebugFile::index() {
  const int count = dwfl_module_getsymtab(module_);
  for (int i = 0; i < count; ++i) {
    GElf_Sym symbol;
    GElf_Addr address = 0;
    const char* name =
        dwfl_module_getsym_info(module_, i, &symbol, &address, nullptr, nullptr, nullptr);
    if (name != nullptr && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size != 0) {
      symbols_.push_back({address, address + symbol.st_size, name});
    }
  }
  for (Dwarf_Die* die = nullptr;
       (die = dwfl_module_nextcu(module_, die, &dwarf_bias_)) != nullptr;) {
    Unit& unit = units_.emplace_back(Unit{*die});
    each_code_range(*die, [&](Dwarf_Addr start, Dwarf_Addr end) {
      unit_ranges_.push_back({start, end, &unit});
    });
  }
  // Of a function's aliases the last is used, and symbol tables put public names last.
  sort_by_start(symbols_);
  sort_by_start(unit_ranges_);
}

// libdw's own search does not look into namespaces, where clang and rustc put their functions, nor
// follow an inlined call to another unit, as link-time optimisation needs.
void DebugFile::index_functions(Unit& unit, Dwarf_Die& scope, int depth) {
  constexpr int deepest_scope = 256;
  Dwarf_Die child;
  for (int end = dwarf_child(&scope, &child); end == 0; end = dwarf_siblingof(&child, &child)) {
    const int tag = dwarf_tag(&child);
    if (tag == DW_TAG_subprogram) {
      each_code_range(child, [&](Dwarf_Addr start, Dwarf_Addr stop) {
        unit.functions.push_back({start, stop, child});
      });
    }
    if (tag != DW_TAG_inlined_subroutine && dwarf_haschildren(&child) > 0 &&
        depth < deepest_scope) {
      index_functions(unit, child, depth + 1);
    }
  }
}

std::vector<Dwarf_Die> DebugFile::calls_around(Unit& unit, Dwarf_Addr address) {
  if (!std::exchange(unit.indexed, true)) {
    std::uint8_t sort = 0;
    Dwarf_Die split{};
    dwarf_cu_info(unit.die.cu, nullptr, &sort, nullptr, &split, nullptr, nullptr, nullptr);
    index_functions(unit, sort == DW_UT_skeleton && split.cu != nullptr ? split : unit.die, 0);
    sort_by_start(unit.functions);
  }
  const auto* function = range_holding(unit.functions, address);
  if (function == nullptr) return {};
  std::vector<Dwarf_Die> calls{function->what};
  Dwarf_Die scope;
  for (int end = dwarf_child(&calls.back(), &scope); end == 0;) {
    if (dwarf_tag(&scope) == DW_TAG_subprogram || dwarf_haspc(&scope, address) <= 0) {
      end = dwarf_siblingof(&scope, &scope);
      continue;
    }
    if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine) calls.push_back(scope);
    end = dwarf_child(&scope, &scope);
  }
  return calls;
}

std::vector<Frame> DebugFile::frames_at(std::uint64_t address) {
  const char* file = nullptr;
  int line = 0;
  Dwarf_Files* files = nullptr;
  std::vector<Dwarf_Die> calls;
  if (const auto* range = range_holding(unit_ranges_, address - dwarf_bias_)) {
    Unit& unit = *range->what;
    if (Dwarf_Line* place = dwarf_getsrc_die(&unit.die, address - dwarf_bias_)) {
      file = dwarf_linesrc(place, nullptr, nullptr);
      dwarf_lineno(place, &line);
    }
    dwarf_getsrcfiles(&unit.die, &files, nullptr);
    calls = calls_around(unit, address - dwarf_bias_);
  }

  const auto* symbol = range_holding(symbols_, address);
  std::vector<Frame> frames;
  for (auto call = calls.rbegin(); call != calls.rend(); ++call) {
    // A symbol has the full name even of a function that is local to its file.
    const bool outermost = call + 1 == calls.rend();
    const char* name = outermost && symbol != nullptr ? symbol->what : name_of_function(*call);
    Frame& frame =
        frames.emplace_back(Frame{readable_name(name), file != nullptr ? file : "", line});
    frame.yield = yield_of(*call);
    each_code_range(*call,
                    [&](Dwarf_Addr start, Dwarf_Addr end) { frame.code_size += end - start; });
    file = dwarf_filesrc(files, attribute_number(*call, DW_AT_call_file), nullptr, nullptr);
    line = static_cast<int>(attribute_number(*call, DW_AT_call_line));
  }
  if (frames.empty() && symbol != nullptr) {
    // As when a .dwo file is gone. A line in a library's header is then that of something inlined.
    const bool has_line = file != nullptr && !is_library_source(file);
    frames.push_back({.function = readable_name(symbol->what),
                      .file = has_line ? file : "",
                      .line = has_line ? line : 0,
                      .code_size = symbol->end - symbol->start});
  }
  return frames;
}

}  // namespace telltale::model
