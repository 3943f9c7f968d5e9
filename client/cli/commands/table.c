/* Lists the commands. Parsing, help, the manual page and completion all read this table. */
#include <string.h>

#include "client/cli/commands/commands.h"

#define FILES RUN(DECIMAL, PETSC_SCALAR)
#define STORAGE RUN(FORMAT, PARTITION)
#define MATRICES (ONE(TYPE) | STORAGE | FILES)
#define RESULT (ONE(OUT) | ONE(NAME))
#define SOLVING (MATRICES | RUN(RHS, VALUES) | ONE(OP) | RUN(METHOD, DEADLINE))
#define PICTURES (ONE(PLOT) | ONE(SVG))

const Command command_table[] = {
    {"solve", "MATRIX", run_solve, SOLVING | RESULT | ONE(BEST) | PICTURES, 0, .summary = "solve A x = b",
     .result = SPARSED_KIND_VECTOR},
    {"spmv", "MATRIX", run_spmv, MATRICES | RUN(X, BETA), ONE(X) | ONE(OUT),
     .summary = "compute A x, or alpha A x + beta y", .result = SPARSED_KIND_VECTOR},
    {"matmul", "MATRIX MATRIX", run_matmul, MATRICES | RESULT, ONE(OUT), .summary = "compute the sparse product A B"},
    {"galerkin", "MATRIX MATRIX", run_galerkin, MATRICES | RESULT, ONE(OUT), .summary = "compute P' A P from A and P"},
    {"add", "MATRIX MATRIX", run_add, MATRICES | RESULT | RUN(ALPHA, BETA), ONE(OUT),
     .summary = "compute alpha A + beta B"},
    {"transpose", "MATRIX", run_transpose, MATRICES | RESULT | ONE(OP), ONE(OUT),
     .summary = "transpose a matrix; --op h also conjugates"},
    {"copy", "MATRIX", run_copy, MATRICES | RESULT | ONE(ROWS), ONE(OUT),
     .summary = "write a matrix as it is assembled"},
    {"diagonal", "MATRIX", run_diagonal, MATRICES | RESULT, ONE(OUT), .summary = "write a matrix's diagonal",
     .result = SPARSED_KIND_VECTOR},
    {"info", "MATRIX", run_info, MATRICES, 0, .summary = "show size, storage, norms and the solver's diagnosis"},
    {"spy", "MATRIX", run_spy, FILES | ONE(SVG), 0, .summary = "draw the sparsity pattern", .is_local = true},
    {"put", "NAME MATRIX", run_put, MATRICES | ONE(VECTOR), 0, .summary = "keep a matrix or a vector in the daemon"},
    {"get", "NAME", run_get, ONE(OUT) | ONE(ROWS), ONE(OUT), .summary = "write a named matrix or vector"},
    {"update", "NAME FILE", run_update, FILES | ONE(ADD), 0,
     .summary = "give a matrix new values: a matrix, or a column in the order of put"},
    {"modify", "NAME", run_modify, RUN(SCALE, DROP_PLAN) | STORAGE | FILES, 0,
     .summary = "scale, shift or reformat a named matrix, or zero its rows"},
    {"ls", "", run_ls, 0, 0, .summary = "list the named objects"},
    {"rm", "NAME", run_rm, 0, 0, .summary = "remove a named object"},
    {"share", "NAME TENANT", run_share, ONE(WITHDRAW), 0, .summary = "let a tenant, or '*' for all, read a matrix"},
    {"submit", "MATRIX", run_submit, SOLVING | ONE(JOB_KEY), 0,
     .summary = "start a solve that outlives this command, and print its job"},
    {"jobs", "", run_jobs, 0, 0, .summary = "list the jobs"},
    {"wait", "JOB", run_wait, RESULT | ONE(BEST) | PICTURES | ONE(FORGET), 0,
     .summary = "wait for a job and collect its result", .result = SPARSED_KIND_VECTOR},
    {"cancel", "JOB", run_cancel, ONE(FORGET), 0, .summary = "stop a job; wait --best still gives its best iterate"},
    {"status", "", run_status, 0, 0, .summary = "show ranks, devices, memory, queue and tenants"},
    {"ping", "", run_ping, 0, 0, .summary = "check that the daemon answers"},
    {"metrics", "", run_metrics, 0, 0, .summary = "print metrics for Prometheus"},
    {"save", "", run_save, 0, 0, .summary = "save the named objects to the state directory"},
    {"shutdown", "", run_shutdown, 0, 0, .summary = "stop the daemon, and list what it could not keep"},
    {"keygen", "FILE", run_keygen, 0, 0, .summary = "make a key file, and print its public key", .is_local = true},
    {"admit", "TENANT KEY", run_admit, ONE(ADMIN), 0, .summary = "let a public key in as a tenant"},
    {"revoke", "TENANT_OR_KEY", run_revoke, 0, 0, .summary = "shut out a key, or all of a tenant's keys"},
    {"invite", "FILE", run_invite, 0, 0, .summary = "write a connection file without a secret, for admitted users"},
    {0},
};

const Command *command_find(const char *name)
{
    for (const Command *command = command_table; command->name; command++)
        if (!strcmp(command->name, name))
            return command;
    return NULL;
}
