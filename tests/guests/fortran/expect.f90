module expectations
   implicit none (type, external)
   private
   public :: expect

contains

   !> Stops the job when a check fails.
   subroutine expect(holds, what)
      logical, intent(in) :: holds
      character(*), intent(in) :: what
      if (.not. holds) error stop what
   end subroutine expect

end module expectations
