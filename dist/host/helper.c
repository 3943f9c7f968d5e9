/* Starts a helper program, and talks to it over a socket that is its standard input. */
#include "dist/host/helper.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proto/units.h"

enum {
    MEASURING_MILLISECONDS = 2,
    GROWTH_BYTES = 4 << 20, /* that a process can touch in that time, and so is charged ahead */
};

/* Looks beside this program, as in the build tree, and then where `make install` puts it. */
static bool find_helper(const HelperProgram *program, char path[PATH_MAX])
{
    static const char *const folders[] = {".", "../bin", "../libexec/sparsed"};
    const char *given = getenv(program->variable);
    char own[PATH_MAX / 2] = "";

    if (given && *given)
        return snprintf(path, PATH_MAX, "%s", given) < PATH_MAX;
    if (readlink("/proc/self/exe", own, sizeof own - 1) <= 0)
        return false;
    *strrchr(own, '/') = '\0';
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        snprintf(path, PATH_MAX, "%s/%s/%s", own, folders[i], program->name);
        if (access(path, X_OK) == 0)
            return true;
    }
    return false;
}

/* Returns an errno. MPI and the GPU drivers leave files open across exec. glibc has one call for this only from 2.34.
 */
static int close_inherited(posix_spawn_file_actions_t *actions)
{
    DIR *files = opendir("/proc/self/fd");
    int error = 0;

    if (!files)
        return errno;
    for (const struct dirent *entry; !error && (entry = readdir(files));) {
        int file = (int)strtol(entry->d_name, NULL, 10);

        if (file > STDERR_FILENO && fcntl(file, F_GETFD) == 0)
            error = posix_spawn_file_actions_addclose(actions, file);
    }
    closedir(files);
    return error;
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
        || posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0))
        error = ENOMEM;
    else
        error = close_inherited(&actions);
    if (!error)
        error = posix_spawn(process, path, &actions, NULL, (char *[]){path, NULL}, environment);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

bool helper_start(Helper *helper)
{
    char path[PATH_MAX];
    int ends[2], error = find_helper(helper->program, path) ? 0 : ENOENT;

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
                  "%s: cannot start %s (%s). Install it beside sparsed, or name it in %s", helper->program->title,
                  helper->program->name, strerror(error), helper->program->variable);
    return !error;
}

void helper_stop(Helper *helper)
{
    struct rusage usage = {0};

    kill(helper->process, SIGKILL);
    close(helper->socket);
    wait4(helper->process, NULL, 0, &usage);
    account_add_compute(helper->task->charge.tenant,
                        (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec)
                            + 1e-6 * (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec));
    charge_shrink(&helper->task->charge, helper->charged);
    helper->charged = 0;
}

/* The resident bytes that it shares with no other process. */
static size_t private_bytes(pid_t process)
{
    char text[128];
    size_t pages[3] = {0}; /* mapped, resident, shared */

    snprintf(text, sizeof text, "/proc/%d/statm", (int)process);

    FILE *file = fopen(text, "re");
    if (!file)
        return 0;

    char *next = fgets(text, sizeof text, file);
    fclose(file);
    for (size_t i = 0; next && i < COUNT_OF(pages); i++)
        pages[i] = strtoull(next, &next, 10);
    return (pages[1] - pages[2]) * (size_t)sysconf(_SC_PAGESIZE);
}

/* The libraries do not say what they will need, so the process is watched. A refusal fails the task. */
static void charge_process(Helper *helper)
{
    double now = seconds_now();

    if (now - helper->measured < 1e-3 * MEASURING_MILLISECONDS)
        return;
    helper->measured = now;

    size_t held = private_bytes(helper->process), wanted = held + (held < GROWTH_BYTES ? held : GROWTH_BYTES);
    if (wanted < helper->charged)
        charge_shrink(&helper->task->charge, helper->charged - wanted);
    else if (charge_grow(&helper->task->charge, wanted - helper->charged, &helper->task->err) != STATUS_OK)
        return;
    helper->charged = wanted;
}

bool helper_transfer(Helper *helper, short direction, void *data, size_t count, size_t size)
{
    for (size_t done = 0; task_ok(helper->task) && done < count * size;) {
        char *next = (char *)data + done;

        int ready = poll(&(struct pollfd){.fd = helper->socket, .events = direction}, 1, MEASURING_MILLISECONDS);

        charge_process(helper);
        if (ready <= 0 || !task_ok(helper->task))
            continue;
        ssize_t moved = direction == POLLOUT
                            ? send(helper->socket, next, count * size - done, MSG_DONTWAIT | MSG_NOSIGNAL)
                            : recv(helper->socket, next, count * size - done, MSG_DONTWAIT);

        if (moved > 0)
            done += (size_t)moved;
        else if (moved == 0 || (errno != EAGAIN && errno != EINTR))
            helper->program->report_early_end(helper->task);
    }
    return task_ok(helper->task);
}
