// Usage: mpi_probe.sh TOOL mpi_probe_bench [ROUNDS]
// What the probe adds to a call. One rank talks to itself, so that nothing waits, in turn through
// the probe and straight to the library.
#include <dlfcn.h>
#include <mpi.h>

#include <array>
#include <cstdlib>
#include <string>
#include <vector>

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

/// The probe leaves MPI_Comm_rank alone, so that leads to the library itself.
Library find_bare() {
  Dl_info owner{};
  dladdr(dlsym(RTLD_NEXT, "PMPI_Comm_rank"), &owner);
  void* const library = dlopen(owner.dli_fname, RTLD_NOW | RTLD_NOLOAD);
  const auto find = [&]<class Function>(Function*, const char* name) {
    return reinterpret_cast<Function*>(dlsym(library, name));
  };
  return {find(MPI_Send, "PMPI_Send"),       find(MPI_Recv, "PMPI_Recv"),
          find(MPI_Isend, "PMPI_Isend"),     find(MPI_Irecv, "PMPI_Irecv"),
          find(MPI_Waitall, "PMPI_Waitall"), find(MPI_Allreduce, "PMPI_Allreduce")};
}

void compare(const std::string& name, long rounds, int calls, auto round) {
  const Library bare = find_bare();
  const auto each_call = [&](const Library& library) {
    return nanoseconds_each(rounds, [&](long) { round(library); }) / calls;
  };
  std::vector<double> added;
  std::vector<double> floors;
  for (int turn = 0; turn < 9; ++turn) {
    added.push_back(each_call(probed) - each_call(bare));
    floors.push_back(added.back() / floor_nanoseconds(rounds));
  }
  show(name + ": added to a call", median(floors), "floors", Bound::at_most, 4);
  show("  that is", median(added), "ns");
  show("  the bare call", each_call(bare), "ns");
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
