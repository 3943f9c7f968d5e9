! The collective calls that take values, for one SCALAR type. sparsed_collective.F90 makes a module of this for each.
! An array may have any rank, so b(n) is one column and b(n, k) is k.
    use sparsed_mpi_bindings
    implicit none
    private

    public :: sparsed_mpi_matrix_from_coo
    interface sparsed_mpi_matrix_from_coo
        module procedure matrix_from_coo
    end interface
    public :: sparsed_mpi_matrix_from_csr
    interface sparsed_mpi_matrix_from_csr
        module procedure matrix_from_csr
    end interface
    public :: sparsed_mpi_matrix_update
    interface sparsed_mpi_matrix_update
        module procedure matrix_update
    end interface
    public :: sparsed_mpi_solve
    interface sparsed_mpi_solve
        module procedure solve, solver_solve
    end interface

contains

    subroutine matrix_from_coo(mpi, pattern, values, a, status)
        type(sparsed_mpi_connection), intent(in) :: mpi
        type(sparsed_pattern), intent(in), target :: pattern
        SCALAR, intent(in), contiguous, target :: values(..)
        type(sparsed_mpi_matrix), intent(out) :: a
        integer, intent(out), optional :: status
        type(held_pattern), target :: held

        a%mpi = mpi
        call hold_pattern(held, pattern)
        call finish(mpi, c_mpi_matrix_from_coo(mpi%pointer, held%c, array_of(SCALAR_TYPE, values), a%pointer), status)
    end subroutine

    subroutine matrix_from_csr(mpi, pattern, values, a, status)
        type(sparsed_mpi_connection), intent(in) :: mpi
        type(sparsed_pattern), intent(in), target :: pattern
        SCALAR, intent(in), contiguous, target :: values(..)
        type(sparsed_mpi_matrix), intent(out) :: a
        integer, intent(out), optional :: status
        type(held_pattern), target :: held

        a%mpi = mpi
        call hold_pattern(held, pattern)
        call finish(mpi, c_mpi_matrix_from_csr(mpi%pointer, held%c, array_of(SCALAR_TYPE, values), a%pointer), status)
    end subroutine

    subroutine matrix_update(a, values, add, status)
        type(sparsed_mpi_matrix), intent(in) :: a
        SCALAR, intent(in), contiguous, target :: values(..)
        logical, intent(in), optional :: add
        integer, intent(out), optional :: status

        call finish(a%mpi, c_mpi_matrix_update(a%pointer, array_of(SCALAR_TYPE, values), update_options(add)), status)
    end subroutine

    subroutine solve(a, b, x, options, report, guess, status)
        type(sparsed_mpi_matrix), intent(in) :: a
        SCALAR, intent(in), contiguous, target :: b(..)
        SCALAR, intent(inout), contiguous, target :: x(..)
        type(sparsed_solve_options), intent(in), target, optional :: options
        type(sparsed_report), intent(out), optional :: report
        SCALAR, intent(in), contiguous, target, optional :: guess(..)
        integer, intent(out), optional :: status
        type(held_options), target :: held
        type(c_report) :: given
        integer(c_int) :: outcome

        call hold_options(held, options)
        if (present(guess)) held%c%guess = array_of(SCALAR_TYPE, guess)
        outcome = c_mpi_solve(a%pointer, array_of(SCALAR_TYPE, b), array_of(SCALAR_TYPE, x), held%c, given)
        call take_report(given, report)
        call finish(a%mpi, outcome, status)
    end subroutine

    subroutine solver_solve(solver, b, x, options, report, guess, status)
        type(sparsed_mpi_solver), intent(in) :: solver
        SCALAR, intent(in), contiguous, target :: b(..)
        SCALAR, intent(inout), contiguous, target :: x(..)
        type(sparsed_solve_options), intent(in), target, optional :: options
        type(sparsed_report), intent(out), optional :: report
        SCALAR, intent(in), contiguous, target, optional :: guess(..)
        integer, intent(out), optional :: status
        type(held_options), target :: held
        type(c_report) :: given
        integer(c_int) :: outcome

        call hold_options(held, options)
        if (present(guess)) held%c%guess = array_of(SCALAR_TYPE, guess)
        outcome = c_mpi_solver_solve(solver%pointer, array_of(SCALAR_TYPE, b), array_of(SCALAR_TYPE, x), held%c, &
                                     given)
        call take_report(given, report)
        call finish(solver%mpi, outcome, status)
    end subroutine
#undef SCALAR
#undef SCALAR_TYPE
