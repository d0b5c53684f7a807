// MPI's start and end. Ranks wait for each other in both, so they are recorded as collectives.
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "communicators.hpp"

namespace telltale::mpi {
namespace {

#ifdef OPEN_MPI
constexpr bool built_for_open_mpi = true;
#else
constexpr bool built_for_open_mpi = false;
#endif

/// Open MPI's handles mean nothing to MPICH and its kin, and the other way round.
bool library_fits() {
  static std::array<char, 8192> version;  // MPICH's limit, which is the greater.
  int length = 0;
  PMPI_Get_library_version(version.data(), &length);
  return (std::strstr(version.data(), "Open MPI") != nullptr) == built_for_open_mpi;
}

/// So that two runs in one trace keep their ranks apart.
void name_job() {
  for (const char* variable : {"PMIX_NAMESPACE", "PMI_KVSNAME"}) {
    const char* name = std::getenv(variable);
    if (name == nullptr) continue;
    telltale_set_property("job", name);
    return;
  }
}

int initialise(Symbol name, auto start) {
  probe::announce("mpi");
  const par::Collective span(name, next_part(world, par::Operation::other));
  const int result = start();
  if (result != MPI_SUCCESS) return result;
  if (!library_fits()) {
    std::fputs("telltale: the mpi probe was built for another MPI, so it records no messages\n",
               stderr);
    return result;
  }
  int level = MPI_THREAD_SINGLE;
  PMPI_Query_thread(&level);
  PMPI_Comm_rank(MPI_COMM_WORLD, &world.rank);
  PMPI_Comm_size(MPI_COMM_WORLD, &world.peer_count);
  job = {true, level == MPI_THREAD_MULTIPLE, world.rank};
  name_job();
  par::set_rank(static_cast<std::uint32_t>(world.rank));
  return result;
}

}  // namespace

TELLTALE_MPI_WRAPPER MPI_Init(int* count, char*** arguments) {
  return initialise(TELLTALE_MPI_NAME, [&] { return PMPI_Init(count, arguments); });
}

TELLTALE_MPI_WRAPPER MPI_Init_thread(int* count, char*** arguments, int wanted, int* given) {
  return initialise(TELLTALE_MPI_NAME,
                    [&] { return PMPI_Init_thread(count, arguments, wanted, given); });
}

// The program's callbacks may still communicate inside it, so it is numbered apart from them.
TELLTALE_MPI_WRAPPER MPI_Finalize() {
  const par::Collective span(TELLTALE_MPI_NAME, {.number = INT64_MAX});
  const int result = PMPI_Finalize();
  job.active = false;
  return result;
}

TELLTALE_MPI_WRAPPER MPI_Abort(MPI_Comm comm, int status) {
  const par::Call span(TELLTALE_MPI_NAME);
  return PMPI_Abort(comm, status);
}

}  // namespace telltale::mpi
