/* Prints what the readers make of a file, with no daemon: its sizes, then each entry with exact values.
 *
 *   dump_file matrix|vector|guess|values FILE [length=N] [decimal=point|comma] [column=C] [scalar=T] [limit=BYTES]
 *             [base=0|1] [quiet=1] */
#include <inttypes.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/files/locate.h"
#include "client/cli/files/read.h"

static const char *setting(char **words, const char *key, const char *fallback)
{
    for (; *words; words++)
        if (!strncmp(*words, key, strlen(key)))
            return *words + strlen(key);
    return fallback;
}

static FileRequest request_of(char **words, const FileLocation *location)
{
    static const char roles[][8] = {"matrix", "vector", "guess", "values"};
    const char *decimal = setting(words, "decimal=", "");
    FileRequest request = {.path = location->path,
                           .variable = location->variable,
                           .index_base = setting(words, "base=", NULL),
                           .length = strtoll(setting(words, "length=", "-1"), NULL, 10),
                           .mark = (char)(*decimal == 'p'   ? '.'
                                          : *decimal == 'c' ? ','
                                                            : 0),
                           .column = setting(words, "column=", NULL),
                           .petsc_scalar = setting(words, "scalar=", NULL),
                           .size_limit = strtoll(setting(words, "limit=", "0"), NULL, 10)};

    while (request.role < ROLE_VALUES && strcmp(roles[request.role], words[0]) != 0)
        request.role++;
    return request;
}

static void print_entries(const Array *a)
{
    for (int64_t i = 0; i < a->count; i++) {
        ArrayEntry entry = array_entry(a, i);

        printf("%" PRId64 " %" PRId64 " %a %a\n", entry.row, entry.col, entry.value.re, entry.value.im);
    }
}

int main(int count, char **words)
{
    if (count < 3)
        return 1;

    FileLocation location = file_locate(words[2]);
    FileRequest request = request_of(words + 1, &location);
    Contents file;
    Error err;

    setlocale(LC_ALL, "");
    Status status = file_read(&request, &file, &err);

    setlocale(LC_ALL, "C");
    if (status != STATUS_OK)
        fprintf(stderr, "%s\n", err.message);
    else
        printf("%" PRId64 " %" PRId64 " %d %d\n", file.array.rows, file.array.cols, file.array.is_complex,
               file.has_rhs);
    if (status == STATUS_OK && !setting(words, "quiet=", NULL))
        print_entries(&file.array);
    array_free(&file.array);
    return status == STATUS_OK ? 0 : 2;
}
