/* Describes the commands and options, from their tables. */
#ifndef CLIENT_CLI_HELP_H
#define CLIENT_CLI_HELP_H

#include "client/cli/commands/commands.h"

void help_overview(FILE *out);
void help_command(const Command *command, FILE *out);

/* "solve MATRIX", with the options that it cannot do without. */
typedef struct {
    char text[96];
} Usage;
Usage usage_of(const Command *command);

/* The manual page, in troff. */
void help_manual(FILE *out);

/* For the shell: the words that may follow `previous` in `command`, one a line. With no command, the commands. */
void help_complete(const char *command, const char *previous, FILE *out);

#endif
