// Gives each communicator an id that all its members agree on without a word between them, and
// turns its ranks into the job's.
#pragma once

#include "handle_map.hpp"
#include "library.hpp"

namespace telltale::mpi::TELLTALE_MPI_FAMILY {

/// 63 bits, so that it is the same number in SQL and in Spark.
inline std::uint64_t mix(std::uint64_t a, std::uint64_t b) {
  __uint128_t product = __uint128_t{a ^ 0x9e3779b97f4a7c15} * 0xd6e8feb86659fd93;
  product =
      __uint128_t{static_cast<std::uint64_t>(product ^ product >> 64) + b} * 0xbf58476d1ce4e5b9;
  return static_cast<std::uint64_t>(product ^ product >> 64) >> 1;
}

/// An id for what a collective made.
inline std::uint64_t id_made_by(const par::Part& part) {
  return mix(part.communicator, part.number);
}

/// Ranks of the job; `par::none` for a process outside it.
struct Members {
  int count = 0;
  int* ranks = nullptr;  ///< From `allocate`.

  [[nodiscard]] const int* begin() const { return ranks; }
  [[nodiscard]] const int* end() const { return ranks + count; }
  [[nodiscard]] std::uint64_t hash() const {
    std::uint64_t hash = 0;
    for (const int rank : *this) hash = mix(hash, static_cast<std::uint64_t>(rank));
    return hash;
  }
};

struct Communicator {
  std::uint64_t id = 0;
  std::uint64_t collectives = 0;  ///< MPI has the program order those of one communicator.
  int rank = 0;
  int peer_count = 0;
  int* peers = nullptr;  ///< Their ranks in the job; null if they are the same.
  bool inter = false;
  std::size_t users = 1;  ///< Its handle, and requests that point to it. Under the TablesLock.
  // Its topology, from the first neighbourhood collective on.
  bool has_neighbours = false;
  Members sources = {};
  int target_count = 0;

  [[nodiscard]] bool has_peer(int peer) const { return peer >= 0 && peer < peer_count; }
  [[nodiscard]] std::int32_t job_rank(int peer) const {
    if (!has_peer(peer)) return par::none;
    return peers == nullptr ? peer : peers[peer];
  }

  /// This rank's part in the next collective. Sizes are left to the caller.
  par::Part next_part(par::Operation operation, int root = MPI_PROC_NULL) {
    // Across an inter-communicator, an operation orders the ranks in none of the usual ways.
    return {inter ? par::Operation::other : operation, collectives++, id,
            root == MPI_ROOT ? job.rank : job_rank(root)};
  }
};

inline constinit Communicator world;
inline constinit HandleMap<Communicator*> communicators;  ///< The others. Under the TablesLock.

inline Members members_of_group(MPI_Group group) {
  MPI_Group everyone{};
  Members members;
  library.Comm_group(library.world, &everyone);
  library.Group_size(group, &members.count);
  members.ranks = allocate<int>(members.count);
  int* places = allocate<int>(members.count);
  if (members.ranks == nullptr || places == nullptr) members.count = 0;
  for (int i = 0; i < members.count; ++i) places[i] = i;
  if (members.count != 0) {
    library.Group_translate_ranks(group, members.count, places, everyone, members.ranks);
  }
  for (int i = 0; i < members.count; ++i) {
    if (members.ranks[i] == MPI_UNDEFINED) members.ranks[i] = par::none;
  }
  std::free(places);
  library.Group_free(&everyone);
  return members;
}

inline Members members_of(MPI_Comm handle, bool remote) {
  MPI_Group group{};
  if ((remote ? library.Comm_remote_group : library.Comm_group)(handle, &group) != MPI_SUCCESS) {
    return {};
  }
  const Members members = members_of_group(group);
  library.Group_free(&group);
  return members;
}

/// Its id stands for its members alone.
inline Communicator describe(MPI_Comm handle) {
  Communicator made;
  int inter = 0;
  library.Comm_test_inter(handle, &inter);
  library.Comm_rank(handle, &made.rank);
  made.inter = inter != 0;
  const Members peers = members_of(handle, made.inter);
  const Members near = made.inter ? members_of(handle, false) : Members{};
  made.peer_count = peers.count;
  made.peers = peers.ranks;
  made.id = mix(peers.hash() + near.hash(), 0);
  std::free(near.ranks);
  return made;
}

// These three are called under the TablesLock.

inline void release(Communicator* communicator) {
  if (--communicator->users != 0) return;
  std::free(communicator->peers);
  std::free(communicator->sources.ranks);
  std::free(communicator);
}

inline void forget(MPI_Comm handle) {
  Communicator** known = communicators.find(key_of(handle));
  if (known == nullptr) return;
  release(*known);
  communicators.erase(key_of(handle));
}

inline Communicator* remember(MPI_Comm handle, const Communicator& described) {
  forget(handle);
  auto* kept = allocate<Communicator>(1);
  if (kept == nullptr || !communicators.put(key_of(handle), kept)) {
    std::free(kept);
    std::free(described.peers);
    return nullptr;
  }
  *kept = described;
  return kept;
}

/// For one that no wrapper saw made, such as MPI_COMM_SELF.
[[gnu::cold, gnu::noinline]] inline Communicator* discover(MPI_Comm handle) {
  // A bad handle runs the program's error handler here, so the lock is not held.
  const Communicator described = describe(handle);
  const TablesLock lock;
  Communicator** known = communicators.find(key_of(handle));
  if (known == nullptr && described.peer_count != 0) return remember(handle, described);
  std::free(described.peers);
  return known != nullptr ? *known : nullptr;
}

/// Null if the call is not to be looked into.
[[gnu::always_inline]] inline Communicator* find(MPI_Comm handle) {
  if (!job.active || handle == library.no_communicator) return nullptr;
  if (handle == library.world) return &world;
  {
    const TablesLock lock;
    if (Communicator** known = communicators.find(key_of(handle))) return *known;
  }
  return discover(handle);
}

}  // namespace telltale::mpi::TELLTALE_MPI_FAMILY
