// While `record -o FILE` runs, each process writes a trace of its own in the folder FILE.parts.
//
// Invariants:
//   - If FILE and FILE.parts both exist, they are of one run, and together hold all of it.
//   - A part is removed only once FILE holds its events, or if it has none.
//   - Only the holder of the folder's lock gathers it.
// So whenever `record` is killed, reading FILE or `recover FILE` finds everything.
#pragma once

#include <string>
#include <vector>

namespace telltale::cli {

std::string parts_folder_of(const std::string& output);

/// `output` if it exists, and the traces in its folder of parts. Empty if there is no such folder.
std::vector<std::string> output_and_parts(const std::string& output);

bool is_being_recorded(const std::string& output);

class Parts {
 public:
  /// Locks the folder, which must exist. Throws if a `record` is running there.
  explicit Parts(std::string output);
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;
  ~Parts();

  /// Folds dead processes' rings, makes the output from all the parts, and removes those that are
  /// finished. Returns those that are still being written. There is no output if there is no part.
  std::vector<std::string> gather();
  /// Unless something is left in it.
  void remove_folder();

 private:
  std::string output_;
  std::string folder_;
  int lock_;
};

}  // namespace telltale::cli
