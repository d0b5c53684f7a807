// Non-blocking collectives are recorded as the calls that start them, and no more.
#include "wrapping.hpp"

namespace telltale::mpi {

TELLTALE_MPI_WRAPPER MPI_Ibarrier(MPI_Comm comm, MPI_Request* request) {
  const par::Call span(TELLTALE_MPI_NAME);
  return PMPI_Ibarrier(comm, request);
}

TELLTALE_MPI_WRAPPER MPI_Ibcast(void* data, int count, MPI_Datatype type, int root, MPI_Comm comm,
                                MPI_Request* request) {
  const par::Call span(TELLTALE_MPI_NAME);
  return PMPI_Ibcast(data, count, type, root, comm, request);
}

TELLTALE_MPI_WRAPPER MPI_Ireduce(const void* out, void* in, int count, MPI_Datatype type, MPI_Op op,
                                 int root, MPI_Comm comm, MPI_Request* request) {
  const par::Call span(TELLTALE_MPI_NAME);
  return PMPI_Ireduce(out, in, count, type, op, root, comm, request);
}

TELLTALE_MPI_WRAPPER MPI_Iallreduce(const void* out, void* in, int count, MPI_Datatype type,
                                    MPI_Op op, MPI_Comm comm, MPI_Request* request) {
  const par::Call span(TELLTALE_MPI_NAME);
  return PMPI_Iallreduce(out, in, count, type, op, comm, request);
}

TELLTALE_MPI_WRAPPER MPI_Igather(const void* out, int out_count, MPI_Datatype out_type, void* in,
                                 int in_count, MPI_Datatype in_type, int root, MPI_Comm comm,
                                 MPI_Request* request) {
  const par::Call span(TELLTALE_MPI_NAME);
  return PMPI_Igather(out, out_count, out_type, in, in_count, in_type, root, comm, request);
}

TELLTALE_MPI_WRAPPER MPI_Igatherv(const void* out, int out_count, MPI_Datatype out_type, void* in,
                                  const int* in_counts, const int* in_places, MPI_Datatype in_type,
                                  int root, MPI_Comm comm, MPI_Request* request) {
  const par::Call span(TELLTALE_MPI_NAME);
  return PMPI_Igatherv(out, out_count, out_type, in, in_counts, in_places, in_type, root, comm,
                       request);
}

TELLTALE_MPI_WRAPPER MPI_Iscatter(const void* out, int out_count, MPI_Datatype out_type, void* in,
                                  int in_count, MPI_Datatype in_type, int root, MPI_Comm comm,
                                  MPI_Request* request) {
  const par::Call span(TELLTALE_MPI_NAME);
  return PMPI_Iscatter(out, out_count, out_type, in, in_count, in_type, root, comm, request);
}

TELLTALE_MPI_WRAPPER MPI_Iscatterv(const void* out, const int* out_counts, const int* out_places,
                                   MPI_Datatype out_type, void* in, int in_count,
                                   MPI_Datatype in_type, int root, MPI_Comm comm,
                                   MPI_Request* request) {
  const par::Call span(TELLTALE_MPI_NAME);
  return PMPI_Iscatterv(out, out_counts, out_places, out_type, in, in_count, in_type, root, comm,
                        request);
}

TELLTALE_MPI_WRAPPER MPI_Iallgather(const void* out, int out_count, MPI_Datatype out_type, void* in,
                                    int in_count, MPI_Datatype in_type, MPI_Comm comm,
                                    MPI_Request* request) {
  const par::Call span(TELLTALE_MPI_NAME);
  return PMPI_Iallgather(out, out_count, out_type, in, in_count, in_type, comm, request);
}

TELLTALE_MPI_WRAPPER MPI_Iallgatherv(const void* out, int out_count, MPI_Datatype out_type,
                                     void* in, const int* in_counts, const int* in_places,
                                     MPI_Datatype in_type, MPI_Comm comm, MPI_Request* request) {
  const par::Call span(TELLTALE_MPI_NAME);
  return PMPI_Iallgatherv(out, out_count, out_type, in, in_counts, in_places, in_type, comm,
                          request);
}

TELLTALE_MPI_WRAPPER MPI_Ialltoall(const void* out, int out_count, MPI_Datatype out_type, void* in,
                                   int in_count, MPI_Datatype in_type, MPI_Comm comm,
                                   MPI_Request* request) {
  const par::Call span(TELLTALE_MPI_NAME);
  return PMPI_Ialltoall(out, out_count, out_type, in, in_count, in_type, comm, request);
}

TELLTALE_MPI_WRAPPER MPI_Ialltoallv(const void* out, const int* out_counts, const int* out_places,
                                    MPI_Datatype out_type, void* in, const int* in_counts,
                                    const int* in_places, MPI_Datatype in_type, MPI_Comm comm,
                                    MPI_Request* request) {
  const par::Call span(TELLTALE_MPI_NAME);
  return PMPI_Ialltoallv(out, out_counts, out_places, out_type, in, in_counts, in_places, in_type,
                         comm, request);
}

}  // namespace telltale::mpi
