!> Stops the job when a check fails.
subroutine expect(holds, what)
   implicit none
   logical, intent(in) :: holds
   character(*), intent(in) :: what
   if (.not. holds) error stop what
end subroutine expect
