! The calls of both modules, against the daemon at $SPARSED_ENDPOINT. With an argument, one fails unchecked.
program calls
    use, intrinsic :: iso_fortran_env, only: int64, real32, real64
    use mpi
    use sparsed_mpi
    implicit none
    integer, parameter :: rows(*) = [1, 1, 2, 2, 3, 3], cols(*) = [1, 2, 2, 3, 1, 3]
    real(real64), parameter :: values(*) = [4, 1, 5, 2, -1, 3], exact(3, 2) = reshape([1, 2, 3, -1, 0, 2], [3, 2])
    real(real64), parameter :: dense(3, 3) = reshape([4, 0, -1, 1, 5, 0, 0, 2, 3], [3, 3])
    type(sparsed_client) :: client
    type(sparsed_handle) :: a
    integer :: status, rank, ranks

    call MPI_Init(status)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, status)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, status)
    if (rank == 0) then
        call sparsed_connect(client, "carrier://pigeon", status)
        call check_refused(sparsed_error(client), "pigeon")
        call sparsed_connect(client)
        call sparsed_matrix_from_coo(client, sparsed_pattern(3, 3, rows, cols), values, a)
        if (command_argument_count() > 0) call sparsed_remove(client, "absent")
        call solves
        call options_arrive
        call other_types
        call changes
        call names_and_jobs
        call sparsed_client_free(client)
    end if
    call collective
    call MPI_Finalize(status)

contains

    subroutine check(holds, what)
        logical, intent(in) :: holds
        character(*), intent(in) :: what

        if (.not. holds) error stop what
    end subroutine

    subroutine check_refused(cause, words)
        character(*), intent(in) :: cause, words

        call check(status == SPARSED_INVALID .and. index(cause, words) > 0, words)
    end subroutine

    subroutine check_matrix(matrix, expected, what)
        type(sparsed_handle), intent(in) :: matrix
        real(real64), intent(in) :: expected(3, 3)
        character(*), intent(in) :: what
        real(real64) :: y(3, 2)

        call sparsed_multiply(client, matrix, exact, y)
        call check(all(abs(y - matmul(expected, exact)) < 1d-12), what)
    end subroutine

    subroutine solves
        real(real64) :: x(3, 2), across(2, 3), b(2, 3)
        type(sparsed_report) :: report

        call sparsed_solve(client, a, matmul(dense, exact), x, report=report)
        call check(all(abs(x - exact) < 1d-9), "two columns")
        call check(report%converged .and. report%reason == "converged" .and. report%method == "direct", "the report")
        call check(report%details(1:1) == "{" .and. report%warning == "" .and. report%error_estimate < 1d-6, "its end")
        b = transpose(matmul(dense, exact))
        across = 7
        call sparsed_solve(client, a, b(2, :), across(1, :))
        call check(all(abs(across(1, :) - exact(:, 2)) < 1d-9) .and. all(across(2, :) > 6.9), "strided sections")
        x = 1
        call sparsed_multiply(client, a, exact, x, alpha=2d0, beta=3d0, operation=SPARSED_OP_TRANSPOSE)
        call check(all(abs(x - 2*matmul(transpose(dense), exact) - 3) < 1d-12), "a transposed multiply")
        call sparsed_solve(client, a, [1d0, 2d0], x(:, 1), report=report, status=status)
        call check(status == SPARSED_INVALID .and. .not. report%converged, "a wrong length")
    end subroutine

    subroutine options_arrive
        type(sparsed_solve_options) :: options
        type(sparsed_report) :: report
        type(sparsed_handle) :: spring, solver
        real(real64) :: x(3), b(3)

        b = matmul(exact(:, 1), dense)
        options = sparsed_solve_options("gmres", "none", "restart=1", max_iterations=2, operation=SPARSED_OP_TRANSPOSE)
        call sparsed_solve(client, a, b, x, options, report, status=status)
        call check(status == SPARSED_NOT_SOLVED .and. report%iterations == 2 .and. report%message /= "", "the limit")
        options%rtol = 1d-3
        call sparsed_solve(client, a, b, x, options, report, guess=exact(:, 1) + 1d-5)
        call check(report%iterations == 0 .and. report%preconditioner == "none", "the guess and the tolerance")

        options = sparsed_solve_options(preconditioner="split")
        options%fields = [4, 9, 4]
        call sparsed_solve(client, a, matmul(dense, exact(:, 1)), x, options, report)
        call check(all(abs(x - exact(:, 1)) < 1d-6) .and. report%preconditioner == "split", "the fields")

        call sparsed_matrix_from_csr(client, sparsed_pattern(2, 2, [1, 3, 5], [1, 2, 1, 2]), &
                                     [4d0, -2d0, -2d0, 1d0], spring)
        options = sparsed_solve_options()
        allocate (options%null_space, source=reshape([1d0, 2d0], [2, 1]))
        call sparsed_solver_new(client, spring, options, solver)
        call sparsed_solve(client, solver, [10d0, -5d0], x(:2))
        call check(all(abs(x(:2) - [2, -1]) < 1d-6), "a solver with a null space")
    end subroutine

    subroutine other_types
        type(sparsed_pattern) :: wide
        type(sparsed_handle) :: other
        real(real32) :: single(3)
        complex(real32) :: short(3)
        complex(real64) :: long(3)

        wide = sparsed_pattern(3_int64, 3_int64, int(rows, int64), int(cols, int64))
        wide%format = SPARSED_FORMAT_ELL
        call sparsed_matrix_from_coo(client, wide, real(values, real32), other)
        call sparsed_solve(client, other, real(matmul(dense, exact(:, 1)), real32), single)
        call check(all(abs(single - exact(:, 1)) < 1e-5), "f32")
        call sparsed_matrix_from_coo(client, wide, cmplx(0, values, real32), other)
        call sparsed_solve(client, other, cmplx(matmul(dense, exact(:, 1)), 0, real32), short)
        call check(all(abs(short + (0, 1)*exact(:, 1)) < 1e-5), "c64")
        call sparsed_matrix_from_coo(client, wide, cmplx(values, 0, real64), other)
        call sparsed_matrix_shift(client, other, (0d0, 1d0))
        call sparsed_solve(client, other, cmplx(matmul(dense, exact(:, 1)), exact(:, 1), real64), long)
        call check(all(abs(long - exact(:, 1)) < 1d-9), "c128")
        call sparsed_matrix_from_coo(client, sparsed_pattern(3, 3, rows - 1, cols - 1), values, other, status)
        call check_refused(sparsed_error(client), "start at 0")
    end subroutine

    subroutine changes
        type(sparsed_handle) :: assembly, parts
        real(real64) :: expected(3, 3)

        call sparsed_assembly_new(client, SPARSED_F64, 3_int64, 3_int64, assembly)
        call sparsed_assembly_add(client, assembly, 1, sparsed_pattern(3, 3, rows, cols), values)
        call sparsed_assembly_add(client, assembly, 2, sparsed_pattern(3, 3, cols, rows), values)
        call sparsed_assembly_commit(client, assembly, parts)
        call sparsed_matrix_update(client, parts, values, add=.true., part=2)
        call check_matrix(parts, dense + 2*transpose(dense), "adding to a part")
        call sparsed_matrix_update_coo(client, parts, sparsed_pattern(3, 3, [2], [1]), [9d0], part=2)
        call sparsed_matrix_extend(client, parts, 3, sparsed_pattern(3, 3, [3], [2]), [8d0])
        call sparsed_matrix_zero_rows(client, parts, [1], 7d0)
        expected = dense
        expected(1, :) = [7, 0, 0]
        expected(2, 1) = 9
        expected(3, 2) = 8
        call check_matrix(parts, expected, "values by position, a new part and a zeroed row")
        call sparsed_destroy(client, parts)
    end subroutine

    subroutine names_and_jobs
        character(40), parameter :: padded = "from-fortran"
        type(sparsed_handle) :: v, same, job
        real(real64) :: x(3)

        call sparsed_vector_from(client, exact, v)
        call sparsed_name(client, v, padded)
        call sparsed_vector_open(client, "from-fortran", same)
        call sparsed_vector_write(client, same, [9d0], first=4_int64)
        call sparsed_vector_read(client, v, x, first=3_int64)
        call check(all(abs(x - [3, 9, 0]) < 1d-15), "a range of a vector")
        call sparsed_matrix_open(client, padded, same, status)
        call check(status /= SPARSED_OK, "a vector is no matrix")
        call sparsed_remove(client, padded)
        call sparsed_solver_open(client, padded, same, status)
        call check(status == SPARSED_NOT_FOUND, "a removed name")
        call sparsed_submit(client, a, matmul(dense, exact(:, 2)), job, sparsed_solve_options(key="fortran"))
        call sparsed_job_wait(client, job, x)
        call check(all(abs(x - exact(:, 2)) < 1d-9), "a job")
        call sparsed_job_forget(client, job)
        call sparsed_job_cancel(client, job, status)
        call check(status == SPARSED_NOT_FOUND, "a forgotten job")
    end subroutine

    ! The entries are dealt out in turn, and the last rank has all of b and x.
    subroutine collective
        type(sparsed_mpi_connection) :: daemon
        type(sparsed_mpi_matrix) :: shared
        type(sparsed_mpi_solver) :: solver
        type(sparsed_report) :: report
        real(real64) :: b(3, 2), x(3, 2)
        integer :: own

        own = merge(3, 0, rank == ranks - 1)
        b = 2*matmul(dense, exact)
        call sparsed_mpi_connect(daemon, MPI_COMM_WORLD)
        call sparsed_mpi_matrix_from_coo(daemon, sparsed_pattern(3, 3, rows(rank + 1::ranks), cols(rank + 1::ranks)), &
                                         values(rank + 1::ranks), shared)
        call sparsed_mpi_matrix_update(shared, values(rank + 1::ranks), add=.true.)
        call sparsed_mpi_solver_new(shared, sparsed_solve_options(method="bicgstab"), solver)
        call sparsed_mpi_solve(solver, b(:own, :), x(:own, :), report=report)
        call check(all(abs(x(:own, :) - exact(:own, :)) < 1d-6) .and. report%method == "bicgstab", "a collective solve")
        call sparsed_mpi_solve(shared, b(:own - 1, 1), x(:own, 1), status=status)
        call check_refused(sparsed_mpi_error(daemon), "pieces of b")
        client = sparsed_mpi_client(daemon)
        call check_matrix(sparsed_mpi_matrix_handle(shared), 2*dense, "plain calls on the same matrix")
        call sparsed_mpi_solver_free(solver)
        call sparsed_mpi_matrix_free(shared)
        call sparsed_mpi_free(daemon)
    end subroutine
end program
