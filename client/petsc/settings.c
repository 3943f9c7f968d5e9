/* Reads a solver's -sparsed_ options. One that the plug-in does not know is a parameter, which the daemon checks. */
#include "plugin.h"

static bool is_own(const char *key)
{
    static const char *const own[] = {"endpoint", "ranks", "backend", "replace",   "method",
                                      "pc",       "param", "format",  "partition", "deadline"};

    for (size_t i = 0; i < sizeof own / sizeof *own; i++)
        if (!strcmp(key, own[i]))
            return true;
    return false;
}

/* Appends the option's value, after `key` and an equals sign unless `key` is NULL. A bare flag is "on". */
static PetscErrorCode add_parameter(Settings *settings, const char *prefix, const char *option, const char *key)
{
    char value[sizeof settings->parameters] = "";
    size_t used = strlen(settings->parameters);
    PetscBool is_given;

    PetscCall(PetscOptionsGetString(NULL, prefix, option, value, sizeof value, &is_given));
    if (is_given && (key || value[0]))
        PetscCall(PetscSNPrintf(settings->parameters + used, sizeof settings->parameters - used, "%s%s%s%s",
                                used ? "," : "", key ? key : "", key ? "=" : "", value[0] ? value : "on"));
    return PETSC_SUCCESS;
}

static PetscErrorCode add_unknown_options(Settings *settings, const char *prefix)
{
    char start[256], *all, *rest;

    PetscCall(PetscSNPrintf(start, sizeof start, "-%ssparsed_", prefix ? prefix : ""));
    PetscCall(PetscOptionsGetAll(NULL, &all));

    const size_t length = strlen(start);
    for (const char *word = strtok_r(all, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        if (!strncmp(word, start, length) && !is_own(word + length))
            PetscCall(add_parameter(settings, NULL, word, word + length));
    PetscCall(PetscFree(all));
    return PETSC_SUCCESS;
}

/* PETSc would clear a text whose option is absent. */
static PetscErrorCode read_word(const char *prefix, const char *option, char word[SPARSED_WORD_SIZE])
{
    char given[SPARSED_WORD_SIZE] = "";

    PetscCall(PetscOptionsGetString(NULL, prefix, option, given, sizeof given, NULL));
    if (given[0])
        memcpy(word, given, sizeof given);
    return PETSC_SUCCESS;
}

static PetscErrorCode read_with_prefix(Settings *settings, const char *prefix)
{
    static const char *const formats[] = {"auto", "csr", "sell", "hll", "ell", "hyb"};
    PetscInt format = (PetscInt)settings->storage.format;
    PetscBool partition = (PetscBool)settings->storage.partition;

    PetscCall(read_word(prefix, "-sparsed_method", settings->method));
    PetscCall(read_word(prefix, "-sparsed_pc", settings->preconditioner));
    PetscCall(PetscOptionsGetReal(NULL, prefix, "-sparsed_deadline", &settings->deadline, NULL));
    PetscCall(PetscOptionsGetBool(NULL, prefix, "-sparsed_partition", &partition, NULL));
    PetscCall(PetscOptionsGetEList(NULL, prefix, "-sparsed_format", formats, sizeof formats / sizeof *formats, &format,
                                   NULL));
    settings->storage.format = (sparsed_format)format;
    settings->storage.partition = partition;
    PetscCall(add_parameter(settings, prefix, "-sparsed_param", NULL));
    return add_unknown_options(settings, prefix);
}

PetscErrorCode settings_read(Settings *settings, const char *prefix)
{
    Settings fresh = *settings;

    fresh.parameters[0] = '\0';
    PetscCall(read_with_prefix(&fresh, NULL));
    if (prefix && prefix[0])
        PetscCall(read_with_prefix(&fresh, prefix));
    if (!fresh.parameters[0])
        memcpy(fresh.parameters, settings->parameters, sizeof fresh.parameters);
    *settings = fresh;
    return PETSC_SUCCESS;
}
