// Whether a file that is about to be replaced would be missed.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace telltale::control {

/// What a command may replace without --force, because running it again is what the user means.
struct EarlierOutput {
  /// A trace whose events are all in the inputs or, if those are all foreign, another import.
  bool copy = false;
  std::optional<std::int64_t> snapshot_of = {};  ///< An excerpt of the process with this pid.
  std::string_view format = {};                  ///< A file of this foreign format.
};

/// Whether `output` is, by any name, the file `input` or a trace in that folder.
bool is_read_through(const std::string& input, const std::filesystem::path& output);

/// Whether `output` is a trace or a foreign file, and not just an earlier output.
bool would_lose_a_trace(const std::string& output, const std::vector<std::string>& inputs,
                        const EarlierOutput& earlier);

}  // namespace telltale::control
