// MPI's start and end. Ranks wait for each other in both, so they are recorded as collectives.
#pragma once

#include "orphans.hpp"

namespace telltale::mpi::TELLTALE_MPI_FAMILY {

int initialise(Function& function, auto... arguments) {
  const par::Collective span(function.symbol(), world.next_part(par::Operation::other));
  const int result = function(arguments...);
  if (result != MPI_SUCCESS) return result;
  int level = MPI_THREAD_SINGLE;
  library.Query_thread(&level);
  library.Comm_rank(library.world, &world.rank);
  library.Comm_size(library.world, &world.peer_count);
  job = {true, level == MPI_THREAD_MULTIPLE, world.rank};
  name_job(world.peer_count);
  par::set_rank(static_cast<std::uint32_t>(world.rank));
  return result;
}

int start_session(Function& function, auto... arguments) {
  if (!job.active) {
    TELLTALE_MPI_DECLARE_ONCE(
        "unseen.par.session",
        "Until MPI_Init is called, the calls of an MPI session are only timed");
  }
  return function.timed(arguments...);
}

// The program's callbacks may still communicate inside it, so it is numbered apart from them.
inline int finalise(Function& function) {
  orphans.free_all();
  const par::Collective span(function.symbol(), {.number = INT64_MAX});
  nesting.calls_back = true;
  const int result = function();
  job.active = false;
  return result;
}

}  // namespace telltale::mpi::TELLTALE_MPI_FAMILY
