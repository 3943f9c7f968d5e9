/* Prints help, the manual page and the words for completion. */
#include "client/cli/help.h"

#include <string.h>

static const char *const remarks[] = {
    "MATRIX is a file, @NAME for a matrix in the daemon, or gen:KIND:N, such as gen:poisson7:64.",
    "VECTOR is a file or @NAME. Files are Matrix Market, .npz, .npy, .mat, PETSc, hypre, Harwell-Boeing,",
    "triplets or columns of text, and may be compressed.",
    "With no endpoint, a command starts a private daemon and stops it.",
    "",
    "Exit status: 0 done; 1 internal error; 2 bad usage or input; 3 not solved;",
    "4 daemon unreachable, or request refused for access or resources.",
};

Usage usage_of(const Command *command)
{
    Usage usage;
    size_t used = snprintf(usage.text, sizeof usage.text, "%s%s%s", command->name, *command->operands ? " " : "",
                           command->operands);

    for (OptionId id = 0; id < OPTION_COUNT; id++)
        if (command->required >> id & 1)
            used += snprintf(usage.text + used, sizeof usage.text - used, " --%s %s", option_table[id].name,
                             option_table[id].value);
    return usage;
}

static void print_options(OptionSet set, FILE *out)
{
    for (OptionId id = 0; id < OPTION_COUNT; id++) {
        if (!(set >> id & 1))
            continue;
        int used = fprintf(out, "  --%s %s", option_table[id].name, option_table[id].value);

        fprintf(out, "%s%*s%s\n", used > 27 ? "\n" : "", used > 27 ? 29 : 29 - used, "", option_table[id].help);
    }
}

void help_overview(FILE *out)
{
    fputs("usage: sparsectl COMMAND [OPERAND...] [OPTION...]\n\n", out);
    for (const Command *command = command_table; command->name; command++)
        fprintf(out, "  %-9s %-14s %s\n", command->name, command->operands, command->summary);
    fputs("\n", out);
    for (size_t i = 0; i < COUNT_OF(remarks); i++)
        fprintf(out, "%s\n", remarks[i]);
    fputs("\n'sparsectl COMMAND --help' lists a command's options.\n", out);
}

void help_command(const Command *command, FILE *out)
{
    fprintf(out, "usage: sparsectl %s [OPTION...]\n%s\n\n", usage_of(command).text, command->summary);
    print_options(command->options, out);
    fprintf(out, "%sEvery command takes:\n", command->options ? "\n" : "");
    print_options(COMMON_OPTIONS, out);
}

static void print_troff(const char *text, FILE *out)
{
    for (; *text; text++)
        fprintf(out, "%s%c", *text == '-' ? "\\" : "", *text);
}

static void print_manual_command(const Command *command, FILE *out)
{
    fputs(".TP\n.B ", out);
    print_troff(usage_of(command).text, out);
    fputs("\n", out);
    print_troff(command->summary, out);
    fputs(command->options ? "\n.br\nOptions:" : "", out);
    for (OptionId id = 0; id < OPTION_COUNT; id++) {
        if (command->options >> id & 1) {
            print_troff(" --", out);
            print_troff(option_table[id].name, out);
        }
    }
    fputs("\n", out);
}

void help_manual(FILE *out)
{
    fputs(".TH SPARSECTL 1 \"\" \"sparsed " SPARSED_VERSION "\"\n.nh\n.ad l\n"
          ".SH NAME\nsparsectl \\- solve and compute with sparse matrices in a sparsed daemon\n"
          ".SH SYNOPSIS\n.B sparsectl\n.I COMMAND\n.RI [ OPERAND ...]\n.RI [ OPTION ...]\n.SH DESCRIPTION\n",
          out);
    for (size_t i = 0; i < COUNT_OF(remarks); i++)
        fprintf(out, "%s\n", *remarks[i] ? remarks[i] : ".PP");
    fputs(".SH COMMANDS\n", out);
    for (const Command *command = command_table; command->name; command++)
        print_manual_command(command, out);
    fputs(".SH OPTIONS\n", out);
    for (OptionId id = 0; id < OPTION_COUNT; id++) {
        print_troff(id == OPTION_JSON ? ".SS Options of every command\n.TP\n\\fB--" : ".TP\n\\fB--", out);
        print_troff(option_table[id].name, out);
        fprintf(out, "\\fR %s\n", option_table[id].value);
        print_troff(option_table[id].help, out);
        fputs("\n", out);
    }
    fputs(".SH SEE ALSO\n.BR sparsed (1),\n.BR libsparsed (3)\n", out);
}

static void print_choices(const char *choices, FILE *out)
{
    while (*choices && *choices != '.') {
        size_t length = strcspn(choices, "|");

        fprintf(out, "%.*s\n", (int)length, choices);
        choices += length + (choices[length] != '\0');
    }
}

void help_complete(const char *name, const char *previous, FILE *out)
{
    const Command *command = name ? command_find(name) : NULL;

    for (const Command *row = command_table; !name && row->name; row++)
        fprintf(out, "%s\n", row->name);
    for (OptionId id = 0; command && id < OPTION_COUNT; id++) {
        const Option *option = &option_table[id];

        if (!((command->options | COMMON_OPTIONS) >> id & 1))
            continue;
        if (!previous)
            fprintf(out, "--%s\n", option->name);
        else if (!strncmp(previous, "--", 2) && !strcmp(previous + 2, option->name) && strchr(option->value, '|'))
            print_choices(option->value, out);
    }
}
