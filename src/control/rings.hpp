// Finding the rings of running and dead processes.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "guest/ring/access.hpp"

namespace telltale::cli {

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

/// Folds the ring that `trace` names, wherever that is. Gives `gone` if it has none.
ring::FoldResult fold_ring_of(const std::string& trace);

/// Why a fold failed, as one line.
std::string fold_failure(const std::string& path, const ring::FoldResult& result);

}  // namespace telltale::cli
