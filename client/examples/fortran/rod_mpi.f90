! A rod that is held at zero at both ends, -k u'' = 1, on any number of MPI ranks. Each gives its own rows as CSR.
program rod_mpi
    use mpi_f08
    use sparsed_mpi
    implicit none
    integer, parameter :: n = 999
    integer :: rank, ranks, first, last, row, k
    integer, allocatable :: offsets(:), columns(:)
    double precision, allocatable :: values(:), b(:), u(:)
    type(sparsed_mpi_connection) :: daemon
    type(sparsed_mpi_matrix) :: a

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks)
    first = n*rank/ranks + 1
    last = n*(rank + 1)/ranks

    ! Entries with a negative index are skipped.
    offsets = [(1 + 3*(row - first), row=first, last + 1)]
    columns = [(row - 1, row, row + 1, row=first, last)]
    where (columns < 1 .or. columns > n) columns = -1
    values = [(-1d0, 2d0, -1d0, row=first, last)]
    allocate (b(first:last), u(first:last), source=1d0/(n + 1)**2)

    call sparsed_mpi_start(daemon, MPI_COMM_WORLD%MPI_VAL)
    call sparsed_mpi_matrix_from_csr(daemon, sparsed_pattern(n, n, offsets, columns), values, a)
    do k = 1, 2
        if (k > 1) call sparsed_mpi_matrix_update(a, k*values)
        call sparsed_mpi_solve(a, b, u)
        if (first <= (n + 1)/2 .and. (n + 1)/2 <= last) print "(a, i1, a, f9.6)", "k = ", k, ": centre", u((n + 1)/2)
    end do
    call sparsed_mpi_matrix_free(a)
    call sparsed_mpi_free(daemon)
    call MPI_Finalize()
end program
