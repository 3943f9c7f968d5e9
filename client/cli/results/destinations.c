/* Refuses a destination that cannot be written, or whose loss the user cannot have meant. */
#include "client/cli/results/destinations.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/cli/files/locate.h"
#include "client/cli/files/write.h"
#include "client/cli/results/results.h"

/* Links and other spellings of a path count, and so does a file on standard input. */
static bool overwrites(const char *output, const char *input)
{
    struct stat to, from;

    return stat(output, &to) == 0 && S_ISREG(to.st_mode)
           && (strcmp(input, "-") != 0 ? stat(file_locate(input).path, &from) : fstat(STDIN_FILENO, &from)) == 0
           && to.st_dev == from.st_dev && to.st_ino == from.st_ino;
}

static Status check_file(Invocation *invocation, OptionId id, const Origin *origin)
{
    const char *path = option_text(invocation, id), *out = option_text(invocation, OPTION_OUT);

    /* Only one of --out and --best is ever written, so they may be the same. */
    if (!path || (id == OPTION_BEST && out && !strcmp(path, out)))
        return STATUS_OK;
    if (!strcmp(path, "-") && invocation->prose != stdout)
        return fail(&invocation->error, STATUS_INVALID, "--%s - needs standard output for itself",
                    option_table[id].name);
    if (!strcmp(path, "-"))
        invocation->prose = stderr;
    for (size_t i = 0; i < COUNT_OF(origin->matrices); i++)
        if (origin->matrices[i] && overwrites(path, origin->matrices[i]))
            return fail(&invocation->error, STATUS_INVALID,
                        "--%s %s would replace the command's own matrix; choose another file", option_table[id].name,
                        path);
    return file_check_writable(path, false, &invocation->error);
}

Status destinations_check_files(Invocation *invocation, const Origin *origin)
{
    static const OptionId files[] = {OPTION_OUT, OPTION_BEST, OPTION_SVG};
    Status status = STATUS_OK;

    for (size_t i = 0; i < COUNT_OF(files) && status == STATUS_OK; i++)
        status = check_file(invocation, files[i], origin);
    return status;
}

/* The word may be @NAME or @OWNER/NAME. */
static bool is_named_by(Invocation *invocation, const sparsed_info *object, const char *word)
{
    sparsed_matrix a;

    return word && word[0] == '@' && sparsed_matrix_open(invocation->client, word + 1, &a) == SPARSED_OK
           && a.handle.id == object->handle.id;
}

static Status check_replaceable(Invocation *invocation, const sparsed_info *object, const Origin *origin)
{
    for (size_t i = 0; i < COUNT_OF(origin->matrices); i++)
        if (is_named_by(invocation, object, origin->matrices[i]))
            return fail(&invocation->error, STATUS_INVALID,
                        "--name %s would replace the command's own matrix; choose another name", object->name);
    if (object->kind != origin->kind)
        return fail(&invocation->error, STATUS_INVALID,
                    "--name %s would replace the %s of that name with a %s; choose another name, or remove it first",
                    object->name, kind_name(object->kind), kind_name(origin->kind));
    return STATUS_OK;
}

Status destinations_check_name(Invocation *invocation, const Origin *origin)
{
    const char *name = option_text(invocation, OPTION_NAME);
    const sparsed_info *objects = NULL;
    size_t count = 0;
    Status status = name ? invocation_check(invocation, sparsed_list(invocation->client, &objects, &count)) : STATUS_OK;

    for (size_t i = 0; i < count; i++)
        if (!strcmp(objects[i].name, name))
            return check_replaceable(invocation, &objects[i], origin);
    return status;
}
