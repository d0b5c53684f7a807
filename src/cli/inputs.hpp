// What the reading commands share: the INPUT operands.
#pragma once

#include <cstdint>
#include <deque>
#include <set>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "formats/foreign_files.hpp"
#include "telltale/reader.hpp"

namespace telltale::view {
struct Subject;
}

namespace telltale::cli {

/// Owns the readers that it opens and shows their warnings: those known at once when it opens
/// them, and those that scans add when the command ends.
class Inputs {
 public:
  /// Whether each run's times count from its own start, or all from the earliest.
  enum class Axis : std::uint8_t { per_run, shared };

  explicit Inputs(Axis axis = Axis::per_run) : reading_{.axis_per_run = axis == Axis::per_run} {}
  Inputs(const Inputs&) = delete;
  Inputs& operator=(const Inputs&) = delete;
  ~Inputs();

  /// The INPUT operands, and the importers' options.
  void declare(Options& options);
  /// The options alone, for a command that names its own operands.
  void declare_options(Options& options);

  /// The INPUT operands as one trace. Unless --no-align is given, messages align its clocks.
  const trace::Reader& open() { return open(paths_); }
  const trace::Reader& open(const std::vector<std::string>& paths) {
    return aligned(open_unaligned(paths));
  }
  const trace::Reader& open_run(trace::RunId run);
  /// With the times as they were recorded.
  trace::Reader& open_unaligned() { return open_unaligned(paths_); }
  trace::Reader& open_unaligned(const std::vector<std::string>& paths);
  [[nodiscard]] bool aligns() const { return !no_align_; }
  /// Writes the INPUT operands as one trace, which appears whole or not at all.
  void convert(const std::string& output, bool archive);
  trace::Follower follow();
  /// For the viewer, which makes its own readers. It refers to this.
  view::Subject to_view();

  /// Shows those that have not been shown yet.
  void show_warnings(const trace::Reader& reader);
  void warn_once(const std::string& warning);
  [[nodiscard]] const std::vector<std::string>& paths() const { return paths_; }

 private:
  const trace::Reader& aligned(trace::Reader& reader) const;

  std::vector<std::string> paths_;
  import::ForeignFiles foreign_;
  trace::ReaderOptions reading_;
  bool no_align_ = false;
  std::deque<trace::Reader> readers_;
  std::set<std::string> shown_;
};

void warn_if_outside(const trace::Reader& reader, Period window);

}  // namespace telltale::cli
