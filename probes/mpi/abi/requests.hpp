// Operations that one call begins or prepares, and another completes.
#pragma once

#include "communicators.hpp"

namespace telltale::mpi::TELLTALE_MPI_FAMILY {

/// What a request stands for, or a message that a probe has claimed. The table holds these by
/// value, since libraries give one handle to all operations that were over at once.
struct Operation {
  enum class Kind : std::uint8_t { unknown, send, receive, exchange, collective, neighbourhood };
  /// Whether a send was still on its way when a call first waited for it among other requests.
  enum class Progress : std::uint8_t { unasked, pending, done };

  Kind kind = Kind::unknown;
  bool persistent = false;
  bool asked_to_cancel = false;
  Progress progress = Progress::unasked;
  /// A rank of the job: the receiver of a send, or the source that an exchange asked for.
  int peer = 0;
  std::uint64_t handle = 0;
  std::uint64_t serial = 0;  ///< Its place among those begun; 0 while a persistent one is inactive.
  Communicator* communicator = nullptr;  ///< Of one that receives. The table counts as a user.
  par::Envelope envelope = {};           ///< Of a send, or what an exchange asked for.
  par::Part part = {};                   ///< Of a collective.
};

// Both under the TablesLock.
inline constinit HandleMap<Operation> operations;
inline constinit std::uint64_t operations_begun = 0;

inline std::uint64_t next_serial() {
  const TablesLock lock;
  return ++operations_begun;
}

/// Follows what a call has made.
template <class Handle>
int follow(int result, const Handle* handle, Operation operation) {
  if (result != MPI_SUCCESS) return result;
  operation.handle = key_of(*handle);
  const TablesLock lock;
  if (operations.put(operation.handle, operation) && operation.communicator != nullptr) {
    ++operation.communicator->users;
  }
  return result;
}

/// To be taken before the call that may free the handle: afterwards another thread may have it.
template <class Handle>
Operation look_up(const Handle* handle) {
  if (handle == nullptr) return {};
  const TablesLock lock;
  const Operation* found = operations.find(key_of(*handle));
  return found != nullptr ? *found : Operation{};
}

/// `operation` came from `look_up`, and its handle has not been freed since.
inline void update(const Operation& operation) {
  const TablesLock lock;
  if (Operation* kept = operations.find(operation.handle)) *kept = operation;
}

/// `operation` came from `look_up`.
inline void drop(const Operation& operation) {
  if (operation.kind == Operation::Kind::unknown) return;
  const TablesLock lock;
  operations.erase_if(operation.handle,
                      [&](const Operation& kept) { return kept.serial == operation.serial; });
  if (operation.communicator != nullptr) release(operation.communicator);
}

/// A receive into too small a buffer fails, but has taken its message.
inline bool took_message(int result) {
  return result == MPI_SUCCESS || has_class(result, MPI_ERR_TRUNCATE);
}

inline void record_receive(const Communicator& on, const MPI_Status& status, std::uint64_t posted) {
  if (!on.has_peer(status.MPI_SOURCE)) return;
  int small = 0;
  library.Get_count(&status, library.byte, &small);
  MPI_Count size = small;
  if (small == MPI_UNDEFINED) library.Get_elements_x(&status, library.byte, &size);
  par::receive(on.job_rank(status.MPI_SOURCE),
               {static_cast<std::uint64_t>(size), status.MPI_TAG, on.id}, posted);
}

inline void await_neighbours(const Communicator& on, par::Part part) {
  for (const int source : on.sources) {
    part.root = source;
    if (source != par::none && source != job.rank) par::await(part);
  }
}

/// Records an operation's beginning, before the library is called.
inline void record_start(const Operation& operation) {
  using Kind = Operation::Kind;
  if (operation.kind == Kind::send) {
    par::send(operation.peer, operation.envelope);
    par::request(operation.serial);
  } else if (operation.kind == Kind::receive) {
    par::post(operation.serial);
  } else if (operation.kind == Kind::collective || operation.kind == Kind::neighbourhood) {
    par::join(operation.part);
  }
}

/// Relaxed: the program orders a request's cancelling before its completion.
inline constinit std::atomic<bool> any_cancelled = false;

inline bool was_cancelled(const MPI_Status& status) {
  int cancelled = 0;
  if (any_cancelled.load(std::memory_order_relaxed)) library.Test_cancelled(&status, &cancelled);
  return cancelled != 0;
}

inline void record_end(const Operation& operation, const MPI_Status& status) {
  switch (operation.kind) {
    case Operation::Kind::send:
      if (const bool cancelled = was_cancelled(status);
          cancelled || operation.progress != Operation::Progress::done) {
        par::sent(operation.serial, cancelled);
      }
      break;
    case Operation::Kind::receive:
      if (!was_cancelled(status)) record_receive(*operation.communicator, status, operation.serial);
      break;
    case Operation::Kind::exchange:
      // MPICH 4.0 leaves the status of an MPI_Isendrecv empty.
      par::receive(operation.peer, operation.envelope, operation.serial);
      break;
    case Operation::Kind::collective:
      par::await(operation.part);
      break;
    case Operation::Kind::neighbourhood:
      await_neighbours(*operation.communicator, operation.part);
      break;
    case Operation::Kind::unknown:
      break;
  }
}

/// The program's status or, if it wants none, the probe's own.
class Status {
 public:
  explicit Status(MPI_Status* given) : used_(given == MPI_STATUS_IGNORE ? &own_ : given) {}
  Status(const Status&) = delete;
  Status& operator=(const Status&) = delete;
  [[nodiscard]] MPI_Status* get() const { return used_; }

 private:
  MPI_Status own_{};
  MPI_Status* used_;
};

}  // namespace telltale::mpi::TELLTALE_MPI_FAMILY
