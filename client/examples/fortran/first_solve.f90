! Solves a 3 x 3 system on a private daemon. Without a `status` argument, a call that fails stops the program.
program first_solve
    use sparsed
    implicit none
    integer, parameter :: rows(*) = [1, 1, 2, 2, 2, 3, 3], cols(*) = [1, 2, 1, 2, 3, 2, 3]
    double precision, parameter :: values(*) = [2, -1, -1, 2, -1, -1, 2], b(*) = [0, 0, 4]
    double precision :: x(3)
    type(sparsed_client) :: client
    type(sparsed_handle) :: a
    type(sparsed_report) :: report

    call sparsed_start(client)
    call sparsed_matrix_from_coo(client, sparsed_pattern(3, 3, rows, cols), values, a)
    call sparsed_solve(client, a, b, x, report=report)
    print "(a, 3f8.4, 2a)", "x =", x, " by ", report%method
    call sparsed_client_free(client)
end program
