// Windows and files. Each is made by all of a communicator, and has collectives of its own.
#pragma once

#include "collectives.hpp"

namespace telltale::mpi::TELLTALE_MPI_FAMILY {

struct Team {
  std::uint64_t id = 0;
  std::uint64_t collectives = 0;
};

/// `Kept` is a Team, perhaps with more, and has a `release` for that.
template <class Handle, class Kept>
class Teams {
 public:
  int create(Function& function, MPI_Comm comm, const Handle* made, auto call) {
    Communicator* from = find(comm);
    if (from == nullptr) return just_time(function, call);
    const par::Part part = from->next_part(par::Operation::other);
    const int result = take_part(function, part, call);
    Kept* kept = result == MPI_SUCCESS ? allocate<Kept>(1) : nullptr;
    if (kept == nullptr) return result;
    kept->id = id_made_by(part);
    const TablesLock lock;
    if (!kept_.put(key_of(*made), kept)) std::free(kept);
    return result;
  }

  Kept* look_up(Handle handle) {
    const TablesLock lock;
    Kept** found = kept_.find(key_of(handle));
    return found != nullptr ? *found : nullptr;
  }

  int meet(Function& function, Handle handle, auto call, auto... form) {
    return meet_as(look_up(handle), function, call, form...);
  }

  int destroy(Function& function, Handle* handle) {
    Kept* kept = handle != nullptr ? look_up(*handle) : nullptr;
    if (kept != nullptr) {
      const TablesLock lock;
      kept_.erase(key_of(*handle));
    }
    const int result = meet_as(kept, function, [&] { return function(handle); });
    if (kept != nullptr) kept->release();
    std::free(kept);
    return result;
  }

 private:
  static int meet_as(Team* team, Function& function, auto call, auto... form) {
    if (team == nullptr) return just_time(function, call);
    return take_part(function, {.number = team->collectives++, .communicator = team->id}, call,
                     form...);
  }

  HandleMap<Kept*> kept_;  ///< Under the TablesLock.
};

}  // namespace telltale::mpi::TELLTALE_MPI_FAMILY
