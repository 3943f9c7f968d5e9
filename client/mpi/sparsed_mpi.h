/* The collective client of sparsed, for MPI programs. Compile sparsed_mpi.c with your own MPI, and link libsparsed.
 *
 * Calls are collective unless they say otherwise, and give every rank the same status, message and report. Options must
 * be the same on all ranks, but for their arrays. The conventions of sparsed.h hold, but arrays must be in host memory.
 *
 * An array of the matrix's length is given in pieces: a rank's rows follow those of the lower ranks, and a piece of k
 * columns has them one after another. A piece may be empty, and need not match the rank's entries of the matrix. A
 * resident vector, the same on all ranks, may stand in for the pieces. */
#ifndef SPARSED_MPI_H
#define SPARSED_MPI_H

#include <mpi.h>
#include <sparsed.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct sparsed_mpi sparsed_mpi;
typedef struct sparsed_mpi_matrix sparsed_mpi_matrix;
typedef struct sparsed_mpi_solver sparsed_mpi_solver;

/* ---- Connections ---- */

/* Null on all ranks if any is out of memory. Connecting and starting accept that, and fail with SPARSED_NO_MEMORY. */
sparsed_mpi *sparsed_mpi_new(MPI_Comm communicator);
sparsed_mpi *sparsed_mpi_new_fortran(MPI_Fint communicator);

/* Free the solvers, then their matrices, then this, and all before MPI_Finalize(). Each takes null. */
void sparsed_mpi_free(sparsed_mpi *mpi);

/* Local. The cause of the last failure, from the lowest rank that failed. */
const char *sparsed_mpi_error(const sparsed_mpi *mpi);

/* Local. This rank's own client, for the calls of sparsed.h. Unnamed objects end with that of rank 0. */
sparsed_client *sparsed_mpi_client(const sparsed_mpi *mpi);

/* Every rank connects, as sparsed_connect() does. */
sparsed_status sparsed_mpi_connect(sparsed_mpi *mpi, const char *endpoint, const sparsed_connect_options *options);

/* Starts one private daemon, which may use the cores of all ranks. They must be on one node. */
sparsed_status sparsed_mpi_start(sparsed_mpi *mpi, const sparsed_start_options *options);

/* ---- Matrices ---- */

/* Each rank gives any entries, in any rows, and they are summed. The pattern's size is that of the whole matrix, and
 * its indices are global. */
sparsed_status sparsed_mpi_matrix_from_coo(sparsed_mpi *mpi, const sparsed_pattern *pattern, sparsed_array values,
                                           sparsed_mpi_matrix **a);

/* Each rank gives the rows that follow those of the lower ranks. `row_indices` holds the offsets of its own rows alone,
 * starting at the base. */
sparsed_status sparsed_mpi_matrix_from_csr(sparsed_mpi *mpi, const sparsed_pattern *pattern, sparsed_array values,
                                           sparsed_mpi_matrix **a);

/* New values for each rank's entries, in their first order. Of the options only `add` counts. A wrong count or type, a
 * NaN or an Inf on any rank changes nothing. After another failure some ranks' values may have arrived, so the matrix
 * refuses to solve or add until new values have replaced them all. */
sparsed_status sparsed_mpi_matrix_update(sparsed_mpi_matrix *a, sparsed_array values,
                                         const sparsed_update_options *options);

/* Local. The matrix for the calls of sparsed.h. Rank r's entries are its part r. */
sparsed_matrix sparsed_mpi_matrix_handle(const sparsed_mpi_matrix *a);

/* The matrix stays in the daemon if it has been given a name. */
void sparsed_mpi_matrix_free(sparsed_mpi_matrix *a);

/* ---- Solving ---- */

/* As sparsed_solve(), with b, x and the arrays of the options in pieces. `progress` is called on rank 0. While the
 * daemon works, the ranks sleep. `mpi` owns what the report points to, until its next solve. */
sparsed_status sparsed_mpi_solve(sparsed_mpi_matrix *a, sparsed_array b, sparsed_output x,
                                 const sparsed_solve_options *options, sparsed_report *report);

/* As sparsed_solver_new() and sparsed_solver_solve(). A solver keeps a set-up that needs null vectors or coordinates.
 */
sparsed_status sparsed_mpi_solver_new(sparsed_mpi_matrix *a, const sparsed_solve_options *options,
                                      sparsed_mpi_solver **solver);
sparsed_status sparsed_mpi_solver_solve(sparsed_mpi_solver *solver, sparsed_array b, sparsed_output x,
                                        const sparsed_solve_options *options, sparsed_report *report);
void sparsed_mpi_solver_free(sparsed_mpi_solver *solver);

#ifdef __cplusplus
}
#endif

#endif
