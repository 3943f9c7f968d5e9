/* Maps each command of the protocol to its name, its policy and its handler. */
#include "daemon/requests.h"

#define KIND(name) SPARSED__COMMAND__KIND_##name

static const RequestType types[REQUEST_KINDS] = {
    [KIND(HELLO)] = {.name = "hello", .answer = hello_answer},
    [KIND(PING)] = {.name = "ping", .answer = ping_answer},
    [KIND(STATUS)] = {.name = "status", .answer = status_answer},
    [KIND(METRICS)] = {.name = "metrics", .answer = metrics_answer},
    [KIND(JOB_POLL)] = {.name = "job_poll", .answer = job_poll_answer},
    [KIND(JOB_CANCEL)] = {.name = "job_cancel", .answer = job_cancel_answer},
    [KIND(JOB_LIST)] = {.name = "job_list", .answer = job_list_answer},
    [KIND(KEY_ADMIT)] = {.name = "key_admit", .flags = ADMINISTRATOR, .answer = key_admit_answer},
    [KIND(KEY_REVOKE)] = {.name = "key_revoke", .flags = ADMINISTRATOR, .answer = key_revoke_answer},
    [KIND(GOODBYE)] = {.name = "goodbye", .answer = goodbye_answer},
    [KIND(SAVE)] = {.name = "save", .run = save_run},
    [KIND(SHUTDOWN)] = {.name = "shutdown", .flags = ADMINISTRATOR | ALONE, .run = shutdown_run},
    [KIND(BUFFER_CREATE)] = {.name = "buffer_create", .run = buffer_create_run},
    [KIND(NAME)] = {.name = "name", .run = name_run},
    [KIND(OPEN)] = {.name = "open", .run = open_run},
    [KIND(DESTROY)] = {.name = "destroy", .run = destroy_run},
    [KIND(REMOVE)] = {.name = "remove", .run = remove_run},
    [KIND(DESCRIBE)] = {.name = "describe", .run = describe_run},
    [KIND(LIST)] = {.name = "list", .run = list_run},
    [KIND(SHARE)] = {.name = "share", .run = share_run},
    [KIND(UPLOAD_BEGIN)] = {.name = "upload_begin", .run = upload_begin_run},
    [KIND(UPLOAD_CHUNK)] = {.name = "upload_chunk", .flags = ONCE, .run = upload_chunk_run},
    [KIND(UPLOAD_FINISH)] = {.name = "upload_finish", .run = upload_finish_run, .resume = partition_resume},
    [KIND(ASSEMBLY_CREATE)] = {.name = "assembly_create", .run = assembly_create_run},
    [KIND(ASSEMBLY_COMMIT)] = {.name = "assembly_commit", .run = assembly_commit_run, .resume = partition_resume},
    [KIND(DROP_PLAN)] = {.name = "drop_plan", .run = drop_plan_run},
    [KIND(UPDATE)] = {.name = "update", .run = update_run},
    [KIND(MULTIPLY)] = {.name = "multiply", .run = multiply_run},
    [KIND(COMBINE)] = {.name = "combine", .run = combine_run, .resume = partition_resume},
    [KIND(CONVERT)] = {.name = "convert", .run = convert_run, .resume = partition_resume},
    [KIND(SCALE)] = {.name = "scale", .run = scale_run},
    [KIND(SHIFT)] = {.name = "shift", .run = shift_run},
    [KIND(ZERO_ROWS)] = {.name = "zero_rows", .run = zero_rows_run},
    [KIND(DIAGONAL)] = {.name = "diagonal", .run = diagonal_run},
    [KIND(NORM)] = {.name = "norm", .run = norm_run},
    [KIND(MATRIX_READ)] = {.name = "matrix_read", .run = matrix_read_run},
    [KIND(VECTOR_CREATE)] = {.name = "vector_create", .run = vector_create_run},
    [KIND(VECTOR_WRITE)] = {.name = "vector_write", .run = vector_write_run},
    [KIND(VECTOR_READ)] = {.name = "vector_read", .run = vector_read_run},
    [KIND(VECTOR_FILL)] = {.name = "vector_fill", .run = vector_fill_run},
    [KIND(VECTOR_COPY)] = {.name = "vector_copy", .run = vector_copy_run},
    [KIND(AXPBY)] = {.name = "axpby", .run = axpby_run},
    [KIND(DOT)] = {.name = "dot", .run = dot_run},
    [KIND(SOLVE)] = {.name = "solve", .run = solve_run, .resume = solve_resume},
    [KIND(SOLVER_CREATE)] = {.name = "solver_create", .run = solver_create_run},
    [KIND(DIAGNOSE)] = {.name = "diagnose", .run = diagnose_run},
    [KIND(JOB_COLLECT)] = {.name = "job_collect", .flags = ONCE, .run = job_collect_run},
    [KIND(JOB_FORGET)] = {.name = "job_forget", .run = job_forget_run},
};

const RequestType *request_type(Sparsed__Command__KindCase kind)
{
    return (unsigned)kind < COUNT_OF(types) && types[kind].name ? &types[kind] : NULL;
}
