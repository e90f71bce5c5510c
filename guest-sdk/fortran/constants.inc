! The constants that C's header has no numbers for. This file is both
! fixed form and free form, since it is a part of mpif.h.
      integer, parameter :: MPI_INTEGER_KIND = 4
      integer, parameter :: MPI_ADDRESS_KIND = 8
      integer, parameter :: MPI_OFFSET_KIND = 8
      integer, parameter :: MPI_COUNT_KIND = 8
      integer, parameter :: MPI_STATUS_SIZE = 8
      integer, parameter :: MPI_SOURCE = 1, MPI_TAG = 2, MPI_ERROR = 3
! The library knows these by their addresses.
      integer(4) :: MPI_BOTTOM, MPI_IN_PLACE, MPI_BUFFER_AUTOMATIC
      integer(4) :: MPI_UNWEIGHTED(1), MPI_WEIGHTS_EMPTY(1)
      integer(4) :: MPI_ERRCODES_IGNORE(1)
      character :: MPI_ARGV_NULL(1), MPI_ARGVS_NULL(1, 1)
      common /wasmpi_addresses/ MPI_BOTTOM, MPI_IN_PLACE
      common /wasmpi_addresses/ MPI_BUFFER_AUTOMATIC, MPI_UNWEIGHTED
      common /wasmpi_addresses/ MPI_WEIGHTS_EMPTY, MPI_ERRCODES_IGNORE
      common /wasmpi_no_arguments/ MPI_ARGV_NULL, MPI_ARGVS_NULL
      common /wasmpi_ignored/ MPI_STATUS_IGNORE, MPI_STATUSES_IGNORE
      interface
         subroutine MPI_Sizeof(x, size, ierror)
            type(*), intent(in) :: x(..)
            integer, intent(out) :: size
            integer, optional, intent(out) :: ierror
         end subroutine MPI_Sizeof
         subroutine MPI_F_sync_reg(buf)
!dir$ ignore_tkr(tkrc) buf
            integer :: buf(*)
         end subroutine MPI_F_sync_reg
      end interface
