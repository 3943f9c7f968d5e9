! The types that programs see, those of sparsed.h that stand behind them, and the way from one to the other.
module sparsed_types
    use, intrinsic :: iso_c_binding
    use, intrinsic :: iso_fortran_env, only: error_unit
    implicit none

    enum, bind(c)
        enumerator :: SPARSED_OK = 0, SPARSED_INVALID, SPARSED_NOT_FOUND, SPARSED_STALE, SPARSED_DENIED
        enumerator :: SPARSED_NO_MEMORY, SPARSED_LIMIT, SPARSED_NOT_SOLVED, SPARSED_CANCELLED, SPARSED_DEADLINE
        enumerator :: SPARSED_UNREACHABLE, SPARSED_IO, SPARSED_UNSUPPORTED, SPARSED_INTERNAL
    end enum
    enum, bind(c)
        enumerator :: SPARSED_F64 = 0, SPARSED_F32, SPARSED_C128, SPARSED_C64, SPARSED_I64, SPARSED_I32
    end enum
    enum, bind(c)
        enumerator :: SPARSED_OP_NONE = 0, SPARSED_OP_TRANSPOSE, SPARSED_OP_ADJOINT
    end enum
    enum, bind(c)
        enumerator :: SPARSED_FORMAT_AUTO = 0, SPARSED_FORMAT_CSR, SPARSED_FORMAT_SELL, SPARSED_FORMAT_HLL
        enumerator :: SPARSED_FORMAT_ELL, SPARSED_FORMAT_HYB
    end enum

    type :: sparsed_client
        type(c_ptr) :: pointer = c_null_ptr
    end type

    ! A matrix, a vector, a solver, an assembly or a job.
    type, bind(c) :: sparsed_handle
        integer(c_int64_t) :: instance = 0, id = 0
    end type

    ! Where the entries are, with indices from 1. It has copies of them. For CSR, the row indices are the row offsets.
    type :: sparsed_pattern
        integer(c_int64_t) :: rows = 0, cols = 0
        integer(c_int32_t), allocatable :: narrow_rows(:), narrow_cols(:)
        integer(c_int64_t), allocatable :: wide_rows(:), wide_cols(:)
        integer :: format = SPARSED_FORMAT_AUTO
        logical :: partition = .false.
    end type

    ! pattern = sparsed_pattern(rows, cols, row_indices, col_indices), all with 32 bits or all with 64.
    interface sparsed_pattern
        module procedure narrow_pattern, wide_pattern
    end interface

    ! The fields mean what they do in sparsed.h.
    type :: sparsed_solve_options
        character(32) :: method = "", preconditioner = ""
        character(1024) :: parameters = ""
        real(c_double) :: rtol = 0, atol = 0, deadline = 0
        integer :: max_iterations = 0, block_size = 0, operation = SPARSED_OP_NONE
        logical :: constant_null_space = .false., keep_preconditioner = .false., detached = .false.
        character(256) :: key = ""
        class(*), allocatable :: null_space(:, :), near_null(:, :) ! of the matrix's type
        real(c_double), allocatable :: coordinates(:, :)
        integer, allocatable :: fields(:)
    end type

    ! Of the worst column.
    type :: sparsed_report
        logical :: converged = .false.
        integer(c_int64_t) :: iterations = 0
        real(c_double) :: residual = 0, relative_residual = 0, backward_error = 0, error_estimate = 0
        real(c_double) :: setup_seconds = 0, solve_seconds = 0
        character(:), allocatable :: reason, method, preconditioner, backend, reused, message, warning, details
    end type

    ! ---- The structs of sparsed.h. Each option struct gives its size, so they also suit later releases. ----

    type, bind(c) :: c_array
        integer(c_int) :: type = SPARSED_F64
        integer(c_int64_t) :: count = 0
        type(c_ptr) :: data = c_null_ptr
        type(sparsed_handle) :: vector
    end type

    type, bind(c) :: c_number
        real(c_double) :: re = 0, im = 0
    end type

    type, bind(c) :: c_start_options
        integer(c_size_t) :: size = 0
        integer(c_int32_t) :: ranks = 0
        type(c_ptr) :: backend = c_null_ptr, program = c_null_ptr, arguments = c_null_ptr, connection = c_null_ptr
    end type

    type, bind(c) :: c_storage
        integer(c_size_t) :: size = 0
        integer(c_int) :: format = 0
        integer(c_int32_t) :: slice_height = 0, sort_window = 0
        logical(c_bool) :: vendor = .false., partition = .false.
    end type

    type, bind(c) :: c_pattern
        integer(c_size_t) :: size = 0
        integer(c_int64_t) :: rows = 0, cols = 0
        type(c_array) :: row_indices, col_indices
        integer(c_int32_t) :: base = 1
        type(c_ptr) :: storage = c_null_ptr
        integer(c_int64_t) :: fingerprint = 0
    end type

    type, bind(c) :: c_update_options
        integer(c_size_t) :: size = 0
        logical(c_bool) :: add = .false.
        integer(c_int32_t) :: part = 0
        integer(c_int64_t) :: fingerprint = 0
    end type

    type, bind(c) :: c_solve_options
        integer(c_size_t) :: size = 0
        type(c_ptr) :: method = c_null_ptr, preconditioner = c_null_ptr, parameters = c_null_ptr
        type(c_array) :: null_space, near_null, coordinates
        integer(c_int) :: operation = 0
        integer(c_int32_t) :: block_size = 0
        logical(c_bool) :: constant_null_space = .false., keep_preconditioner = .false.
        real(c_double) :: rtol = 0, atol = 0
        integer(c_int64_t) :: max_iterations = 0
        type(c_array) :: guess
        real(c_double) :: deadline = 0
        type(c_funptr) :: progress = c_null_funptr
        type(c_ptr) :: user_data = c_null_ptr
        logical(c_bool) :: detached = .false.
        type(c_ptr) :: key = c_null_ptr
        type(c_array) :: fields
    end type

    type, bind(c) :: c_report
        logical(c_bool) :: converged
        character(kind=c_char) :: reason(32)
        integer(c_int64_t) :: iterations
        real(c_double) :: residual, relative_residual, backward_error
        character(kind=c_char) :: method(32), preconditioner(32), backend(32), reused(32)
        real(c_double) :: setup_seconds, solve_seconds
        integer(c_int32_t) :: batch_columns
        character(kind=c_char) :: message(512), warning(512)
        type(c_ptr) :: columns
        integer(c_size_t) :: column_count
        type(c_ptr) :: attempts
        integer(c_size_t) :: attempt_count
        type(c_ptr) :: details
        real(c_double) :: error_estimate
        type(c_ptr) :: facts
        integer(c_int64_t) :: reserved(14)
    end type

    ! A struct with what it points to. Each must be a target while `c` is in use.
    type :: held_start
        type(c_start_options) :: c
        character(:, c_char), allocatable :: backend
    end type

    type :: held_pattern
        type(c_pattern) :: c
        type(c_storage) :: storage
    end type

    type :: held_options
        type(c_solve_options) :: c
        character(:, c_char), allocatable :: method, preconditioner, parameters, key
        real(c_double), allocatable :: fields(:)
    end type

contains

    type(sparsed_pattern) function narrow_pattern(rows, cols, row_indices, col_indices) result(pattern)
        integer(c_int32_t), intent(in) :: rows, cols, row_indices(:), col_indices(:)

        pattern%rows = rows
        pattern%cols = cols
        allocate (pattern%narrow_rows, source=row_indices)
        allocate (pattern%narrow_cols, source=col_indices)
    end function

    type(sparsed_pattern) function wide_pattern(rows, cols, row_indices, col_indices) result(pattern)
        integer(c_int64_t), intent(in) :: rows, cols, row_indices(:), col_indices(:)

        pattern%rows = rows
        pattern%cols = cols
        allocate (pattern%wide_rows, source=row_indices)
        allocate (pattern%wide_cols, source=col_indices)
    end function

    ! The elements must be contiguous, and a target for as long as the result is in use.
    type(c_array) function array_of(type, elements) result(array)
        integer(c_int), intent(in) :: type
        type(*), intent(in), target :: elements(..)

        array%type = type
        array%count = max(size(elements, kind=c_int64_t), 0_c_int64_t) ! gfortran gives x(1:-1) a negative size
        if (array%count > 0) array%data = c_loc(elements)
    end function

    ! The library refuses the unknown type that other elements get.
    type(c_array) function array_of_columns(columns) result(array)
        class(*), intent(in), target :: columns(:, :)

        select type (columns)
        type is (real(c_double))
            array = array_of(SPARSED_F64, columns)
        type is (real(c_float))
            array = array_of(SPARSED_F32, columns)
        type is (complex(c_double_complex))
            array = array_of(SPARSED_C128, columns)
        type is (complex(c_float_complex))
            array = array_of(SPARSED_C64, columns)
        class default
            array = c_array(type=-1, count=size(columns, kind=c_int64_t))
        end select
    end function

    function c_text(text)
        character(*), intent(in), optional :: text
        character(:, c_char), allocatable :: c_text

        c_text = c_null_char
        if (present(text)) c_text = trim(text)//c_null_char
    end function

    function text_of(letters) result(text)
        character(kind=c_char), intent(in) :: letters(*)
        character(:), allocatable :: text
        integer :: length

        length = 0
        do while (letters(length + 1) /= c_null_char)
            length = length + 1
        end do
        allocate (character(length) :: text)
        if (length > 0) text = transfer(letters(:length), text)
    end function

    function text_at(address) result(text)
        type(c_ptr), intent(in) :: address
        character(:), allocatable :: text
        character(kind=c_char), pointer, contiguous :: letters(:)

        call c_f_pointer(address, letters, [huge(0)])
        text = text_of(letters)
    end function

    subroutine hold_start(held, ranks, backend)
        type(held_start), intent(out), target :: held
        integer, intent(in), optional :: ranks
        character(*), intent(in), optional :: backend

        held%c%size = c_sizeof(held%c)
        held%backend = c_text(backend)
        if (present(ranks)) held%c%ranks = int(ranks, c_int32_t)
        if (len(held%backend) > 1) held%c%backend = c_loc(held%backend)
    end subroutine

    subroutine hold_pattern(held, pattern)
        type(held_pattern), intent(out), target :: held
        type(sparsed_pattern), intent(in), target :: pattern

        held%storage = c_storage(size=c_sizeof(held%storage), format=pattern%format, partition=pattern%partition)
        held%c = c_pattern(size=c_sizeof(held%c), rows=pattern%rows, cols=pattern%cols, storage=c_loc(held%storage))
        if (allocated(pattern%narrow_rows)) then
            held%c%row_indices = array_of(SPARSED_I32, pattern%narrow_rows)
            held%c%col_indices = array_of(SPARSED_I32, pattern%narrow_cols)
        else if (allocated(pattern%wide_rows)) then
            held%c%row_indices = array_of(SPARSED_I64, pattern%wide_rows)
            held%c%col_indices = array_of(SPARSED_I64, pattern%wide_cols)
        end if
    end subroutine

    subroutine hold_options(held, options)
        type(held_options), intent(out), target :: held
        type(sparsed_solve_options), intent(in), target, optional :: options

        held%c%size = c_sizeof(held%c)
        if (.not. present(options)) return
        held%method = c_text(options%method)
        held%preconditioner = c_text(options%preconditioner)
        held%parameters = c_text(options%parameters)
        held%key = c_text(options%key)
        held%c = c_solve_options(size=c_sizeof(held%c), method=c_loc(held%method), &
                                 preconditioner=c_loc(held%preconditioner), parameters=c_loc(held%parameters), &
                                 operation=options%operation, block_size=options%block_size, &
                                 constant_null_space=options%constant_null_space, &
                                 keep_preconditioner=options%keep_preconditioner, rtol=options%rtol, &
                                 atol=options%atol, max_iterations=options%max_iterations, &
                                 deadline=options%deadline, detached=options%detached)
        if (options%key /= "") held%c%key = c_loc(held%key)
        if (allocated(options%null_space)) held%c%null_space = array_of_columns(options%null_space)
        if (allocated(options%near_null)) held%c%near_null = array_of_columns(options%near_null)
        if (allocated(options%coordinates)) held%c%coordinates = array_of(SPARSED_F64, options%coordinates)
        if (allocated(options%fields)) then
            held%fields = real(options%fields, c_double)
            held%c%fields = array_of(SPARSED_F64, held%fields)
        end if
    end subroutine

    type(c_update_options) function update_options(add, part) result(options)
        logical, intent(in), optional :: add
        integer, intent(in), optional :: part

        options%size = c_sizeof(options)
        if (present(add)) options%add = add
        if (present(part)) options%part = int(part, c_int32_t)
    end function

    subroutine take_report(from, report)
        type(c_report), intent(in) :: from
        type(sparsed_report), intent(out), optional :: report

        if (.not. present(report)) return
        report = sparsed_report(from%converged, from%iterations, from%residual, from%relative_residual, &
                                from%backward_error, from%error_estimate, from%setup_seconds, from%solve_seconds)
        report%reason = text_of(from%reason)
        report%method = text_of(from%method)
        report%preconditioner = text_of(from%preconditioner)
        report%backend = text_of(from%backend)
        report%reused = text_of(from%reused)
        report%message = text_of(from%message)
        report%warning = text_of(from%warning)
        report%details = text_at(from%details)
    end subroutine

    ! A failure that the caller has given no place for must not go unnoticed.
    subroutine hand_over(outcome, cause, status)
        integer(c_int), intent(in) :: outcome
        type(c_ptr), intent(in) :: cause
        integer, intent(out), optional :: status

        if (present(status)) then
            status = outcome
        else if (outcome /= SPARSED_OK) then
            write (error_unit, "(2a)") "sparsed: ", text_at(cause)
            error stop 1
        end if
    end subroutine
end module
