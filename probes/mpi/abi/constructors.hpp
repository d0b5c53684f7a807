// The calls that make and free communicators. Some run the program's callbacks for attributes.
#pragma once

#include <algorithm>

#include "collectives.hpp"
#include "orphans.hpp"

namespace telltale::mpi::TELLTALE_MPI_FAMILY {

/// Needs no word from the library, which may not have finished the copy yet.
inline Communicator copy_of(const Communicator& parent) {
  Communicator made{parent.id, 0, parent.rank, parent.peer_count, nullptr, parent.inter};
  if (parent.peers == nullptr) return made;
  made.peers = allocate<int>(parent.peer_count);
  if (made.peers == nullptr) made.peer_count = 0;
  std::copy_n(parent.peers, made.peer_count, made.peers);
  return made;
}

/// For a call that all of `parent` make, and so know by its number among their collectives.
int from_parent(Function& function, MPI_Comm parent, const MPI_Comm* made, bool is_copy, auto call,
                auto... form) {
  Communicator* from = find(parent);
  if (from == nullptr) return just_time(function, call);
  const par::Part part = from->next_part(par::Operation::other);
  const auto make = [&] {
    nesting.calls_back = is_copy;
    const int result = call();
    if (result != MPI_SUCCESS || *made == library.no_communicator) return result;
    Communicator described = is_copy ? copy_of(*from) : describe(*made);
    described.id = mix(id_made_by(part), described.id);
    const TablesLock lock;
    remember(*made, described);
    return result;
  };
  return take_part(function, part, make, form...);
}

int derive(Function& function, MPI_Comm parent, auto... rest) {
  return from_parent(function, parent, from_last<0>(rest...), false,
                     [&] { return function(parent, rest...); });
}

int duplicate(Function& function, MPI_Comm parent, auto... rest) {
  return from_parent(function, parent, from_last<0>(rest...), true,
                     [&] { return function(parent, rest...); });
}

int start_duplicate(Function& function, MPI_Comm parent, auto... rest) {
  const auto call = [&] { return function(parent, rest...); };
  return from_parent(function, parent, from_last<1>(rest...), true, call, from_last<0>(rest...));
}

/// By a hash of a communicator's members and tag. Under the TablesLock.
inline constinit HandleMap<std::uint64_t> times_assembled;

/// For a call that only the new members make, and so know by how often they have made it.
inline int number_assembly(int result, const MPI_Comm* made, int tag) {
  if (!job.active || result != MPI_SUCCESS || *made == library.no_communicator) return result;
  Communicator described = describe(*made);
  const std::uint64_t kind = mix(described.id, static_cast<std::uint64_t>(tag)) | 1;
  const TablesLock lock;
  const std::uint64_t* before = times_assembled.find(kind);
  const std::uint64_t times = before != nullptr ? *before + 1 : 1;
  times_assembled.put(kind, times);
  described.id = mix(kind, times);
  remember(*made, described);
  return result;
}

inline int assemble_tagged(Function& function, MPI_Comm comm, MPI_Group group, int tag,
                           MPI_Comm* made) {
  const par::Call span(function.symbol());
  return number_assembly(function(comm, group, tag, made), made, tag);
}

/// MPI_Intercomm_create has a tag too, but only its leaders need give the same.
int assemble(Function& function, auto... arguments) {
  const par::Call span(function.symbol());
  return number_assembly(function(arguments...), from_last<0>(arguments...), 0);
}

inline int free_communicator(Function& function, MPI_Comm* comm) {
  if (comm == nullptr) return function.timed(comm);
  MPI_Comm handle = *comm;
  Communicator* known = nullptr;
  {
    const TablesLock lock;
    if (Communicator** found = communicators.find(key_of(handle))) ++(known = *found)->users;
  }
  // Callbacks may still use it, so it is forgotten afterwards, unless the handle has been reused.
  nesting.calls_back = true;
  const int result = function.timed(comm);
  if (known == nullptr) return result;
  const TablesLock lock;
  Communicator** found = communicators.find(key_of(handle));
  if (result == MPI_SUCCESS && found != nullptr && *found == known) forget(handle);
  release(known);
  return result;
}

inline int disconnect(Function& function, MPI_Comm* comm) {
  orphans.free_all();
  return free_communicator(function, comm);
}

}  // namespace telltale::mpi::TELLTALE_MPI_FAMILY
