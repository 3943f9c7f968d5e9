/* Launches a private daemon for any client, and keeps its folder. */
#include "daemon/front/private.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "rpc/keys.h"
#include <wordexp.h>

enum {
    MOST_WORDS = 1024
};

typedef struct {
    const char *words[MOST_WORDS + 1];
    size_t count;
} CommandLine;

void private_print_help(FILE *out)
{
    fputs("  --private [--ranks N]           as the first flags: serve one client, and print the endpoint for it\n",
          out);
}

/* A client that is itself a rank of some job must not pass its place in that job on. */
static bool belongs_to_a_job(const char *variable)
{
    static const char *const prefixes[] = {
        "PMI_",         "PMIX_",          "OMPI_COMM_WORLD_", "MPI_LOCAL",          "HYDRA_",        "SLURM_",
        "OMPI_MCA_ess", "OMPI_MCA_orte_", "OMPI_MCA_pmix",    "OMPI_UNIVERSE_SIZE", "NOTIFY_SOCKET="};

    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (!strncmp(variable, prefixes[i], strlen(prefixes[i])))
            return true;
    return false;
}

/* MPI's launchers learn of a rank's end when its pipes close, so the daemon must not hold them open. */
static void let_go_of_the_clients_files(void)
{
    DIR *files = opendir("/proc/self/fd");

    if (!files)
        return;
    for (const struct dirent *entry; (entry = readdir(files));) {
        int file = (int)strtol(entry->d_name, NULL, 10);

        if (file > STDERR_FILENO)
            fcntl(file, F_SETFD, FD_CLOEXEC);
    }
    closedir(files);
}

/* Without UCX_TLS, MPI would listen on a TCP port. The thread that spawned this may have had signals blocked. */
static void leave_the_clients_setting(void)
{
    char **kept = environ;
    sigset_t none;

    for (char **variable = environ; *variable; variable++)
        if (!belongs_to_a_job(*variable))
            *kept++ = *variable;
    *kept = NULL;
    setenv("UCX_TLS", "self,sm", false);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

/* Words beyond the limit are only counted. */
static void append(CommandLine *line, const char *const *words)
{
    for (; *words; words++)
        if (line->count++ < MOST_WORDS)
            line->words[line->count - 1] = *words;
}

/* `launcher` holds the words of $SPARSED_MPIEXEC, for the caller to free. The build names MPI's own launcher. */
static Status append_launcher(CommandLine *line, const char *ranks, wordexp_t *launcher, Error *err)
{
    const char *given = getenv("SPARSED_MPIEXEC");
    char *end = NULL;
    long count = strtol(ranks, &end, 10);

    if (*end || count < 1)
        return fail(err, STATUS_INVALID, "a daemon cannot have '%.40s' ranks; --ranks takes a whole number from 1",
                    ranks);
    if (count == 1)
        return STATUS_OK;
    if (wordexp(given && given[0] ? given : MPI_LAUNCHER, launcher, WRDE_NOCMD) != 0 || !launcher->we_wordc)
        return fail(err, STATUS_INVALID, "SPARSED_MPIEXEC must be a program and its flags, quoted as in a shell");
    append(line, (const char *const *)launcher->we_wordv);
    append(line, (const char *[]){"-n", ranks, NULL});
    return STATUS_OK;
}

static Status execute(CommandLine *line, Error *err)
{
    if (line->count > MOST_WORDS)
        return fail(err, STATUS_INVALID, "a private daemon's command line has at most %d words", MOST_WORDS);
    leave_the_clients_setting();
    let_go_of_the_clients_files();
    execvp(line->words[0], (char *const *)line->words);
    if (!strcmp(line->words[0], MPI_LAUNCHER)) { /* only Debian adds the MPI's name to it */
        line->words[0] = "mpiexec";
        execvp(line->words[0], (char *const *)line->words);
    }
    return fail(err, STATUS_IO, "cannot run %.200s: %s. SPARSED_MPIEXEC names MPI's launcher", line->words[0],
                strerror(errno));
}

/* The client's own flags come last, so they override these. The long lease lets it rest in a debugger. */
Status private_launch(char **arguments, Error *err)
{
    const char *backend = getenv("SPARSED_BACKEND");
    bool has_ranks = arguments[0] && !strcmp(arguments[0], "--ranks") && arguments[1];
    char program[PATH_MAX];
    CommandLine line = {0};
    wordexp_t launcher = {0};

    if (!realpath("/proc/self/exe", program))
        return fail(err, STATUS_IO, "cannot find the daemon's own program: %s", strerror(errno));

    Status status = has_ranks ? append_launcher(&line, arguments[1], &launcher, err) : STATUS_OK;
    append(&line,
           (const char *[]){program, "--listen", "private", "--backend", backend && backend[0] ? backend : "auto",
                            "--lease", "1000000", "--log-level", "error", NULL});
    if (has_ranks)
        append(&line, (const char *[]){"--min-rows-per-rank", "0", NULL});
    append(&line, (const char *const *)arguments + (has_ranks ? 2 : 0));
    if (status == STATUS_OK)
        status = execute(&line, err);
    wordfree(&launcher);
    return status;
}

Status private_open(PrivateFolder *folder, Config *config, Error *err)
{
    const char *parent = getenv("TMPDIR");
    Word *endpoint = config->listen;

    while (endpoint && strcmp(endpoint->text, "private") != 0)
        endpoint = endpoint->next;
    if (!endpoint)
        return STATUS_OK;
    if (!parent || parent[0] != '/' || strlen(parent) > sizeof folder->path - sizeof "/sparsed-XXXXXX"
        || strchr(parent, '\n'))
        parent = "/tmp";
    snprintf(folder->path, sizeof folder->path, "%s/sparsed-XXXXXX", parent);
    if (!mkdtemp(folder->path)) {
        folder->path[0] = '\0';
        return fail(err, STATUS_IO, "cannot make a folder in %s: %s", parent, strerror(errno));
    }
    snprintf(folder->endpoint, sizeof folder->endpoint, "ipc://%s/socket", folder->path);
    snprintf(folder->connection_file, sizeof folder->connection_file, "%s/connection", folder->path);
    endpoint->text = folder->endpoint;
    if (!config->connection_file)
        config->connection_file = folder->connection_file;
    return STATUS_OK;
}

void private_announce(const PrivateFolder *folder)
{
    if (folder->path[0])
        dprintf(STDOUT_FILENO, "sparsed is listening at %s\n", folder->endpoint);
}

void private_close(const PrivateFolder *folder)
{
    char note[sizeof folder->connection_file + sizeof STOPPED_SUFFIX];

    if (!folder->path[0])
        return;
    snprintf(note, sizeof note, "%s" STOPPED_SUFFIX, folder->connection_file);
    unlink(note);
    rmdir(folder->path);
}
