!> Loops as Fortran programs have them. Each takes a number of items, and says whether its answer is right.
module kernels
   use, intrinsic :: iso_c_binding, only: c_bool, c_int
   use, intrinsic :: iso_fortran_env, only: int64, real64
   implicit none (type, external)
   private

   type :: particle
      real(real64) :: place(3), speed(3), mass
   end type particle

contains

   subroutine relax(before, after)
      real(real64), intent(in) :: before(:, :, :)
      real(real64), intent(inout) :: after(:, :, :)
      integer :: i, j, k
      do k = 2, size(before, 3) - 1
         do j = 2, size(before, 2) - 1
            do i = 2, size(before, 1) - 1
               after(i, j, k) = (before(i - 1, j, k) + before(i + 1, j, k) + before(i, j - 1, k) &
                                 + before(i, j + 1, k) + before(i, j, k - 1) + before(i, j, k + 1))*0.125_real64
            end do
         end do
      end do
   end subroutine relax

   logical(c_bool) function assumed_shape(items) bind(c, name="fortran_assumed_shape")
      integer(c_int), value :: items
      real(real64), allocatable, save :: a(:, :, :), b(:, :, :)
      integer :: n
      n = nint(items**(1.0/3))
      if (.not. allocated(a)) allocate (a(n, n, n), b(n, n, n), source=1.0_real64)
      call relax(a, b)
      assumed_shape = b(2, 2, 2) == 0.75_real64
   end function assumed_shape

   logical(c_bool) function array_syntax(items) bind(c, name="fortran_array_syntax")
      integer(c_int), value :: items
      real(real64), allocatable, save :: u(:), v(:)
      if (.not. allocated(u)) allocate (u(items), v(items), source=1.0_real64)
      v(2:items - 1) = 0.5_real64*(u(:items - 2) + u(3:))
      where (v > 2) v = 0
      array_syntax = maxval(abs(v - u)) == 0 .and. dot_product(u, v) == items
   end function array_syntax

   logical(c_bool) function matrix_product(items) bind(c, name="fortran_matrix_product")
      integer(c_int), value :: items
      real(real64), allocatable, save :: a(:, :), b(:, :)
      integer :: n
      n = nint(sqrt(real(items)))
      if (.not. allocated(a)) allocate (a(n, n), source=1.0_real64)
      b = matmul(a, a)
      matrix_product = b(n, n) == n
   end function matrix_product

   !> Eliminates in a 5 by 5 block at each point, as solvers for fluids do.
   logical(c_bool) function small_blocks(items) bind(c, name="fortran_small_blocks")
      integer(c_int), value :: items
      real(real64), allocatable, save :: solution(:, :)
      real(real64) :: block(5, 5), factor
      integer :: point, i, j
      if (.not. allocated(solution)) allocate (solution(5, items), source=1.0_real64)
      do point = 2, items
         block = 0.25_real64*solution(1, point - 1)
         do i = 1, 5
            block(i, i) = 4
         end do
         solution(:, point) = 5
         do i = 1, 5
            do j = i + 1, 5
               factor = block(j, i)/block(i, i)
               block(j, i + 1:) = block(j, i + 1:) - factor*block(i, i + 1:)
               solution(j, point) = solution(j, point) - factor*solution(i, point)
            end do
         end do
         do i = 5, 1, -1
            solution(i, point) = (solution(i, point) - sum(block(i, i + 1:)*solution(i + 1:, point)))/block(i, i)
         end do
      end do
      small_blocks = abs(solution(3, items) - 1) < 1e-9_real64
   end function small_blocks

   !> Marsaglia's polar method.
   logical(c_bool) function gaussians(items) bind(c, name="fortran_gaussians")
      integer(c_int), value :: items
      integer(int64) :: state
      real(real64) :: pair(2), radius, squares
      integer :: made, i
      state = 271828183
      squares = 0
      made = 0
      do while (made < items)
         do i = 1, 2
            state = mod(state*48271, 2147483647_int64)
            pair(i) = state/1073741823.5_real64 - 1
         end do
         radius = sum(pair**2)
         if (radius >= 1) cycle
         squares = squares + (pair(1)*sqrt(-2*log(radius)/radius))**2
         made = made + 1
      end do
      gaussians = abs(squares/items - 1) < 0.1_real64
   end function gaussians

   !> Stockham's Fourier transform of an impulse, for a power of two.
   logical(c_bool) function fourier(items) bind(c, name="fortran_fourier")
      integer(c_int), value :: items
      complex(real64), allocatable, save :: x(:), y(:), roots(:)
      integer :: half, span, j, k
      if (.not. allocated(x)) then
         allocate (x(0:items - 1), y(0:items - 1), roots(0:items - 1))
         roots(:) = exp(cmplx(0, -8*atan(1.0_real64)/items, real64)*[(j, j=0, items - 1)])
      end if
      x = 0
      x(1) = 1
      span = 1
      do while (span < items)
         half = items/(2*span)
         do j = 0, half - 1
            do k = 0, span - 1
               y(k + 2*j*span) = x(k + j*span) + x(k + (j + half)*span)
               y(k + (2*j + 1)*span) = roots(j*span)*(x(k + j*span) - x(k + (j + half)*span))
            end do
         end do
         x(:) = y
         span = 2*span
      end do
      fourier = abs(x(3) - roots(3)) < 1e-12_real64
   end function fourier

   logical(c_bool) function particles(items) bind(c, name="fortran_particles")
      integer(c_int), value :: items
      type(particle), allocatable :: cloud(:)
      real(real64) :: apart(3)
      integer :: i, j
      allocate (cloud(items))
      do i = 1, items
         cloud(i) = particle([i, mod(i, 7), mod(i, 3)], 0, 1)
      end do
      do i = 1, items
         do j = 1, items
            apart = cloud(j)%place - cloud(i)%place
            cloud(i)%speed = cloud(i)%speed + cloud(j)%mass*apart/sqrt(sum(apart**2) + 0.01_real64)**3
         end do
      end do
      particles = abs(sum(cloud%speed(1))) < 1e-9_real64
   end function particles

   logical(c_bool) function formats(items) bind(c, name="fortran_formats")
      integer(c_int), value :: items
      character(40) :: line
      real(real64) :: x
      integer :: i, j
      do i = 1, items
         write (line, "(i8, es24.15)") i, i/8.0_real64
         read (line, *) j, x
      end do
      formats = j == items .and. 8*x == items
   end function formats

end module kernels
