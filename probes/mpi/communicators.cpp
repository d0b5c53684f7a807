#include "communicators.hpp"

#include "handle_map.hpp"

namespace telltale::mpi {
namespace {

constinit HandleMap<Communicator*> communicators;
constinit HandleMap<std::uint64_t> times_made;  ///< By what else is known of a communicator.

/// 63 bits, so that it is the same number in SQL and in Spark.
std::uint64_t mix(std::uint64_t a, std::uint64_t b) {
  __uint128_t product = __uint128_t{a ^ 0x9e3779b97f4a7c15} * 0xd6e8feb86659fd93;
  product =
      __uint128_t{static_cast<std::uint64_t>(product ^ product >> 64) + b} * 0xbf58476d1ce4e5b9;
  return static_cast<std::uint64_t>(product ^ product >> 64) >> 1;
}

struct Members {
  int count = 0;
  int* ranks = nullptr;  ///< In the job. From malloc.
  std::uint64_t hash = 0;
};

Members members_of(MPI_Comm handle, bool remote) {
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Group everyone = MPI_GROUP_NULL;
  Members members;
  if ((remote ? PMPI_Comm_remote_group : PMPI_Comm_group)(handle, &group) != MPI_SUCCESS) return {};
  PMPI_Comm_group(MPI_COMM_WORLD, &everyone);
  PMPI_Group_size(group, &members.count);
  members.ranks = static_cast<int*>(std::calloc(members.count, sizeof(int)));
  int* places = static_cast<int*>(std::calloc(members.count, sizeof(int)));
  if (members.ranks == nullptr || places == nullptr) members.count = 0;
  for (int i = 0; i < members.count; ++i) places[i] = i;
  PMPI_Group_translate_ranks(group, members.count, places, everyone, members.ranks);
  for (int i = 0; i < members.count; ++i) {
    if (members.ranks[i] == MPI_UNDEFINED) members.ranks[i] = par::none;
    members.hash = mix(members.hash, static_cast<std::uint64_t>(members.ranks[i]));
  }
  std::free(places);
  PMPI_Group_free(&group);
  PMPI_Group_free(&everyone);
  return members;
}

/// Its id stands for its members alone.
Communicator describe(MPI_Comm handle) {
  Communicator made;
  int inter = 0;
  PMPI_Comm_test_inter(handle, &inter);
  PMPI_Comm_rank(handle, &made.rank);
  made.inter = inter != 0;
  const Members peers = members_of(handle, made.inter);
  const Members near = made.inter ? members_of(handle, false) : Members{};
  std::free(near.ranks);
  made.peer_count = peers.count;
  made.peers = peers.ranks;
  made.id = mix(peers.hash + near.hash, 0);
  return made;
}

Communicator copy_of(const Communicator& parent) {
  Communicator made{parent.id, 0, parent.rank, parent.peer_count, nullptr, parent.inter};
  if (parent.peers == nullptr) return made;
  made.peers = static_cast<int*>(std::calloc(parent.peer_count, sizeof(int)));
  if (made.peers == nullptr) made.peer_count = 0;
  for (int i = 0; i < made.peer_count; ++i) made.peers[i] = parent.peers[i];
  return made;
}

/// Under the TablesLock.
void forget(MPI_Comm handle) {
  Communicator** known = communicators.find(key_of(handle));
  if (known == nullptr) return;
  release(*known);
  communicators.erase(key_of(handle));
}

/// Under the TablesLock.
Communicator* remember(MPI_Comm handle, const Communicator& described) {
  forget(handle);
  auto* kept = static_cast<Communicator*>(std::malloc(sizeof(Communicator)));
  if (kept == nullptr || !communicators.put(key_of(handle), kept)) {
    std::free(kept);
    std::free(described.peers);
    return nullptr;
  }
  *kept = described;
  return kept;
}

/// For a call that all of `parent` make, and so know by its number among their collectives.
int derive(Symbol name, MPI_Comm parent, const MPI_Comm* made, bool is_copy, auto create) {
  Communicator* from = find(parent);
  if (from == nullptr) return create();
  const par::Part part = next_part(*from, par::Operation::other);
  const par::Collective span(name, part);
  const int result = create();
  if (result != MPI_SUCCESS || *made == MPI_COMM_NULL) return result;
  Communicator described = is_copy ? copy_of(*from) : describe(*made);
  described.id = mix(mix(from->id, part.number), described.id);
  const TablesLock lock;
  remember(*made, described);
  return result;
}

/// For a call that only the new members make, and so know by how often they have made it.
int assemble(Symbol name, int tag, const MPI_Comm* made, auto create) {
  const par::Call span(name);
  const int result = create();
  if (!job.active || result != MPI_SUCCESS || *made == MPI_COMM_NULL) return result;
  Communicator described = describe(*made);
  const std::uint64_t kind = mix(described.id, static_cast<std::uint64_t>(tag)) | 1;
  const TablesLock lock;
  const std::uint64_t* before = times_made.find(kind);
  const std::uint64_t times = before != nullptr ? *before + 1 : 1;
  times_made.put(kind, times);
  described.id = mix(kind, times);
  remember(*made, described);
  return result;
}

void forget_if_active(const MPI_Comm* handle) {
  if (!job.active || handle == nullptr) return;
  const TablesLock lock;
  forget(*handle);
}

}  // namespace

Communicator* find_other(MPI_Comm handle) {
  if (handle == MPI_COMM_NULL) return nullptr;
  const TablesLock lock;
  Communicator** known = communicators.find(key_of(handle));
  return known != nullptr ? *known : remember(handle, describe(handle));
}

void release(Communicator* communicator) {
  if (--communicator->users != 0) return;
  std::free(communicator->peers);
  std::free(communicator);
}

TELLTALE_MPI_WRAPPER MPI_Comm_dup(MPI_Comm comm, MPI_Comm* made) {
  return derive(TELLTALE_MPI_NAME, comm, made, true, [&] { return PMPI_Comm_dup(comm, made); });
}

TELLTALE_MPI_WRAPPER MPI_Comm_dup_with_info(MPI_Comm comm, MPI_Info info, MPI_Comm* made) {
  return derive(TELLTALE_MPI_NAME, comm, made, true,
                [&] { return PMPI_Comm_dup_with_info(comm, info, made); });
}

TELLTALE_MPI_WRAPPER MPI_Comm_idup(MPI_Comm comm, MPI_Comm* made, MPI_Request* request) {
  return derive(TELLTALE_MPI_NAME, comm, made, true,
                [&] { return PMPI_Comm_idup(comm, made, request); });
}

TELLTALE_MPI_WRAPPER MPI_Comm_split(MPI_Comm comm, int colour, int key, MPI_Comm* made) {
  return derive(TELLTALE_MPI_NAME, comm, made, false,
                [&] { return PMPI_Comm_split(comm, colour, key, made); });
}

TELLTALE_MPI_WRAPPER MPI_Comm_split_type(MPI_Comm comm, int type, int key, MPI_Info info,
                                         MPI_Comm* made) {
  return derive(TELLTALE_MPI_NAME, comm, made, false,
                [&] { return PMPI_Comm_split_type(comm, type, key, info, made); });
}

TELLTALE_MPI_WRAPPER MPI_Comm_create(MPI_Comm comm, MPI_Group group, MPI_Comm* made) {
  return derive(TELLTALE_MPI_NAME, comm, made, false,
                [&] { return PMPI_Comm_create(comm, group, made); });
}

TELLTALE_MPI_WRAPPER MPI_Cart_create(MPI_Comm comm, int count, const int* sizes,
                                     const int* periodic, int reorder, MPI_Comm* made) {
  return derive(TELLTALE_MPI_NAME, comm, made, false,
                [&] { return PMPI_Cart_create(comm, count, sizes, periodic, reorder, made); });
}

TELLTALE_MPI_WRAPPER MPI_Cart_sub(MPI_Comm comm, const int* kept, MPI_Comm* made) {
  return derive(TELLTALE_MPI_NAME, comm, made, false,
                [&] { return PMPI_Cart_sub(comm, kept, made); });
}

TELLTALE_MPI_WRAPPER MPI_Graph_create(MPI_Comm comm, int count, const int* index, const int* edges,
                                      int reorder, MPI_Comm* made) {
  return derive(TELLTALE_MPI_NAME, comm, made, false,
                [&] { return PMPI_Graph_create(comm, count, index, edges, reorder, made); });
}

TELLTALE_MPI_WRAPPER MPI_Dist_graph_create(MPI_Comm comm, int count, const int* nodes,
                                           const int* degrees, const int* targets,
                                           const int* weights, MPI_Info info, int reorder,
                                           MPI_Comm* made) {
  return derive(TELLTALE_MPI_NAME, comm, made, false, [&] {
    return PMPI_Dist_graph_create(comm, count, nodes, degrees, targets, weights, info, reorder,
                                  made);
  });
}

TELLTALE_MPI_WRAPPER MPI_Dist_graph_create_adjacent(MPI_Comm comm, int in_count, const int* sources,
                                                    const int* in_weights, int out_count,
                                                    const int* targets, const int* out_weights,
                                                    MPI_Info info, int reorder, MPI_Comm* made) {
  return derive(TELLTALE_MPI_NAME, comm, made, false, [&] {
    return PMPI_Dist_graph_create_adjacent(comm, in_count, sources, in_weights, out_count, targets,
                                           out_weights, info, reorder, made);
  });
}

TELLTALE_MPI_WRAPPER MPI_Intercomm_merge(MPI_Comm comm, int high, MPI_Comm* made) {
  return derive(TELLTALE_MPI_NAME, comm, made, false,
                [&] { return PMPI_Intercomm_merge(comm, high, made); });
}

TELLTALE_MPI_WRAPPER MPI_Comm_create_group(MPI_Comm comm, MPI_Group group, int tag,
                                           MPI_Comm* made) {
  return assemble(TELLTALE_MPI_NAME, tag, made,
                  [&] { return PMPI_Comm_create_group(comm, group, tag, made); });
}

// Only the leaders' `tag` counts, so others may give any.
TELLTALE_MPI_WRAPPER MPI_Intercomm_create(MPI_Comm local, int leader, MPI_Comm bridge,
                                          int remote_leader, int tag, MPI_Comm* made) {
  return assemble(TELLTALE_MPI_NAME, 0, made, [&] {
    return PMPI_Intercomm_create(local, leader, bridge, remote_leader, tag, made);
  });
}

TELLTALE_MPI_WRAPPER MPI_Comm_free(MPI_Comm* comm) {
  const par::Call span(TELLTALE_MPI_NAME);
  forget_if_active(comm);
  return PMPI_Comm_free(comm);
}

TELLTALE_MPI_WRAPPER MPI_Comm_disconnect(MPI_Comm* comm) {
  const par::Call span(TELLTALE_MPI_NAME);
  forget_if_active(comm);
  return PMPI_Comm_disconnect(comm);
}

}  // namespace telltale::mpi
