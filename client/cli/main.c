/* sparsectl: checks the command line, runs the command, and turns its status into output and an exit status. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "client/cli/help.h"
#include "client/cli/results/destinations.h"
#include "client/cli/terminal.h"

enum {
    EXIT_DONE,
    EXIT_INTERNAL,
    EXIT_BAD_INPUT,
    EXIT_NOT_SOLVED,
    EXIT_REFUSED,
};

enum {
    MOST_REPEATS = 3
};

static int exit_status(Status status)
{
    switch (status) {
    case STATUS_OK:
        return EXIT_DONE;
    case STATUS_INVALID:
    case STATUS_NOT_FOUND:
    case STATUS_IO:
    case STATUS_UNSUPPORTED:
        return EXIT_BAD_INPUT;
    case STATUS_NOT_SOLVED:
    case STATUS_CANCELLED:
    case STATUS_DEADLINE:
        return EXIT_NOT_SOLVED;
    case STATUS_STALE:
    case STATUS_DENIED:
    case STATUS_NO_MEMORY:
    case STATUS_LIMIT:
    case STATUS_UNREACHABLE:
        return EXIT_REFUSED;
    default:
        return EXIT_INTERNAL;
    }
}

static Status check_usage(Invocation *invocation, const Command *command)
{
    int expected = *command->operands ? 1 + (strchr(command->operands, ' ') != NULL) : 0;
    bool is_complete = invocation->arguments.operand_count == expected;

    for (OptionId id = 0; id < OPTION_COUNT; id++)
        if (command->required >> id & 1)
            is_complete &= option_text(invocation, id) || (id == OPTION_OUT && option_text(invocation, OPTION_NAME));
    if (!is_complete)
        return fail(&invocation->error, STATUS_INVALID, "usage: sparsectl %s; see 'sparsectl %s --help'",
                    usage_of(command).text, command->name);
    return option_text(invocation, OPTION_NAME) ? invocation_require_endpoint(invocation, "--name") : STATUS_OK;
}

/* Checks the destinations, and connects to a running daemon, before any file is read. */
static Status prepare(Invocation *invocation, const Command *command)
{
    const char *const *words = invocation->arguments.operands;
    bool takes_matrices = !strncmp(command->operands, "MATRIX", strlen("MATRIX"));
    Origin origin = {
        {takes_matrices ? words[0] : NULL, takes_matrices ? words[1] : NULL, option_text(invocation, OPTION_VALUES)},
        command->result};
    Status status = destinations_check_files(invocation, &origin);

    if (status != STATUS_OK || !invocation_endpoint(invocation) || command->is_local
        || (status = invocation_connect(invocation)))
        return status;
    return destinations_check_name(invocation, &origin);
}

/* A pipe or a terminal cannot be read twice. */
static bool is_stream(const char *word)
{
    struct stat about;

    return word && (!strcmp(word, "-") || (!stat(word, &about) && !S_ISREG(about.st_mode) && !S_ISDIR(about.st_mode)));
}

static bool uses_stream(const Arguments *arguments)
{
    bool is_so = is_stream(arguments->operands[0]) || is_stream(arguments->operands[1]);

    for (OptionId id = 0; id < OPTION_COUNT; id++)
        is_so |= is_stream(arguments->text[id]);
    return is_so;
}

/* A restart of the daemon ends what a command has sent, and a command changes nothing that lasts before it has last
 * used that. So it can start over, if the client has gone on with the new daemon. */
static Status run_across_restarts(Invocation *invocation, const Command *command)
{
    for (int repeats = 0;; repeats++) {
        Operands operands = {.invocation = invocation};
        Status status = command->run(invocation, &operands);

        operands_free(&operands);
        if (status != STATUS_STALE || repeats == MOST_REPEATS || uses_stream(&invocation->arguments)
            || sparsed_ping(invocation->client) != SPARSED_OK)
            return status;
        remark("the daemon has restarted; starting over");
        json_object_clear(invocation->result);
    }
}

/* `words` start after the program's name. A first word that is no command is parsed too, as it may be --json. */
static Status run(Invocation *invocation, int count, char **words)
{
    const Command *command = command_find(words[0]);
    Status status = arguments_parse(words[0], command ? command->options | COMMON_OPTIONS : COMMON_OPTIONS,
                                    command ? count : count + 1, command ? words : words - 1, &invocation->arguments,
                                    &invocation->error);

    invocation->prose = option_text(invocation, OPTION_JSON) ? NULL : stdout;
    if (!command)
        return fail(&invocation->error, STATUS_INVALID, "'%.60s' is no command%s; see 'sparsectl --help'", words[0],
                    words[0][0] == '-' ? ", and options follow the command" : "");
    if (option_text(invocation, OPTION_HELP)) {
        help_command(command, invocation->prose ? stdout : stderr);
        return STATUS_OK;
    }
    if (status != STATUS_OK || (status = check_usage(invocation, command)) || (status = prepare(invocation, command)))
        return status;
    return run_across_restarts(invocation, command);
}

/* What needs no invocation. */
static bool describe(char **words)
{
    bool wants_help = !strcmp(words[0], "--help") || !strcmp(words[0], "-h") || !strcmp(words[0], "help");

    if (wants_help && words[1] && command_find(words[1]))
        help_command(command_find(words[1]), stdout);
    else if (wants_help)
        help_overview(stdout);
    else if (!strcmp(words[0], "--version"))
        printf("sparsectl %s\n", sparsed_version());
    else if (!strcmp(words[0], "--manual"))
        help_manual(stdout);
    else if (!strcmp(words[0], "--complete"))
        help_complete(words[1], words[1] ? words[2] : NULL, stdout);
    else
        return false;
    return true;
}

int main(int count, char **words)
{
    if (count < 2) {
        help_overview(stderr);
        return EXIT_BAD_INPUT;
    }
    if (describe(words + 1))
        return EXIT_DONE;

    Invocation invocation = {.client = sparsed_client_new(), .result = json_object()};
    Status status = run(&invocation, count - 1, words + 1);

    progress_clear();
    set_text(invocation.result, "status", sparsed_status_name((sparsed_status)status));
    if (status != STATUS_OK)
        set_text(invocation.result, "error", invocation.error.message);
    if (!invocation.prose) {
        json_dumpf(invocation.result, stdout, 0);
        putchar('\n');
    }
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == STATUS_OK)
        status = fail(&invocation.error, STATUS_IO, "cannot write to standard output: %s", strerror(errno));
    if (status != STATUS_OK)
        remark("%s", invocation.error.message);
    json_decref(invocation.result);
    sparsed_client_free(invocation.client);
    return exit_status(status);
}
