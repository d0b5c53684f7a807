// The calls that wait for requests or test them. A receive is recorded in the one that completes
// it.
#include <algorithm>
#include <array>

#include "requests.hpp"

namespace telltale::mpi {
namespace {

/// Relaxed: the program orders a request's cancelling before its completion.
constinit std::atomic<bool> any_cancelled = false;

void completed(const Operation& operation, const MPI_Status& status) {
  if (operation.posted == 0) return;
  int cancelled = 0;
  if (any_cancelled.load(std::memory_order_relaxed)) PMPI_Test_cancelled(&status, &cancelled);
  if (cancelled == 0) record_receive(*operation.communicator, status, operation.posted);
  if (!operation.persistent) return drop(operation);
  const TablesLock lock;
  if (Operation* kept = operations.find(operation.handle)) kept->posted = 0;
}

/// Room that is on the stack if it is small.
template <class Item>
class Room {
 public:
  explicit Room(int count)
      : items_(
            static_cast<Item*>(count <= few ? near_.data() : std::malloc(count * sizeof(Item)))) {}
  Room(const Room&) = delete;
  Room& operator=(const Room&) = delete;
  ~Room() {
    if (static_cast<void*>(items_) != near_.data()) std::free(items_);
  }
  [[nodiscard]] Item* get() const { return items_; }

 private:
  static constexpr int few = 32;
  alignas(Item) std::array<std::byte, few * sizeof(Item)> near_;
  Item* items_;
};

/// The requests of one call, as they were before it.
class Requests {
 public:
  Requests(int count, const MPI_Request* requests, int status_count, MPI_Status* statuses)
      : operations_(count), own_statuses_(status_count), statuses_(statuses) {
    if (requests == nullptr || operations_.get() == nullptr || own_statuses_.get() == nullptr)
      return;
    for (int i = 0; i < count; ++i) {
      operations_.get()[i] = look_up(&requests[i]);
      receives_ = receives_ || operations_.get()[i].posted != 0;
    }
    if (receives_ && statuses == MPI_STATUSES_IGNORE) statuses_ = own_statuses_.get();
  }

  [[nodiscard]] MPI_Status* statuses() const { return statuses_; }

  /// `indices` is null if the statuses are in the requests' order.
  void complete(int result, int count, const int* indices) const {
    for (int i = 0; receives_ && i < count; ++i) {
      if (!took_message(result == MPI_ERR_IN_STATUS ? statuses_[i].MPI_ERROR : result)) continue;
      completed(operations_.get()[indices != nullptr ? indices[i] : i], statuses_[i]);
    }
  }

 private:
  Room<Operation> operations_;
  Room<MPI_Status> own_statuses_;
  MPI_Status* statuses_;
  bool receives_ = false;
};

/// The call's other results are then set.
bool ran(int result) { return took_message(result) || result == MPI_ERR_IN_STATUS; }

}  // namespace

TELLTALE_MPI_WRAPPER MPI_Wait(MPI_Request* request, MPI_Status* given) {
  const par::Call span(TELLTALE_MPI_NAME);
  const Operation operation = look_up(request);
  const Status status(given);
  const int result = PMPI_Wait(request, status.get());
  if (operation.posted != 0 && took_message(result)) completed(operation, *status.get());
  return result;
}

TELLTALE_MPI_WRAPPER MPI_Test(MPI_Request* request, int* done, MPI_Status* given) {
  const par::Call span(TELLTALE_MPI_NAME);
  const Operation operation = look_up(request);
  const Status status(given);
  const int result = PMPI_Test(request, done, status.get());
  if (operation.posted != 0 && took_message(result) && *done != 0)
    completed(operation, *status.get());
  return result;
}

TELLTALE_MPI_WRAPPER MPI_Waitall(int count, MPI_Request* handles, MPI_Status* statuses) {
  const par::Call span(TELLTALE_MPI_NAME);
  const Requests requests(count, handles, count, statuses);
  const int result = PMPI_Waitall(count, handles, requests.statuses());
  requests.complete(result, count, nullptr);
  return result;
}

TELLTALE_MPI_WRAPPER MPI_Testall(int count, MPI_Request* handles, int* done, MPI_Status* statuses) {
  const par::Call span(TELLTALE_MPI_NAME);
  const Requests requests(count, handles, count, statuses);
  const int result = PMPI_Testall(count, handles, done, requests.statuses());
  if (ran(result) && *done != 0) requests.complete(result, count, nullptr);
  return result;
}

TELLTALE_MPI_WRAPPER MPI_Waitany(int count, MPI_Request* handles, int* index, MPI_Status* given) {
  const par::Call span(TELLTALE_MPI_NAME);
  const Status status(given);
  const Requests requests(count, handles, 0, status.get());
  const int result = PMPI_Waitany(count, handles, index, status.get());
  if (ran(result) && *index != MPI_UNDEFINED) requests.complete(result, 1, index);
  return result;
}

TELLTALE_MPI_WRAPPER MPI_Testany(int count, MPI_Request* handles, int* index, int* done,
                                 MPI_Status* given) {
  const par::Call span(TELLTALE_MPI_NAME);
  const Status status(given);
  const Requests requests(count, handles, 0, status.get());
  const int result = PMPI_Testany(count, handles, index, done, status.get());
  if (ran(result) && *done != 0 && *index != MPI_UNDEFINED) requests.complete(result, 1, index);
  return result;
}

TELLTALE_MPI_WRAPPER MPI_Waitsome(int count, MPI_Request* handles, int* done, int* indices,
                                  MPI_Status* statuses) {
  const par::Call span(TELLTALE_MPI_NAME);
  const Requests requests(count, handles, count, statuses);
  const int result = PMPI_Waitsome(count, handles, done, indices, requests.statuses());
  if (ran(result) && *done != MPI_UNDEFINED) requests.complete(result, *done, indices);
  return result;
}

TELLTALE_MPI_WRAPPER MPI_Testsome(int count, MPI_Request* handles, int* done, int* indices,
                                  MPI_Status* statuses) {
  const par::Call span(TELLTALE_MPI_NAME);
  const Requests requests(count, handles, count, statuses);
  const int result = PMPI_Testsome(count, handles, done, indices, requests.statuses());
  if (ran(result) && *done != MPI_UNDEFINED) requests.complete(result, *done, indices);
  return result;
}

TELLTALE_MPI_WRAPPER MPI_Cancel(MPI_Request* request) {
  const par::Call span(TELLTALE_MPI_NAME);
  any_cancelled.store(true, std::memory_order_relaxed);
  return PMPI_Cancel(request);
}

// A receive that is done but was never waited for, as after MPI_Request_get_status, still counts.
TELLTALE_MPI_WRAPPER MPI_Request_free(MPI_Request* request) {
  const par::Call span(TELLTALE_MPI_NAME);
  if (const Operation operation = look_up(request); operation.posted != 0) {
    int done = 0;
    MPI_Status status{};
    PMPI_Request_get_status(*request, &done, &status);
    if (done != 0) completed(operation, status);
  }
  drop(look_up(request));
  return PMPI_Request_free(request);
}

}  // namespace telltale::mpi
