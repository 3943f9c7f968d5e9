/* Spawns a private daemon, reads its answer, and stops it again. */
#include "client/transport/private_daemon.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "rpc/text.h"

enum {
    START_SECONDS = 300,
    STOP_SECONDS = 60,
    ENDPOINT_BYTES = 128,
    OUTPUT_BYTES = 16384,
    OWN_ARGUMENTS = 9,
    EXIT_BAD_USAGE = 2,
};

static const char READY[] = "sparsed is listening at ", FAILED[] = "sparsed: ";

struct PrivateDaemon {
    pid_t pid; /* zero once it has ended */
    int exit_status;
    int output; /* all that it prints; a file without a name, so that nothing is left if this process is killed */
    char endpoint[ENDPOINT_BYTES];
    char text[OUTPUT_BYTES]; /* the start of `output`, as last read */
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

/* What follows `marker` in the daemon's output, or NULL. */
static const char *output_after(PrivateDaemon *daemon, const char *marker)
{
    const char *found =
        pread(daemon->output, daemon->text, sizeof daemon->text - 1, 0) > 0 ? strstr(daemon->text, marker) : NULL;

    return found ? found + strlen(marker) : NULL;
}

/* The daemon removes its folder itself, unless it is killed. */
static void remove_leftovers(PrivateDaemon *daemon)
{
    const char *path = dirname(daemon->endpoint + strlen("ipc://"));
    DIR *folder = opendir(path);

    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
    rmdir(path);
}

void private_daemon_stop(PrivateDaemon *daemon, bool asked_to_stop)
{
    double end = seconds_now() + STOP_SECONDS;

    if (!asked_to_stop && !has_ended(daemon))
        kill(daemon->pid, SIGTERM);
    while (!has_ended(daemon)) {
        if (seconds_now() > end)
            kill(-daemon->pid, SIGKILL);
        pause_briefly();
    }
    if (!strncmp(daemon->endpoint, "ipc:///", strlen("ipc:///")))
        remove_leftovers(daemon);
    if (daemon->output >= 0)
        close(daemon->output);
    free(daemon);
}

/* `beside` is room for the path of a sparsed in the caller's own folder. A bare name is looked up on the PATH. */
static const char *find_program(const char *given, char beside[PATH_MAX])
{
    char own[PATH_MAX] = {0};

    given = given ? given : getenv("SPARSED_DAEMON");
    if (given && given[0])
        return given;

    bool is_beside = readlink("/proc/self/exe", own, sizeof own - 1) > 0
                     && snprintf(beside, PATH_MAX, "%s/sparsed", dirname(own)) < PATH_MAX && !access(beside, X_OK);
    return is_beside ? beside : "sparsed";
}

/* The daemon has a process group of its own, so that Ctrl-C reaches only the caller, who may want to cancel a job. */
static Status spawn(PrivateDaemon *daemon, const char **words, Error *err)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;

    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    posix_spawn_file_actions_init(&files);

    bool prepared = !posix_spawn_file_actions_adddup2(&files, daemon->output, STDOUT_FILENO)
                    && !posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO)
                    && !posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    int cause = prepared ? posix_spawnp(&daemon->pid, words[0], &files, &attributes, (char **)words, environ) : ENOMEM;
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    if (cause) {
        daemon->pid = 0;
        return fail(err, STATUS_UNREACHABLE,
                    "cannot run %.200s as a private daemon: %s. Put sparsed on the PATH or in SPARSED_DAEMON, or give "
                    "the endpoint of a running daemon",
                    words[0], strerror(cause));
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
    char beside[PATH_MAX], ranks[16], owner[16];
    const char **words = calloc(OWN_ARGUMENTS + count_words(options->arguments), sizeof *words), **end = words;

    if (!words)
        return fail(err, STATUS_NO_MEMORY, "no memory to start a daemon");
    snprintf(ranks, sizeof ranks, "%d", options->ranks);
    snprintf(owner, sizeof owner, "%d", getpid());
    end = append_words(end, (const char *[]){find_program(options->program, beside), "--private", NULL});
    if (options->ranks)
        end = append_words(end, (const char *[]){"--ranks", ranks, NULL});
    if (options->backend && options->backend[0])
        end = append_words(end, (const char *[]){"--backend", options->backend, NULL});
    end = append_words(end, (const char *[]){"--exit-with", owner, NULL});
    append_words(end, options->arguments);

    Status status = spawn(daemon, words, err);
    free(words);
    return status;
}

/* Without a message from the daemon itself, the first line that anything else printed is the best guess. */
static Status explain_end(PrivateDaemon *daemon, Status status, const char *what, Error *err)
{
    const char *own = output_after(daemon, FAILED), *ready = strstr(daemon->text, READY);
    const char *other = ready ? strchrnul(ready, '\n') : daemon->text;
    const char *cause = own ? own : other + strspn(other, "\n= ");

    if (cause[0])
        error_set(err, status, "the private daemon %s: %.*s", what, (int)strcspn(cause, "\n"), cause);
    else
        error_set(err, status, "the private daemon %s, and left no message; it may have been killed for lack of memory",
                  what);
    text_clean(err->message);
    return status;
}

void private_daemon_explain(PrivateDaemon *daemon, Error *err)
{
    for (double end = seconds_now() + 0.2; !has_ended(daemon) && seconds_now() < end;)
        pause_briefly();
    if (daemon->exit_status)
        explain_end(daemon, err->status, "has ended", err);
}

static Status await_ready(PrivateDaemon *daemon, Error *err)
{
    const char *endpoint = NULL;

    for (double end = seconds_now() + START_SECONDS;
         !(endpoint = output_after(daemon, READY)) || !strchr(endpoint, '\n'); pause_briefly()) {
        if (has_ended(daemon))
            return explain_end(daemon, daemon->exit_status == EXIT_BAD_USAGE ? STATUS_INVALID : STATUS_UNREACHABLE,
                               "did not start", err);
        if (seconds_now() > end)
            return fail(err, STATUS_UNREACHABLE, "the private daemon was not ready after %d seconds", START_SECONDS);
    }
    snprintf(daemon->endpoint, sizeof daemon->endpoint, "%.*s", (int)strcspn(endpoint, "\n"), endpoint);
    return STATUS_OK;
}

Status private_daemon_start(const sparsed_start_options *options, PrivateDaemon **out, Error *err)
{
    PrivateDaemon *daemon = calloc(1, sizeof *daemon);

    if (!daemon)
        return fail(err, STATUS_NO_MEMORY, "no memory to start a daemon");
    daemon->output = memfd_create("sparsed-output", MFD_CLOEXEC);

    Status status = daemon->output >= 0
                        ? launch(daemon, options, err)
                        : fail(err, STATUS_IO, "cannot open a log for a private daemon: %s", strerror(errno));
    if (status == STATUS_OK)
        status = await_ready(daemon, err);
    if (status == STATUS_OK)
        *out = daemon;
    else
        private_daemon_stop(daemon, false);
    return status;
}

const char *private_daemon_endpoint(const PrivateDaemon *daemon)
{
    return daemon->endpoint;
}
