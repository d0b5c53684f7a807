#include <vector>

#include "formats/common/import.hpp"

namespace telltale::import {

#define IMPORTER(folder, format) \
  namespace folder {             \
  extern const Format format;    \
  }
#include "formats/importers.inc"
#undef IMPORTER

std::span<const Format> formats() {
  static const std::vector<Format> all{
#define IMPORTER(folder, format) folder::format,
#include "formats/importers.inc"
#undef IMPORTER
  };
  return all;
}

}  // namespace telltale::import
