/* Heat along a rod, a piece on each rank, with nothing of Telltale in it. One rank does its piece
 * several times over, so the others wait for it.
 *
 *   mpicc -O2 -o heat heat.c
 *   telltale record -o heat.tell --probe mpi -- mpirun -n 4 ./heat [SLOW_RANK [STEPS]]
 *   telltale profile heat.tell */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { cells = 100000, usual_sweeps = 4, slow_sweeps = 80, steps_between_checks = 10 };

/* Each has a neighbour's cell at either end. */
static double now[cells + 2];
static double next[cells + 2];

static void exchange_ends(int rank, int ranks) {
  const int left = rank > 0 ? rank - 1 : MPI_PROC_NULL;
  const int right = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;
  MPI_Request requests[4];
  MPI_Status statuses[4];
  MPI_Irecv(&now[0], 1, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Irecv(&now[cells + 1], 1, MPI_DOUBLE, right, 0, MPI_COMM_WORLD, &requests[1]);
  MPI_Isend(&now[1], 1, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, &requests[2]);
  MPI_Isend(&now[cells], 1, MPI_DOUBLE, right, 0, MPI_COMM_WORLD, &requests[3]);
  MPI_Waitall(4, requests, statuses);
}

static double sweep(void) {
  double heat = 0;
  for (int i = 1; i <= cells; ++i) next[i] = now[i] + 0.25 * (now[i - 1] - 2 * now[i] + now[i + 1]);
  for (int i = 1; i <= cells; ++i) heat += now[i] = next[i];
  return heat;
}

int main(int argc, char** argv) {
  int rank = 0;
  int ranks = 0;
  double total = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const long slow_rank = argc > 1 ? strtol(argv[1], NULL, 10) : 2;
  const long steps = argc > 2 ? strtol(argv[2], NULL, 10) : 100;

  for (int i = 1; i <= cells; ++i) now[i] = 100 + 10 * rank;
  for (long step = 1; step <= steps; ++step) {
    double heat = 0;
    exchange_ends(rank, ranks);
    for (int i = rank == slow_rank ? slow_sweeps : usual_sweeps; i > 0; --i) heat = sweep();
    if (step % steps_between_checks == 0) {
      MPI_Allreduce(&heat, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
  }
  if (rank == 0) printf("mean temperature %.3f\n", total / cells / ranks);
  MPI_Finalize();
  return 0;
}
