/* The table of requests, and their handlers. */
#ifndef DAEMON_REQUESTS_H
#define DAEMON_REQUESTS_H

#include "daemon/task.h"

typedef struct Front Front;
typedef struct Request Request;

/* Runs on the network thread, and never waits. It may set task->wait, to be called again when that is over. */
typedef Status Answer(Front *front, Task *task, Sparsed__Result *result);

/* Collective: runs on every rank's main thread. It may set request->wait, and the type's `resume` then follows. */
typedef void Handler(Request *request);

enum {
    ADMINISTRATOR = 1 << 0, /* nobody else may send it */
    ALONE = 1 << 1,         /* it cannot share a request, as no Answer can */
    ONCE = 1 << 2,          /* it cannot be tried again after memory has been freed */
};

typedef struct {
    const char *name;
    unsigned flags;
    Answer *answer;
    Handler *run, *resume;
} RequestType;

enum {
    REQUEST_KINDS = 128 /* above every field number of Command */
};

/* NULL for an unknown kind. */
const RequestType *request_type(Sparsed__Command__KindCase kind);

Answer hello_answer, ping_answer, goodbye_answer, status_answer, metrics_answer, key_admit_answer, key_revoke_answer;
Answer job_poll_answer, job_cancel_answer, job_list_answer;

Handler save_run, shutdown_run, buffer_create_run;
Handler name_run, open_run, destroy_run, remove_run, describe_run, list_run, share_run;
Handler upload_begin_run, upload_chunk_run, upload_finish_run, update_run;
Handler assembly_create_run, assembly_commit_run, drop_plan_run;
Handler multiply_run, combine_run, convert_run, scale_run, shift_run, zero_rows_run, diagonal_run, norm_run;
Handler matrix_read_run, partition_resume;
Handler vector_create_run, vector_write_run, vector_read_run, vector_fill_run, vector_copy_run, axpby_run, dot_run;
Handler solve_run, solve_resume, solver_create_run, diagnose_run, job_collect_run, job_forget_run;

#endif
