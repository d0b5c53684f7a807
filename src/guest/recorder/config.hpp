// How a recording is to be made: the host's options, filled in from the environment.
#pragma once

#include <optional>

#include "guest/drain/trace_names.hpp"
#include "guest/ring/kind_rules.hpp"
#include "guest/ring/layout.hpp"
#include "telltale/telltale.h"

namespace telltale::recorder {

struct Config {
  drain::NamePattern name;
  ring::Path ring_folder;
  ring::KindRules::List kinds;  ///< The host's rules and then the environment's; may be empty.
  bool ring_mode = false;
  bool drop_when_full = false;
  std::uint64_t buffer = 0;
  ring::Rotation rotation{};
  bool wants_watcher = true;
  telltale_output output = {};
  bool forked = false;  ///< Inherited from the parent process.

  /// EINVAL for unsound options. An unsound variable is passed over, with a warning.
  int read(const telltale_options& options);

  [[nodiscard]] bool has_callbacks() const { return output.write != nullptr; }
  [[nodiscard]] ring::Geometry geometry() const;
};

/// What %r gives: the property `rank`, or else the launcher's word.
std::uint64_t rank();
void set_rank(std::string_view rank);

/// TELLTALE_CLOCK, or else whether the counter can be trusted.
bool wants_counter();

/// How large the process's catalogue may grow: TELLTALE_CATALOGUE.
std::uint64_t catalogue_limit();

/// "4M", "1.5 GiB"; "100ms", "2 h"; "12".
std::optional<std::uint64_t> parse_size(std::string_view text);
std::optional<std::uint64_t> parse_duration(std::string_view text);
std::optional<std::uint64_t> parse_count(std::string_view text);
std::string_view trimmed(std::string_view text);

using Parser = std::optional<std::uint64_t> (*)(std::string_view);
/// 0 if the variable is not set or, with a warning that shows `example`, cannot be read.
std::uint64_t read_variable(const char* name, Parser parse, const char* example);
void warn_unreadable(const char* name, std::string_view value, const char* example);

}  // namespace telltale::recorder
