// What the reading commands share: the INPUT operands and the time range.
#pragma once

#include <deque>
#include <limits>
#include <set>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "cli/foreign.hpp"
#include "telltale/reader.hpp"

namespace telltale::cli {

/// Owns the readers that it opens and shows their warnings: those known at once when it opens
/// them, and those that scans add when the command ends.
class Inputs {
 public:
  Inputs() = default;
  Inputs(const Inputs&) = delete;
  Inputs& operator=(const Inputs&) = delete;
  ~Inputs();

  /// The INPUT operands, and the importers' options.
  void declare(Options& options);
  /// The options alone, for a command that names its own operands.
  void declare_options(Options& options);

  /// The INPUT operands as one trace, its clocks aligned by its messages unless --no-align is
  /// given.
  const trace::Reader& open() { return open(paths_); }
  const trace::Reader& open(const std::vector<std::string>& paths);
  /// With the times as they were recorded.
  trace::Reader& open_unaligned() { return open_unaligned(paths_); }
  trace::Reader& open_unaligned(const std::vector<std::string>& paths);
  [[nodiscard]] bool aligns() const { return !no_align_; }
  /// Writes the INPUT operands as one trace, which appears whole or not at all.
  void convert(const std::string& output, bool archive);
  trace::Follower follow();
  /// For a command that makes its own readers. Foreign files are imported anew each time.
  std::vector<trace::Input> resolve();

  /// Shows those that have not been shown yet.
  void show_warnings(const trace::Reader& reader);
  [[nodiscard]] const std::vector<std::string>& paths() const { return paths_; }

 private:
  std::vector<std::string> paths_;
  ForeignFiles foreign_;
  bool no_align_ = false;
  std::deque<trace::Reader> readers_;
  std::set<std::string> shown_;
};

/// --from and --to.
struct TimeRange {
  trace::Time from = std::numeric_limits<trace::Time>::min();
  trace::Time to = std::numeric_limits<trace::Time>::max();

  /// `end` is for a command whose --to means something else.
  void declare(Options& options, const std::string& end = "--to");
  [[nodiscard]] bool whole() const { return *this == TimeRange{}; }
  bool operator==(const TimeRange&) const = default;
};

}  // namespace telltale::cli
