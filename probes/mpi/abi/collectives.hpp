// Collectives. The sizes are those of this rank's own buffers; an argument that MPI ignores on this
// rank is not looked at, since it may hold anything.
//
// `form` is the arguments after the communicator: none if the call blocks, a request if it does
// not, and an info and a request if it is persistent.
#pragma once

#include "requests.hpp"

namespace telltale::mpi::TELLTALE_MPI_FAMILY {

struct Sizes {
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
};

/// For a collective that another call will complete.
int begin_collective(Function& function, Operation operation, auto call, MPI_Request* request) {
  const par::Call span(function.symbol());
  operation.serial = next_serial();
  record_start(operation);
  return follow(call(), request, operation);
}

/// A persistent collective counts its own starts, which ranks may order as they like among others.
int begin_collective(Function& function, Operation operation, auto call, MPI_Info,
                     MPI_Request* request) {
  const par::Call span(function.symbol());
  operation.persistent = true;
  operation.part.communicator = id_made_by(operation.part);
  operation.part.number = 0;
  return follow(call(), request, operation);
}

int take_part(Function& function, const par::Part& part, auto call, auto... form) {
  if constexpr (sizeof...(form) == 0) {
    const par::Collective span(function.symbol(), part);
    return call();
  } else {
    return begin_collective(function, {.kind = Operation::Kind::collective, .part = part}, call,
                            form...);
  }
}

/// For a call that is not looked into.
int just_time(Function& function, auto call) {
  const par::Call span(function.symbol());
  return call();
}

struct Gathering {
  par::Operation operation;
  MPI_Comm comm;
  int root = MPI_PROC_NULL;
};

/// `measure` is asked only for a communicator with one group.
int collective(Function& function, Gathering gathering, auto measure, auto call, auto... form) {
  Communicator* on = find(gathering.comm);
  if (on == nullptr) return just_time(function, call);
  par::Part part = on->next_part(gathering.operation, gathering.root);
  const Sizes sizes = on->inter ? Sizes{} : measure(*on);
  part.sent = sizes.sent;
  part.received = sizes.received;
  return take_part(function, part, call, form...);
}

int barrier(Function& function, MPI_Comm comm, auto... form) {
  const auto measure = [&](const Communicator&) { return Sizes{}; };
  const auto call = [&] { return function(comm, form...); };
  return collective(function, {par::Operation::barrier, comm}, measure, call, form...);
}

int broadcast(Function& function, void* data, auto count, MPI_Datatype type, int root,
              MPI_Comm comm, auto... form) {
  const auto measure = [&](const Communicator& on) {
    const std::uint64_t size = bytes_in(count, type);
    return on.rank == root ? Sizes{size, 0} : Sizes{0, size};
  };
  const auto call = [&] { return function(data, count, type, root, comm, form...); };
  return collective(function, {par::Operation::broadcast, comm, root}, measure, call, form...);
}

int reduce(Function& function, const void* out, void* in, auto count, MPI_Datatype type, MPI_Op op,
           int root, MPI_Comm comm, auto... form) {
  const auto measure = [&](const Communicator& on) {
    const std::uint64_t size = bytes_in(count, type);
    return Sizes{size, on.rank == root ? size : 0};
  };
  const auto call = [&] { return function(out, in, count, type, op, root, comm, form...); };
  return collective(function, {par::Operation::reduce, comm, root}, measure, call, form...);
}

int allreduce(Function& function, const void* out, void* in, auto count, MPI_Datatype type,
              MPI_Op op, MPI_Comm comm, auto... form) {
  const auto measure = [&](const Communicator&) {
    const std::uint64_t size = bytes_in(count, type);
    return Sizes{size, size};
  };
  const auto call = [&] { return function(out, in, count, type, op, comm, form...); };
  return collective(function, {par::Operation::allreduce, comm}, measure, call, form...);
}

int scan(Function& function, const void* out, void* in, auto count, MPI_Datatype type, MPI_Op op,
         MPI_Comm comm, auto... form) {
  const auto measure = [&](const Communicator&) {
    const std::uint64_t size = bytes_in(count, type);
    return Sizes{size, size};
  };
  const auto call = [&] { return function(out, in, count, type, op, comm, form...); };
  return collective(function, {par::Operation::scan, comm}, measure, call, form...);
}

int gather(Function& function, const void* out, auto out_count, MPI_Datatype out_type, void* in,
           auto in_count, MPI_Datatype in_type, int root, MPI_Comm comm, auto... form) {
  const auto measure = [&](const Communicator& on) {
    return Sizes{out == MPI_IN_PLACE ? 0 : bytes_in(out_count, out_type),
                 on.rank == root ? on.peer_count * bytes_in(in_count, in_type) : 0};
  };
  const auto call = [&] {
    return function(out, out_count, out_type, in, in_count, in_type, root, comm, form...);
  };
  return collective(function, {par::Operation::gather, comm, root}, measure, call, form...);
}

int gatherv(Function& function, const void* out, auto out_count, MPI_Datatype out_type, void* in,
            const auto* in_counts, const auto* in_places, MPI_Datatype in_type, int root,
            MPI_Comm comm, auto... form) {
  const auto measure = [&](const Communicator& on) {
    return Sizes{out == MPI_IN_PLACE ? 0 : bytes_in(out_count, out_type),
                 on.rank == root ? bytes_in(on.peer_count, in_counts, in_type) : 0};
  };
  const auto call = [&] {
    return function(out, out_count, out_type, in, in_counts, in_places, in_type, root, comm,
                    form...);
  };
  return collective(function, {par::Operation::gather, comm, root}, measure, call, form...);
}

int scatter(Function& function, const void* out, auto out_count, MPI_Datatype out_type, void* in,
            auto in_count, MPI_Datatype in_type, int root, MPI_Comm comm, auto... form) {
  const auto measure = [&](const Communicator& on) {
    return Sizes{on.rank == root ? on.peer_count * bytes_in(out_count, out_type) : 0,
                 in == MPI_IN_PLACE ? 0 : bytes_in(in_count, in_type)};
  };
  const auto call = [&] {
    return function(out, out_count, out_type, in, in_count, in_type, root, comm, form...);
  };
  return collective(function, {par::Operation::scatter, comm, root}, measure, call, form...);
}

int scatterv(Function& function, const void* out, const auto* out_counts, const auto* out_places,
             MPI_Datatype out_type, void* in, auto in_count, MPI_Datatype in_type, int root,
             MPI_Comm comm, auto... form) {
  const auto measure = [&](const Communicator& on) {
    return Sizes{on.rank == root ? bytes_in(on.peer_count, out_counts, out_type) : 0,
                 in == MPI_IN_PLACE ? 0 : bytes_in(in_count, in_type)};
  };
  const auto call = [&] {
    return function(out, out_counts, out_places, out_type, in, in_count, in_type, root, comm,
                    form...);
  };
  return collective(function, {par::Operation::scatter, comm, root}, measure, call, form...);
}

int allgather(Function& function, const void* out, auto out_count, MPI_Datatype out_type, void* in,
              auto in_count, MPI_Datatype in_type, MPI_Comm comm, auto... form) {
  const auto measure = [&](const Communicator& on) {
    const std::uint64_t each = bytes_in(in_count, in_type);
    return Sizes{each, on.peer_count * each};
  };
  const auto call = [&] {
    return function(out, out_count, out_type, in, in_count, in_type, comm, form...);
  };
  return collective(function, {par::Operation::allgather, comm}, measure, call, form...);
}

int allgatherv(Function& function, const void* out, auto out_count, MPI_Datatype out_type, void* in,
               const auto* in_counts, const auto* in_places, MPI_Datatype in_type, MPI_Comm comm,
               auto... form) {
  const auto measure = [&](const Communicator& on) {
    return Sizes{in_counts == nullptr ? 0 : bytes_in(in_counts[on.rank], in_type),
                 bytes_in(on.peer_count, in_counts, in_type)};
  };
  const auto call = [&] {
    return function(out, out_count, out_type, in, in_counts, in_places, in_type, comm, form...);
  };
  return collective(function, {par::Operation::allgather, comm}, measure, call, form...);
}

int alltoall(Function& function, const void* out, auto out_count, MPI_Datatype out_type, void* in,
             auto in_count, MPI_Datatype in_type, MPI_Comm comm, auto... form) {
  const auto measure = [&](const Communicator& on) {
    const std::uint64_t size = on.peer_count * bytes_in(in_count, in_type);
    return Sizes{size, size};
  };
  const auto call = [&] {
    return function(out, out_count, out_type, in, in_count, in_type, comm, form...);
  };
  return collective(function, {par::Operation::alltoall, comm}, measure, call, form...);
}

/// With one type for all peers, or one for each.
int alltoallv(Function& function, const void* out, const auto* out_counts, const auto* out_places,
              auto out_types, void* in, const auto* in_counts, const auto* in_places, auto in_types,
              MPI_Comm comm, auto... form) {
  const auto measure = [&](const Communicator& on) {
    const std::uint64_t size = bytes_in(on.peer_count, in_counts, in_types);
    return Sizes{out == MPI_IN_PLACE ? size : bytes_in(on.peer_count, out_counts, out_types), size};
  };
  const auto call = [&] {
    return function(out, out_counts, out_places, out_types, in, in_counts, in_places, in_types,
                    comm, form...);
  };
  return collective(function, {par::Operation::alltoall, comm}, measure, call, form...);
}

int reduce_scatter(Function& function, const void* out, void* in, const auto* counts,
                   MPI_Datatype type, MPI_Op op, MPI_Comm comm, auto... form) {
  const auto measure = [&](const Communicator& on) {
    return Sizes{bytes_in(on.peer_count, counts, type),
                 counts == nullptr ? 0 : bytes_in(counts[on.rank], type)};
  };
  const auto call = [&] { return function(out, in, counts, type, op, comm, form...); };
  return collective(function, {par::Operation::reduce_scatter, comm}, measure, call, form...);
}

int reduce_scatter_block(Function& function, const void* out, void* in, auto count,
                         MPI_Datatype type, MPI_Op op, MPI_Comm comm, auto... form) {
  const auto measure = [&](const Communicator& on) {
    const std::uint64_t size = bytes_in(count, type);
    return Sizes{on.peer_count * size, size};
  };
  const auto call = [&] { return function(out, in, count, type, op, comm, form...); };
  return collective(function, {par::Operation::reduce_scatter, comm}, measure, call, form...);
}

}  // namespace telltale::mpi::TELLTALE_MPI_FAMILY
