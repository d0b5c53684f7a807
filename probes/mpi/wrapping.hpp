// What the wrappers of MPI's functions share. Each calls its PMPI twin with the program's own
// arguments; the probe sends nothing itself, so ranks without it can be in the same job.
#pragma once

#include <mpi.h>
#include <pthread.h>

#include <atomic>

#include "../probe.hpp"
#include "telltale/par.hpp"

#define TELLTALE_MPI_WRAPPER TELLTALE_PROBE_EXPORT int

/// The name of the function that it stands in, as a symbol.
#define TELLTALE_MPI_NAME                           \
  [](const char* function) {                        \
    static std::atomic<std::uint32_t> id = 0;       \
    return ::telltale::mpi::interned(id, function); \
  }(__func__)

namespace telltale::mpi {

/// Written by MPI_Init, before any other thread may call MPI.
struct Job {
  bool active = false;    ///< MPI is running, and is the kind that the probe was built for.
  bool threaded = false;  ///< MPI_THREAD_MULTIPLE.
  int rank = 0;
};
inline constinit Job job;
inline constinit pthread_mutex_t tables_mutex = PTHREAD_MUTEX_INITIALIZER;

/// Guards the tables of handles, if threads may call MPI at once. Never held across a call that
/// can block, nor while emitting.
class TablesLock {
 public:
  TablesLock() {
    if (job.threaded) pthread_mutex_lock(&tables_mutex);
  }
  TablesLock(const TablesLock&) = delete;
  TablesLock& operator=(const TablesLock&) = delete;
  ~TablesLock() {
    if (job.threaded) pthread_mutex_unlock(&tables_mutex);
  }
};

/// Relaxed, because any thread that interns the text gets the same id.
inline Symbol interned(std::atomic<std::uint32_t>& id, const char* text) {
  if (id.load(std::memory_order_relaxed) == 0) [[unlikely]] {
    id.store(telltale_symbol(text), std::memory_order_relaxed);
  }
  return {id.load(std::memory_order_relaxed)};
}

inline std::uint64_t bytes_in(std::int64_t count, MPI_Datatype type) {
  MPI_Count size = 0;
  if (count <= 0 || type == MPI_DATATYPE_NULL) return 0;
  PMPI_Type_size_x(type, &size);
  return size > 0 ? static_cast<std::uint64_t>(size) * static_cast<std::uint64_t>(count) : 0;
}

}  // namespace telltale::mpi
