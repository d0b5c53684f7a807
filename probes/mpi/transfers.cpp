// The point-to-point calls that begin a transfer.
#include "requests.hpp"

namespace telltale::mpi {
namespace {

inline void sending(int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm) {
  if (const Communicator* known = find(comm)) record_send(*known, peer, tag, bytes_in(count, type));
}

int receiving(MPI_Comm comm, MPI_Status* given, auto receive) {
  const Communicator* known = find(comm);
  if (known == nullptr) return receive(given);
  const Status status(given);
  const std::uint64_t posted = next_posting();
  const int result = receive(status.get());
  if (took_message(result)) record_receive(*known, *status.get(), posted);
  return result;
}

/// Follows what a call on `comm` has made. Handles for no peer may be shared, and are left alone.
template <class Handle>
int made(int result, const Handle* handle, MPI_Comm comm, Operation operation) {
  if (result != MPI_SUCCESS || operation.peer == MPI_PROC_NULL) return result;
  operation.communicator = find(comm);
  if (operation.communicator == nullptr) return result;
  operation.handle = key_of(*handle);
  follow(operation);
  return result;
}

void move_to(const Operation& operation, std::uint64_t handle) {
  if (handle == operation.handle) return;
  Operation moved = operation;
  moved.handle = handle;
  follow(moved);
  drop(operation);
}

int start(MPI_Request* request) {
  Operation operation = look_up(request);
  if (operation.communicator == nullptr) return PMPI_Start(request);
  if (operation.sends) {
    record_send(*operation.communicator, operation.peer, operation.tag, operation.size);
  } else {
    operation.posted = next_posting();
    const TablesLock lock;
    operations.put(operation.handle, operation);
  }
  const int result = PMPI_Start(request);
  // Open MPI gives a new handle for a send whose last message is still on its way.
  move_to(operation, key_of(*request));
  return result;
}

}  // namespace

// The four modes of sending, each blocking, non-blocking and persistent.
#define TELLTALE_MPI_SENDS(blocking, immediate, persistent_form)                                   \
  TELLTALE_MPI_WRAPPER blocking(const void* data, int count, MPI_Datatype type, int peer, int tag, \
                                MPI_Comm comm) {                                                   \
    const par::Call span(TELLTALE_MPI_NAME);                                                       \
    sending(count, type, peer, tag, comm);                                                         \
    return P##blocking(data, count, type, peer, tag, comm);                                        \
  }                                                                                                \
  TELLTALE_MPI_WRAPPER immediate(const void* data, int count, MPI_Datatype type, int peer,         \
                                 int tag, MPI_Comm comm, MPI_Request* request) {                   \
    const par::Call span(TELLTALE_MPI_NAME);                                                       \
    sending(count, type, peer, tag, comm);                                                         \
    return P##immediate(data, count, type, peer, tag, comm, request);                              \
  }                                                                                                \
  TELLTALE_MPI_WRAPPER persistent_form(const void* data, int count, MPI_Datatype type, int peer,   \
                                       int tag, MPI_Comm comm, MPI_Request* request) {             \
    const par::Call span(TELLTALE_MPI_NAME);                                                       \
    const int result = P##persistent_form(data, count, type, peer, tag, comm, request);            \
    const std::uint64_t size = job.active && result == MPI_SUCCESS ? bytes_in(count, type) : 0;    \
    return made(result, request, comm,                                                             \
                {.persistent = true, .sends = true, .peer = peer, .tag = tag, .size = size});      \
  }

TELLTALE_MPI_SENDS(MPI_Send, MPI_Isend, MPI_Send_init)
TELLTALE_MPI_SENDS(MPI_Ssend, MPI_Issend, MPI_Ssend_init)
TELLTALE_MPI_SENDS(MPI_Bsend, MPI_Ibsend, MPI_Bsend_init)
TELLTALE_MPI_SENDS(MPI_Rsend, MPI_Irsend, MPI_Rsend_init)

TELLTALE_MPI_WRAPPER MPI_Recv(void* data, int count, MPI_Datatype type, int peer, int tag,
                              MPI_Comm comm, MPI_Status* status) {
  const par::Call span(TELLTALE_MPI_NAME);
  return receiving(comm, status, [&](MPI_Status* used) {
    return PMPI_Recv(data, count, type, peer, tag, comm, used);
  });
}

TELLTALE_MPI_WRAPPER MPI_Irecv(void* data, int count, MPI_Datatype type, int peer, int tag,
                               MPI_Comm comm, MPI_Request* request) {
  const par::Call span(TELLTALE_MPI_NAME);
  const Operation operation{.posted = next_posting(), .peer = peer};
  return made(PMPI_Irecv(data, count, type, peer, tag, comm, request), request, comm, operation);
}

TELLTALE_MPI_WRAPPER MPI_Recv_init(void* data, int count, MPI_Datatype type, int peer, int tag,
                                   MPI_Comm comm, MPI_Request* request) {
  const par::Call span(TELLTALE_MPI_NAME);
  return made(PMPI_Recv_init(data, count, type, peer, tag, comm, request), request, comm,
              {.persistent = true, .peer = peer});
}

TELLTALE_MPI_WRAPPER MPI_Start(MPI_Request* request) {
  const par::Call span(TELLTALE_MPI_NAME);
  return start(request);
}

TELLTALE_MPI_WRAPPER MPI_Startall(int count, MPI_Request* requests) {
  const par::Call span(TELLTALE_MPI_NAME);
  if (!job.active || count <= 0 || requests == nullptr) return PMPI_Startall(count, requests);
  // The standard defines it as starting each, in any order.
  int result = MPI_SUCCESS;
  for (int i = 0; i < count && result == MPI_SUCCESS; ++i) result = start(&requests[i]);
  return result;
}

TELLTALE_MPI_WRAPPER MPI_Sendrecv(const void* out, int out_count, MPI_Datatype out_type, int target,
                                  int out_tag, void* in, int in_count, MPI_Datatype in_type,
                                  int source, int in_tag, MPI_Comm comm, MPI_Status* status) {
  const par::Call span(TELLTALE_MPI_NAME);
  sending(out_count, out_type, target, out_tag, comm);
  return receiving(comm, status, [&](MPI_Status* used) {
    return PMPI_Sendrecv(out, out_count, out_type, target, out_tag, in, in_count, in_type, source,
                         in_tag, comm, used);
  });
}

TELLTALE_MPI_WRAPPER MPI_Sendrecv_replace(void* data, int count, MPI_Datatype type, int target,
                                          int out_tag, int source, int in_tag, MPI_Comm comm,
                                          MPI_Status* status) {
  const par::Call span(TELLTALE_MPI_NAME);
  sending(count, type, target, out_tag, comm);
  return receiving(comm, status, [&](MPI_Status* used) {
    return PMPI_Sendrecv_replace(data, count, type, target, out_tag, source, in_tag, comm, used);
  });
}

TELLTALE_MPI_WRAPPER MPI_Probe(int peer, int tag, MPI_Comm comm, MPI_Status* status) {
  const par::Call span(TELLTALE_MPI_NAME);
  return PMPI_Probe(peer, tag, comm, status);
}

TELLTALE_MPI_WRAPPER MPI_Iprobe(int peer, int tag, MPI_Comm comm, int* found, MPI_Status* status) {
  const par::Call span(TELLTALE_MPI_NAME);
  return PMPI_Iprobe(peer, tag, comm, found, status);
}

// A matching probe takes the message's place in the order, as posting a receive would.
TELLTALE_MPI_WRAPPER MPI_Mprobe(int peer, int tag, MPI_Comm comm, MPI_Message* message,
                                MPI_Status* status) {
  const par::Call span(TELLTALE_MPI_NAME);
  const int result = PMPI_Mprobe(peer, tag, comm, message, status);
  return made(result, message, comm, {.posted = next_posting(), .peer = peer});
}

TELLTALE_MPI_WRAPPER MPI_Improbe(int peer, int tag, MPI_Comm comm, int* found, MPI_Message* message,
                                 MPI_Status* status) {
  const par::Call span(TELLTALE_MPI_NAME);
  const int result = PMPI_Improbe(peer, tag, comm, found, message, status);
  if (result != MPI_SUCCESS || *found == 0) return result;
  return made(result, message, comm, {.posted = next_posting(), .peer = peer});
}

TELLTALE_MPI_WRAPPER MPI_Mrecv(void* data, int count, MPI_Datatype type, MPI_Message* message,
                               MPI_Status* given) {
  const par::Call span(TELLTALE_MPI_NAME);
  const Operation claimed = look_up(message);
  const Status status(given);
  const int result = PMPI_Mrecv(data, count, type, message, status.get());
  if (claimed.communicator != nullptr && took_message(result)) {
    record_receive(*claimed.communicator, *status.get(), claimed.posted);
    drop(claimed);
  }
  return result;
}

TELLTALE_MPI_WRAPPER MPI_Imrecv(void* data, int count, MPI_Datatype type, MPI_Message* message,
                                MPI_Request* request) {
  const par::Call span(TELLTALE_MPI_NAME);
  const Operation claimed = look_up(message);
  const int result = PMPI_Imrecv(data, count, type, message, request);
  if (claimed.communicator != nullptr && result == MPI_SUCCESS) move_to(claimed, key_of(*request));
  return result;
}

}  // namespace telltale::mpi
