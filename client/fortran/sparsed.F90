! The module sparsed: libsparsed for Fortran 2018, with indices from 1. Compile this file with your own compiler.
!
! The subroutines have the names and the meaning of the functions in sparsed.h. Those that take values are in
! sparsed_typed.inc. Each has an optional last argument `status`; without it, a failure stops the program.
#include "sparsed_types.inc"
#include "sparsed_bindings.inc"

module sparsed_in_f64
#define SCALAR real(c_double)
#define SCALAR_TYPE SPARSED_F64
#include "sparsed_typed.inc"
end module

module sparsed_in_f32
#define SCALAR real(c_float)
#define SCALAR_TYPE SPARSED_F32
#include "sparsed_typed.inc"
end module

module sparsed_in_c128
#define SCALAR complex(c_double_complex)
#define SCALAR_TYPE SPARSED_C128
#include "sparsed_typed.inc"
end module

module sparsed_in_c64
#define SCALAR complex(c_float_complex)
#define SCALAR_TYPE SPARSED_C64
#include "sparsed_typed.inc"
end module

module sparsed
    use sparsed_bindings
    use sparsed_in_f64
    use sparsed_in_f32
    use sparsed_in_c128
    use sparsed_in_c64
    implicit none
    private

    public :: SPARSED_OK, SPARSED_INVALID, SPARSED_NOT_FOUND, SPARSED_STALE, SPARSED_DENIED, SPARSED_NO_MEMORY
    public :: SPARSED_LIMIT, SPARSED_NOT_SOLVED, SPARSED_CANCELLED, SPARSED_DEADLINE, SPARSED_UNREACHABLE, SPARSED_IO
    public :: SPARSED_UNSUPPORTED, SPARSED_INTERNAL, SPARSED_F64, SPARSED_F32, SPARSED_C128, SPARSED_C64
    public :: SPARSED_OP_NONE, SPARSED_OP_TRANSPOSE, SPARSED_OP_ADJOINT, SPARSED_FORMAT_AUTO, SPARSED_FORMAT_CSR
    public :: SPARSED_FORMAT_SELL, SPARSED_FORMAT_HLL, SPARSED_FORMAT_ELL, SPARSED_FORMAT_HYB
    public :: sparsed_client, sparsed_handle, sparsed_pattern, sparsed_solve_options, sparsed_report
    public :: sparsed_connect, sparsed_start, sparsed_client_free, sparsed_error, sparsed_name, sparsed_destroy
    public :: sparsed_matrix_open, sparsed_vector_open, sparsed_solver_open, sparsed_assembly_open, sparsed_remove
    public :: sparsed_matrix_from_coo, sparsed_matrix_from_csr, sparsed_matrix_update, sparsed_matrix_update_coo
    public :: sparsed_matrix_extend, sparsed_matrix_zero_rows, sparsed_matrix_shift, sparsed_multiply
    public :: sparsed_assembly_new, sparsed_assembly_add, sparsed_assembly_commit
    public :: sparsed_vector_from, sparsed_vector_write, sparsed_vector_read
    public :: sparsed_solve, sparsed_solver_new, sparsed_submit, sparsed_job_wait
    public :: sparsed_job_cancel, sparsed_job_forget

contains

    ! Both make the client first, if that is new. The endpoint defaults to $SPARSED_ENDPOINT.
    subroutine sparsed_connect(client, endpoint, status)
        type(sparsed_client), intent(inout) :: client
        character(*), intent(in), optional :: endpoint
        integer, intent(out), optional :: status

        if (.not. c_associated(client%pointer)) client%pointer = c_client_new()
        call finish(client, c_connect(client%pointer, c_text(endpoint), c_null_ptr), status)
    end subroutine

    subroutine sparsed_start(client, ranks, backend, status)
        type(sparsed_client), intent(inout) :: client
        integer, intent(in), optional :: ranks
        character(*), intent(in), optional :: backend
        integer, intent(out), optional :: status
        type(held_start), target :: held

        if (.not. c_associated(client%pointer)) client%pointer = c_client_new()
        call hold_start(held, ranks, backend)
        call finish(client, c_start(client%pointer, held%c), status)
    end subroutine

    subroutine sparsed_client_free(client)
        type(sparsed_client), intent(inout) :: client

        call c_client_free(client%pointer)
        client = sparsed_client()
    end subroutine

    function sparsed_error(client) result(cause)
        type(sparsed_client), intent(in) :: client
        character(:), allocatable :: cause

        cause = text_at(c_error(client%pointer))
    end function

    subroutine sparsed_name(client, object, name, status)
        type(sparsed_client), intent(in) :: client
        type(sparsed_handle), intent(in) :: object
        character(*), intent(in) :: name
        integer, intent(out), optional :: status

        call finish(client, c_name(client%pointer, object, c_text(name)), status)
    end subroutine

    subroutine sparsed_matrix_open(client, name, object, status)
        type(sparsed_client), intent(in) :: client
        character(*), intent(in) :: name
        type(sparsed_handle), intent(out) :: object
        integer, intent(out), optional :: status

        call finish(client, c_matrix_open(client%pointer, c_text(name), object), status)
    end subroutine

    subroutine sparsed_vector_open(client, name, object, status)
        type(sparsed_client), intent(in) :: client
        character(*), intent(in) :: name
        type(sparsed_handle), intent(out) :: object
        integer, intent(out), optional :: status

        call finish(client, c_vector_open(client%pointer, c_text(name), object), status)
    end subroutine

    subroutine sparsed_solver_open(client, name, object, status)
        type(sparsed_client), intent(in) :: client
        character(*), intent(in) :: name
        type(sparsed_handle), intent(out) :: object
        integer, intent(out), optional :: status

        call finish(client, c_solver_open(client%pointer, c_text(name), object), status)
    end subroutine

    subroutine sparsed_assembly_open(client, name, object, status)
        type(sparsed_client), intent(in) :: client
        character(*), intent(in) :: name
        type(sparsed_handle), intent(out) :: object
        integer, intent(out), optional :: status

        call finish(client, c_assembly_open(client%pointer, c_text(name), object), status)
    end subroutine

    subroutine sparsed_destroy(client, object, status)
        type(sparsed_client), intent(in) :: client
        type(sparsed_handle), intent(in) :: object
        integer, intent(out), optional :: status

        call finish(client, c_destroy(client%pointer, object), status)
    end subroutine

    subroutine sparsed_remove(client, name, status)
        type(sparsed_client), intent(in) :: client
        character(*), intent(in) :: name
        integer, intent(out), optional :: status

        call finish(client, c_remove(client%pointer, c_text(name)), status)
    end subroutine

    subroutine sparsed_assembly_commit(client, assembly, a, status)
        type(sparsed_client), intent(in) :: client
        type(sparsed_handle), intent(in) :: assembly
        type(sparsed_handle), intent(out) :: a
        integer, intent(out), optional :: status

        call finish(client, c_assembly_commit(client%pointer, assembly, a), status)
    end subroutine

    subroutine sparsed_job_cancel(client, job, status)
        type(sparsed_client), intent(in) :: client
        type(sparsed_handle), intent(in) :: job
        integer, intent(out), optional :: status

        call finish(client, c_job_cancel(client%pointer, job), status)
    end subroutine

    subroutine sparsed_job_forget(client, job, status)
        type(sparsed_client), intent(in) :: client
        type(sparsed_handle), intent(in) :: job
        integer, intent(out), optional :: status

        call finish(client, c_job_forget(client%pointer, job), status)
    end subroutine

    ! `type` is SPARSED_F64 or one of its kin.
    subroutine sparsed_assembly_new(client, type, rows, cols, assembly, status)
        type(sparsed_client), intent(in) :: client
        integer, intent(in) :: type
        integer(c_int64_t), intent(in) :: rows, cols
        type(sparsed_handle), intent(out) :: assembly
        integer, intent(out), optional :: status

        call finish(client, c_assembly_new(client%pointer, int(type, c_int), rows, cols, c_null_ptr, assembly), status)
    end subroutine

    subroutine sparsed_solver_new(client, a, options, solver, status)
        type(sparsed_client), intent(in) :: client
        type(sparsed_handle), intent(in) :: a
        type(sparsed_solve_options), intent(in), target :: options
        type(sparsed_handle), intent(out) :: solver
        integer, intent(out), optional :: status
        type(held_options), target :: held

        call hold_options(held, options)
        call finish(client, c_solver_new(client%pointer, a, held%c, solver), status)
    end subroutine
end module
