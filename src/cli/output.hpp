// The one way in which a command names the file that it writes. It keeps two promises: no trace is
// replaced unless nothing is lost or --force is given, and no output is more open than an input.
#pragma once

#include <string>
#include <vector>

#include "base/options.hpp"
#include "control/replacing.hpp"

namespace telltale::cli {

class Output {
 public:
  using Earlier = control::EarlierOutput;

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
