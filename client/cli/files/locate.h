/* Finds the file that a word of a command line means. */
#ifndef CLIENT_CLI_FILES_LOCATE_H
#define CLIENT_CLI_FILES_LOCATE_H

#include <limits.h>

typedef struct {
    char path[PATH_MAX];
    const char *variable; /* within the word, or NULL */
} FileLocation;

/* The word is a path. If there is no such file, it may be FILE:NAME, or the NAME of hypre's NAME.00000. */
FileLocation file_locate(const char *word);

#endif
