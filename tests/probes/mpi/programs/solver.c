/* The C part of languages.f90, and a plug-in for loader.c. */
#include <mpi.h>
#include <stddef.h>

void by_c(int rank) {
  int values[4] = {0};
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 0) MPI_Send(values, 4, MPI_INT, 1, 0, MPI_COMM_WORLD);
  if (rank == 1) MPI_Irecv(values, 4, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Allreduce(MPI_IN_PLACE, values, 4, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

int solve(void) {
  int rank = 0;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  by_c(rank);
  return MPI_Finalize();
}
