// The calls that wait for requests or test them. An operation's end is recorded in the one that
// completes it.
#pragma once

#include <array>

#include "orphans.hpp"

namespace telltale::mpi::TELLTALE_MPI_FAMILY {

/// Room that is on the stack if it is small. Null if there is no memory.
template <class Item>
class Room {
 public:
  explicit Room(int count)
      : items_(count <= few ? reinterpret_cast<Item*>(near_.data()) : allocate<Item>(count)) {}
  Room(const Room&) = delete;
  Room& operator=(const Room&) = delete;
  ~Room() {
    if (static_cast<void*>(items_) != near_.data()) std::free(items_);
  }
  [[nodiscard]] Item* get() const { return items_; }

 private:
  static constexpr int few = 16;
  alignas(Item) std::array<std::byte, few * sizeof(Item)> near_;
  Item* items_;
};

/// One such call, with its requests as they were before it.
class Completion {
 public:
  /// For a call with a status for each request.
  Completion(Function& function, int count, const MPI_Request* requests, MPI_Status* statuses)
      : Completion(function, count, requests, statuses, count, MPI_STATUSES_IGNORE) {}

  Completion(Function& function, int count, const MPI_Request* requests, MPI_Status* statuses,
             int status_count, const MPI_Status* ignore)
      : span_((orphans.tend(), function.symbol())),
        operations_(count),
        own_statuses_(status_count),
        statuses_(statuses) {
    if (requests == nullptr || operations_.get() == nullptr || own_statuses_.get() == nullptr) {
      return;
    }
    for (int i = 0; i < count; ++i) {
      Operation& operation = operations_.get()[i] = look_up(&requests[i]);
      if (operation.serial == 0) continue;
      follows_any_ = true;
      if (count > 1) note_progress(operation, requests[i]);
    }
    if (follows_any_ && statuses == ignore) statuses_ = own_statuses_.get();
  }

  [[nodiscard]] MPI_Status* statuses() const { return statuses_; }

  /// Whether the call's other results are set.
  static bool ran(int result) {
    return took_message(result) || has_class(result, MPI_ERR_IN_STATUS);
  }

  /// `indices` is null if the statuses are in the requests' order.
  void complete(int result, int count, const int* indices) const {
    if (!follows_any_) return;
    const bool in_status = has_class(result, MPI_ERR_IN_STATUS);
    for (int i = 0; i < count; ++i) {
      finish(operations_.get()[indices != nullptr ? indices[i] : i], statuses_[i],
             in_status ? statuses_[i].MPI_ERROR : result);
    }
  }

 private:
  /// A send that was over beforehand must not be blamed for a wait that another request caused.
  static void note_progress(Operation& operation, MPI_Request request) {
    using Progress = Operation::Progress;
    if (operation.kind != Operation::Kind::send || operation.progress != Progress::unasked) return;
    int done = 0;
    library.Request_get_status(request, &done, MPI_STATUS_IGNORE);
    operation.progress = done != 0 ? Progress::done : Progress::pending;
    if (done == 0) update(operation);
  }

  static void finish(Operation& operation, const MPI_Status& status, int result) {
    if (operation.serial == 0 || has_class(result, MPI_ERR_PENDING)) return;
    if (took_message(result)) record_end(operation, status);
    if (!operation.persistent) return drop(operation);
    operation.serial = 0;
    update(operation);
  }

  par::Call span_;
  Room<Operation> operations_;
  Room<MPI_Status> own_statuses_;
  MPI_Status* statuses_;
  bool follows_any_ = false;
};

[[gnu::flatten]] inline int wait_one(Function& function, MPI_Request* request, MPI_Status* status) {
  const Completion call(function, 1, request, status, 1, MPI_STATUS_IGNORE);
  const int result = function(request, call.statuses());
  call.complete(result, 1, nullptr);
  return result;
}

inline int test_one(Function& function, MPI_Request* request, int* done, MPI_Status* status) {
  const Completion call(function, 1, request, status, 1, MPI_STATUS_IGNORE);
  const int result = function(request, done, call.statuses());
  if (Completion::ran(result) && *done != 0) call.complete(result, 1, nullptr);
  return result;
}

[[gnu::flatten]] inline int wait_all(Function& function, int count, MPI_Request* requests,
                                     MPI_Status* statuses) {
  const Completion call(function, count, requests, statuses);
  const int result = function(count, requests, call.statuses());
  if (Completion::ran(result)) call.complete(result, count, nullptr);
  return result;
}

inline int test_all(Function& function, int count, MPI_Request* requests, int* done,
                    MPI_Status* statuses) {
  const Completion call(function, count, requests, statuses);
  const int result = function(count, requests, done, call.statuses());
  if (Completion::ran(result) && *done != 0) call.complete(result, count, nullptr);
  return result;
}

inline int wait_any(Function& function, int count, MPI_Request* requests, int* index,
                    MPI_Status* status) {
  const Completion call(function, count, requests, status, 1, MPI_STATUS_IGNORE);
  const int result = function(count, requests, index, call.statuses());
  if (Completion::ran(result) && *index != MPI_UNDEFINED) call.complete(result, 1, index);
  return result;
}

inline int test_any(Function& function, int count, MPI_Request* requests, int* index, int* done,
                    MPI_Status* status) {
  const Completion call(function, count, requests, status, 1, MPI_STATUS_IGNORE);
  const int result = function(count, requests, index, done, call.statuses());
  if (Completion::ran(result) && *done != 0 && *index != MPI_UNDEFINED) {
    call.complete(result, 1, index);
  }
  return result;
}

inline int complete_some(Function& function, int count, MPI_Request* requests, int* done,
                         int* indices, MPI_Status* statuses) {
  const Completion call(function, count, requests, statuses);
  const int result = function(count, requests, done, indices, call.statuses());
  if (Completion::ran(result) && *done != MPI_UNDEFINED) call.complete(result, *done, indices);
  return result;
}

inline int cancel(Function& function, MPI_Request* request) {
  any_cancelled.store(true, std::memory_order_relaxed);
  Operation operation = look_up(request);
  operation.asked_to_cancel = true;
  if (operation.serial != 0) update(operation);
  return function.timed(request);
}

inline int free_request(Function& function, MPI_Request* request) {
  // Two for each that may be added, so that those which are done cannot pile up.
  orphans.tend();
  orphans.tend();
  const par::Call span(function.symbol());
  Operation operation = look_up(request);
  operation.progress = Operation::Progress::done;  // Nothing will wait for it.
  const bool receives =
      operation.kind == Operation::Kind::receive || operation.kind == Operation::Kind::exchange;
  const bool is_open = operation.serial != 0 && (receives || operation.asked_to_cancel);
  if (is_open && orphans.adopt(*request, operation)) {
    *request = library.no_request;
    return MPI_SUCCESS;
  }
  drop(operation);
  return function(request);
}

}  // namespace telltale::mpi::TELLTALE_MPI_FAMILY
