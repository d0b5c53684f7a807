// Operations that one call prepares and another carries out.
#pragma once

#include "communicators.hpp"
#include "handle_map.hpp"

namespace telltale::mpi {

/// A receive that is pending, a message that a probe has claimed, or a persistent request.
struct Operation {
  std::uint64_t handle = 0;
  Communicator* communicator = nullptr;  ///< Null for a request that the probe does not follow.
  std::uint64_t posted = 0;              ///< Of a receive that has been started; else 0.
  bool persistent = false;
  // Of a persistent send.
  bool sends = false;
  int peer = 0;
  int tag = 0;
  std::uint64_t size = 0;
};

// All under the TablesLock.
inline constinit HandleMap<Operation> operations;
inline constinit std::uint64_t receives_posted = 0;

inline std::uint64_t next_posting() {
  const TablesLock lock;
  return ++receives_posted;
}

inline void follow(const Operation& operation) {
  const TablesLock lock;
  if (operations.put(operation.handle, operation)) ++operation.communicator->users;
}

/// To be taken before the call that may free the handle: afterwards another thread may have it.
template <class Handle>
Operation look_up(const Handle* handle) {
  if (!job.active || handle == nullptr) return {};
  const TablesLock lock;
  const Operation* found = operations.find(key_of(*handle));
  return found != nullptr ? *found : Operation{};
}

/// `operation` came from `look_up`.
inline void drop(const Operation& operation) {
  if (operation.communicator == nullptr) return;
  const TablesLock lock;
  const Operation* found = operations.find(operation.handle);
  if (found != nullptr && found->posted == operation.posted) operations.erase(operation.handle);
  release(operation.communicator);
}

inline void record_send(const Communicator& communicator, int peer, int tag, std::uint64_t size) {
  if (communicator.has_peer(peer))
    par::send(communicator.job_rank(peer), {size, tag, communicator.id});
}

inline void record_receive(const Communicator& communicator, const MPI_Status& status,
                           std::uint64_t posted) {
  if (!communicator.has_peer(status.MPI_SOURCE)) return;
  int small = 0;
  PMPI_Get_count(&status, MPI_BYTE, &small);
  MPI_Count size = small;
  if (small == MPI_UNDEFINED) PMPI_Get_elements_x(&status, MPI_BYTE, &size);
  par::receive(communicator.job_rank(status.MPI_SOURCE),
               {static_cast<std::uint64_t>(size), status.MPI_TAG, communicator.id}, posted);
}

/// A receive into too small a buffer fails, but has taken its message.
inline bool took_message(int result) { return result == MPI_SUCCESS || result == MPI_ERR_TRUNCATE; }

/// The program's status or, if it wants none, the probe's own.
class Status {
 public:
  explicit Status(MPI_Status* given)
      : used_(job.active && given == MPI_STATUS_IGNORE ? &own_ : given) {}
  Status(const Status&) = delete;
  Status& operator=(const Status&) = delete;
  [[nodiscard]] MPI_Status* get() const { return used_; }

 private:
  MPI_Status own_{};
  MPI_Status* used_;
};

}  // namespace telltale::mpi
