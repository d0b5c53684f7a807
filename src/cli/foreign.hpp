// The one place where the tool meets the importers.
#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"
#include "telltale/reader.hpp"

namespace telltale::cli {

class ForeignFiles {
 public:
  /// Adds the importers' options to a reading command.
  void declare(Options& options);

  /// Gives the reader's inputs for the user's INPUT operands. Traces and folders of traces pass
  /// through; foreign files, compressed files and standard input (`-`) become scratch traces. With
  /// `follow`, a scratch trace may go on growing for as long as this object lives.
  std::vector<trace::Input> resolve(const std::vector<std::string>& paths, bool follow);
};

}  // namespace telltale::cli
