// Finding the rings of running and dead processes.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "guest/ring/access.hpp"

namespace telltale::control {

std::vector<std::string> rings_in(const std::string& folder);

struct LiveRing {
  std::int64_t pid;  ///< As this tool sees it; in a container the ring itself may give another.
  std::unique_ptr<ring::File> file;

  [[nodiscard]] const ring::View& view() const { return *file->view(); }
};

/// Of all the user's processes, by pid.
std::vector<LiveRing> live_rings();
/// One for each recorder in the process. Throws if there is none.
std::vector<LiveRing> live_rings_of(std::int64_t pid, ring::File::Access access);

/// Whether the process, by the id that we see, has this recording's ring mapped.
bool maps_ring(std::int64_t pid, std::uint64_t recording);

struct DeadRing {
  std::string path;
  std::unique_ptr<ring::File> file;
  bool is_orphan;  ///< Its trace cannot be found.
};
/// Those in the user's folder.
std::vector<DeadRing> dead_rings();

/// Whether a live process holds the trace as its own, wherever that process is.
bool is_locked_by_writer(const std::string& trace);

/// Folds the ring that `trace` names, wherever that is. Gives `gone` if none can be seen.
ring::FoldResult fold_ring_of(const std::string& trace);

/// Why a fold failed, as one line.
std::string fold_failure(const std::string& path, const ring::FoldResult& result);

}  // namespace telltale::control
