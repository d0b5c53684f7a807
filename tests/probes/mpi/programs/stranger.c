/* A plug-in for loader.c that is its own MPI library, of no family that the probe knows. */
int PMPI_Init(int* argc, char*** argv) { return argc == 0 && argv == 0 ? 0 : 1; }
int PMPI_Barrier(long comm) { return (int)comm + 1; }
int MPI_Init(int* argc, char*** argv) __attribute__((weak, alias("PMPI_Init")));
int MPI_Barrier(long comm) __attribute__((weak, alias("PMPI_Barrier")));

int solve(void) { return MPI_Init(0, 0) == 0 && MPI_Barrier(41) == 42 ? 0 : 1; }
