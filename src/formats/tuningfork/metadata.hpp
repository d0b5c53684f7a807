// All that a feed says besides its events. It is read in a pass of its own, because a definition
// can come after the events that use it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/common/input/file.hpp"
#include "formats/common/warnings.hpp"
#include "telltale/model.hpp"

namespace telltale::import::tuningfork {

using Properties = std::map<std::string, std::string>;

struct Attribute {
  std::string name;
  std::string description;
  trace::FieldType type{};

  bool operator==(const Attribute&) const = default;
};

struct TypeDefinition {
  std::string name;
  std::string description;
  std::vector<Attribute> attributes;

  bool operator==(const TypeDefinition&) const = default;
};

struct Feedlet {
  Properties properties;
  bool retired = false;
};

struct HeapLayout {
  std::map<std::int32_t, std::string> spaces;
  std::uint32_t page_size = 4096;
  std::uint32_t start = 0;
  std::uint32_t end = 0;
};

struct Metadata {
  static constexpr std::size_t max_feedlets = 1'000'000;
  static constexpr std::size_t max_types = 10'000;
  /// One field is kept free for the timestamp.
  static constexpr std::size_t max_attributes = TELLTALE_MAX_FIELDS - 1;

  Properties properties;  ///< Without the writer's environment variables.
  std::map<std::string, std::int32_t> type_spaces;
  std::map<std::int32_t, TypeDefinition> types;
  std::map<std::int32_t, Feedlet> feedlets;  ///< Also those known only by their events.
  std::map<std::int32_t, std::string> strings;
  std::optional<HeapLayout> heap;
  std::optional<std::int64_t> first_ticks;  ///< Of the first event in the file.
};

Metadata read_metadata(const File& file, Warnings& warnings);

}  // namespace telltale::import::tuningfork
