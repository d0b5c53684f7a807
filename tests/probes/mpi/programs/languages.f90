! Two ranks. Through each of the three bindings, and through C, rank 0 sends one message of its own
! size, rank 1 receives it with a request, and both take part in an all-reduce.
subroutine by_header(rank)
  include 'mpif.h'
  integer :: rank, request, error, values(1)
  values = 0
  request = MPI_REQUEST_NULL
  if (rank == 0) call MPI_Send(values, 1, MPI_INTEGER, 1, 0, MPI_COMM_WORLD, error)
  if (rank == 1) call MPI_Irecv(values, 1, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, request, error)
  call MPI_Wait(request, MPI_STATUS_IGNORE, error)
  call MPI_Allreduce(MPI_IN_PLACE, values, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
end

subroutine by_module(rank)
  use mpi
  integer :: rank, request, error, values(2)
  values = 0
  request = MPI_REQUEST_NULL
  if (rank == 0) call MPI_Send(values, 2, MPI_INTEGER, 1, 0, MPI_COMM_WORLD, error)
  if (rank == 1) call MPI_Irecv(values, 2, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, request, error)
  call MPI_Wait(request, MPI_STATUS_IGNORE, error)
  call MPI_Allreduce(MPI_IN_PLACE, values, 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
end

program languages
  use mpi_f08
  interface
    subroutine by_c(rank) bind(c)
      use iso_c_binding
      integer(c_int), value :: rank
    end
  end interface
  integer :: rank, values(3)
  type(MPI_Request) :: request
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call by_header(rank)
  call by_module(rank)
  values = 0
  request = MPI_REQUEST_NULL
  if (rank == 0) call MPI_Send(values, 3, MPI_INTEGER, 1, 0, MPI_COMM_WORLD)
  if (rank == 1) call MPI_Irecv(values, 3, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, request)
  call MPI_Wait(request, MPI_STATUS_IGNORE)
  call MPI_Allreduce(MPI_IN_PLACE, values, 3, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
  call by_c(rank)
  call MPI_Finalize()
end
