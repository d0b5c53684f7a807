/* Four ranks that use what the probe covers. Each message carries its sender's rank in the job, and
 * the receiver prints "got SENDER RECEIVER BYTES": an account that owes nothing to the probe. Where
 * the order matters, the sizes differ. With "die", rank 1 is killed part of the way through. */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { ranks = 4, most = 128, many = 70, threads = 3 };

static int rank;
static int left;
static int right;
static int out[most];
static int in[many][most];

static void got(const int* data, int count) {
  printf("got %d %d %d\n", data[0], rank, count * (int)sizeof(int));
  fflush(stdout);
}

static void got_by(const int* data, const MPI_Status* status) {
  int count = 0;
  MPI_Get_count(status, MPI_INT, &count);
  got(data, count);
}

static void ring(MPI_Comm comm, int count, int tag) {
  int place = 0;
  int size = 0;
  int data[most];
  MPI_Status status;
  MPI_Comm_rank(comm, &place);
  MPI_Comm_size(comm, &size);
  MPI_Sendrecv(out, count, MPI_INT, (place + 1) % size, tag, data, most, MPI_INT, MPI_ANY_SOURCE,
               tag, comm, &status);
  got_by(data, &status);
}

static void blocking(void) {
  MPI_Status status;
  MPI_Message message;
  MPI_Request request;
  MPI_Send(out, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
  MPI_Recv(in[0], 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  for (int i = 1; i <= 3; ++i) MPI_Send(out, i, MPI_INT, right, 1, MPI_COMM_WORLD);
  MPI_Mprobe(left, 1, MPI_COMM_WORLD, &message, &status);
  MPI_Recv(in[0], most, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  got(in[0], 2);
  MPI_Mrecv(in[0], most, MPI_INT, &message, &status);
  got_by(in[0], &status);
  for (int found = 0; !found;) MPI_Improbe(left, 1, MPI_COMM_WORLD, &found, &message, &status);
  MPI_Imrecv(in[0], most, MPI_INT, &message, &request);
  MPI_Wait(&request, &status);
  got_by(in[0], &status);
}

/* The requests stand in the opposite order to that in which they are posted. */
static void post(MPI_Request* requests) {
  for (int i = many - 1; i >= 0; --i) {
    MPI_Irecv(in[i], most, MPI_INT, i % 2 ? left : MPI_ANY_SOURCE, 2, MPI_COMM_WORLD, &requests[i]);
  }
  for (int i = many - 1; i >= 0; --i) MPI_Send(out, i + 1, MPI_INT, right, 2, MPI_COMM_WORLD);
}

static void complete(int way, MPI_Request* requests) {
  int done = 0;
  int index = 0;
  int indices[many];
  switch (way) {
    case 0:
      MPI_Waitall(many, requests, MPI_STATUSES_IGNORE);
      break;
    case 1:
      while (!done) MPI_Testall(many, requests, &done, MPI_STATUSES_IGNORE);
      break;
    case 2:
      while (index != MPI_UNDEFINED) MPI_Waitany(many, requests, &index, MPI_STATUS_IGNORE);
      break;
    case 3:
      while (!done || index != MPI_UNDEFINED)
        MPI_Testany(many, requests, &index, &done, MPI_STATUS_IGNORE);
      break;
    case 4:
      while (done != MPI_UNDEFINED)
        MPI_Waitsome(many, requests, &done, indices, MPI_STATUSES_IGNORE);
      break;
    case 5:
      while (done != MPI_UNDEFINED)
        MPI_Testsome(many, requests, &done, indices, MPI_STATUSES_IGNORE);
      break;
    default:
      for (; index < many; index += done) MPI_Test(&requests[index], &done, MPI_STATUS_IGNORE);
  }
}

static void non_blocking(void) {
  MPI_Request requests[many];
  for (int way = 0; way < 7; ++way) {
    post(requests);
    complete(way, requests);
    for (int i = 0; i < many; ++i) got(in[i], i + 1);
  }
  MPI_Irecv(in[0], most, MPI_INT, left, 3, MPI_COMM_WORLD, &requests[0]);
  MPI_Cancel(&requests[0]);
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);

  MPI_Recv_init(in[0], most, MPI_INT, left, 4, MPI_COMM_WORLD, &requests[0]);
  MPI_Ssend_init(out, 9, MPI_INT, right, 4, MPI_COMM_WORLD, &requests[1]);
  for (int i = 0; i < 3; ++i) {
    MPI_Startall(2, requests);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE); /* Inactive by now. */
    got(in[0], 9);
  }
  MPI_Request_free(&requests[0]);
  MPI_Request_free(&requests[1]);
}

/* None of these may put the message that follows it one place out. */
static void mishaps(void) {
  MPI_Request requests[2];
  MPI_Status statuses[2];
  int cancelled = 0;
  MPI_Irecv(in[1], most, MPI_INT, MPI_ANY_SOURCE, 8, MPI_COMM_WORLD, &requests[0]);
  MPI_Request_free(&requests[0]);
  MPI_Irecv(in[2], most, MPI_INT, left, 8, MPI_COMM_WORLD, &requests[0]);
  MPI_Cancel(&requests[0]);
  MPI_Request_free(&requests[0]);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Isend(out, 17, MPI_INT, right, 8, MPI_COMM_WORLD, &requests[0]);
  MPI_Request_free(&requests[0]);
  ring(MPI_COMM_WORLD, 18, 8);
  got(&left, 17);

  MPI_Isend(out, 19, MPI_INT, right, 9, MPI_COMM_WORLD, &requests[0]);
  MPI_Cancel(&requests[0]);
  MPI_Wait(&requests[0], &statuses[0]);
  MPI_Test_cancelled(&statuses[0], &cancelled);
  MPI_Sendrecv_replace(&cancelled, 1, MPI_INT, right, 10, left, 10, MPI_COMM_WORLD, &statuses[0]);
  got(&left, 1);
  if (!cancelled) {
    MPI_Recv(in[0], most, MPI_INT, left, 9, MPI_COMM_WORLD, &statuses[0]);
    got_by(in[0], &statuses[0]);
  }
  ring(MPI_COMM_WORLD, 20, 9);

  /* Receives that fail for want of room have still taken their messages. */
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  for (int i = 0; i < 2; ++i) MPI_Send(out, 21, MPI_INT, right, 11, MPI_COMM_WORLD);
  if (MPI_Recv(in[0], 1, MPI_INT, left, 11, MPI_COMM_WORLD, &statuses[0]) != MPI_SUCCESS) {
    got(&left, 21);
  }
  MPI_Irecv(in[0], 1, MPI_INT, left, 11, MPI_COMM_WORLD, &requests[0]);
  /* Not MPI_Waitall, in which Open MPI 4.1 hangs on such a request if threads are allowed. */
  int done = 0;
  while (MPI_Testall(1, requests, &done, MPI_STATUSES_IGNORE) == MPI_SUCCESS && !done) continue;
  got(&left, 21);
  ring(MPI_COMM_WORLD, 22, 11);
}

static void new_in_mpi_4(void) {
#if MPI_VERSION >= 4
  MPI_Request request;
  MPI_Status status;
  MPI_Send_c(out, 23, MPI_INT, right, 12, MPI_COMM_WORLD);
  MPI_Recv_c(in[0], most, MPI_INT, left, 12, MPI_COMM_WORLD, &status);
  got_by(in[0], &status);
  MPI_Isendrecv(out, 24, MPI_INT, right, 12, in[0], 24, MPI_INT, left, 12, MPI_COMM_WORLD,
                &request);
  MPI_Wait(&request, &status);
  got(in[0], 24);
  ring(MPI_COMM_WORLD, 25, 12);
#endif
}

/* MPI_Finalize calls this, so its calls are inside another. */
static int farewell(MPI_Comm comm, int key, void* value, void* state) {
  (void)comm, (void)key, (void)value, (void)state;
  ring(MPI_COMM_WORLD, 26, 13);
  return MPI_SUCCESS;
}

static void communicators(void) {
  MPI_Comm half;
  MPI_Comm across;
  MPI_Comm twins[2];
  MPI_Request request;
  MPI_Status status;
  int place = 0;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
  ring(half, 11, 5);
  ring(MPI_COMM_SELF, 12, 5);
  MPI_Comm_rank(half, &place);
  MPI_Bcast(in[0], 13, MPI_INT, 0, half);

  MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 3 - rank % 2, 6, &across);
  MPI_Sendrecv(out, 14, MPI_INT, place, 5, in[0], most, MPI_INT, place, 5, across, &status);
  got_by(in[0], &status);
  MPI_Comm_free(&across);
  MPI_Comm_free(&half);

  /* Alike in all but the communicator, and one is freed with its receive pending. */
  for (int i = 0; i < 2; ++i) MPI_Comm_dup(MPI_COMM_WORLD, &twins[i]);
  MPI_Irecv(in[1], most, MPI_INT, left, 7, twins[1], &request);
  for (int i = 0; i < 2; ++i) MPI_Send(out, 15 + i, MPI_INT, right, 7, twins[i]);
  MPI_Recv(in[0], most, MPI_INT, left, 7, twins[0], &status);
  got_by(in[0], &status);
  for (int i = 0; i < 2; ++i) MPI_Comm_free(&twins[i]);
  MPI_Wait(&request, &status);
  got_by(in[1], &status);
}

static void collectives(void) {
  const int counts[ranks] = {1, 2, 3, 4};
  const int places[ranks] = {0, 1, 3, 6};
  const int root = rank == 2;
  MPI_Allreduce(MPI_IN_PLACE, in[0], 5, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  MPI_Reduce(out, in[0], 6, MPI_INT, MPI_SUM, 2, MPI_COMM_WORLD);
  MPI_Gatherv(out, rank + 1, MPI_INT, in[0], root ? counts : NULL, root ? places : NULL,
              root ? MPI_INT : MPI_DATATYPE_NULL, 2, MPI_COMM_WORLD);
  MPI_Scatter(out, 2, root ? MPI_INT : MPI_DATATYPE_NULL, in[0], 2, MPI_INT, 2, MPI_COMM_WORLD);
  MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in[0], 3, MPI_INT, MPI_COMM_WORLD);
  MPI_Alltoall(out, 2, MPI_INT, in[0], 2, MPI_INT, MPI_COMM_WORLD);
}

static void* converse(void* tag) {
  for (int i = 1; i <= 5; ++i) ring(MPI_COMM_WORLD, i, *(int*)tag);
  return NULL;
}

static void in_threads(void) {
  pthread_t workers[threads];
  int tags[threads] = {20, 21, 22};
  for (int i = 0; i < threads; ++i) pthread_create(&workers[i], NULL, converse, &tags[i]);
  for (int i = 0; i < threads; ++i) pthread_join(workers[i], NULL);
}

int main(int argc, char** argv) {
  int level = 0;
  int key = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  left = (rank + ranks - 1) % ranks;
  right = (rank + 1) % ranks;
  out[0] = rank;
  blocking();
  MPI_Barrier(MPI_COMM_WORLD);
  if (argc > 1 && strcmp(argv[1], "die") == 0 && rank == 1) kill(getpid(), SIGKILL);
  non_blocking();
  mishaps();
  new_in_mpi_4();
  communicators();
  collectives();
  if (level == MPI_THREAD_MULTIPLE) in_threads();
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, farewell, &key, NULL);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
  MPI_Finalize();
  return 0;
}
