// One executable or library, read through libdw.
#pragma once

#include <elfutils/libdwfl.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "model/symbols/symbolizer.hpp"

namespace telltale::analysis {

class DebugFile {
 public:
  /// Null if `path` is not an ELF file with this build id.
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

  void index();

  std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_{nullptr, dwfl_end};
  Dwfl_Module* module_ = nullptr;
  Dwarf_Addr dwarf_bias_ = 0;
  // Both are sorted. libdw scans all symbols for each lookup, and finds a unit only through
  // .debug_aranges, which clang leaves out.
  std::vector<Range<const char*>> functions_;
  std::vector<Range<Dwarf_Die>> units_;
};

}  // namespace telltale::analysis
