/* Three ranks. In each round rank 1 comes late, and rank 0 waits for it in another way. A barrier
 * begins each round. Rank 0 prints "NUMBER NAME LATE_BY" for each, by the monotonic clock. */
#include <mpi.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { large = 1 << 20, most_rounds = 16, delay_us = 150000 };

static int rank;
static char out[large];
static char in[large];
static MPI_Comm world;
static MPI_Comm line;
static MPI_Win window;
static MPI_File file;
static MPI_Group partner;
static MPI_Request request;
static int rounds;
static const char* names[most_rounds];
static long long came[most_rounds];

static void start_large_send(void) {
  if (rank == 0) MPI_Isend(out, large, MPI_BYTE, 1, 0, world, &request);
  if (rank == 1) MPI_Recv(in, large, MPI_BYTE, 0, 0, world, MPI_STATUS_IGNORE);
}

static void isend(void) {
  start_large_send();
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void isend_among_others(void) {
  MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  if (rank == 0) MPI_Isend(out, 1, MPI_BYTE, 2, 0, world, &requests[0]);
  if (rank == 2) MPI_Irecv(in, 1, MPI_BYTE, 0, 0, world, &requests[0]);
  start_large_send();
  requests[1] = request;
  request = MPI_REQUEST_NULL;
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

/* The send may be over long before the receiver waits for it. */
static void late_posting(void) {
  if (rank == 0) MPI_Send(out, large, MPI_BYTE, 1, 0, world);
  if (rank != 1) return;
  MPI_Irecv(in, large, MPI_BYTE, 0, 0, world, &request);
  usleep(delay_us / 4);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void persistent_send(void) {
  if (rank == 2) return;
  if (rank == 0) MPI_Ssend_init(out, 1, MPI_BYTE, 1, 0, world, &request);
  if (rank == 1) MPI_Recv_init(in, 1, MPI_BYTE, 0, 0, world, &request);
  MPI_Start(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Request_free(&request);
}

static void iallreduce(void) {
  MPI_Iallreduce(out, in, 1, MPI_INT, MPI_SUM, world, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

#if MPI_VERSION >= 4
static MPI_Request persistent;

static void persistent_allreduce(void) {
  MPI_Start(&persistent);
  MPI_Wait(&persistent, MPI_STATUS_IGNORE);
}
#endif

static void ibcast(void) {
  MPI_Ibcast(in, 1, MPI_INT, 1, world, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void neighbours(void) { MPI_Neighbor_alltoall(out, 1, MPI_INT, in, 1, MPI_INT, line); }

static void ineighbours(void) {
  MPI_Ineighbor_allgather(out, 1, MPI_INT, in, 1, MPI_INT, line, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void exposure(void) {
  if (rank == 0) {
    MPI_Win_post(partner, 0, window);
    MPI_Win_wait(window);
  } else if (rank == 1) {
    MPI_Win_start(partner, 0, window);
    MPI_Put(out, 1, MPI_BYTE, 0, 0, 1, MPI_BYTE, window);
    MPI_Win_complete(window);
  }
}

static void fence(void) { MPI_Win_fence(0, window); }

static void view(void) { MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL); }

static void write_all(void) {
  MPI_File_write_ordered(file, out, 8, MPI_BYTE, MPI_STATUS_IGNORE);
  MPI_File_write_at_all(file, 64 + 8 * rank, out, 8, MPI_BYTE, MPI_STATUS_IGNORE);
}

static long long now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void play(const char* name, void (*round)(void)) {
  MPI_Barrier(world);
  if (rank == 1) usleep(delay_us);
  names[rounds] = name;
  came[rounds++] = now();
  round();
}

static void report(void) {
  long long late[most_rounds];
  if (rank == 1) MPI_Send(came, rounds, MPI_LONG_LONG, 0, 1, world);
  if (rank != 0) return;
  MPI_Recv(late, rounds, MPI_LONG_LONG, 1, 1, world, MPI_STATUS_IGNORE);
  for (int i = 0; i < rounds; ++i) printf("%d %s %lld\n", i, names[i], late[i] - came[i]);
}

int main(int argc, char** argv) {
  const int size = 3;
  const int periodic = 0;
  void* base = NULL;
  MPI_Group all;
  MPI_Init(&argc, &argv);
  world = MPI_COMM_WORLD;
  request = MPI_REQUEST_NULL;
  MPI_Comm_rank(world, &rank);
  const int other = rank == 0;
  MPI_Comm_group(world, &all);
  MPI_Group_incl(all, 1, &other, &partner);
  MPI_Cart_create(world, 1, &size, &periodic, 0, &line);
  MPI_Win_allocate(64, 1, MPI_INFO_NULL, world, &base, &window);
  MPI_File_open(world, argv[1], MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  play("isend", isend);
  play("isend_among_others", isend_among_others);
  play("late_posting", late_posting);
  play("persistent_send", persistent_send);
  play("iallreduce", iallreduce);
#if MPI_VERSION >= 4
  MPI_Allreduce_init(out, in, 1, MPI_INT, MPI_SUM, world, MPI_INFO_NULL, &persistent);
  for (int i = 0; i < 2; ++i) play("persistent_allreduce", persistent_allreduce);
  MPI_Request_free(&persistent);
#endif
  play("ibcast", ibcast);
  play("neighbours", neighbours);
  play("ineighbours", ineighbours);
  play("exposure", exposure);
  play("fence", fence);
  play("view", view);
  play("write_all", write_all);
  MPI_Barrier(world);
  report();
  MPI_File_close(&file);
  MPI_Win_free(&window);
  MPI_Finalize();
  return 0;
}
