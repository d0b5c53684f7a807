// Requests that the program freed while their outcome was open. Such a receive still takes a
// message, and such a send may yet be cancelled; unrecorded, either would put all later matches one
// place out. So the probe keeps the request until it is done.
#pragma once

#include "requests.hpp"

namespace telltale::mpi::TELLTALE_MPI_FAMILY {

class Orphans {
 public:
  /// False if there is no memory for it.
  bool adopt(MPI_Request request, const Operation& operation) {
    auto* orphan = allocate<Orphan>(1);
    if (orphan == nullptr) return false;
    *orphan = {request, operation};
    push(orphan);
    return true;
  }

  /// Looks at the one that has waited longest. It is called outside any span, so that no call is
  /// taken to have waited for it.
  void tend() {
    // Relaxed: one that is missed now is seen later.
    if (first_.load(std::memory_order_relaxed) != nullptr) tend_first();
  }

  /// For calls that wait until no request is left.
  void free_all() {
    while (Orphan* orphan = pop()) {
      record_if_done(*orphan);
      bury(orphan);
    }
  }

 private:
  struct Orphan {
    MPI_Request request;
    Operation operation;
    Orphan* next = nullptr;
  };

  [[gnu::cold, gnu::noinline]] void tend_first() {
    Orphan* orphan = pop();
    if (orphan != nullptr) record_if_done(*orphan) ? bury(orphan) : push(orphan);
  }

  static bool record_if_done(const Orphan& orphan) {
    int done = 0;
    MPI_Status status{};
    const int result = library.Request_get_status(orphan.request, &done, &status);
    if (done != 0 && took_message(result)) record_end(orphan.operation, status);
    return done != 0;
  }

  static void bury(Orphan* orphan) {
    drop(orphan->operation);
    library.Request_free(&orphan->request);
    std::free(orphan);
  }

  void push(Orphan* orphan) {
    const TablesLock lock;
    orphan->next = nullptr;
    if (first_ == nullptr) {
      first_ = orphan;
    } else {
      last_->next = orphan;
    }
    last_ = orphan;
  }

  Orphan* pop() {
    const TablesLock lock;
    Orphan* orphan = first_;
    if (orphan != nullptr) first_ = orphan->next;
    return orphan;
  }

  // Both change only under the TablesLock.
  std::atomic<Orphan*> first_ = nullptr;
  Orphan* last_ = nullptr;
};

inline constinit Orphans orphans;

}  // namespace telltale::mpi::TELLTALE_MPI_FAMILY
