!> Prints what it prints with gfortran, which `language.txt` has.
module shapes
   use, intrinsic :: iso_fortran_env, only: real64
   implicit none (type, external)
   private
   public :: shape, square, doubled, automatic
   type, abstract :: shape
   contains
      procedure(measure), deferred :: area
   end type shape
   abstract interface
      real function measure(this)
         import :: shape
         implicit none (type, external)
         class(shape), intent(in) :: this
      end function measure
   end interface
   type, extends(shape) :: square
      real, allocatable :: side
   contains
      procedure :: area
   end type square

contains

   real function area(this)
      class(square), intent(in) :: this
      area = this%side**2
   end function area

   complex(real64) function doubled(z)
      complex(real64), value :: z
      doubled = 2*z
   end function doubled

   !> Its array is larger than the stack.
   integer function automatic(n)
      integer, intent(in) :: n
      integer, volatile :: numbers(n)
      numbers = 1
      automatic = sum(numbers)
   end function automatic

end module shapes

program language
   use, intrinsic :: ieee_arithmetic, only: ieee_is_nan, ieee_value, ieee_quiet_nan, ieee_positive_inf
   use, intrinsic :: iso_fortran_env, only: int8, int16, int64, real64
   use omp_lib, only: omp_get_thread_num
   use shapes
   implicit none (type, external)
   class(shape), allocatable :: figure
   complex(real64), volatile :: z = (3, 4)
   complex, volatile :: w = (0, 2)
   real(real64), allocatable :: matrix(:, :)
   real(real64), volatile :: gaps(9)
   character(40) :: text
   real :: single
   integer :: i, total, unit

   print *, "sum", 42, -7_int8, 300_int16, huge(1_int64), .true., "a", "b"
   print *, 1.0, 0.5, 0.0, -123456.7, 1e-3, 1e9, 0.099999999
   print *, 1d0/3, 0d0, 1d16, 1d17, -2.5d-200, ieee_value(1d0, ieee_positive_inf), ieee_value(1.0, ieee_quiet_nan)
   print *, sqrt(z), abs(z), doubled(z), z**2, w/(1, 1), cmplx(1e-9, -1)
   print *, [(i*i, i=1, 12)]
   print "(i5.3, f8.2, es12.3, l2, 1x, a)", 7, 3.14159, 12345.678d0, ieee_is_nan(1.0), "end"
   print "(*(g0, 1x))", 1.5, -1e-3, 1d100, 0d0, 7, &
      nint([real(z)/2, -2.5d0, nearest(0.5d0, -aimag(z))]), nint(aimag(w)/4, int64)
   print *, max(real(z), aimag(z)), min(real(w), aimag(w)), real(z) > aimag(z)
   write (text, *) 12, 2.5
   read (text, *) i
   print *, "["//trim(text)//"]", i

   figure = square(3.0)
   matrix = reshape([(real(i, real64), i=1, 4)], [2, 2])
   print *, figure%area(), matmul(matrix, transpose(matrix)), maxloc(matrix), nint(2.5), sum([z, z])
   print *, automatic(4000000)

   gaps = [(real(modulo(7*i, 11) - 5, real64), i=1, size(gaps))]
   gaps([1, 2, 6, 9]) = ieee_value(1d0, ieee_quiet_nan)
   print *, maxval(gaps), minval(real(gaps)), maxval(gaps(:2)), minval(gaps(2:4)), maxval(gaps(:0)), minloc(gaps)
   print *, maxval(gaps, mask=gaps < 3), minval(reshape(gaps, [3, 3]), dim=1)

   call random_seed(size=total)
   call random_seed(put=[(37*i, i=1, total)])
   call random_number(matrix(1, :))
   call random_number(single)
   print *, matrix(1, :), single, dot_product([z, z], [z, z])

   total = 0
   !$omp parallel do reduction(+:total)
   do i = 1, 100
      total = total + i
   end do
   print *, total, omp_get_thread_num()

   open (newunit=unit, status="scratch", form="unformatted")
   write (unit) matrix
   rewind (unit)
   read (unit) matrix(:, 2)
   print *, matrix(:, 2)
end program language
