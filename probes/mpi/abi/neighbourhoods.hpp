// Neighbourhood collectives. A rank waits only for those that it receives from, so each part is a
// signal, which its targets await.
#pragma once

#include "collectives.hpp"

namespace telltale::mpi::TELLTALE_MPI_FAMILY {

inline void find_neighbours(MPI_Comm handle, Communicator& on) {
  on.has_neighbours = true;
  int topology = MPI_UNDEFINED;
  int sources = 0;
  int weighted = 0;
  library.Topo_test(handle, &topology);
  if (topology == MPI_CART) {
    library.Cartdim_get(handle, &sources);
    on.target_count = sources *= 2;
  } else if (topology == MPI_GRAPH) {
    library.Graph_neighbors_count(handle, on.rank, &sources);
    on.target_count = sources;
  } else if (topology == MPI_DIST_GRAPH) {
    library.Dist_graph_neighbors_count(handle, &sources, &on.target_count, &weighted);
  }
  // After the sources there is room for the targets, and for the weights of both.
  const int edges = sources + on.target_count;
  int* ranks = allocate<int>(2 * edges);
  if (ranks == nullptr) return;
  if (topology == MPI_CART) {
    for (int i = 0; i < sources; i += 2)
      library.Cart_shift(handle, i / 2, 1, ranks + i, ranks + i + 1);
  } else if (topology == MPI_GRAPH) {
    library.Graph_neighbors(handle, on.rank, sources, ranks);
  } else if (topology == MPI_DIST_GRAPH) {
    library.Dist_graph_neighbors(handle, sources, ranks, ranks + edges, on.target_count,
                                 ranks + sources, ranks + edges + sources);
  }
  for (int i = 0; i < sources; ++i) ranks[i] = on.job_rank(ranks[i]);
  on.sources = {sources, ranks};
}

int neighbourhood(Function& function, MPI_Comm comm, auto measure, auto call, auto... form) {
  Communicator* on = find(comm);
  if (on == nullptr) return just_time(function, call);
  if (!on->has_neighbours) find_neighbours(comm, *on);
  par::Part part = on->next_part(par::Operation::signal, on->rank);
  const Sizes sizes = measure(*on);
  part.sent = sizes.sent;
  part.received = sizes.received;
  if constexpr (sizeof...(form) == 0) {
    const par::Call span(function.symbol());
    par::join(part);
    const int result = call();
    await_neighbours(*on, part);
    return result;
  } else {
    return begin_collective(
        function, {.kind = Operation::Kind::neighbourhood, .communicator = on, .part = part}, call,
        form...);
  }
}

int neighbour_allgather(Function& function, const void* out, auto out_count, MPI_Datatype out_type,
                        void* in, auto in_count, MPI_Datatype in_type, MPI_Comm comm,
                        auto... form) {
  const auto measure = [&](const Communicator& on) {
    return Sizes{bytes_in(out_count, out_type), on.sources.count * bytes_in(in_count, in_type)};
  };
  const auto call = [&] {
    return function(out, out_count, out_type, in, in_count, in_type, comm, form...);
  };
  return neighbourhood(function, comm, measure, call, form...);
}

int neighbour_allgatherv(Function& function, const void* out, auto out_count, MPI_Datatype out_type,
                         void* in, const auto* in_counts, const auto* in_places,
                         MPI_Datatype in_type, MPI_Comm comm, auto... form) {
  const auto measure = [&](const Communicator& on) {
    return Sizes{bytes_in(out_count, out_type), bytes_in(on.sources.count, in_counts, in_type)};
  };
  const auto call = [&] {
    return function(out, out_count, out_type, in, in_counts, in_places, in_type, comm, form...);
  };
  return neighbourhood(function, comm, measure, call, form...);
}

int neighbour_alltoall(Function& function, const void* out, auto out_count, MPI_Datatype out_type,
                       void* in, auto in_count, MPI_Datatype in_type, MPI_Comm comm, auto... form) {
  const auto measure = [&](const Communicator& on) {
    return Sizes{on.target_count * bytes_in(out_count, out_type),
                 on.sources.count * bytes_in(in_count, in_type)};
  };
  const auto call = [&] {
    return function(out, out_count, out_type, in, in_count, in_type, comm, form...);
  };
  return neighbourhood(function, comm, measure, call, form...);
}

/// With one type for all neighbours, or one for each.
int neighbour_alltoallv(Function& function, const void* out, const auto* out_counts,
                        const auto* out_places, auto out_types, void* in, const auto* in_counts,
                        const auto* in_places, auto in_types, MPI_Comm comm, auto... form) {
  const auto measure = [&](const Communicator& on) {
    return Sizes{bytes_in(on.target_count, out_counts, out_types),
                 bytes_in(on.sources.count, in_counts, in_types)};
  };
  const auto call = [&] {
    return function(out, out_counts, out_places, out_types, in, in_counts, in_places, in_types,
                    comm, form...);
  };
  return neighbourhood(function, comm, measure, call, form...);
}

}  // namespace telltale::mpi::TELLTALE_MPI_FAMILY
