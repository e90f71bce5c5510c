!> Array sections with gaps, as the buffers of every kind of operation, on three ranks.
program sections
   use expectations
   use mpi
   implicit none (type, external)
   integer :: grid(6, 5), original(6, 5), flat(15), requests(2), status(MPI_STATUS_SIZE)
   integer :: rank, ierror, i, count, window, file
   integer, volatile :: exposed(5)
   character(3) :: words(4)

   call MPI_Init(ierror)
   call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
   original = reshape([(i, i=1, 30)], [6, 5])

   ! Seven elements end in the middle of a column, and the columns go backwards.
   call reset()
   call MPI_Isend(original(1:6:2, 5:1:-1), 7, MPI_INTEGER, 0, 0, MPI_COMM_SELF, requests(1), ierror)
   call MPI_Irecv(grid(2:3, :), 10, MPI_INTEGER, 0, 0, MPI_COMM_SELF, requests(2), ierror)
   call MPI_Wait(requests(2), status, ierror)
   call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, ierror)
   call MPI_Get_count(status, MPI_INTEGER, count, ierror)
   call expect(count == 7 .and. all(pack(grid, grid /= 0) == [25, 27, 29, 19, 21, 23, 13]), "messages")
   call expect(all(grid(2, :) == [25, 29, 21, 13, 0]), "places")

   words = ["abc", "def", "ghi", "jkl"]
   call MPI_Irecv(words(2:4:2), 5, MPI_CHARACTER, 0, 0, MPI_COMM_SELF, requests(1), ierror)
   call MPI_Send("12345", 5, MPI_CHARACTER, 0, 0, MPI_COMM_SELF, ierror)
   call MPI_Wait(requests(1), MPI_STATUS_IGNORE, ierror)
   call expect(all(words == ["abc", "123", "ghi", "45l"]), "strings")

   call reset()
   call MPI_Allreduce(original(1, :), grid(2, :), 5, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierror)
   call MPI_Iallgather(original(rank + 1, 1:2), 2, MPI_INTEGER, flat(1:15:2), 2, MPI_INTEGER, MPI_COMM_WORLD, &
                       requests(1), ierror)
   call MPI_Wait(requests(1), MPI_STATUS_IGNORE, ierror)
   call expect(all(grid(2, :) == 3*original(1, :)) .and. sum(grid) == sum(grid(2, :)), "blocking")
   call expect(all(flat(1:12) == [1, 0, 7, 0, 2, 0, 8, 0, 3, 0, 9, 0]), "nonblocking")

   call reset()
   call MPI_Allreduce_init(grid(1, :), grid(3, :), 5, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &
                           requests(1), ierror)
   do i = 1, 2
      grid(1, :) = i
      call MPI_Start(requests(1), ierror)
      call MPI_Wait(requests(1), MPI_STATUS_IGNORE, ierror)
      call expect(all(grid(3, :) == 3*i), "persistent")
   end do
   call MPI_Request_free(requests(1), ierror)

   call MPI_Win_create(exposed, 20_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, window, ierror)
   call MPI_Win_fence(0, window, ierror)
   call MPI_Put(original(4, :), 5, MPI_INTEGER, mod(rank + 1, 3), 0_MPI_ADDRESS_KIND, 5, MPI_INTEGER, window, ierror)
   call MPI_Win_fence(0, window, ierror)
   call expect(all(exposed == original(4, :)), "one-sided")
   call MPI_Win_free(window, ierror)

   call reset()
   call MPI_File_open(MPI_COMM_SELF, "section"//achar(48 + rank)//"  ", MPI_MODE_CREATE + MPI_MODE_RDWR, &
                      MPI_INFO_NULL, file, ierror)
   call MPI_File_write_all_begin(file, original(5, :), 5, MPI_INTEGER, ierror)
   call MPI_File_write_all_end(file, original(5, :), status, ierror)
   call MPI_File_iread_at(file, 0_MPI_OFFSET_KIND, grid(6, :), 5, MPI_INTEGER, requests(1), ierror)
   call MPI_Wait(requests(1), MPI_STATUS_IGNORE, ierror)
   call MPI_File_close(file, ierror)
   call expect(all(grid(6, :) == original(5, :)), "files")

   call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN, ierror)
   call MPI_Irecv(grid(1, :), 6, MPI_INTEGER, 0, 0, MPI_COMM_SELF, requests(1), ierror)
   call expect(ierror == MPI_ERR_COUNT, "more than the section holds")
   call MPI_Win_create(grid(1, :), 20_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_SELF, window, ierror)
   call expect(ierror == MPI_ERR_BUFFER, "a window with gaps")

   if (rank == 0) print "(a)", "passed"
   call MPI_Finalize(ierror)

contains

   subroutine reset()
      grid = 0
      flat = 0
   end subroutine reset

end program sections
