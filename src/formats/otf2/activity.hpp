// What a thread is doing while it is in a region.
#pragma once

#include <cstdint>
#include <string_view>

#include "formats/otf2/definitions.hpp"

namespace telltale::import::otf2 {

/// Each becomes a type of span of the `par` domain. The last four come only from our own export.
enum class Activity : std::uint8_t { work, call, wait, task, idle, overhead, untraced };

/// Goes by a region's role and paradigm. EZTrace, APEX and TAU give all regions the same of both,
/// and Score-P has no role for a lock or a device, so those are known by their functions' names.
class Activities {
 public:
  explicit Activities(const Definitions& definitions);

  [[nodiscard]] Activity of(const Definitions::Region& region) const;

 private:
  [[nodiscard]] bool has_waiting_role(const Definitions::Region& region) const;

  const Definitions& definitions_;
  /// Whether the bodies of critical and ordered constructs are regions, which leaves the wait.
  bool bodies_are_regions_ = false;
};

bool starts_or_ends_mpi(std::string_view region_name);

}  // namespace telltale::import::otf2
