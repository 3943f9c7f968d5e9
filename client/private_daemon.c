/* Starts a daemon for one client, in a folder that only its user can enter, and stops it again. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "client/call.h"
#include "rpc/text.h"

/* The build names the launcher that matches the daemon's MPI. */
#ifndef MPI_LAUNCHER
#define MPI_LAUNCHER "mpiexec"
#endif

enum {
    START_SECONDS = 120,
    STOP_SECONDS = 60,
    FOLDER_SIZE = 96,
    FILE_SIZE = FOLDER_SIZE + 32,
    OWN_ARGUMENTS = 24,
    EXIT_BAD_USAGE = 2,
};

struct PrivateDaemon {
    pid_t pid; /* zero once it has ended */
    int exit_status;
    int log; /* a file without a name, so that nothing is left behind if this process is killed */
    char folder[FOLDER_SIZE], ready[FILE_SIZE], endpoint[FILE_SIZE];
};

static void pause_briefly(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

static bool has_ended(PrivateDaemon *daemon)
{
    int status = 0;

    if (daemon->pid && waitpid(daemon->pid, &status, WNOHANG) != 0) {
        daemon->pid = 0;
        daemon->exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    }
    return !daemon->pid;
}

static void remove_folder(const char *path)
{
    DIR *folder = opendir(path);

    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
    rmdir(path);
}

static void daemon_destroy(PrivateDaemon *daemon, bool asked_to_stop)
{
    double end = seconds_now() + STOP_SECONDS;

    if (!asked_to_stop && !has_ended(daemon))
        kill(daemon->pid, SIGTERM);
    while (!has_ended(daemon)) {
        if (seconds_now() > end)
            kill(-daemon->pid, SIGKILL);
        pause_briefly();
    }
    remove_folder(daemon->folder);
    if (daemon->log >= 0)
        close(daemon->log);
    free(daemon);
}

void private_daemon_stop(sparsed_client *client)
{
    Error before = client->err;

    if (client->daemon)
        daemon_destroy(client->daemon, client->link && !sparsed_daemon_shutdown(client));
    client->daemon = NULL;
    client->err = before;
}

static Status make_folder(PrivateDaemon *daemon, Error *err)
{
    const char *parent = getenv("TMPDIR");

    if (!parent || parent[0] != '/' || strlen(parent) > FOLDER_SIZE - 16)
        parent = "/tmp";
    snprintf(daemon->folder, sizeof daemon->folder, "%s/sparsed-XXXXXX", parent);
    if (!mkdtemp(daemon->folder)) {
        daemon->folder[0] = '\0';
        return fail(err, STATUS_IO, "cannot make a folder in %s for a private daemon: %s", parent, strerror(errno));
    }
    snprintf(daemon->ready, sizeof daemon->ready, "%s/connection", daemon->folder);
    snprintf(daemon->endpoint, sizeof daemon->endpoint, "ipc://%s/socket", daemon->folder);
    daemon->log = memfd_create("sparsed-log", MFD_CLOEXEC);
    return daemon->log >= 0 ? STATUS_OK
                            : fail(err, STATUS_IO, "cannot open a log for a private daemon: %s", strerror(errno));
}

/* `folders` is a list with colons between its members. */
static bool find_in(const char *folders, const char *name, char path[PATH_MAX])
{
    while (folders && *folders) {
        int length = (int)strcspn(folders, ":");

        if (snprintf(path, PATH_MAX, "%.*s/%s", length, folders, name) < PATH_MAX && length && !access(path, X_OK))
            return true;
        folders += length + (folders[length] == ':');
    }
    return false;
}

static Status find_program(const char *given, char path[PATH_MAX], Error *err)
{
    char own[PATH_MAX] = {0};

    given = given ? given : getenv("SPARSED_DAEMON");
    if (given && given[0]) {
        text_copy(path, PATH_MAX, given);
        return STATUS_OK;
    }

    char *slash = readlink("/proc/self/exe", own, sizeof own - 1) > 0 ? strrchr(own, '/') : NULL;
    if (slash)
        *slash = '\0';
    if (find_in(own, "sparsed", path) || find_in(getenv("PATH"), "sparsed", path))
        return STATUS_OK;
    return fail(err, STATUS_UNREACHABLE,
                "cannot start a private daemon: sparsed is not on the PATH. Install it, set SPARSED_DAEMON to the "
                "program, or give the endpoint of a running daemon");
}

static Status find_launcher(char path[PATH_MAX], Error *err)
{
    const char *given = getenv("SPARSED_MPIEXEC");

    if (given && given[0])
        text_copy(path, PATH_MAX, given);
    else if (!find_in(getenv("PATH"), MPI_LAUNCHER, path) && !find_in(getenv("PATH"), "mpiexec", path))
        return fail(err, STATUS_UNREACHABLE,
                    "cannot start several ranks: mpiexec is not on the PATH; set SPARSED_MPIEXEC");
    return STATUS_OK;
}

/* A caller that is itself a rank of some job must not pass its place in that job on. */
static bool is_inherited(const char *variable)
{
    static const char *const dropped[] = {"PMI_",   "PMIX_",  "OMPI_COMM_WORLD_", "MPI_LOCAL",
                                          "HYDRA_", "SLURM_", "NOTIFY_SOCKET="};

    for (size_t i = 0; i < COUNT_OF(dropped); i++)
        if (!strncmp(variable, dropped[i], strlen(dropped[i])))
            return false;
    return true;
}

/* Without UCX_TLS, MPI would listen on a TCP port. */
static char **make_environment(void)
{
    size_t count = 0, kept = 0;

    while (environ && environ[count])
        count++;

    char **variables = calloc(count + 2, sizeof *variables);
    for (size_t i = 0; variables && i < count; i++)
        if (is_inherited(environ[i]))
            variables[kept++] = environ[i];
    if (variables && !getenv("UCX_TLS"))
        variables[kept] = "UCX_TLS=self,sm";
    return variables;
}

/* The daemon has a process group of its own, so that Ctrl-C reaches only the caller, who may want to cancel a job. */
static Status spawn(PrivateDaemon *daemon, const char **words, Error *err)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t none;
    char **variables = make_environment();

    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawn_file_actions_init(&files);

    bool prepared = variables && !posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0)
                    && !posix_spawn_file_actions_adddup2(&files, daemon->log, STDOUT_FILENO)
                    && !posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
    int cause =
        prepared ? posix_spawnp(&daemon->pid, words[0], &files, &attributes, (char **)words, variables) : ENOMEM;
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    free(variables);
    if (cause) {
        daemon->pid = 0;
        return fail(err, STATUS_UNREACHABLE, "cannot run %s: %s", words[0], strerror(cause));
    }
    return STATUS_OK;
}

static size_t count_words(const char *const *words)
{
    size_t count = 0;

    while (words && words[count])
        count++;
    return count;
}

static const char **append_words(const char **end, const char *const *words)
{
    while (words && *words)
        *end++ = *words++;
    return end;
}

static Status launch(PrivateDaemon *daemon, const sparsed_start_options *options, Error *err)
{
    char program[PATH_MAX], launcher[PATH_MAX], ranks[16], owner[16];
    const char *backend = options->backend ? options->backend : getenv("SPARSED_BACKEND");
    Status status = find_program(options->program, program, err);

    if (status == STATUS_OK && options->ranks > 1)
        status = find_launcher(launcher, err);
    if (status != STATUS_OK)
        return status;

    const char **words = calloc(OWN_ARGUMENTS + count_words(options->arguments), sizeof *words), **end = words;
    if (!words)
        return fail(err, STATUS_NO_MEMORY, "no memory to start a daemon");
    snprintf(ranks, sizeof ranks, "%d", options->ranks);
    snprintf(owner, sizeof owner, "%d", getpid());
    if (options->ranks > 1)
        end = append_words(end, (const char *[]){launcher, "-n", ranks, NULL});
    end = append_words(end, (const char *[]){program, "--listen", daemon->endpoint, "--connection-file", daemon->ready,
                                             "--backend", backend && backend[0] ? backend : "auto", "--exit-with",
                                             owner, "--lease", "1000000", "--log-level", "error", NULL});
    if (options->ranks)
        end = append_words(end, (const char *[]){"--min-rows-per-rank", "0", NULL});
    append_words(end, options->arguments);
    status = spawn(daemon, words, err);
    free(words);
    return status;
}

/* The daemon's own last word starts with its name; a launcher may add lines of its own. */
static Status explain_end(const PrivateDaemon *daemon, Status status, const char *what, Error *err)
{
    char text[4096] = {0};
    const char *own = pread(daemon->log, text, sizeof text - 1, 0) > 0 ? strstr(text, "sparsed: ") : NULL;
    const char *cause = own ? own + strlen("sparsed: ") : text + strspn(text, "\n= ");

    if (cause[0])
        error_set(err, status, "the private daemon %s: %.*s", what, (int)strcspn(cause, "\n"), cause);
    else
        error_set(err, status, "the private daemon %s, and left no message; it may have been killed for lack of memory",
                  what);
    text_clean(err->message);
    return status;
}

void private_daemon_explain(sparsed_client *client)
{
    for (double end = seconds_now() + 0.2; client->daemon && seconds_now() < end; pause_briefly()) {
        if (has_ended(client->daemon)) {
            if (client->daemon->exit_status)
                explain_end(client->daemon, client->err.status, "has ended", &client->err);
            return;
        }
    }
}

static Status await_ready(PrivateDaemon *daemon, Error *err)
{
    for (double end = seconds_now() + START_SECONDS; access(daemon->ready, F_OK); pause_briefly()) {
        if (has_ended(daemon))
            return explain_end(daemon, daemon->exit_status == EXIT_BAD_USAGE ? STATUS_INVALID : STATUS_UNREACHABLE,
                               "did not start", err);
        if (seconds_now() > end)
            return fail(err, STATUS_UNREACHABLE, "the private daemon was not ready after %d seconds", START_SECONDS);
    }
    return STATUS_OK;
}

sparsed_status sparsed_start(sparsed_client *client, const sparsed_start_options *theirs)
{
    sparsed_start_options options = {0};

    if (!client)
        return SPARSED_NO_MEMORY;
    client_disconnect(client);

    Status status = options_read(client, theirs, OWN_OPTIONS(options));
    if (status != STATUS_OK)
        return (sparsed_status)status;
    if (options.ranks < 0)
        return client_fail(client, STATUS_INVALID, "a daemon cannot have %d ranks", options.ranks);

    PrivateDaemon *daemon = calloc(1, sizeof *daemon);
    if (!daemon)
        return client_fail(client, STATUS_NO_MEMORY, "no memory to start a daemon");
    daemon->log = -1;
    status = make_folder(daemon, &client->err);
    if (status == STATUS_OK)
        status = launch(daemon, &options, &client->err);
    if (status == STATUS_OK)
        status = await_ready(daemon, &client->err);
    if (status == STATUS_OK)
        status = (Status)sparsed_connect(client, daemon->endpoint, options.connection);
    if (status == STATUS_OK)
        client->daemon = daemon;
    else
        daemon_destroy(daemon, false);
    return (sparsed_status)status;
}
