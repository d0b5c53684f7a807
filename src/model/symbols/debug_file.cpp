#include "model/symbols/debug_file.hpp"

#include <cxxabi.h>
#include <dwarf.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <span>

namespace telltale::analysis {
namespace {

struct FreeMemory {
  void operator()(void* memory) const { std::free(memory); }
};

template <class Ranges>
auto* range_holding(Ranges& ranges, std::uint64_t address) {
  const auto after = std::partition_point(
      ranges.begin(), ranges.end(), [&](const auto& range) { return range.start <= address; });
  return after != ranges.begin() && address < after[-1].end ? &after[-1].what : nullptr;
}

bool is_plumbing(std::string_view symbol) {
  constexpr std::array prefixes{"_Znw",     "_Zna",          "_ZSt",     "_ZNS",
                                "_ZNKS",    "_ZN9__gnu_cxx", "xmalloc",  "xcalloc",
                                "xrealloc", "xstrdup",       "__strdup", "__strndup"};
  return symbol == "strdup" || symbol == "strndup" ||
         std::any_of(prefixes.begin(), prefixes.end(),
                     [&](const char* prefix) { return symbol.starts_with(prefix); });
}

/// A C++ name with its templates spelled out can fill a screen.
std::string without_arguments(std::string_view name) {
  constexpr std::string_view anonymous = "(anonymous namespace)::";
  std::string brief;
  int depth = 0;
  for (std::size_t i = 0; i < name.size(); ++i) {
    const std::string_view rest = name.substr(i);
    std::size_t kept = 1;
    if (rest.starts_with(anonymous)) {
      i += anonymous.size() - 1;
      continue;
    }
    if (name.substr(0, i).ends_with("operator")) {
      kept = rest.starts_with("()") ? 2
                                    : std::clamp<std::size_t>(rest.find_first_not_of("<>=-"), 1, 3);
    } else if (rest[0] == '<' || rest[0] == '(') {
      ++depth;
    } else if (rest[0] == '>' || rest[0] == ')') {
      --depth;
      continue;
    }
    if (depth == 0) brief += rest.substr(0, kept);
    i += kept - 1;
  }
  return depth == 0 ? brief : std::string(name);
}

Frame frame_of(const char* symbol, const char* file, int line) {
  const std::string_view versioned = symbol != nullptr ? symbol : "";
  Frame frame{std::string(versioned.substr(0, versioned.find('@'))), file != nullptr ? file : "",
              line};
  frame.is_plumbing =
      is_plumbing(frame.function) || frame.file.find("/include/c++/") != std::string::npos;
  if (frame.function.starts_with("_Z")) {
    const std::unique_ptr<char, FreeMemory> plain(
        abi::__cxa_demangle(frame.function.c_str(), nullptr, nullptr, nullptr));
    if (plain) frame.function = without_arguments(plain.get());
  }
  return frame;
}

const char* name_of_function(Dwarf_Die& function) {
  Dwarf_Attribute attribute;
  const char* linked =
      dwarf_formstring(dwarf_attr_integrate(&function, DW_AT_linkage_name, &attribute));
  return linked != nullptr ? linked : dwarf_diename(&function);
}

Dwarf_Word number_of(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  dwarf_formudata(dwarf_attr(&die, name, &attribute), &number);
  return number;
}

/// The function and the inlined calls around `address`, innermost first.
std::vector<Dwarf_Die> calls_around(Dwarf_Die& unit, Dwarf_Addr address) {
  Dwarf_Die* found = nullptr;
  if (dwarf_getscopes(&unit, address, &found) <= 0) return {};
  const std::unique_ptr<Dwarf_Die, FreeMemory> innermost(found);
  // Those were the scopes around the inlined function's definition; these are around its call.
  const int count = dwarf_getscopes_die(innermost.get(), &found);
  if (count <= 0) return {};
  const std::unique_ptr<Dwarf_Die, FreeMemory> scopes(found);
  std::vector<Dwarf_Die> calls;
  for (Dwarf_Die& scope : std::span(scopes.get(), static_cast<std::size_t>(count))) {
    const int tag = dwarf_tag(&scope);
    if (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_subprogram) calls.push_back(scope);
    if (tag == DW_TAG_subprogram) break;
  }
  return calls;
}

}  // namespace

std::unique_ptr<DebugFile> DebugFile::open(const std::string& path, std::string_view build_id) {
  static const Dwfl_Callbacks callbacks{dwfl_build_id_find_elf, dwfl_standard_find_debuginfo,
                                        dwfl_offline_section_address, nullptr};
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return nullptr;
  auto file = std::make_unique<DebugFile>();
  file->session_.reset(dwfl_begin(&callbacks));
  file->module_ = dwfl_report_elf(file->session_.get(), "", path.c_str(), -1, 0, true);
  if (file->module_ == nullptr) return nullptr;
  dwfl_report_end(file->session_.get(), nullptr, nullptr);
  const unsigned char* bytes = nullptr;
  GElf_Addr where = 0;
  const int size = std::max(0, dwfl_module_build_id(file->module_, &bytes, &where));
  if (std::string_view(reinterpret_cast<const char*>(bytes), size) != build_id) return nullptr;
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
      functions_.push_back({address, address + symbol.st_size, name});
    }
  }
  for (Dwarf_Die* unit = nullptr;
       (unit = dwfl_module_nextcu(module_, unit, &dwarf_bias_)) != nullptr;) {
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(unit, at, &base, &start, &end)) > 0;) {
      if (start != 0) units_.push_back({start + dwarf_bias_, end + dwarf_bias_, *unit});
    }
  }
  // Of a function's aliases the last is used, and symbol tables put public names last.
  const auto lower = [](const auto& a, const auto& b) { return a.start < b.start; };
  std::stable_sort(functions_.begin(), functions_.end(), lower);
  std::stable_sort(units_.begin(), units_.end(), lower);
}

std::vector<Frame> DebugFile::frames_at(std::uint64_t address) {
  const char* const* symbol = range_holding(functions_, address);
  const char* function = symbol != nullptr ? *symbol : nullptr;
  const char* file = nullptr;
  int line = 0;
  std::vector<Frame> frames;
  if (Dwarf_Die* unit = range_holding(units_, address)) {
    if (Dwarf_Line* place = dwarf_getsrc_die(unit, address - dwarf_bias_)) {
      file = dwarf_linesrc(place, nullptr, nullptr);
      dwarf_lineno(place, &line);
    }
    Dwarf_Files* files = nullptr;
    dwarf_getsrcfiles(unit, &files, nullptr);
    for (Dwarf_Die& call : calls_around(*unit, address - dwarf_bias_)) {
      if (dwarf_tag(&call) == DW_TAG_subprogram) {
        if (function == nullptr) function = name_of_function(call);
        break;
      }
      frames.push_back(frame_of(name_of_function(call), file, line));
      file = dwarf_filesrc(files, number_of(call, DW_AT_call_file), nullptr, nullptr);
      line = static_cast<int>(number_of(call, DW_AT_call_line));
    }
  }
  if (function != nullptr) frames.push_back(frame_of(function, file, line));
  return frames;
}

}  // namespace telltale::analysis
