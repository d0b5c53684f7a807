// Usage: mpi_probe.sh TOOL mpi_probe_bench [ROUNDS]
// What the probe adds to a call. One rank talks to itself, so that nothing waits, in turn through
// MPI_, which the probe records, and through PMPI_, which it does not see.
#include <mpi.h>

#include <array>
#include <cstdlib>

#include "../recorder/measure.hpp"

namespace {

using namespace telltale::bench;

struct Library {
  decltype(&MPI_Send) send;
  decltype(&MPI_Recv) receive;
  decltype(&MPI_Isend) start_send;
  decltype(&MPI_Irecv) start_receive;
  decltype(&MPI_Waitall) wait;
  decltype(&MPI_Allreduce) reduce;
};
const Library probed{MPI_Send, MPI_Recv, MPI_Isend, MPI_Irecv, MPI_Waitall, MPI_Allreduce};
const Library bare{PMPI_Send, PMPI_Recv, PMPI_Isend, PMPI_Irecv, PMPI_Waitall, PMPI_Allreduce};

void compare(const std::string& name, long rounds, int calls, auto round) {
  const auto nanoseconds = [&](const Library& library, clockid_t clock) {
    return 1e9 / static_cast<double>(rounds * calls) * seconds_in(clock, [&] {
             for (long i = 0; i < rounds; ++i) round(library);
           });
  };
  const auto added = [&](clockid_t clock) {
    return median_of(7, [&] { return nanoseconds(probed, clock) - nanoseconds(bare, clock); });
  };
  show(name + ": added to a call", added(CLOCK_THREAD_CPUTIME_ID), "ns", Bound::at_most, 60);
  show("  with the drain thread's CPU", added(CLOCK_PROCESS_CPUTIME_ID), "ns");
  show("  the bare call", nanoseconds(bare, CLOCK_THREAD_CPUTIME_ID), "ns");
}

}  // namespace

int main(int count, char** arguments) {
  const long rounds = count > 1 ? std::atol(arguments[1]) : 200'000;
  MPI_Init(nullptr, nullptr);
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &part);
  double out = 1;
  double in = 0;
  compare("Send, Recv", rounds, 2, [&](const Library& mpi) {
    mpi.send(&out, 1, MPI_DOUBLE, 0, 1, MPI_COMM_WORLD);
    mpi.receive(&in, 1, MPI_DOUBLE, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  });
  compare("Irecv, Isend, Waitall", rounds, 3, [&](const Library& mpi) {
    std::array<MPI_Request, 2> requests{};
    mpi.start_receive(&in, 1, MPI_DOUBLE, MPI_ANY_SOURCE, 1, part, &requests[0]);
    mpi.start_send(&out, 1, MPI_DOUBLE, 0, 1, part, &requests[1]);
    mpi.wait(2, requests.data(), MPI_STATUSES_IGNORE);
  });
  compare("Allreduce", rounds, 1, [&](const Library& mpi) {
    mpi.reduce(&out, &in, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  });
  MPI_Finalize();
}
