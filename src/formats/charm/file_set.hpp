// Charm++ writes a set of files that share a base name:
//
//   BASE.ptc  BASE.PE.LANGUAGE.log     TraceCore
//   BASE.sts  BASE.PE.log              Projections; its logs may be in BASE.projdir.K
//
// Any of them may end in .gz or .zst, and any one of them leads to the others.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "formats/common/input/file.hpp"

namespace telltale::import::charm {

enum class Flavour : std::uint8_t { tracecore, projections };

/// One processor's logs by language. Projections has one, of no language.
using ProcessorLogs = std::map<std::string, File>;

struct FileSet {
  std::string base;
  std::optional<File> ptc;
  std::optional<File> sts;
  std::map<std::int32_t, ProcessorLogs> logs;
};

/// Whether the name ends so, but for a compressed file's suffix.
bool has_suffix(const File& file, std::string_view suffix);

/// With its folder. Nothing for a pipe, or a name that no file of a set has.
std::optional<std::string> base_of(const File& member, Flavour flavour);

/// The same for every file of a set, however its path is spelled.
std::string key_of(const File& member, Flavour flavour);

FileSet find_set(const std::string& base, Flavour flavour);

}  // namespace telltale::import::charm
