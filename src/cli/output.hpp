// The one way in which a command names the file that it writes. It keeps two promises: no trace is
// replaced unless nothing is lost or --force is given, and no output is more readable than an
// input.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/options.hpp"

namespace telltale::cli {

class Output {
 public:
  /// What a command may replace without --force, because running it again is what the user means.
  struct Earlier {
    /// A trace whose events are all in the inputs or, if those are all foreign, another import.
    bool copy = false;
    std::optional<std::int64_t> snapshot_of = {};  ///< An excerpt of the process with this pid.
    std::string_view format = {};                  ///< A file of this foreign format.
  };

  /// -o, which is returned, and --force.
  Option& declare(Options& options, const char* placeholder, const char* help);
  [[nodiscard]] const std::string& path() const { return path_; }

  /// Call it before anything is written. Throws UsageError if the output is not to be replaced.
  void claim(const std::vector<std::string>& inputs, const Earlier& earlier) const;

 private:
  std::string path_;
  bool force_ = false;
};

}  // namespace telltale::cli
