// Who holds memory, from the `heap` domain. An object is live from its allocation until it is freed
// or reported dead. Mappings made outside the allocator are a space of their own.
//
// What is live depends on all that came before, so events are replayed from the start. A window
// bounds only what is measured: the allocations, the peak, the timeline and the growth.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/heap/growth.hpp"
#include "analysis/heap/stack_sampling.hpp"
#include "base/cores.hpp"
#include "model/coverage.hpp"
#include "model/symbols/symbolizer.hpp"
#include "telltale/reader.hpp"

namespace telltale::analysis::heap {

struct Usage {
  Amount allocated;
  Amount at_peak;  ///< At the process's peak.
  Amount at_end;

  void operator+=(const Usage& other) {
    allocated += other.allocated, at_peak += other.at_peak, at_end += other.at_end;
  }
};

/// The objects that share a type, a site and a stack.
struct Origin {
  std::uint32_t type = 0;
  std::uint32_t site = 0;
  std::uint32_t stack = 0;
  Usage recorded = {};
  /// What they stand for. Where stacks were sampled, that is more for an origin with a stack, and
  /// nothing for one with neither stack nor site.
  Usage attributed = {};
};

struct Slice {
  Time time = 0;              ///< Its end.
  std::uint64_t highest = 0;  ///< Live bytes.
  std::uint64_t live = 0;     ///< At its end.
};

/// What was live at one of the moments by which growth is judged.
struct Round {
  /// In attributed bytes, since the round before.
  struct Change {
    std::uint32_t site = 0;
    std::uint32_t stack = 0;
    std::int64_t bytes = 0;
  };

  Time time = 0;
  std::uint64_t live = 0;
  std::vector<Change> changes = {};
};

/// Of one process's objects, or of its mappings.
struct Profile {
  trace::ProcessId process = 0;
  Period bounds;  ///< Of the process, within the window.
  Usage total;
  Time peak_time = 0;
  std::uint64_t peak_resident = 0;  ///< Of the whole process; 0 if unknown. Only with objects.
  std::uint64_t frees = 0;
  std::uint64_t unknown_frees = 0;   ///< Frees, moves and deaths of blocks never seen allocated.
  std::uint64_t stack_interval = 0;  ///< 0 unless stacks were sampled.
  bool missing_events = false;       ///< Lost, overwritten, cut away or left out by sampling.
  std::vector<Slice> timeline;
  std::vector<Origin> origins;
  /// By time. Where too many events are missing they are the host's running totals, if it kept any.
  std::vector<Round> rounds;
  bool growth_unseen = false;  ///< It kept none.
};

struct Request {
  Period window = all_time;
  std::optional<std::uint64_t> process = {};  ///< All, if not given.
  std::function<void(double fraction)> progress = {};
  Cores cores = {};  ///< Each replays one process at a time.
};

/// Of each process with objects, the highest peak first. Memory follows the live objects and the
/// distinct origins.
std::vector<Profile> profile(const trace::Reader& reader, const Request& request = {});
/// Of each process with mappings. Only usable bytes count, and an object is one call's mapping.
std::map<trace::ProcessId, Profile> profile_mappings(const trace::Reader& reader, Period window);

struct Group {
  std::string name;
  Usage usage = {};
  std::uint32_t stack = 0;  ///< For a site: its stack that allocated most.
};

/// Both come in order of bytes at the peak, then bytes allocated.
std::vector<Group> by_type(const trace::Reader& reader, const Profile& profile);
std::vector<Group> by_site(const trace::Reader& reader, const Profile& profile,
                           model::Symbolizer& symbolizer);
/// Nothing if it has neither a site nor a stack.
std::optional<std::string> site_name(const trace::Reader& reader, model::Symbolizer& symbolizer,
                                     trace::ProcessId process, std::uint32_t site,
                                     std::uint32_t stack);

/// Adds to `stacks`, whose keys are `root`, frames from the outermost, and then the type.
void fold_stacks(const trace::Reader& reader, const Profile& profile, model::Symbolizer& symbolizer,
                 const std::function<std::uint64_t(const Usage&)>& weigh, std::string_view root,
                 std::map<std::string, std::uint64_t>& stacks);

struct GrowingSite {
  std::string name;
  std::uint32_t stack = 0;  ///< Its stack that gained most.
  Growth growth;
  std::uint64_t highest = 0;  ///< The most bytes that it held at any round.
};

/// The sites that grow in the steady state by more than sampling could explain, the fastest first.
std::vector<GrowingSite> growing_sites(const trace::Reader& reader, const Profile& profile,
                                       model::Symbolizer& symbolizer);
/// `heap_growth`: one for each of the chief sites or, if none is to blame, for the whole heap.
std::vector<model::Finding> growth_findings(const Profile& profile,
                                            std::span<const GrowingSite> sites);

}  // namespace telltale::analysis::heap
