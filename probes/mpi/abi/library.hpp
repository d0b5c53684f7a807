// What the wrappers need of the program's MPI library, and what they share. The headers of this
// folder are parts of attach.cpp, and TELLTALE_MPI_FAMILY keeps its compilations apart.
#pragma once

#define OMPI_SKIP_MPICXX 1
#define MPICH_SKIP_MPICXX 1
#include <mpi.h>
#include <pthread.h>

#include <cstdlib>
#include <tuple>

#include "../function.hpp"

// Open MPI's constants are the addresses of variables, in a library that the probe does not link.
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) static_cast<type>(find_variable(#global))

namespace telltale::mpi::TELLTALE_MPI_FAMILY {

// clang-format off
#define TELLTALE_MPI_HELPERS(X)                                                                  \
  X(Cart_shift) X(Cartdim_get) X(Comm_group) X(Comm_rank) X(Comm_remote_group) X(Comm_size)      \
  X(Comm_test_inter) X(Dist_graph_neighbors) X(Dist_graph_neighbors_count) X(Error_class)        \
  X(Get_count) X(Get_elements_x) X(Graph_neighbors) X(Graph_neighbors_count) X(Group_free)       \
  X(Group_size) X(Group_translate_ranks) X(Query_thread) X(Request_free) X(Request_get_status)   \
  X(Start) X(Test_cancelled) X(Topo_test) X(Type_size_x)
// clang-format on

struct Library {
#define TELLTALE_MPI_POINTER(name) decltype(&PMPI_##name) name = nullptr;
  TELLTALE_MPI_HELPERS(TELLTALE_MPI_POINTER)
  MPI_Comm world = {};
  MPI_Comm no_communicator = {};
  MPI_Datatype byte = {};
  MPI_Datatype no_type = {};
  MPI_Request no_request = {};

  void bind() {
#define TELLTALE_MPI_FIND(name) \
  name = reinterpret_cast<decltype(name)>(find_function("PMPI_" #name));
    TELLTALE_MPI_HELPERS(TELLTALE_MPI_FIND)
    world = MPI_COMM_WORLD;
    no_communicator = MPI_COMM_NULL;
    byte = MPI_BYTE;
    no_type = MPI_DATATYPE_NULL;
    no_request = MPI_REQUEST_NULL;
  }
};
inline constinit Library library;

/// Written by MPI_Init, before any other thread may call MPI.
struct Job {
  bool active = false;    ///< Between MPI_Init and MPI_Finalize.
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

/// Says in the trace what the probe cannot see. Relaxed: the flag guards nothing else.
#define TELLTALE_MPI_DECLARE_ONCE(what, reason)        \
  do {                                                 \
    static constinit std::atomic_flag said;            \
    if (!said.test_and_set(std::memory_order_relaxed)) \
      telltale_set_property("coverage." what, reason); \
  } while (false)

/// Zeroed, for `std::free`. Null if there is no memory.
template <class Item>
Item* allocate(int count) {
  return static_cast<Item*>(std::calloc(count, sizeof(Item)));
}

/// The last argument is at `place` 0.
template <std::size_t place>
auto from_last(auto... arguments) {
  return std::get<sizeof...(arguments) - 1 - place>(std::tuple(arguments...));
}

/// MPICH's error codes hold more than their class.
inline bool has_class(int result, int wanted) {
  int found = result;
  if (result != MPI_SUCCESS) library.Error_class(result, &found);
  return found == wanted;
}

inline std::uint64_t bytes_in(std::int64_t count, MPI_Datatype type) {
  MPI_Count size = 0;
  if (count <= 0 || type == library.no_type) return 0;
  library.Type_size_x(type, &size);
  return size > 0 ? static_cast<std::uint64_t>(size) * static_cast<std::uint64_t>(count) : 0;
}

/// Of the first `parts` counts.
std::uint64_t bytes_in(int parts, const auto* counts, MPI_Datatype type) {
  std::int64_t total = 0;
  for (int i = 0; counts != nullptr && i < parts; ++i) total += counts[i];
  return bytes_in(total, type);
}

std::uint64_t bytes_in(int parts, const auto* counts, const MPI_Datatype* types) {
  std::uint64_t total = 0;
  for (int i = 0; counts != nullptr && types != nullptr && i < parts; ++i) {
    total += bytes_in(counts[i], types[i]);
  }
  return total;
}

}  // namespace telltale::mpi::TELLTALE_MPI_FAMILY
