// What an importer has to say about one process's input. It is stored in the trace, so that every
// later reader shows it too.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "formats/common/input/source.hpp"
#include "telltale/writer.hpp"

namespace telltale::import {

/// Counts records of one sort, and keeps what was said of the first.
struct Tally {
  /// `describe()` gives a text that starts with the file's name.
  template <class Describe>
  void add(const Describe& describe) {
    if (count++ == 0) first = describe();
  }

  std::uint64_t count = 0;
  std::string first;
};

class Warnings {
 public:
  /// Damage in this many places means that the file is not what it seemed, and it is refused.
  static constexpr std::uint64_t max_damage = 100'000;

  Warnings(trace::Writer& writer, trace::Writer::Process process)
      : writer_(writer), process_(process) {}

  /// Something to know, though no record is missing. `text` starts with the file's name.
  void remark(std::string_view text) { writer_.warn(process_, text); }
  /// Records are missing, so the trace is incomplete.
  void missing(std::string_view text) { writer_.warn(process_, text, true); }
  /// The file is sound, but `count` of its records, if any, were not understood or not used. The
  /// trace is then incomplete too.
  void skipped(std::uint64_t count, std::string_view text);
  void skipped(const Tally& tally) { skipped(tally.count, tally.first); }
  /// The program's own output, so no record is missing for it. `tally` has the first one's place.
  void other_lines(const Tally& tally);
  /// What the format itself cannot tell, or where records are known to be absent.
  void declare(const trace::Declaration& declaration) { writer_.declare(process_, declaration); }
  /// As `missing`, for what can happen on every line: the first few are kept and the rest counted.
  void damage(std::string_view where, std::string_view what);
  /// Reports that count, and begins a new one.
  void finish_damage();
  /// The same and the source's own fault, for a file that has been read to its end.
  void finish(const Source& source);

 private:
  trace::Writer& writer_;
  trace::Writer::Process process_;
  std::uint64_t damaged_ = 0;
  std::string first_damage_;
  std::string last_place_;
};

}  // namespace telltale::import
