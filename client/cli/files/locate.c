/* Tries the meanings of a file's word in turn. */
#include "client/cli/files/locate.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

FileLocation file_locate(const char *word)
{
    FileLocation location = {0};
    const char *colon = strrchr(word, ':');

    if (strcmp(word, "-") != 0 && access(word, F_OK) != 0) {
        snprintf(location.path, sizeof location.path, "%s.00000", word);
        if (access(location.path, F_OK) == 0)
            return location;
        snprintf(location.path, sizeof location.path, "%.*s", colon && colon[1] ? (int)(colon - word) : 0, word);
        if (access(location.path, F_OK) == 0) {
            location.variable = colon + 1;
            return location;
        }
    }
    snprintf(location.path, sizeof location.path, "%s", word);
    return location;
}
