! The calls that take values, for one SCALAR type. sparsed.F90 makes a module of this for each.
! An array may have any rank, so b(n) is one column and b(n, k) is k.
    use sparsed_bindings
    implicit none
    private

    public :: sparsed_matrix_from_coo
    interface sparsed_matrix_from_coo
        module procedure matrix_from_coo
    end interface
    public :: sparsed_matrix_from_csr
    interface sparsed_matrix_from_csr
        module procedure matrix_from_csr
    end interface
    public :: sparsed_matrix_update
    interface sparsed_matrix_update
        module procedure matrix_update
    end interface
    public :: sparsed_matrix_update_coo
    interface sparsed_matrix_update_coo
        module procedure matrix_update_coo
    end interface
    public :: sparsed_matrix_extend
    interface sparsed_matrix_extend
        module procedure matrix_extend
    end interface
    public :: sparsed_assembly_add
    interface sparsed_assembly_add
        module procedure assembly_add
    end interface
    public :: sparsed_matrix_zero_rows
    interface sparsed_matrix_zero_rows
        module procedure matrix_zero_rows
    end interface
    public :: sparsed_matrix_shift
    interface sparsed_matrix_shift
        module procedure matrix_shift
    end interface
    public :: sparsed_multiply
    interface sparsed_multiply
        module procedure multiply
    end interface
    public :: sparsed_vector_from
    interface sparsed_vector_from
        module procedure vector_from
    end interface
    public :: sparsed_vector_write
    interface sparsed_vector_write
        module procedure vector_write
    end interface
    public :: sparsed_vector_read
    interface sparsed_vector_read
        module procedure vector_read
    end interface
    public :: sparsed_solve
    interface sparsed_solve
        module procedure solve
    end interface
    public :: sparsed_submit
    interface sparsed_submit
        module procedure submit
    end interface
    public :: sparsed_job_wait
    interface sparsed_job_wait
        module procedure job_wait
    end interface

contains

    subroutine matrix_from_coo(client, pattern, values, a, status)
        type(sparsed_client), intent(in) :: client
        type(sparsed_pattern), intent(in), target :: pattern
        SCALAR, intent(in), contiguous, target :: values(..)
        type(sparsed_handle), intent(out) :: a
        integer, intent(out), optional :: status
        type(held_pattern), target :: held

        call hold_pattern(held, pattern)
        call finish(client, c_matrix_from_coo(client%pointer, held%c, array_of(SCALAR_TYPE, values), a), status)
    end subroutine

    subroutine matrix_from_csr(client, pattern, values, a, status)
        type(sparsed_client), intent(in) :: client
        type(sparsed_pattern), intent(in), target :: pattern
        SCALAR, intent(in), contiguous, target :: values(..)
        type(sparsed_handle), intent(out) :: a
        integer, intent(out), optional :: status
        type(held_pattern), target :: held

        call hold_pattern(held, pattern)
        call finish(client, c_matrix_from_csr(client%pointer, held%c, array_of(SCALAR_TYPE, values), a), status)
    end subroutine

    subroutine matrix_update(client, a, values, add, part, status)
        type(sparsed_client), intent(in) :: client
        type(sparsed_handle), intent(in) :: a
        SCALAR, intent(in), contiguous, target :: values(..)
        logical, intent(in), optional :: add
        integer, intent(in), optional :: part
        integer, intent(out), optional :: status

        call finish(client, c_matrix_update(client%pointer, a, array_of(SCALAR_TYPE, values), &
                                            update_options(add, part)), status)
    end subroutine

    subroutine matrix_update_coo(client, a, pattern, values, add, part, status)
        type(sparsed_client), intent(in) :: client
        type(sparsed_handle), intent(in) :: a
        type(sparsed_pattern), intent(in), target :: pattern
        SCALAR, intent(in), contiguous, target :: values(..)
        logical, intent(in), optional :: add
        integer, intent(in), optional :: part
        integer, intent(out), optional :: status
        type(held_pattern), target :: held

        call hold_pattern(held, pattern)
        call finish(client, c_matrix_update_coo(client%pointer, a, held%c, array_of(SCALAR_TYPE, values), &
                                                update_options(add, part)), status)
    end subroutine

    subroutine matrix_extend(client, a, part, pattern, values, status)
        type(sparsed_client), intent(in) :: client
        type(sparsed_handle), intent(in) :: a
        integer, intent(in) :: part
        type(sparsed_pattern), intent(in), target :: pattern
        SCALAR, intent(in), contiguous, target :: values(..)
        integer, intent(out), optional :: status
        type(held_pattern), target :: held

        call hold_pattern(held, pattern)
        call finish(client, c_matrix_extend(client%pointer, a, int(part, c_int32_t), held%c, &
                                            array_of(SCALAR_TYPE, values)), status)
    end subroutine

    subroutine assembly_add(client, assembly, part, pattern, values, status)
        type(sparsed_client), intent(in) :: client
        type(sparsed_handle), intent(in) :: assembly
        integer, intent(in) :: part
        type(sparsed_pattern), intent(in), target :: pattern
        SCALAR, intent(in), contiguous, target :: values(..)
        integer, intent(out), optional :: status
        type(held_pattern), target :: held

        call hold_pattern(held, pattern)
        call finish(client, c_assembly_add(client%pointer, assembly, int(part, c_int32_t), held%c, &
                                           array_of(SCALAR_TYPE, values)), status)
    end subroutine

    ! Rows below 1 are skipped.
    subroutine matrix_zero_rows(client, a, rows, diagonal, status)
        type(sparsed_client), intent(in) :: client
        type(sparsed_handle), intent(in) :: a
        integer, intent(in) :: rows(:)
        SCALAR, intent(in) :: diagonal
        integer, intent(out), optional :: status
        integer(c_int64_t), allocatable, target :: from_zero(:)

        allocate (from_zero, source=int(rows, c_int64_t) - 1)
        call finish(client, c_matrix_zero_rows(client%pointer, a, array_of(SPARSED_I64, from_zero), &
                                               number(diagonal)), status)
    end subroutine

    subroutine matrix_shift(client, a, alpha, status)
        type(sparsed_client), intent(in) :: client
        type(sparsed_handle), intent(in) :: a
        SCALAR, intent(in) :: alpha
        integer, intent(out), optional :: status

        call finish(client, c_matrix_shift(client%pointer, a, number(alpha)), status)
    end subroutine

    ! y = alpha op(A) x + beta y, by default A x.
    subroutine multiply(client, a, x, y, alpha, beta, operation, status)
        type(sparsed_client), intent(in) :: client
        type(sparsed_handle), intent(in) :: a
        SCALAR, intent(in), contiguous, target :: x(..)
        SCALAR, intent(inout), contiguous, target :: y(..)
        SCALAR, intent(in), optional :: alpha, beta
        integer, intent(in), optional :: operation
        integer, intent(out), optional :: status
        type(c_number) :: factors(2)
        integer(c_int) :: chosen

        factors = [c_number(1), c_number(0)]
        chosen = SPARSED_OP_NONE
        if (present(alpha)) factors(1) = number(alpha)
        if (present(beta)) factors(2) = number(beta)
        if (present(operation)) chosen = int(operation, c_int)
        call finish(client, c_multiply_add(client%pointer, factors(1), chosen, a, array_of(SCALAR_TYPE, x), &
                                           factors(2), array_of(SCALAR_TYPE, y)), status)
    end subroutine

    subroutine vector_from(client, values, v, status)
        type(sparsed_client), intent(in) :: client
        SCALAR, intent(in), contiguous, target :: values(..)
        type(sparsed_handle), intent(out) :: v
        integer, intent(out), optional :: status
        integer(c_int32_t) :: columns

        columns = 1
        if (rank(values) == 2) columns = size(values, 2, c_int32_t)
        call finish(client, c_vector_from(client%pointer, array_of(SCALAR_TYPE, values), columns, v), status)
    end subroutine

    subroutine vector_write(client, v, values, first, status)
        type(sparsed_client), intent(in) :: client
        type(sparsed_handle), intent(in) :: v
        SCALAR, intent(in), contiguous, target :: values(..)
        integer(c_int64_t), intent(in), optional :: first
        integer, intent(out), optional :: status

        call finish(client, c_vector_write(client%pointer, v, skipped(first), array_of(SCALAR_TYPE, values)), status)
    end subroutine

    subroutine vector_read(client, v, values, first, status)
        type(sparsed_client), intent(in) :: client
        type(sparsed_handle), intent(in) :: v
        SCALAR, intent(inout), contiguous, target :: values(..)
        integer(c_int64_t), intent(in), optional :: first
        integer, intent(out), optional :: status

        call finish(client, c_vector_read(client%pointer, v, skipped(first), array_of(SCALAR_TYPE, values)), status)
    end subroutine

    ! `system` is a matrix or a solver, here and below.
    subroutine solve(client, system, b, x, options, report, guess, status)
        type(sparsed_client), intent(in) :: client
        type(sparsed_handle), intent(in) :: system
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
        outcome = c_solve_with_values(client%pointer, system, c_null_ptr, array_of(SCALAR_TYPE, b), &
                                      array_of(SCALAR_TYPE, x), held%c, given)
        call take_report(given, report)
        call finish(client, outcome, status)
    end subroutine

    subroutine submit(client, system, b, job, options, guess, status)
        type(sparsed_client), intent(in) :: client
        type(sparsed_handle), intent(in) :: system
        SCALAR, intent(in), contiguous, target :: b(..)
        type(sparsed_handle), intent(out) :: job
        type(sparsed_solve_options), intent(in), target, optional :: options
        SCALAR, intent(in), contiguous, target, optional :: guess(..)
        integer, intent(out), optional :: status
        type(held_options), target :: held

        call hold_options(held, options)
        if (present(guess)) held%c%guess = array_of(SCALAR_TYPE, guess)
        call finish(client, c_submit_with_values(client%pointer, system, c_null_ptr, array_of(SCALAR_TYPE, b), &
                                                 c_array(), held%c, job), status)
    end subroutine

    subroutine job_wait(client, job, x, report, status)
        type(sparsed_client), intent(in) :: client
        type(sparsed_handle), intent(in) :: job
        SCALAR, intent(inout), contiguous, target :: x(..)
        type(sparsed_report), intent(out), optional :: report
        integer, intent(out), optional :: status
        type(c_report) :: given
        integer(c_int) :: outcome

        outcome = c_job_wait(client%pointer, job, array_of(SCALAR_TYPE, x), c_null_funptr, c_null_ptr, given)
        call take_report(given, report)
        call finish(client, outcome, status)
    end subroutine

    type(c_number) function number(value)
        SCALAR, intent(in) :: value
        complex(c_double_complex) :: wide

        wide = value
        number = c_number(real(wide), aimag(wide))
    end function

    ! The elements before the `first`, which counts from 1.
    integer(c_int64_t) function skipped(first)
        integer(c_int64_t), intent(in), optional :: first

        skipped = 0
        if (present(first)) skipped = first - 1
    end function
#undef SCALAR
#undef SCALAR_TYPE
