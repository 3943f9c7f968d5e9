! The functions of sparsed.h that the module calls. A struct that holds only a handle is passed as that handle.
module sparsed_bindings
    use sparsed_types
    implicit none

    interface
        type(c_ptr) function c_client_new() bind(c, name="sparsed_client_new")
            import
        end function
        subroutine c_client_free(client) bind(c, name="sparsed_client_free")
            import
            type(c_ptr), value :: client
        end subroutine
        type(c_ptr) function c_error(client) bind(c, name="sparsed_error")
            import
            type(c_ptr), value :: client
        end function
        integer(c_int) function c_connect(client, endpoint, options) bind(c, name="sparsed_connect")
            import
            type(c_ptr), value :: client, options
            character(kind=c_char), intent(in) :: endpoint(*)
        end function
        integer(c_int) function c_start(client, options) bind(c, name="sparsed_start")
            import
            type(c_ptr), value :: client
            type(c_start_options), intent(in) :: options
        end function
        integer(c_int) function c_name(client, object, name) bind(c, name="sparsed_name")
            import
            type(c_ptr), value :: client
            type(sparsed_handle), value :: object
            character(kind=c_char), intent(in) :: name(*)
        end function
        integer(c_int) function c_matrix_open(client, name, object) bind(c, name="sparsed_matrix_open")
            import
            type(c_ptr), value :: client
            character(kind=c_char), intent(in) :: name(*)
            type(sparsed_handle), intent(out) :: object
        end function
        integer(c_int) function c_vector_open(client, name, object) bind(c, name="sparsed_vector_open")
            import
            type(c_ptr), value :: client
            character(kind=c_char), intent(in) :: name(*)
            type(sparsed_handle), intent(out) :: object
        end function
        integer(c_int) function c_solver_open(client, name, object) bind(c, name="sparsed_solver_open")
            import
            type(c_ptr), value :: client
            character(kind=c_char), intent(in) :: name(*)
            type(sparsed_handle), intent(out) :: object
        end function
        integer(c_int) function c_assembly_open(client, name, object) bind(c, name="sparsed_assembly_open")
            import
            type(c_ptr), value :: client
            character(kind=c_char), intent(in) :: name(*)
            type(sparsed_handle), intent(out) :: object
        end function
        integer(c_int) function c_destroy(client, object) bind(c, name="sparsed_destroy")
            import
            type(c_ptr), value :: client
            type(sparsed_handle), value :: object
        end function
        integer(c_int) function c_remove(client, name) bind(c, name="sparsed_remove")
            import
            type(c_ptr), value :: client
            character(kind=c_char), intent(in) :: name(*)
        end function
        integer(c_int) function c_matrix_from_coo(client, pattern, values, a) bind(c, name="sparsed_matrix_from_coo")
            import
            type(c_ptr), value :: client
            type(c_pattern), intent(in) :: pattern
            type(c_array), value :: values
            type(sparsed_handle), intent(out) :: a
        end function
        integer(c_int) function c_matrix_from_csr(client, pattern, values, a) bind(c, name="sparsed_matrix_from_csr")
            import
            type(c_ptr), value :: client
            type(c_pattern), intent(in) :: pattern
            type(c_array), value :: values
            type(sparsed_handle), intent(out) :: a
        end function
        integer(c_int) function c_matrix_update(client, a, values, options) bind(c, name="sparsed_matrix_update")
            import
            type(c_ptr), value :: client
            type(sparsed_handle), value :: a
            type(c_array), value :: values
            type(c_update_options), intent(in) :: options
        end function
        integer(c_int) function c_matrix_update_coo(client, a, pattern, values, options) &
            bind(c, name="sparsed_matrix_update_coo")
            import
            type(c_ptr), value :: client
            type(sparsed_handle), value :: a
            type(c_pattern), intent(in) :: pattern
            type(c_array), value :: values
            type(c_update_options), intent(in) :: options
        end function
        integer(c_int) function c_matrix_extend(client, a, part, pattern, values) bind(c, name="sparsed_matrix_extend")
            import
            type(c_ptr), value :: client
            type(sparsed_handle), value :: a
            integer(c_int32_t), value :: part
            type(c_pattern), intent(in) :: pattern
            type(c_array), value :: values
        end function
        integer(c_int) function c_matrix_zero_rows(client, a, rows, diagonal) bind(c, name="sparsed_matrix_zero_rows")
            import
            type(c_ptr), value :: client
            type(sparsed_handle), value :: a
            type(c_array), value :: rows
            type(c_number), value :: diagonal
        end function
        integer(c_int) function c_matrix_shift(client, a, alpha) bind(c, name="sparsed_matrix_shift")
            import
            type(c_ptr), value :: client
            type(sparsed_handle), value :: a
            type(c_number), value :: alpha
        end function
        integer(c_int) function c_assembly_new(client, type, rows, cols, storage, assembly) &
            bind(c, name="sparsed_assembly_new")
            import
            type(c_ptr), value :: client, storage
            integer(c_int), value :: type
            integer(c_int64_t), value :: rows, cols
            type(sparsed_handle), intent(out) :: assembly
        end function
        integer(c_int) function c_assembly_add(client, assembly, part, pattern, values) &
            bind(c, name="sparsed_assembly_add")
            import
            type(c_ptr), value :: client
            type(sparsed_handle), value :: assembly
            integer(c_int32_t), value :: part
            type(c_pattern), intent(in) :: pattern
            type(c_array), value :: values
        end function
        integer(c_int) function c_assembly_commit(client, assembly, a) bind(c, name="sparsed_assembly_commit")
            import
            type(c_ptr), value :: client
            type(sparsed_handle), value :: assembly
            type(sparsed_handle), intent(out) :: a
        end function
        integer(c_int) function c_multiply_add(client, alpha, operation, a, x, beta, y) &
            bind(c, name="sparsed_multiply_add")
            import
            type(c_ptr), value :: client
            type(c_number), value :: alpha, beta
            integer(c_int), value :: operation
            type(sparsed_handle), value :: a
            type(c_array), value :: x, y
        end function
        integer(c_int) function c_vector_from(client, values, columns, v) bind(c, name="sparsed_vector_from")
            import
            type(c_ptr), value :: client
            type(c_array), value :: values
            integer(c_int32_t), value :: columns
            type(sparsed_handle), intent(out) :: v
        end function
        integer(c_int) function c_vector_write(client, v, first, values) bind(c, name="sparsed_vector_write")
            import
            type(c_ptr), value :: client
            type(sparsed_handle), value :: v
            integer(c_int64_t), value :: first
            type(c_array), value :: values
        end function
        integer(c_int) function c_vector_read(client, v, first, values) bind(c, name="sparsed_vector_read")
            import
            type(c_ptr), value :: client
            type(sparsed_handle), value :: v
            integer(c_int64_t), value :: first
            type(c_array), value :: values
        end function
        integer(c_int) function c_solve_with_values(client, system, values, b, x, options, report) &
            bind(c, name="sparsed_solve_with_values")
            import
            type(c_ptr), value :: client, values
            type(sparsed_handle), value :: system
            type(c_array), value :: b, x
            type(c_solve_options), intent(in) :: options
            type(c_report), intent(out) :: report
        end function
        integer(c_int) function c_solver_new(client, a, options, solver) bind(c, name="sparsed_solver_new")
            import
            type(c_ptr), value :: client
            type(sparsed_handle), value :: a
            type(c_solve_options), intent(in) :: options
            type(sparsed_handle), intent(out) :: solver
        end function
        integer(c_int) function c_submit_with_values(client, system, values, b, x, options, job) &
            bind(c, name="sparsed_submit_with_values")
            import
            type(c_ptr), value :: client, values
            type(sparsed_handle), value :: system
            type(c_array), value :: b, x
            type(c_solve_options), intent(in) :: options
            type(sparsed_handle), intent(out) :: job
        end function
        integer(c_int) function c_job_wait(client, job, x, progress, user_data, report) &
            bind(c, name="sparsed_job_wait")
            import
            type(c_ptr), value :: client, user_data
            type(sparsed_handle), value :: job
            type(c_array), value :: x
            type(c_funptr), value :: progress
            type(c_report), intent(out) :: report
        end function
        integer(c_int) function c_job_cancel(client, job) bind(c, name="sparsed_job_cancel")
            import
            type(c_ptr), value :: client
            type(sparsed_handle), value :: job
        end function
        integer(c_int) function c_job_forget(client, job) bind(c, name="sparsed_job_forget")
            import
            type(c_ptr), value :: client
            type(sparsed_handle), value :: job
        end function
    end interface

contains

    subroutine finish(client, outcome, status)
        type(sparsed_client), intent(in) :: client
        integer(c_int), intent(in) :: outcome
        integer, intent(out), optional :: status

        call hand_over(outcome, c_error(client%pointer), status)
    end subroutine
end module
