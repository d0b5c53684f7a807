// The .ptc file: how many processors a TraceCore run had, and what its languages registered.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "formats/common/input/file.hpp"

namespace telltale::import::charm {

struct Ptc {
  struct Language {
    std::int32_t number = 0;
    std::set<std::int32_t> events;
  };

  std::optional<std::int32_t> processors;
  std::map<std::string, Language> languages;
  std::string problem;  ///< A warning, if it was not whole.
};

Ptc read_ptc(const File& file);
bool looks_like_ptc(std::string_view head);

}  // namespace telltale::import::charm
