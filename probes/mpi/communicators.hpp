// Gives each communicator an id that all its members agree on without a word between them, and
// turns its ranks into the job's.
#pragma once

#include "wrapping.hpp"

namespace telltale::mpi {

struct Communicator {
  std::uint64_t id = 0;
  std::uint64_t collectives = 0;  ///< MPI has the program order those of one communicator.
  int rank = 0;
  int peer_count = 0;
  int* peers = nullptr;  ///< Their ranks in the job; null if they are the same.
  bool inter = false;
  std::size_t users = 1;  ///< Its handle and its pending receives. Under the TablesLock.

  [[nodiscard]] bool has_peer(int peer) const { return peer >= 0 && peer < peer_count; }
  [[nodiscard]] std::int32_t job_rank(int peer) const {
    if (!has_peer(peer)) return par::none;
    return peers == nullptr ? peer : peers[peer];
  }
};

inline constinit Communicator world;

Communicator* find_other(MPI_Comm handle);
/// Null if the call is not to be looked into.
inline Communicator* find(MPI_Comm handle) {
  if (!job.active) return nullptr;
  return handle == MPI_COMM_WORLD ? &world : find_other(handle);
}
/// Under the TablesLock.
void release(Communicator* communicator);

/// This rank's part in the communicator's next collective. Sizes are left to the caller.
inline par::Part next_part(Communicator& communicator, par::Operation operation, int root = -1) {
  // Across an inter-communicator, an operation orders the ranks in none of the usual ways.
  return {communicator.inter ? par::Operation::other : operation, communicator.collectives++,
          communicator.id, root == MPI_ROOT ? job.rank : communicator.job_rank(root)};
}

}  // namespace telltale::mpi
