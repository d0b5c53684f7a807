// What a trace can vouch for. Every figure and finding passes through here: absent is not zero,
// unseen is not idle, and an estimate is not exact.
//
//   const Coverage coverage = Coverage(reader).about({"gc"}).during(window);
//   const Periods whole = coverage.of(process).whole();   // What a rate or a share divides by.
//   coverage.write(json);                                 // "complete", "lost", "coverage"
//   for (const std::string& sentence : coverage.sentences()) ...
//
// A figure that depends on history, such as the live heap, asks `during({all_time.from, to})`.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"
#include "base/periods.hpp"
#include "model/finding.hpp"
#include "telltale/reader.hpp"

namespace telltale::model {

using trace::Lack;

using base::all_time;

/// One way in which a period of a trace is less than all that happened.
struct Limit {
  enum class Cause : std::uint8_t {
    dropped,
    missing,
    damaged,
    overwritten,
    between_files,
    before_start,  ///< Of a cut, a snapshot or the first rotated file given.
    after_end,     ///< The recording went on.
    tail_missing,  ///< It was never closed.
    refused,       ///< Names past the recorder's limit. The subject is `names`.
    setting,       ///< The recorder was told to sample a type, to keep long spans only, or none.
    declared,      ///< By the producer.
    warning,       ///< Data is missing, and nothing says from when.
  };

  Lack sort = Lack::skipped;
  Cause cause = Cause::missing;
  std::optional<trace::ProcessId> process = {};  ///< Nothing if it may be any.
  std::optional<trace::StreamId> stream = {};    ///< Likewise.
  std::string subject = {};                      ///< As in `trace::Declaration`; empty for all.
  Period period = all_time;                      ///< Never empty.
  std::uint64_t events = 0;                      ///< Absent ones; 0 if their number is not known.
  std::uint32_t sample_every = 1;                ///< Of a setting.
  Time threshold = 0;                            ///< Likewise.
  std::string reason = {};                       ///< Of a declaration or a warning.
  std::string advice = {};

  /// Events are absent, and not by anyone's choice of what to record.
  [[nodiscard]] bool is_hole() const { return sort == Lack::skipped || sort == Lack::unreached; }
};

/// The limits that bear on some processes, subjects and window. Narrowing takes time in proportion
/// to the limits that are left, and `of(process)` to that process's. Must not outlive its Reader.
class Coverage {
 public:
  /// Of everything.
  explicit Coverage(const trace::Reader& reader);

  [[nodiscard]] Coverage of(trace::ProcessId process) const;
  [[nodiscard]] Coverage of_run(trace::RunId run) const;
  /// Leaves out the limits of the process's other streams.
  [[nodiscard]] Coverage of_stream(trace::StreamId stream) const;
  /// `gc` takes in `gc.pause`, and `gc.pause` what is said of `gc`.
  [[nodiscard]] Coverage about(std::vector<std::string> subjects) const;
  [[nodiscard]] Coverage during(Period window) const;

  /// No hole: nothing is lost, overwritten, skipped, damaged, cut away or unreached.
  [[nodiscard]] bool complete() const;
  /// No limit at all: complete, and nothing is sampled, estimated or unseen either.
  [[nodiscard]] bool exact() const { return limits_.empty(); }
  [[nodiscard]] bool has(Lack sort) const;
  /// Of the holes that reach into the window. Some of their events may lie outside it.
  [[nodiscard]] std::uint64_t lost() const;
  [[nodiscard]] std::uint64_t overwritten() const;
  /// Whether one of the processes has an event of one of the subjects, at any time. If not, a total
  /// is absent rather than 0.
  [[nodiscard]] bool recorded() const;

  /// By process.
  [[nodiscard]] const std::vector<const Limit*>& limits() const { return limits_; }
  /// The part of the window from the first process's start to the last one's end.
  [[nodiscard]] Period bounds() const;
  /// Within the bounds, when something of this sort holds.
  [[nodiscard]] Periods periods(Lack sort) const;
  /// Within the bounds, when no event is known to be skipped. Sampling and estimates do not count,
  /// nor does a hole that may lie anywhere: `complete` tells of those.
  [[nodiscard]] Periods whole() const;

  /// What to tell the user: one for each cause, however many limits have it. Holes come first.
  [[nodiscard]] std::vector<Unseen> unseen() const;
  /// The same, each as its text and advice. None if `exact`.
  [[nodiscard]] std::vector<std::string> sentences() const;
  /// Adds the members `complete`, `lost`, `overwritten` and `coverage` (an array of `unseen()`).
  void write(Json& json) const;

  /// A scan has met damage since this was made, as it may in a large trace. Whatever relied on
  /// this has to be worked out again, with a new one.
  [[nodiscard]] bool stale() const;

 private:
  struct Shared;
  struct Scope {
    std::optional<trace::RunId> run;
    std::optional<trace::ProcessId> process;
    std::vector<std::string> subjects;  ///< Empty for all.
    Period window = all_time;
  };

  Coverage(std::shared_ptr<const Shared> shared, Scope scope);
  template <class Keeps>
  [[nodiscard]] Coverage narrowed(Scope scope, Keeps keeps) const;
  [[nodiscard]] std::vector<trace::ProcessId> processes() const;

  std::shared_ptr<const Shared> shared_;
  Scope scope_;
  std::vector<const Limit*> limits_;  ///< In `shared_`. Those of no one process come first.
};

/// As JSON and SQL spell them.
std::string_view name_of(Lack sort);
std::string_view name_of(Limit::Cause cause);

}  // namespace telltale::model
