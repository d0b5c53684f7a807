// The .sts file: a run's description, and the names behind the numbers in its logs.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/common/input/file.hpp"
#include "formats/common/output.hpp"

namespace telltale::import::charm {

struct Sts {
  struct Chare {
    std::string name;
    std::int32_t dimensions = -1;
  };
  struct Entry {
    std::string name;
    std::int32_t chare = 0;
    std::int32_t message = 0;
  };
  using Names = std::map<std::int64_t, std::string>;

  std::optional<int> version;  ///< In tenths: 6.5 is 65.
  std::optional<std::int32_t> processors;
  std::size_t counter_count = 0;
  std::map<std::string, std::string> settings;  ///< By keyword, in lower case.
  std::map<std::int64_t, Chare> chares;
  std::map<std::int64_t, Entry> entries;
  std::map<std::int64_t, std::int64_t> message_sizes;
  Names events;
  Names stats;
  Names functions;
  Names counters;
  std::vector<std::string> problems;  ///< Warnings, for when there is a process to hold them.

  /// `chare::name`, or `entry N`.
  [[nodiscard]] std::string entry_name(std::int64_t id) const;
};

constexpr int newest_version = 110;

/// Refuses a version whose records may be laid out in a way that is not known.
Sts read_sts(const File& file);
bool looks_like_sts(std::string_view head);

/// The tables, as events of the domain `sts`.
void emit_tables(const Sts& sts, const Output& output, trace::Time time);

}  // namespace telltale::import::charm
