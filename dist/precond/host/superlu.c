/* Has the helper program factor a matrix, and reads the factors back. */
#include "dist/precond/helper/protocol.h"
#include "dist/precond/host/host_csr.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    Task *task;
    pid_t process;
    int socket;
} Helper;

/* Looks beside this program, as in the build tree, and then where `make install` puts it. */
static bool find_helper(char path[PATH_MAX])
{
    static const char *const folders[] = {".", "../bin", "../libexec/sparsed"};
    const char *given = getenv("SPARSED_LU_HELPER");
    char own[PATH_MAX / 2] = "";

    if (given && *given)
        return snprintf(path, PATH_MAX, "%s", given) < PATH_MAX;
    if (readlink("/proc/self/exe", own, sizeof own - 1) <= 0)
        return false;
    *strrchr(own, '/') = '\0';
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        snprintf(path, PATH_MAX, "%s/%s/sparsed-lu", own, folders[i]);
        if (access(path, X_OK) == 0)
            return true;
    }
    return false;
}

/* Returns an errno. The helper gets the socket and nothing else of ours, and one BLAS thread, so its bits repeat. */
static int spawn(char *path, int socket, pid_t *process)
{
    char libraries[PATH_MAX];
    char *environment[] = {"OPENBLAS_NUM_THREADS=1", "OMP_NUM_THREADS=1", libraries, NULL};
    const char *library_path = getenv("LD_LIBRARY_PATH");
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);

    if (error)
        return error;
    snprintf(libraries, sizeof libraries, "LD_LIBRARY_PATH=%s", library_path ? library_path : "");
    if (posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO)
        || posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0)
        || posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1))
        error = ENOMEM;
    else
        error = posix_spawn(process, path, &actions, NULL, (char *[]){path, NULL}, environment);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static bool helper_start(Helper *helper)
{
    char path[PATH_MAX];
    int ends[2], error = find_helper(path) ? 0 : ENOENT;

    if (!error && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        error = errno;
    } else if (!error) {
        helper->socket = ends[0];
        error = spawn(path, ends[1], &helper->process);
        close(ends[1]);
        if (error)
            close(ends[0]);
    }
    if (error)
        error_set(&helper->task->err, STATUS_UNSUPPORTED,
                  "LU: cannot start sparsed-lu (%s). Install it beside sparsed, or name it in SPARSED_LU_HELPER",
                  strerror(error));
    return !error;
}

static void helper_stop(const Helper *helper)
{
    kill(helper->process, SIGKILL);
    close(helper->socket);
    waitpid(helper->process, NULL, 0);
}

static void report_no_memory(Task *task, const char *what)
{
    error_set(&task->err, STATUS_NO_MEMORY, "LU: %s the %zu bytes of host memory that are free. Try --pc ilut", what,
              task->budget - task->used);
}

/* Sends with POLLOUT and receives with POLLIN, and notices a cancellation meanwhile. */
static bool transfer(Helper *helper, short direction, void *data, size_t count, size_t size)
{
    for (size_t done = 0; task_ok(helper->task) && done < count * size;) {
        char *next = (char *)data + done;

        if (poll(&(struct pollfd){.fd = helper->socket, .events = direction}, 1, 5) <= 0)
            continue;
        ssize_t moved = direction == POLLOUT
                            ? send(helper->socket, next, count * size - done, MSG_DONTWAIT | MSG_NOSIGNAL)
                            : recv(helper->socket, next, count * size - done, MSG_DONTWAIT);

        if (moved > 0)
            done += (size_t)moved;
        else if (moved == 0 || (errno != EAGAIN && errno != EINTR))
            report_no_memory(helper->task, "the helper process ended early, most likely because it needs more than");
    }
    return task_ok(helper->task);
}

static bool transfer_matrix(Helper *helper, short direction, HostCsr *a)
{
    return transfer(helper, direction, a->offsets, (size_t)a->rows + 1, sizeof *a->offsets)
           && transfer(helper, direction, a->columns, a->capacity, sizeof *a->columns)
           && transfer(helper, direction, a->values, a->capacity, sizeof *a->values);
}

static bool send_request(Helper *helper, const HostCsr *a, const LuOptions *options)
{
    Task *task = helper->task;
    HostCsr by_columns;
    LuRequest request = {LU_PROTOCOL_VERSION,      a->rows,
                         host_csr_entries(a),      options->is_complex,
                         options->prefer_diagonal, options->column_order != NULL,
                         task->budget - task->used};
    bool sent = host_csr_transpose(task, a, &by_columns) && transfer(helper, POLLOUT, &request, 1, sizeof request)
                && transfer_matrix(helper, POLLOUT, &by_columns)
                && transfer(helper, POLLOUT, (void *)options->column_order, options->column_order ? (size_t)a->rows : 0,
                            sizeof(int32_t));

    host_csr_free(task, &by_columns);
    return sent;
}

static bool receive_factors(Helper *helper, int32_t rows, HostFactors *out, int32_t *zero_pivot)
{
    Task *task = helper->task;
    HostCsr by_columns;
    LuReply reply = {0};

    if (!transfer(helper, POLLIN, &reply, 1, sizeof reply))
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
                    && transfer(helper, POLLIN, out->row_order, (size_t)rows, sizeof(int32_t))
                    && transfer(helper, POLLIN, out->column_order, (size_t)rows, sizeof(int32_t))
                    && host_csr_transpose(task, &by_columns, &out->lu);

    host_csr_free(task, &by_columns);
    return received;
}

bool host_lu(Task *task, const HostCsr *a, const LuOptions *options, HostFactors *out, int32_t *zero_pivot)
{
    Helper helper = {.task = task};

    if (!task_ok(task) || !helper_start(&helper))
        return false;
    bool done = send_request(&helper, a, options) && receive_factors(&helper, a->rows, out, zero_pivot);

    helper_stop(&helper);
    return done;
}
