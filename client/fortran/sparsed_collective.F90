! The module sparsed_mpi: the calls of sparsed_mpi.h, in the manner of the module sparsed, which it also provides.
! Compile it after sparsed.F90, and link sparsed_mpi.c. Calls that take values are in sparsed_collective_typed.inc.
module sparsed_mpi_bindings
    use sparsed_types
    implicit none

    type :: sparsed_mpi_connection
        type(c_ptr) :: pointer = c_null_ptr
    end type

    type :: sparsed_mpi_matrix
        type(c_ptr) :: pointer = c_null_ptr
        type(sparsed_mpi_connection) :: mpi
    end type

    type :: sparsed_mpi_solver
        type(c_ptr) :: pointer = c_null_ptr
        type(sparsed_mpi_connection) :: mpi
    end type

    interface
        type(c_ptr) function c_mpi_new_fortran(communicator) bind(c, name="sparsed_mpi_new_fortran")
            import
            integer(c_int), value :: communicator
        end function
        subroutine c_mpi_free(mpi) bind(c, name="sparsed_mpi_free")
            import
            type(c_ptr), value :: mpi
        end subroutine
        type(c_ptr) function c_mpi_error(mpi) bind(c, name="sparsed_mpi_error")
            import
            type(c_ptr), value :: mpi
        end function
        type(c_ptr) function c_mpi_client(mpi) bind(c, name="sparsed_mpi_client")
            import
            type(c_ptr), value :: mpi
        end function
        integer(c_int) function c_mpi_connect(mpi, endpoint, options) bind(c, name="sparsed_mpi_connect")
            import
            type(c_ptr), value :: mpi, options
            character(kind=c_char), intent(in) :: endpoint(*)
        end function
        integer(c_int) function c_mpi_start(mpi, options) bind(c, name="sparsed_mpi_start")
            import
            type(c_ptr), value :: mpi
            type(c_start_options), intent(in) :: options
        end function
        integer(c_int) function c_mpi_matrix_from_coo(mpi, pattern, values, a) &
            bind(c, name="sparsed_mpi_matrix_from_coo")
            import
            type(c_ptr), value :: mpi
            type(c_pattern), intent(in) :: pattern
            type(c_array), value :: values
            type(c_ptr), intent(out) :: a
        end function
        integer(c_int) function c_mpi_matrix_from_csr(mpi, pattern, values, a) &
            bind(c, name="sparsed_mpi_matrix_from_csr")
            import
            type(c_ptr), value :: mpi
            type(c_pattern), intent(in) :: pattern
            type(c_array), value :: values
            type(c_ptr), intent(out) :: a
        end function
        integer(c_int) function c_mpi_matrix_update(a, values, options) bind(c, name="sparsed_mpi_matrix_update")
            import
            type(c_ptr), value :: a
            type(c_array), value :: values
            type(c_update_options), intent(in) :: options
        end function
        subroutine c_mpi_matrix_free(a) bind(c, name="sparsed_mpi_matrix_free")
            import
            type(c_ptr), value :: a
        end subroutine
        integer(c_int) function c_mpi_solve(a, b, x, options, report) bind(c, name="sparsed_mpi_solve")
            import
            type(c_ptr), value :: a
            type(c_array), value :: b, x
            type(c_solve_options), intent(in) :: options
            type(c_report), intent(out) :: report
        end function
        integer(c_int) function c_mpi_solver_new(a, options, solver) bind(c, name="sparsed_mpi_solver_new")
            import
            type(c_ptr), value :: a
            type(c_solve_options), intent(in) :: options
            type(c_ptr), intent(out) :: solver
        end function
        integer(c_int) function c_mpi_solver_solve(solver, b, x, options, report) &
            bind(c, name="sparsed_mpi_solver_solve")
            import
            type(c_ptr), value :: solver
            type(c_array), value :: b, x
            type(c_solve_options), intent(in) :: options
            type(c_report), intent(out) :: report
        end function
        subroutine c_mpi_solver_free(solver) bind(c, name="sparsed_mpi_solver_free")
            import
            type(c_ptr), value :: solver
        end subroutine
        type(sparsed_handle) function c_mpi_matrix_handle(a) bind(c, name="sparsed_mpi_matrix_handle")
            import
            type(c_ptr), value :: a
        end function
    end interface

contains

    subroutine finish(mpi, outcome, status)
        type(sparsed_mpi_connection), intent(in) :: mpi
        integer(c_int), intent(in) :: outcome
        integer, intent(out), optional :: status

        call hand_over(outcome, c_mpi_error(mpi%pointer), status)
    end subroutine
end module

module sparsed_mpi_in_f64
#define SCALAR real(c_double)
#define SCALAR_TYPE SPARSED_F64
#include "sparsed_collective_typed.inc"
end module

module sparsed_mpi_in_f32
#define SCALAR real(c_float)
#define SCALAR_TYPE SPARSED_F32
#include "sparsed_collective_typed.inc"
end module

module sparsed_mpi_in_c128
#define SCALAR complex(c_double_complex)
#define SCALAR_TYPE SPARSED_C128
#include "sparsed_collective_typed.inc"
end module

module sparsed_mpi_in_c64
#define SCALAR complex(c_float_complex)
#define SCALAR_TYPE SPARSED_C64
#include "sparsed_collective_typed.inc"
end module

module sparsed_mpi_calls
    use sparsed_mpi_bindings
    implicit none
    private

    public :: sparsed_mpi_connection, sparsed_mpi_matrix, sparsed_mpi_solver
    public :: sparsed_mpi_connect, sparsed_mpi_start, sparsed_mpi_free, sparsed_mpi_error, sparsed_mpi_client
    public :: sparsed_mpi_matrix_handle, sparsed_mpi_matrix_free, sparsed_mpi_solver_new, sparsed_mpi_solver_free

contains

    ! Both make the connection first, if that is new. With mpi_f08, give the communicator's MPI_VAL.
    subroutine sparsed_mpi_connect(mpi, communicator, endpoint, status)
        type(sparsed_mpi_connection), intent(inout) :: mpi
        integer, intent(in) :: communicator
        character(*), intent(in), optional :: endpoint
        integer, intent(out), optional :: status

        if (.not. c_associated(mpi%pointer)) mpi%pointer = c_mpi_new_fortran(int(communicator, c_int))
        call finish(mpi, c_mpi_connect(mpi%pointer, c_text(endpoint), c_null_ptr), status)
    end subroutine

    subroutine sparsed_mpi_start(mpi, communicator, ranks, backend, status)
        type(sparsed_mpi_connection), intent(inout) :: mpi
        integer, intent(in) :: communicator
        integer, intent(in), optional :: ranks
        character(*), intent(in), optional :: backend
        integer, intent(out), optional :: status
        type(held_start), target :: held

        if (.not. c_associated(mpi%pointer)) mpi%pointer = c_mpi_new_fortran(int(communicator, c_int))
        call hold_start(held, ranks, backend)
        call finish(mpi, c_mpi_start(mpi%pointer, held%c), status)
    end subroutine

    subroutine sparsed_mpi_free(mpi)
        type(sparsed_mpi_connection), intent(inout) :: mpi

        call c_mpi_free(mpi%pointer)
        mpi = sparsed_mpi_connection()
    end subroutine

    function sparsed_mpi_error(mpi) result(cause)
        type(sparsed_mpi_connection), intent(in) :: mpi
        character(:), allocatable :: cause

        cause = text_at(c_mpi_error(mpi%pointer))
    end function

    type(sparsed_client) function sparsed_mpi_client(mpi) result(client)
        type(sparsed_mpi_connection), intent(in) :: mpi

        client%pointer = c_mpi_client(mpi%pointer)
    end function

    type(sparsed_handle) function sparsed_mpi_matrix_handle(a) result(handle)
        type(sparsed_mpi_matrix), intent(in) :: a

        handle = c_mpi_matrix_handle(a%pointer)
    end function

    subroutine sparsed_mpi_matrix_free(a)
        type(sparsed_mpi_matrix), intent(inout) :: a

        call c_mpi_matrix_free(a%pointer)
        a%pointer = c_null_ptr
    end subroutine

    subroutine sparsed_mpi_solver_new(a, options, solver, status)
        type(sparsed_mpi_matrix), intent(in) :: a
        type(sparsed_solve_options), intent(in), target :: options
        type(sparsed_mpi_solver), intent(out) :: solver
        integer, intent(out), optional :: status
        type(held_options), target :: held

        solver%mpi = a%mpi
        call hold_options(held, options)
        call finish(a%mpi, c_mpi_solver_new(a%pointer, held%c, solver%pointer), status)
    end subroutine

    subroutine sparsed_mpi_solver_free(solver)
        type(sparsed_mpi_solver), intent(inout) :: solver

        call c_mpi_solver_free(solver%pointer)
        solver%pointer = c_null_ptr
    end subroutine
end module

module sparsed_mpi
    use sparsed
    use sparsed_mpi_calls
    use sparsed_mpi_in_f64
    use sparsed_mpi_in_f32
    use sparsed_mpi_in_c128
    use sparsed_mpi_in_c64
    implicit none
end module
