// The one place where the tool meets the importers.
#pragma once

#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "base/options.hpp"
#include "telltale/reader.hpp"

namespace telltale::import {

struct Job;

/// Adds to the reader's inputs the standard events that follow from a runtime's own. False if none
/// do.
bool add_derived(const trace::Reader& reader, std::vector<trace::Input>& inputs);

class ForeignFiles {
 public:
  /// Adds the importers' options to a reading command.
  void declare(base::Options& options);

  /// Gives the reader's inputs for the user's INPUT operands. Traces and folders of traces pass
  /// through; foreign files, compressed files and standard input (`-`) become scratch traces. With
  /// `follow`, a scratch trace may go on growing for as long as this object lives.
  std::vector<trace::Input> resolve(const std::vector<std::string>& paths, bool follow);

  /// Imports straight into the trace `output` if every operand is a foreign file, which saves
  /// writing it all twice. Otherwise gives what `resolve` would, and leaves `output` alone.
  std::optional<std::vector<trace::Input>> write_or_resolve(const std::vector<std::string>& paths,
                                                            const std::string& output,
                                                            bool archive);

 private:
  struct Operands;

  [[nodiscard]] Operands classify(const std::vector<std::string>& paths) const;
  std::vector<trace::Input> resolve(Operands operands, bool follow);
  /// Returns once the trace at `path` holds all that the file holds so far.
  void start_following(const Job& job, const std::string& path);

  std::string format_;
  std::optional<double> clock_rate_;
  std::vector<std::jthread> followers_;
};

}  // namespace telltale::import
