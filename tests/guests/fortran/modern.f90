!> `mpi_f08`, on three ranks, with two children that they spawn.
module callbacks
   use mpi_f08
   use, intrinsic :: iso_c_binding, only: c_ptr, c_f_pointer
   use, intrinsic :: iso_fortran_env, only: real64
   implicit none (type, external)
   private
   public :: freed, add, query, release, cancel
   integer :: freed = 0

contains

   subroutine add(invec, inoutvec, len, datatype)
      type(c_ptr), value :: invec, inoutvec
      integer :: len
      type(MPI_Datatype) :: datatype
      complex(real64), pointer :: from(:), to(:)
      call c_f_pointer(invec, from, [len])
      call c_f_pointer(inoutvec, to, [len])
      if (datatype == MPI_DOUBLE_COMPLEX) to = to + from
   end subroutine add

   subroutine query(extra_state, status, ierror)
      integer(MPI_ADDRESS_KIND) :: extra_state
      type(MPI_Status) :: status
      integer :: ierror
      status%MPI_TAG = int(extra_state)
      ierror = MPI_SUCCESS
   end subroutine query

   subroutine release(extra_state, ierror)
      integer(MPI_ADDRESS_KIND) :: extra_state
      integer :: ierror
      freed = freed + int(extra_state)
      ierror = MPI_SUCCESS
   end subroutine release

   subroutine cancel(extra_state, complete, ierror)
      integer(MPI_ADDRESS_KIND) :: extra_state
      logical :: complete
      integer :: ierror
      ierror = merge(MPI_SUCCESS, int(extra_state), complete)
   end subroutine cancel

end module callbacks

program modern
   use, intrinsic :: iso_c_binding, only: c_ptr, c_f_pointer
   use, intrinsic :: iso_fortran_env, only: real64
   use callbacks
   use expectations
   use mpi_f08
   implicit none (type, external)
   type(MPI_Comm) :: parent, comm
   type(MPI_Op) :: op
   type(MPI_Request) :: request
   type(MPI_Status) :: status
   type(MPI_Win) :: window
   type(c_ptr) :: memory
   procedure(MPI_User_function), pointer :: operation => add
   integer(MPI_ADDRESS_KIND) :: attribute
   integer(MPI_COUNT_KIND) :: bytes
   integer, pointer :: shared(:)
   integer :: rank, key, dims(1), coords(1), received(3), i
   complex(real64) :: z
   logical :: flag, periods(1)
   character(200) :: word

   call MPI_Init()
   call MPI_Comm_rank(comm=MPI_COMM_WORLD, rank=rank)
   call MPI_Comm_get_parent(parent)
   if (parent /= MPI_COMM_NULL) then
      call get_command_argument(command_argument_count(), word)
      call MPI_Send(word, len(word), MPI_CHARACTER, 0, rank, parent)
      call MPI_Finalize()
      stop
   end if

   z = cmplx(rank, 1, real64)
   call MPI_Op_create(operation, .true., op)
   call MPI_Allreduce(MPI_IN_PLACE, z, 1_MPI_COUNT_KIND, MPI_DOUBLE_COMPLEX, op, MPI_COMM_WORLD)
   call MPI_Type_size(MPI_DOUBLE_COMPLEX, bytes)
   call MPI_Sizeof(z, i)
   call expect(z == (3, 3) .and. bytes == 16 .and. i == 16, "large counts")

   call MPI_Alltoallw([(rank, i=1, 3)], [1, 1, 1], [0, 4, 8], [(MPI_INTEGER, i=1, 3)], &
                      received, [1, 1, 1], [8, 4, 0], [(MPI_INTEGER, i=1, 3)], MPI_COMM_WORLD)
   call expect(all(received == [2, 1, 0]), "lists of datatypes")

   call MPI_Bcast(received(1:3:2), 2, MPI_INTEGER, 0, MPI_COMM_WORLD)
   call MPI_Allreduce(MPI_IN_PLACE, received(3:1:-2), 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
   call expect(all(received == [6, 1, 0]), "sections in blocking calls")

   call MPI_Cart_create(MPI_COMM_WORLD, 1, [3], [.true.], .false., comm)
   call MPI_Cart_get(comm, 1, dims, periods, coords)
   call MPI_Comm_set_name(comm, " ring  ")
   call MPI_Comm_get_name(comm, word, i)
   call expect(periods(1) .and. coords(1) == rank .and. word == " ring" .and. i == 5, "logicals and names")

   call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, key, 0_MPI_ADDRESS_KIND)
   call MPI_Comm_set_attr(comm, key, -2_MPI_ADDRESS_KIND**40)
   call MPI_Comm_dup((comm), comm)
   call MPI_Comm_get_attr(comm, key, attribute, flag)
   call expect(flag .and. attribute == -2_MPI_ADDRESS_KIND**40, "attributes")

   attribute = 5
   call MPI_Grequest_start(query, release, cancel, attribute, request)
   call MPI_Grequest_complete(request)
   call MPI_Wait(request, status)
   call expect(status%MPI_TAG == 5 .and. freed == 5 .and. request == MPI_REQUEST_NULL, "generalized requests")

   call MPI_Win_allocate(8_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, memory, window)
   call c_f_pointer(memory, shared, [2])
   call MPI_Win_get_attr(window, MPI_WIN_SIZE, attribute, flag)
   call MPI_Win_fence(assert=0, win=window)
   call MPI_Put(rank, 1, MPI_INTEGER, mod(rank + 1, 3), 1_MPI_ADDRESS_KIND, 1, MPI_INTEGER, window)
   call MPI_Win_fence(0, window)
   call expect(attribute == 8 .and. shared(2) == mod(rank + 2, 3), "windows")
   call MPI_Win_free(window)

   call MPIX_Comm_is_heterogeneous(MPI_COMM_WORLD, flag)
   call expect(.not. flag, "extensions")

   call get_command_argument(1, word)
   call MPI_Comm_spawn_multiple(2, [word, word], reshape([character(5) :: "a", " b c", "last", "", "", ""], [2, 3]), &
                                [1, 1], [MPI_INFO_NULL, MPI_INFO_NULL], 0, MPI_COMM_WORLD, comm, MPI_ERRCODES_IGNORE)
   do i = 0, merge(1, -1, rank == 0)
      call MPI_Recv(word, len(word), MPI_CHARACTER, i, i, comm, MPI_STATUS_IGNORE)
      call expect(word == merge("last", "b c ", i == 0), "arguments")
   end do

   if (rank == 0) print "(a)", "passed"
   call MPI_Finalize()
end program modern
