// While `record -o FILE` runs, each process writes a trace of its own in the folder FILE.parts.
//
// Invariants:
//   - If FILE and FILE.parts both exist, they are of one run, and together hold all of it.
//   - A part is removed only once FILE holds its events, and it is known that no more will come.
//   - Only the holder of the folder's lock gathers it.
// So whenever `record` is killed, reading FILE or `recover FILE` finds everything.
#pragma once

#include <string>
#include <vector>

namespace telltale::control {

std::string parts_folder_of(const std::string& output);

/// `output` if it exists, and the traces in its folder of parts. Empty if there is no such folder.
std::vector<std::string> output_and_parts(const std::string& output);

bool is_being_recorded(const std::string& output);

/// For one of `Left::unsettled`, as one line.
std::string why_part_is_kept(const std::string& part);

class Parts {
 public:
  /// Locks the folder, which must exist. Throws if a `record` is running there.
  explicit Parts(std::string output);
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;
  ~Parts();

  /// The parts that are merged as far as they go, and kept.
  struct Left {
    std::vector<std::string> running;
    /// They are not closed, and their rings cannot be seen from here.
    std::vector<std::string> unsettled;
  };

  /// Folds dead processes' rings, makes the output from all the parts, and removes those that are
  /// finished. There is no output if there is no part.
  Left gather();
  /// Where the observer leaves what it saw. It is appended to the output, so that the trace of a
  /// lone process need not be copied.
  [[nodiscard]] std::string observed_path() const { return folder_ + "/observed"; }
  /// Unless something is left in it.
  void remove_folder();

 private:
  std::string output_;
  std::string folder_;
  int lock_;
};

}  // namespace telltale::control
