/* Lists the commands. Parsing, help, the manual page and completion all read this table. */
#include <string.h>

#include "client/cli/commands/commands.h"

#define FILES RUN(DECIMAL, PETSC_SCALAR)
#define STORAGE RUN(FORMAT, PARTITION)
#define MATRICES (ONE(TYPE) | STORAGE | FILES)
#define RESULT (ONE(OUT) | ONE(NAME))
#define SOLVING (MATRICES | ONE(RHS) | ONE(X0) | ONE(OP) | RUN(METHOD, DEADLINE))
#define PICTURES (ONE(PLOT) | ONE(SVG))

const Command command_table[] = {
    {"solve", "MATRIX", run_solve, SOLVING | RESULT | PICTURES, 0, "solve A x = b"},
    {"spmv", "MATRIX", run_spmv, MATRICES | RUN(X, BETA), ONE(X) | ONE(OUT), "compute A x, or alpha A x + beta y"},
    {"matmul", "MATRIX MATRIX", run_matmul, MATRICES | RESULT, ONE(OUT), "compute the sparse product A B"},
    {"galerkin", "MATRIX MATRIX", run_galerkin, MATRICES | RESULT, ONE(OUT), "compute P' A P from A and P"},
    {"add", "MATRIX MATRIX", run_add, MATRICES | RESULT | RUN(ALPHA, BETA), ONE(OUT), "compute alpha A + beta B"},
    {"transpose", "MATRIX", run_transpose, MATRICES | RESULT | ONE(OP), ONE(OUT),
     "transpose a matrix; --op h also conjugates"},
    {"copy", "MATRIX", run_copy, MATRICES | RESULT | ONE(ROWS), ONE(OUT), "write a matrix as it is assembled"},
    {"diagonal", "MATRIX", run_diagonal, MATRICES | RESULT, ONE(OUT), "write a matrix's diagonal"},
    {"info", "MATRIX", run_info, MATRICES, 0, "show size, storage, norms and the solver's diagnosis"},
    {"spy", "MATRIX", run_spy, FILES | ONE(SVG), 0, "draw the sparsity pattern"},
    {"put", "NAME MATRIX", run_put, MATRICES | ONE(VECTOR), 0, "keep a matrix or a vector in the daemon"},
    {"get", "NAME", run_get, ONE(OUT) | ONE(ROWS), ONE(OUT), "write a named matrix or vector"},
    {"update", "NAME FILE", run_update, FILES | ONE(ADD), 0,
     "give new values to the entries that put sent, in the same order"},
    {"modify", "NAME", run_modify, RUN(SCALE, DROP_PLAN) | STORAGE | FILES, 0,
     "scale, shift or reformat a named matrix, or zero its rows"},
    {"ls", "", run_ls, 0, 0, "list the named objects"},
    {"rm", "NAME", run_rm, 0, 0, "remove a named object"},
    {"share", "NAME TENANT", run_share, ONE(WITHDRAW), 0, "let a tenant, or '*' for all, read a matrix"},
    {"submit", "MATRIX", run_submit, SOLVING | ONE(JOB_KEY), 0,
     "start a solve that outlives this command, and print its job"},
    {"jobs", "", run_jobs, 0, 0, "list the jobs"},
    {"wait", "JOB", run_wait, RESULT | PICTURES | ONE(FORGET), 0, "wait for a job and collect its result"},
    {"cancel", "JOB", run_cancel, ONE(FORGET), 0, "stop a job; wait still gives its best iterate"},
    {"status", "", run_status, 0, 0, "show ranks, devices, memory, queue and tenants"},
    {"ping", "", run_ping, 0, 0, "check that the daemon answers"},
    {"metrics", "", run_metrics, 0, 0, "print metrics for Prometheus"},
    {"save", "", run_save, 0, 0, "save the named objects to the state directory"},
    {"shutdown", "", run_shutdown, 0, 0, "stop the daemon"},
    {"keygen", "FILE", run_keygen, 0, 0, "make a key file, and print its public key"},
    {"admit", "TENANT KEY", run_admit, ONE(ADMIN), 0, "let a public key in as a tenant"},
    {"revoke", "TENANT_OR_KEY", run_revoke, 0, 0, "shut out a key, or all of a tenant's keys"},
    {"invite", "FILE", run_invite, 0, 0, "write a connection file without a secret, for admitted users"},
    {0},
};

const Command *command_find(const char *name)
{
    for (const Command *command = command_table; command->name; command++)
        if (!strcmp(command->name, name))
            return command;
    return NULL;
}
