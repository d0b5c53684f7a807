// The one-sided calls in which ranks wait for each other. Transfers, locks and flushes are plain.
#pragma once

#include "teams.hpp"

namespace telltale::mpi::TELLTALE_MPI_FAMILY {

/// One side of MPI_Win_post and MPI_Win_start. The n-th epoch in which an origin accesses a target
/// belongs to the n-th in which that target exposes itself to that origin.
class Epochs {
 public:
  enum class Signal : std::uint8_t { posted, completed };

  void begin(MPI_Group group) {
    std::free(peers_.ranks);
    if (begun_ == nullptr) begun_ = allocate<std::uint64_t>(world.peer_count);
    peers_ = begun_ != nullptr ? members_of_group(group) : Members{};
    for (const int peer : peers_) {
      if (peer != par::none) ++begun_[peer];
    }
  }

  void signal(std::uint64_t window, Signal signal) const {
    for (const int peer : peers_) {
      if (peer != par::none) par::join(part(window, signal, job.rank, peer, begun_[peer]));
    }
  }

  void await(std::uint64_t window, Signal signal) const {
    for (const int peer : peers_) {
      if (peer != par::none) par::await(part(window, signal, peer, job.rank, begun_[peer]));
    }
  }

  void release() const {
    std::free(peers_.ranks);
    std::free(begun_);
  }

 private:
  static par::Part part(std::uint64_t window, Signal signal, int from, int to,
                        std::uint64_t number) {
    const std::uint64_t channel = mix(mix(window, static_cast<std::uint64_t>(signal)), to);
    return {par::Operation::signal, number, channel, from};
  }

  Members peers_;                   ///< Of the latest epoch.
  std::uint64_t* begun_ = nullptr;  ///< How many there have been with each rank of the job.
};

struct Window : Team {
  Epochs exposure;
  Epochs access;

  void release() const {
    exposure.release();
    access.release();
  }
};

inline constinit Teams<MPI_Win, Window> windows;

int create_window(Function& function, auto... arguments) {
  return windows.create(function, from_last<1>(arguments...), from_last<0>(arguments...),
                        [&] { return function(arguments...); });
}

int allocate_window(Function& function, auto... arguments) {
  return windows.create(function, from_last<2>(arguments...), from_last<0>(arguments...),
                        [&] { return function(arguments...); });
}

inline int free_window(Function& function, MPI_Win* handle) {
  return windows.destroy(function, handle);
}

inline int fence(Function& function, int hints, MPI_Win handle) {
  return windows.meet(function, handle, [&] { return function(hints, handle); });
}

inline int begin_exposure(Function& function, MPI_Group origins, int hints, MPI_Win handle) {
  const par::Call span(function.symbol());
  if (Window* window = windows.look_up(handle)) {
    window->exposure.begin(origins);
    window->exposure.signal(window->id, Epochs::Signal::posted);
  }
  return function(origins, hints, handle);
}

/// MPI_Win_wait, or MPI_Win_test with its flag.
int end_exposure(Function& function, MPI_Win handle, auto... done) {
  const par::Call span(function.symbol());
  const int result = function(handle, done...);
  const Window* window = windows.look_up(handle);
  if (window != nullptr && result == MPI_SUCCESS && ((*done != 0) && ...)) {
    window->exposure.await(window->id, Epochs::Signal::completed);
  }
  return result;
}

// A library may wait for the targets in either of these two.

inline int begin_access(Function& function, MPI_Group targets, int hints, MPI_Win handle) {
  const par::Call span(function.symbol());
  const int result = function(targets, hints, handle);
  if (Window* window = result == MPI_SUCCESS ? windows.look_up(handle) : nullptr) {
    window->access.begin(targets);
    window->access.await(window->id, Epochs::Signal::posted);
  }
  return result;
}

inline int end_access(Function& function, MPI_Win handle) {
  const par::Call span(function.symbol());
  if (const Window* window = windows.look_up(handle)) {
    window->access.signal(window->id, Epochs::Signal::completed);
    window->access.await(window->id, Epochs::Signal::posted);
  }
  return function(handle);
}

}  // namespace telltale::mpi::TELLTALE_MPI_FAMILY
