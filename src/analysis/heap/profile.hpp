// Who holds memory, from the allocations, frees, moves and deaths of the `heap` domain. An object
// is live from its allocation until it is freed or reported dead.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "model/symbols/symbolizer.hpp"
#include "telltale/reader.hpp"

namespace telltale::analysis::heap {

struct Amount {
  std::uint64_t bytes = 0;
  double objects = 0;  ///< Whole unless it is an estimate.

  void operator+=(const Amount& other) { bytes += other.bytes, objects += other.objects; }
  void operator-=(const Amount& other) { bytes -= other.bytes, objects -= other.objects; }
};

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
  trace::Time time = 0;       ///< Its end.
  std::uint64_t highest = 0;  ///< Live bytes.
  std::uint64_t live = 0;     ///< At its end.
};

struct Profile {
  trace::ProcessId process = 0;
  Usage total;
  trace::Time peak_time = 0;
  std::uint64_t frees = 0;
  std::uint64_t unknown_frees = 0;   ///< Frees, moves and deaths of blocks never seen allocated.
  std::uint64_t stack_interval = 0;  ///< 0 unless stacks were sampled.
  bool missing_events = false;       ///< Lost, overwritten, or left out by sampling.
  std::vector<Slice> timeline;
  std::vector<Origin> origins;
};

/// Of each process with heap events, the highest peak first. Memory follows the live objects and
/// the distinct origins. `progress` gets numbers from 0 to 1.
std::vector<Profile> profile(const trace::Reader& reader,
                             const std::function<void(double)>& progress = {});

struct Group {
  std::string name;
  Usage usage = {};
  std::uint32_t stack = 0;  ///< For a site: its stack that allocated most.
};

/// Both come in order of bytes at the peak, then bytes allocated.
std::vector<Group> by_type(const trace::Reader& reader, const Profile& profile);
std::vector<Group> by_site(const trace::Reader& reader, const Profile& profile,
                           model::Symbolizer& symbolizer);

/// Adds to `stacks`, whose keys are frames from the outermost, and then the type.
void fold_stacks(const trace::Reader& reader, const Profile& profile, model::Symbolizer& symbolizer,
                 const std::function<std::uint64_t(const Usage&)>& weigh,
                 std::map<std::string, std::uint64_t>& stacks);

}  // namespace telltale::analysis::heap
