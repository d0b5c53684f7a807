// The point-to-point calls that begin a transfer. A count is an int, or an MPI_Count in a _c twin.
// The commonest are flattened, so that an Operation is built where the table keeps it.
#pragma once

#include "orphans.hpp"

namespace telltale::mpi::TELLTALE_MPI_FAMILY {

/// Of kind `unknown` if there is nothing to record, as for MPI_PROC_NULL.
inline Operation sending(std::int64_t count, MPI_Datatype type, int peer, int tag, MPI_Comm comm) {
  const Communicator* on = find(comm);
  if (on == nullptr || !on->has_peer(peer)) return {};
  return {.kind = Operation::Kind::send,
          .peer = on->job_rank(peer),
          .envelope = {bytes_in(count, type), tag, on->id}};
}

inline void record_send(std::int64_t count, MPI_Datatype type, int peer, int tag, MPI_Comm comm) {
  const Communicator* on = find(comm);
  if (on == nullptr || !on->has_peer(peer)) return;
  par::send(on->job_rank(peer), {bytes_in(count, type), tag, on->id});
}

/// For a call that receives, and ends with `given`.
int receiving(MPI_Comm comm, MPI_Status* given, auto call) {
  const Communicator* on = find(comm);
  if (on == nullptr) return call(given);
  const Status status(given);
  const std::uint64_t posted = next_serial();
  const int result = call(status.get());
  if (took_message(result)) record_receive(*on, *status.get(), posted);
  return result;
}

/// Follows the receive that a call has made. `serial` is 0 for a persistent one.
int follow_receive(int result, const auto* handle, int peer, MPI_Comm comm, std::uint64_t serial) {
  Communicator* on = result == MPI_SUCCESS && peer != MPI_PROC_NULL ? find(comm) : nullptr;
  if (on == nullptr) return result;
  return follow(result, handle,
                {.kind = Operation::Kind::receive,
                 .persistent = serial == 0,
                 .serial = serial,
                 .communicator = on});
}

[[gnu::flatten]] int send(Function& function, const void* data, auto count, MPI_Datatype type,
                          int peer, int tag, MPI_Comm comm) {
  const par::Call span(function.symbol());
  record_send(count, type, peer, tag, comm);
  return function(data, count, type, peer, tag, comm);
}

[[gnu::flatten]] int start_send(Function& function, const void* data, auto count, MPI_Datatype type,
                                int peer, int tag, MPI_Comm comm, MPI_Request* request) {
  const par::Call span(function.symbol());
  Operation operation = sending(count, type, peer, tag, comm);
  operation.serial = next_serial();
  record_start(operation);
  const int result = function(data, count, type, peer, tag, comm, request);
  return operation.kind == Operation::Kind::send ? follow(result, request, operation) : result;
}

int prepare_send(Function& function, const void* data, auto count, MPI_Datatype type, int peer,
                 int tag, MPI_Comm comm, MPI_Request* request) {
  const int result = function.timed(data, count, type, peer, tag, comm, request);
  if (result != MPI_SUCCESS) return result;
  Operation operation = sending(count, type, peer, tag, comm);
  operation.persistent = true;
  return operation.kind == Operation::Kind::send ? follow(result, request, operation) : result;
}

[[gnu::flatten]] int receive(Function& function, void* data, auto count, MPI_Datatype type,
                             int peer, int tag, MPI_Comm comm, MPI_Status* status) {
  orphans.tend();
  const par::Call span(function.symbol());
  return receiving(comm, status, [&](MPI_Status* used) {
    return function(data, count, type, peer, tag, comm, used);
  });
}

[[gnu::flatten]] int start_receive(Function& function, void* data, auto count, MPI_Datatype type,
                                   int peer, int tag, MPI_Comm comm, MPI_Request* request) {
  const par::Call span(function.symbol());
  const std::uint64_t posted = next_serial();
  if (peer != MPI_PROC_NULL) par::post(posted);
  const int result = function(data, count, type, peer, tag, comm, request);
  return follow_receive(result, request, peer, comm, posted);
}

int prepare_receive(Function& function, void* data, auto count, MPI_Datatype type, int peer,
                    int tag, MPI_Comm comm, MPI_Request* request) {
  const int result = function.timed(data, count, type, peer, tag, comm, request);
  return follow_receive(result, request, peer, comm, 0);
}

/// These match only each other, so leaving them out disturbs no other message.
int prepare_partitions(Function& function, auto... arguments) {
  TELLTALE_MPI_DECLARE_ONCE("unseen.par.partitioned",
                            "Partitioned transfers are timed, but are not among the messages");
  return function.timed(arguments...);
}

/// What the receiving half of an exchange asks for.
struct Wanted {
  std::int64_t count;
  MPI_Datatype type;
  int source;
  int tag;
  MPI_Comm comm;
};

int end_exchange(const Wanted& wanted, MPI_Status* status, auto call) {
  return receiving(wanted.comm, status, call);
}

int end_exchange(const Wanted& wanted, MPI_Request* request, auto call) {
  const std::uint64_t posted = next_serial();
  const int result = call(request);
  const Communicator* on = result == MPI_SUCCESS ? find(wanted.comm) : nullptr;
  if (on == nullptr || wanted.source == MPI_PROC_NULL) return result;
  if (wanted.source == MPI_ANY_SOURCE || wanted.tag == MPI_ANY_TAG) {
    TELLTALE_MPI_DECLARE_ONCE("unseen.par.receive",
                              "MPI does not say what an MPI_Isendrecv with a wildcard received");
    return result;
  }
  return follow(result, request,
                {.kind = Operation::Kind::exchange,
                 .peer = on->job_rank(wanted.source),
                 .serial = posted,
                 .envelope = {bytes_in(wanted.count, wanted.type), wanted.tag, on->id}});
}

/// `outcome` is a status or, in the form that does not block, a request.
template <class Count>
int exchange(Function& function, const void* out, Count out_count, MPI_Datatype out_type,
             int target, int out_tag, void* in, Count in_count, MPI_Datatype in_type, int source,
             int in_tag, MPI_Comm comm, auto* outcome) {
  const par::Call span(function.symbol());
  record_send(out_count, out_type, target, out_tag, comm);
  return end_exchange({in_count, in_type, source, in_tag, comm}, outcome, [&](auto* used) {
    return function(out, out_count, out_type, target, out_tag, in, in_count, in_type, source,
                    in_tag, comm, used);
  });
}

int exchange_in_place(Function& function, void* data, auto count, MPI_Datatype type, int target,
                      int out_tag, int source, int in_tag, MPI_Comm comm, auto* outcome) {
  const par::Call span(function.symbol());
  record_send(count, type, target, out_tag, comm);
  return end_exchange({count, type, source, in_tag, comm}, outcome, [&](auto* used) {
    return function(data, count, type, target, out_tag, source, in_tag, comm, used);
  });
}

// A matching probe takes the message's place in the order, as posting a receive would.
inline int claim(Function& function, int peer, int tag, MPI_Comm comm, MPI_Message* message,
                 MPI_Status* status) {
  const int result = function.timed(peer, tag, comm, message, status);
  return follow_receive(result, message, peer, comm, next_serial());
}

inline int try_claim(Function& function, int peer, int tag, MPI_Comm comm, int* found,
                     MPI_Message* message, MPI_Status* status) {
  const int result = function.timed(peer, tag, comm, found, message, status);
  if (result != MPI_SUCCESS || *found == 0) return result;
  return follow_receive(result, message, peer, comm, next_serial());
}

int receive_claimed(Function& function, void* data, auto count, MPI_Datatype type,
                    MPI_Message* message, MPI_Status* given) {
  const par::Call span(function.symbol());
  const Operation claimed = look_up(message);
  const Status status(given);
  const int result = function(data, count, type, message, status.get());
  if (claimed.kind == Operation::Kind::receive && took_message(result)) {
    record_receive(*claimed.communicator, *status.get(), claimed.serial);
    drop(claimed);
  }
  return result;
}

inline void move_to(const Operation& operation, const MPI_Request* request) {
  if (operation.kind == Operation::Kind::unknown || key_of(*request) == operation.handle) return;
  follow(MPI_SUCCESS, request, operation);
  drop(operation);
}

int start_claimed(Function& function, void* data, auto count, MPI_Datatype type,
                  MPI_Message* message, MPI_Request* request) {
  const Operation claimed = look_up(message);
  const int result = function.timed(data, count, type, message, request);
  if (result == MPI_SUCCESS) move_to(claimed, request);
  return result;
}

inline int start_persistent(MPI_Request* request) {
  Operation operation = look_up(request);
  if (!operation.persistent) return library.Start(request);
  operation.serial = next_serial();
  operation.progress = Operation::Progress::unasked;
  ++operation.part.number;
  update(operation);
  record_start(operation);
  const int result = library.Start(request);
  // Open MPI gives a new handle for a send whose last message is still on its way.
  move_to(operation, request);
  return result;
}

inline int start_one(Function& function, MPI_Request* request) {
  const par::Call span(function.symbol());
  return start_persistent(request);
}

inline int start_all(Function& function, int count, MPI_Request* requests) {
  if (count <= 0 || requests == nullptr) return function.timed(count, requests);
  const par::Call span(function.symbol());
  // The standard defines it as starting each, in any order.
  int result = MPI_SUCCESS;
  for (int i = 0; i < count && result == MPI_SUCCESS; ++i) result = start_persistent(&requests[i]);
  return result;
}

}  // namespace telltale::mpi::TELLTALE_MPI_FAMILY
