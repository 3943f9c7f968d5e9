/* The handlers of the commands that the ranks run. dispatch.c has a row for each. */
#ifndef DAEMON_HANDLERS_HANDLERS_H
#define DAEMON_HANDLERS_HANDLERS_H

#include "daemon/handlers/request.h"

/* Collective: runs on every rank's main thread. It may set request->wait, and its row's `resume` then follows. */
typedef void Handler(Request *request);

Handler save_run, shutdown_run, buffer_create_run;
Handler name_run, open_run, destroy_run, remove_run, describe_run, list_run, share_run;
Handler upload_begin_run, upload_chunk_run, upload_finish_run, update_run;
Handler shipment_open_run, shipment_commit_run;
Handler assembly_create_run, assembly_commit_run, drop_plan_run;
Handler multiply_run, combine_run, convert_run, scale_run, shift_run, zero_rows_run, diagonal_run, norm_run;
Handler matrix_read_run, partition_resume;
Handler vector_create_run, vector_write_run, vector_read_run, vector_fill_run, vector_copy_run, axpby_run, dot_run;
Handler solve_run, solve_resume, solver_create_run, diagnose_run, job_collect_run, job_forget_run;

#endif
