// One executable or library, read through libdw.
#pragma once

#include <elfutils/libdwfl.h>

#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "model/symbols/frame.hpp"

namespace telltale::model {

class DebugFile {
 public:
  /// Null unless `path` is an ELF file that has this build id or this fingerprint.
  static std::unique_ptr<DebugFile> open(const std::string& path, std::string_view build_id);

  /// Innermost first; none if nothing is known. `address` is as in the file.
  std::vector<Frame> frames_at(std::uint64_t address);

 private:
  template <class What>
  struct Range {
    std::uint64_t start;
    std::uint64_t end;
    What what;
  };

  struct Unit {
    Dwarf_Die die;  ///< With split debug information, the skeleton: it has the lines.
    bool indexed = false;
    std::vector<Range<Dwarf_Die>> functions = {};  ///< Sorted.
  };

  void index();
  static void index_functions(Unit& unit, Dwarf_Die& scope, int depth);
  /// The function and the inlined calls around `address`, outermost first.
  static std::vector<Dwarf_Die> calls_around(Unit& unit, Dwarf_Addr address);

  std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_{nullptr, dwfl_end};
  Dwfl_Module* module_ = nullptr;
  Dwarf_Addr dwarf_bias_ = 0;
  std::deque<Unit> units_;
  // Both are sorted. libdw scans all symbols for each lookup, and finds a unit only through
  // .debug_aranges, which clang leaves out.
  std::vector<Range<const char*>> symbols_;
  std::vector<Range<Unit*>> unit_ranges_;
};

}  // namespace telltale::model
