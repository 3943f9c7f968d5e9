/* Has the helper program factor a matrix, and reads the factors back. */
#include "dist/host/helper.h"
#include "dist/precond/factors/helper/protocol.h"
#include "dist/precond/factors/recipe.h"

#include <string.h>

static void report_no_memory(Task *task, const char *what)
{
    error_set(&task->err, STATUS_NO_MEMORY, "LU: %s the %zu bytes of host memory that are free. Try --pc ilut", what,
              charge_room(&task->charge));
}

static void report_early_end(Task *task)
{
    report_no_memory(task, "the helper process ended early, most likely because it needs more than");
}

static bool transfer_matrix(Helper *helper, short direction, HostCsr *a)
{
    return helper_transfer(helper, direction, a->offsets, (size_t)a->rows + 1, sizeof *a->offsets)
           && helper_transfer(helper, direction, a->columns, a->capacity, sizeof *a->columns)
           && helper_transfer(helper, direction, a->values, a->capacity, sizeof *a->values);
}

static bool send_request(Helper *helper, const HostCsr *a, const LuOptions *options)
{
    Task *task = helper->task;
    HostCsr by_columns;
    LuRequest request = {LU_PROTOCOL_VERSION,       a->rows,
                         host_csr_entries(a),       options->is_complex,
                         options->prefer_diagonal,  options->column_order != NULL,
                         charge_room(&task->charge)};
    bool sent = host_csr_transpose(task, a, &by_columns)
                && helper_transfer(helper, POLLOUT, &request, 1, sizeof request)
                && transfer_matrix(helper, POLLOUT, &by_columns)
                && helper_transfer(helper, POLLOUT, (void *)options->column_order,
                                   options->column_order ? (size_t)a->rows : 0, sizeof(int32_t));

    host_csr_free(task, &by_columns);
    return sent;
}

static bool receive_factors(Helper *helper, int32_t rows, HostFactors *out, int32_t *zero_pivot)
{
    Task *task = helper->task;
    HostCsr by_columns;
    LuReply reply = {0};

    if (!helper_transfer(helper, POLLIN, &reply, 1, sizeof reply))
        return false;
    if (reply.outcome == LU_SINGULAR) {
        *zero_pivot = reply.zero_pivot;
        error_set(&task->err, STATUS_NOT_SOLVED, "LU: zero pivot");
    } else if (reply.outcome != LU_FACTORED) {
        report_no_memory(task, "the factors need more than");
    }
    out->row_order = task_alloc(task, (size_t)rows, sizeof(int32_t));
    out->column_order = task_alloc(task, (size_t)rows, sizeof(int32_t));
    bool received = host_csr_create(task, &by_columns, rows, (size_t)reply.entries, true, false)
                    && transfer_matrix(helper, POLLIN, &by_columns)
                    && helper_transfer(helper, POLLIN, out->row_order, (size_t)rows, sizeof(int32_t))
                    && helper_transfer(helper, POLLIN, out->column_order, (size_t)rows, sizeof(int32_t))
                    && host_csr_transpose(task, &by_columns, &out->lu);

    host_csr_free(task, &by_columns);
    return received;
}

bool host_lu(Task *task, const HostCsr *a, const LuOptions *options, HostFactors *out, int32_t *zero_pivot)
{
    static const HelperProgram program = {"LU", "sparsed-lu", "SPARSED_LU_HELPER", report_early_end};
    Helper helper = {.program = &program, .task = task};

    if (!task_ok(task) || !helper_start(&helper))
        return false;
    bool done = send_request(&helper, a, options) && receive_factors(&helper, a->rows, out, zero_pivot);

    helper_stop(&helper);
    if (task->err.status == STATUS_NO_MEMORY && strncmp(task->err.message, "LU:", 3) != 0) {
        Error cause = task->err;

        error_set(&task->err, STATUS_NO_MEMORY, "LU: %.400s. Try --pc ilut", cause.message);
    }
    return done;
}
