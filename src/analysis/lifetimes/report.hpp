// All that `telltale lifetimes` says about one process, as data. docs/lifetimes.md defines each
// figure. Immortal and boot objects are counted apart, and are in no group or curve but live size.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/lifetimes/distribution.hpp"
#include "analysis/lifetimes/live_size.hpp"
#include "analysis/lifetimes/shadow_heap.hpp"

namespace telltale::lifetimes {

struct Amount {
  std::uint64_t objects = 0;
  std::uint64_t bytes = 0;

  Amount& operator+=(const Amount& other) {
    objects += other.objects;
    bytes += other.bytes;
    return *this;
  }
};

/// Of the objects for which the trace is long enough to tell, those that lasted.
struct Share {
  Amount lasted;
  Amount judged;

  [[nodiscard]] double of_bytes() const { return ratio(lasted.bytes, judged.bytes); }
  [[nodiscard]] double of_objects() const { return ratio(lasted.objects, judged.objects); }
  static double ratio(std::uint64_t part, std::uint64_t whole) {
    return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
  }
};

/// The objects of one type, of one site, or all.
struct Group {
  std::optional<std::string> name;
  std::optional<std::string> type;  ///< Only in `Report::pretenure`.
  Amount allocated;
  Amount survivors;
  Distribution lifetime_bytes;  ///< Of the dead.
  Distribution lifetime_ns;
  Share nursery;  ///< Of `Report::nursery_size`.

  void merge(const Group& other);
};

struct CurvePoint {
  std::uint64_t bytes = 0;  ///< An age, or a nursery's size.
  Share share;
  double of_bytes = 0;  ///< The curve's height.
  double of_objects = 0;
};

struct Report {
  Survey survey;
  Findings findings;
  /// Why the lifetimes may be wrong, each a clause; empty if the basis holds.
  std::vector<std::string> doubts;
  /// Sentences on how to read them.
  std::vector<std::string> notes;

  Group all;
  Amount immortal;
  Amount boot;
  std::vector<Group> types;  ///< Most bytes first.
  std::vector<Group> sites;
  /// Kaplan-Meier. Each point judges only those that reached the one before.
  std::vector<CurvePoint> survival;
  std::vector<CurvePoint> nurseries;
  std::uint64_t nursery_size = 0;
  std::vector<Group> pretenure;  ///< One type at one site; most bytes copied first.

  std::vector<LivePoint> live;
  LivePoint peak;

  Distribution waited_bytes;  ///< From death to being reclaimed.
  Distribution waited_ns;
  Amount unreclaimed;  ///< Dead, and never seen to be reclaimed.
};

struct ReportOptions {
  /// For pretenuring. By default 4 MiB, or less so that the trace fills it 16 times.
  std::uint64_t nursery_size = 0;
  Tuning tuning = {};
  ProgressReport progress = {};
};

Report make_report(const trace::Reader& reader, const Survey& survey,
                   const ReportOptions& options = {});

/// As in `Report::doubts`.
std::vector<std::string> doubts_about(const Survey& survey, const Findings& findings);

/// "exact", "granular", "reported" or "frees".
std::string_view name_of(Basis basis);

}  // namespace telltale::lifetimes
