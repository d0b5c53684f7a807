// Each kind of span's durations, and the spans of it that are worth a closer look.
//
// It reads the spans twice. The first pass finds what is usual. The
// second picks the slow spans and a sample of the typical, and sees which others lie inside them.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/periods.hpp"
#include "telltale/reader.hpp"

namespace telltale::analysis::spans {

using KindId = std::uint32_t;

struct Specimen {
  trace::StreamId stream = 0;
  Period period;
  bool open = false;         ///< It never ended, so it took at least this long.
  std::uint32_t weight = 1;  ///< How many spans it stands for.
  /// The time in which a span of another kind was the innermost inside it.
  std::map<KindId, Time> children = {};
};

/// The spans of a type or, if its field `name` sorts them into a few kinds, those of one name.
struct Kind {
  std::string type;
  std::string name = {};
  /// It is the program's own work. Other kinds, such as pauses and calls of MPI, have their own
  /// reports, and are only children here.
  bool is_subject = false;

  /// Of the spans that overlap the window. Percentiles are by nearest rank.
  std::uint64_t count = 0;
  Time total = 0;
  Time p50 = 0;
  Time p90 = 0;
  Time p99 = 0;
  Time max = 0;

  Time usual = 0;  ///< The median; of the whole trace, if the window has too few spans.
  /// If the usual spans were too short to be recorded, the recorder's threshold. `usual` is then 0.
  Time unrecorded_below = 0;
  Time slow_from = 0;
  std::uint64_t slow_count = 0;
  /// None is slow, and `slow` has the slowest hundredth instead, as the request named the type.
  bool is_even = false;
  std::vector<Specimen> slow =
      {};  ///< The longest first. Empty if they are all too mild to matter.
  std::vector<Specimen> typical = {};

  [[nodiscard]] std::string label() const { return name.empty() ? type : type + " " + name; }
};

struct Request {
  Period window = all_time;
  std::string type = {};  ///< If given, it is the only subject, whatever its domain.
  std::function<void(double fraction)> progress = [](double) {};
};

/// Indexed by KindId.
std::vector<Kind> survey(const trace::Reader& reader, const Request& request);

/// The time in which a span of each name was the innermost inside one period of a stream. One that
/// fills the period is taken for the span in question.
std::map<std::string, Time> children_in(const trace::Reader& reader, trace::StreamId stream,
                                        Period period);

}  // namespace telltale::analysis::spans
