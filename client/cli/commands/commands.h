/* The commands of sparsectl. A new one is a row in table.c and a function. */
#ifndef CLIENT_CLI_COMMANDS_COMMANDS_H
#define CLIENT_CLI_COMMANDS_COMMANDS_H

#include "client/cli/operands/operands.h"

/* The caller has checked the words and options against the command's row, and frees the operands. */
typedef Status CommandFunction(Invocation *invocation, Operands *operands);

typedef struct {
    const char *name;
    const char *operands; /* a word for each */
    CommandFunction *run;
    OptionSet options;  /* beyond the common ones */
    OptionSet required; /* --name may stand in for --out */
    const char *summary;
    sparsed_kind result; /* what --name would name */
    bool is_local;       /* it may need no daemon, so it does not connect before it runs */
} Command;

/* Ends with a NULL name. */
extern const Command command_table[];

const Command *command_find(const char *name);

CommandFunction run_solve, run_submit;
CommandFunction run_wait, run_jobs, run_cancel;
CommandFunction run_spmv, run_matmul, run_galerkin, run_add, run_transpose, run_copy, run_diagonal, run_info, run_spy;
CommandFunction run_put, run_get, run_update, run_modify, run_ls, run_rm, run_share;
CommandFunction run_status, run_ping, run_metrics, run_save, run_shutdown;
CommandFunction run_keygen, run_admit, run_revoke, run_invite;

#endif
