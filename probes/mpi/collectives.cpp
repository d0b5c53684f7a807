// Collectives. The sizes are those of this rank's own buffers; an argument that MPI ignores on this
// rank is not looked at, since it may hold anything.
#include "communicators.hpp"

namespace telltale::mpi {
namespace {

struct Sizes {
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
};

std::uint64_t bytes_for_all(const Communicator& on, const int* counts, MPI_Datatype type) {
  std::int64_t total = 0;
  for (int i = 0; counts != nullptr && i < on.peer_count; ++i) total += counts[i];
  return bytes_in(total, type);
}

std::uint64_t bytes_for_all(const Communicator& on, const int* counts, const MPI_Datatype* types) {
  std::uint64_t total = 0;
  for (int i = 0; counts != nullptr && types != nullptr && i < on.peer_count; ++i) {
    total += bytes_in(counts[i], types[i]);
  }
  return total;
}

/// `measure` is asked only for a communicator with one group.
int collective(Symbol name, par::Operation operation, MPI_Comm comm, int root, auto measure,
               auto call) {
  Communicator* on = find(comm);
  if (on == nullptr) return call();
  par::Part part = next_part(*on, operation, root);
  const Sizes sizes = on->inter ? Sizes{} : measure(*on);
  part.sent = sizes.sent;
  part.received = sizes.received;
  const par::Collective span(name, part);
  return call();
}

}  // namespace

TELLTALE_MPI_WRAPPER MPI_Barrier(MPI_Comm comm) {
  const auto measure = [&](const Communicator&) { return Sizes{}; };
  return collective(TELLTALE_MPI_NAME, par::Operation::barrier, comm, par::none, measure,
                    [&] { return PMPI_Barrier(comm); });
}

TELLTALE_MPI_WRAPPER MPI_Bcast(void* data, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  const auto measure = [&](const Communicator& on) {
    const std::uint64_t size = bytes_in(count, type);
    return on.rank == root ? Sizes{size, 0} : Sizes{0, size};
  };
  return collective(TELLTALE_MPI_NAME, par::Operation::broadcast, comm, root, measure,
                    [&] { return PMPI_Bcast(data, count, type, root, comm); });
}

TELLTALE_MPI_WRAPPER MPI_Reduce(const void* out, void* in, int count, MPI_Datatype type, MPI_Op op,
                                int root, MPI_Comm comm) {
  const auto measure = [&](const Communicator& on) {
    return Sizes{bytes_in(count, type), on.rank == root ? bytes_in(count, type) : 0};
  };
  return collective(TELLTALE_MPI_NAME, par::Operation::reduce, comm, root, measure,
                    [&] { return PMPI_Reduce(out, in, count, type, op, root, comm); });
}

TELLTALE_MPI_WRAPPER MPI_Allreduce(const void* out, void* in, int count, MPI_Datatype type,
                                   MPI_Op op, MPI_Comm comm) {
  const auto measure = [&](const Communicator&) {
    const std::uint64_t size = bytes_in(count, type);
    return Sizes{size, size};
  };
  return collective(TELLTALE_MPI_NAME, par::Operation::allreduce, comm, par::none, measure,
                    [&] { return PMPI_Allreduce(out, in, count, type, op, comm); });
}

TELLTALE_MPI_WRAPPER MPI_Scan(const void* out, void* in, int count, MPI_Datatype type, MPI_Op op,
                              MPI_Comm comm) {
  const auto measure = [&](const Communicator&) {
    return Sizes{bytes_in(count, type), bytes_in(count, type)};
  };
  return collective(TELLTALE_MPI_NAME, par::Operation::scan, comm, par::none, measure,
                    [&] { return PMPI_Scan(out, in, count, type, op, comm); });
}

TELLTALE_MPI_WRAPPER MPI_Exscan(const void* out, void* in, int count, MPI_Datatype type, MPI_Op op,
                                MPI_Comm comm) {
  const auto measure = [&](const Communicator&) {
    return Sizes{bytes_in(count, type), bytes_in(count, type)};
  };
  return collective(TELLTALE_MPI_NAME, par::Operation::scan, comm, par::none, measure,
                    [&] { return PMPI_Exscan(out, in, count, type, op, comm); });
}

TELLTALE_MPI_WRAPPER MPI_Gather(const void* out, int out_count, MPI_Datatype out_type, void* in,
                                int in_count, MPI_Datatype in_type, int root, MPI_Comm comm) {
  const auto measure = [&](const Communicator& on) {
    return Sizes{out == MPI_IN_PLACE ? 0 : bytes_in(out_count, out_type),
                 on.rank == root ? on.peer_count * bytes_in(in_count, in_type) : 0};
  };
  return collective(TELLTALE_MPI_NAME, par::Operation::gather, comm, root, measure, [&] {
    return PMPI_Gather(out, out_count, out_type, in, in_count, in_type, root, comm);
  });
}

TELLTALE_MPI_WRAPPER MPI_Gatherv(const void* out, int out_count, MPI_Datatype out_type, void* in,
                                 const int* in_counts, const int* in_places, MPI_Datatype in_type,
                                 int root, MPI_Comm comm) {
  const auto measure = [&](const Communicator& on) {
    return Sizes{out == MPI_IN_PLACE ? 0 : bytes_in(out_count, out_type),
                 on.rank == root ? bytes_for_all(on, in_counts, in_type) : 0};
  };
  return collective(TELLTALE_MPI_NAME, par::Operation::gather, comm, root, measure, [&] {
    return PMPI_Gatherv(out, out_count, out_type, in, in_counts, in_places, in_type, root, comm);
  });
}

TELLTALE_MPI_WRAPPER MPI_Scatter(const void* out, int out_count, MPI_Datatype out_type, void* in,
                                 int in_count, MPI_Datatype in_type, int root, MPI_Comm comm) {
  const auto measure = [&](const Communicator& on) {
    return Sizes{on.rank == root ? on.peer_count * bytes_in(out_count, out_type) : 0,
                 in == MPI_IN_PLACE ? 0 : bytes_in(in_count, in_type)};
  };
  return collective(TELLTALE_MPI_NAME, par::Operation::scatter, comm, root, measure, [&] {
    return PMPI_Scatter(out, out_count, out_type, in, in_count, in_type, root, comm);
  });
}

TELLTALE_MPI_WRAPPER MPI_Scatterv(const void* out, const int* out_counts, const int* out_places,
                                  MPI_Datatype out_type, void* in, int in_count,
                                  MPI_Datatype in_type, int root, MPI_Comm comm) {
  const auto measure = [&](const Communicator& on) {
    return Sizes{on.rank == root ? bytes_for_all(on, out_counts, out_type) : 0,
                 in == MPI_IN_PLACE ? 0 : bytes_in(in_count, in_type)};
  };
  return collective(TELLTALE_MPI_NAME, par::Operation::scatter, comm, root, measure, [&] {
    return PMPI_Scatterv(out, out_counts, out_places, out_type, in, in_count, in_type, root, comm);
  });
}

TELLTALE_MPI_WRAPPER MPI_Allgather(const void* out, int out_count, MPI_Datatype out_type, void* in,
                                   int in_count, MPI_Datatype in_type, MPI_Comm comm) {
  const auto measure = [&](const Communicator& on) {
    const std::uint64_t each = bytes_in(in_count, in_type);
    return Sizes{each, on.peer_count * each};
  };
  return collective(TELLTALE_MPI_NAME, par::Operation::allgather, comm, par::none, measure, [&] {
    return PMPI_Allgather(out, out_count, out_type, in, in_count, in_type, comm);
  });
}

TELLTALE_MPI_WRAPPER MPI_Allgatherv(const void* out, int out_count, MPI_Datatype out_type, void* in,
                                    const int* in_counts, const int* in_places,
                                    MPI_Datatype in_type, MPI_Comm comm) {
  const auto measure = [&](const Communicator& on) {
    return Sizes{in_counts == nullptr ? 0 : bytes_in(in_counts[on.rank], in_type),
                 bytes_for_all(on, in_counts, in_type)};
  };
  return collective(TELLTALE_MPI_NAME, par::Operation::allgather, comm, par::none, measure, [&] {
    return PMPI_Allgatherv(out, out_count, out_type, in, in_counts, in_places, in_type, comm);
  });
}

TELLTALE_MPI_WRAPPER MPI_Alltoall(const void* out, int out_count, MPI_Datatype out_type, void* in,
                                  int in_count, MPI_Datatype in_type, MPI_Comm comm) {
  const auto measure = [&](const Communicator& on) {
    const std::uint64_t size = on.peer_count * bytes_in(in_count, in_type);
    return Sizes{size, size};
  };
  return collective(TELLTALE_MPI_NAME, par::Operation::alltoall, comm, par::none, measure, [&] {
    return PMPI_Alltoall(out, out_count, out_type, in, in_count, in_type, comm);
  });
}

TELLTALE_MPI_WRAPPER MPI_Alltoallv(const void* out, const int* out_counts, const int* out_places,
                                   MPI_Datatype out_type, void* in, const int* in_counts,
                                   const int* in_places, MPI_Datatype in_type, MPI_Comm comm) {
  const auto measure = [&](const Communicator& on) {
    const std::uint64_t size = bytes_for_all(on, in_counts, in_type);
    return Sizes{out == MPI_IN_PLACE ? size : bytes_for_all(on, out_counts, out_type), size};
  };
  return collective(TELLTALE_MPI_NAME, par::Operation::alltoall, comm, par::none, measure, [&] {
    return PMPI_Alltoallv(out, out_counts, out_places, out_type, in, in_counts, in_places, in_type,
                          comm);
  });
}

TELLTALE_MPI_WRAPPER MPI_Alltoallw(const void* out, const int* out_counts, const int* out_places,
                                   const MPI_Datatype* out_types, void* in, const int* in_counts,
                                   const int* in_places, const MPI_Datatype* in_types,
                                   MPI_Comm comm) {
  const auto measure = [&](const Communicator& on) {
    const std::uint64_t size = bytes_for_all(on, in_counts, in_types);
    return Sizes{out == MPI_IN_PLACE ? size : bytes_for_all(on, out_counts, out_types), size};
  };
  return collective(TELLTALE_MPI_NAME, par::Operation::alltoall, comm, par::none, measure, [&] {
    return PMPI_Alltoallw(out, out_counts, out_places, out_types, in, in_counts, in_places,
                          in_types, comm);
  });
}

TELLTALE_MPI_WRAPPER MPI_Reduce_scatter(const void* out, void* in, const int* counts,
                                        MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  const auto measure = [&](const Communicator& on) {
    return Sizes{bytes_for_all(on, counts, type),
                 counts == nullptr ? 0 : bytes_in(counts[on.rank], type)};
  };
  return collective(TELLTALE_MPI_NAME, par::Operation::reduce_scatter, comm, par::none, measure,
                    [&] { return PMPI_Reduce_scatter(out, in, counts, type, op, comm); });
}

TELLTALE_MPI_WRAPPER MPI_Reduce_scatter_block(const void* out, void* in, int count,
                                              MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  const auto measure = [&](const Communicator& on) {
    return Sizes{on.peer_count * bytes_in(count, type), bytes_in(count, type)};
  };
  return collective(TELLTALE_MPI_NAME, par::Operation::reduce_scatter, comm, par::none, measure,
                    [&] { return PMPI_Reduce_scatter_block(out, in, count, type, op, comm); });
}

}  // namespace telltale::mpi
