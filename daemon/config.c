/* One table of settings serves the flags, the configuration file and the help. */
#include "daemon/config.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "daemon/text_file.h"

enum {
    CONFIG_BYTES = 1 << 20,
    LINE_SIZE = 4200,
};

typedef enum {
    VALUE_SWITCH,
    VALUE_TEXT,
    VALUE_CHOICE, /* one of the words of the placeholder */
    VALUE_LIST,
    VALUE_QUOTA,
    VALUE_SIZE,
    VALUE_COUNT,
    VALUE_MODE,
    VALUE_SECONDS,
} ValueKind;

typedef struct {
    const char *name, *placeholder;
    ValueKind kind;
    size_t offset;
    double minimum;
    const char *help;
} Setting;

#define AT(field) offsetof(Config, field)

/* clang-format off */
static const Setting settings[] = {
    {"listen", "ENDPOINT", VALUE_LIST, AT(listen), 0, "ipc://PATH or tcp://ADDRESS:PORT, where * is any; may be repeated"},
    {"backend", "NAME", VALUE_TEXT, AT(backend), 0, "auto (the default), hip, cuda or cpu"},
    {"state-dir", "DIR", VALUE_TEXT, AT(state_dir), 0, "save named objects here, and restore them at the start"},
    {"save-interval", "SECONDS", VALUE_SECONDS, AT(save_interval), 0, "save this long after a change (300); 0 for never"},
    {"memory-limit", "SIZE", VALUE_SIZE, AT(memory_limit), 1, "each rank's budget, such as 20G; by default from the device and cgroup"},
    {"quota", "[TENANT=]SIZE", VALUE_QUOTA, AT(quotas), 0, "a tenant's share of each rank, or every tenant's; may be repeated"},
    {"min-rows-per-rank", "N", VALUE_COUNT, AT(min_rows_per_rank), 0, "keep smaller matrices on fewer ranks; 0 spreads all"},
    {"connection-file", "FILE", VALUE_TEXT, AT(connection_file), 0, "write the endpoint and the owner's key here"},
    {"keys", "FILE", VALUE_TEXT, AT(keys), 0, "the list of admitted keys"},
    {"key-file", "FILE", VALUE_TEXT, AT(key_file), 0, "the daemon's own key, made if it is missing"},
    {"admin", "USER", VALUE_LIST, AT(administrators), 0, "a further administrator on ipc; may be repeated"},
    {"socket-mode", "MODE", VALUE_MODE, AT(socket_mode), 0, "the permissions of ipc sockets (0666)"},
    {"insecure-loopback", "", VALUE_SWITCH, AT(insecure_loopback), 0, "take TCP on loopback without keys, everyone as the owner"},
    {"lease", "SECONDS", VALUE_SECONDS, AT(lease), 0.1, "end a silent client's unnamed objects and jobs after this long (30)"},
    {"keep-results", "SECONDS", VALUE_SECONDS, AT(keep_results), 0.1, "keep a finished job this long (86400)"},
    {"queue-limit", "N", VALUE_COUNT, AT(queue_limit), 1, "unfinished jobs of one tenant (1024)"},
    {"running-jobs", "N", VALUE_COUNT, AT(running_jobs), 1, "of those, how many take turns at once (64)"},
    {"max-clients", "N", VALUE_COUNT, AT(max_clients), 1, "clients of one tenant (1024)"},
    {"stuck-seconds", "SECONDS", VALUE_SECONDS, AT(stuck_seconds), 0, "end the job if a rank waits this long for another (600); 0 for never"},
    {"log-file", "FILE", VALUE_TEXT, AT(log_file), 0, "append the log here instead of to standard error"},
    {"log-format", "text|json", VALUE_CHOICE, AT(log_format), 0, "the form of log lines (text)"},
    {"log-level", "request|info|error", VALUE_CHOICE, AT(log_level), 0, "the least that is logged (request)"},
    {"metrics-file", "FILE", VALUE_TEXT, AT(metrics_file), 0, "write Prometheus metrics here every ten seconds"},
    {"exit-with", "PID", VALUE_COUNT, AT(exit_with), 1, "stop when this process ends, and remove the connection file's folder if empty"},
    {"version", "", VALUE_SWITCH, AT(version), 0, "print the version"},
    {"help", "", VALUE_SWITCH, AT(help), 0, "print this help"},
};
/* clang-format on */

void config_init(Config *config)
{
    *config = (Config){.arena.limit = 4 * CONFIG_BYTES,
                       .backend = "auto",
                       .log_format = "text",
                       .log_level = "request",
                       .min_rows_per_rank = -1,
                       .socket_mode = 0666,
                       .queue_limit = 1024,
                       .running_jobs = 64,
                       .max_clients = 1024,
                       .save_interval = 300,
                       .lease = 30,
                       .keep_results = 86400,
                       .stuck_seconds = 600};
}

void config_free(Config *config)
{
    arena_free(&config->arena);
}

void config_print_help(FILE *out)
{
    fputs("usage: [mpiexec -n N] sparsed --listen ENDPOINT [OPTION]...\n\n"
          "Holds distributed sparse matrices, and multiplies and solves with them for its clients.\n\n"
          "  --config FILE                   read lines of NAME = VALUE first; the flags override them\n",
          out);
    for (const Setting *setting = settings; setting < settings + COUNT_OF(settings); setting++)
        fprintf(out, "  --%s %-*s %s\n", setting->name, 28 - (int)strlen(setting->name), setting->placeholder,
                setting->help);
}

/* K, M, G and T are powers of 1024, with or without a following B or iB. Negative for what is not a size. */
static double parse_size(const char *text)
{
    static const char units[] = "KkMmGgTt";
    char *end;
    double size = strtod(text, &end);

    if (end == text)
        return -1;
    end += strspn(end, " ");

    const char *unit = *end ? strchr(units, *end) : NULL;
    if (unit) {
        size = ldexp(size, 10 * (1 + (int)(unit - units) / 2));
        end += end[1] == 'i' ? 2 : 1;
    }
    return (!*end || !strcasecmp(end, "B")) && size < 0x1p62 ? size : -1;
}

/* Negative for what the kind does not accept. */
static double parse_number(ValueKind kind, const char *text)
{
    char *end;

    if (kind == VALUE_SIZE)
        return parse_size(text);

    double number =
        kind == VALUE_SECONDS ? strtod(text, &end) : (double)strtoll(text, &end, kind == VALUE_MODE ? 8 : 10);
    return end != text && !*end && number <= (kind == VALUE_MODE ? 0777 : INT32_MAX) ? number : -1;
}

static bool is_choice(const char *choices, const char *word)
{
    for (size_t length; *choices; choices += length + (choices[length] == '|'))
        if ((length = strcspn(choices, "|")) == strlen(word) && !strncmp(choices, word, length))
            return true;
    return false;
}

static const char *quota_size(const char *quota)
{
    const char *equals = strrchr(quota, '=');

    return equals ? equals + 1 : quota;
}

static bool accepts(const Setting *setting, const char *value)
{
    switch (setting->kind) {
    case VALUE_SWITCH:
        return is_choice("true|yes|on|false|no|off", value);
    case VALUE_CHOICE:
        return is_choice(setting->placeholder, value);
    case VALUE_TEXT:
    case VALUE_LIST:
        return value[0];
    case VALUE_QUOTA:
        return parse_size(quota_size(value)) >= 0;
    default:
        return parse_number(setting->kind, value) >= setting->minimum;
    }
}

static bool append_word(Config *config, Word **list, const char *text)
{
    while (*list)
        list = &(*list)->next;
    *list = arena_alloc(&config->arena, sizeof **list);
    return *list && ((*list)->text = arena_text(&config->arena, text));
}

static Status apply(Config *config, const Setting *setting, const char *value, const char *where, Error *err)
{
    void *field = (char *)config + setting->offset;
    bool stored = true;

    if (!accepts(setting, value))
        return fail(err, STATUS_INVALID, "%s%s takes %s, not \"%.100s\": %s", where, setting->name,
                    setting->kind == VALUE_SWITCH ? "true or false" : setting->placeholder, value, setting->help);
    if (setting->kind == VALUE_SWITCH)
        *(bool *)field = is_choice("true|yes|on", value);
    else if (setting->kind == VALUE_TEXT || setting->kind == VALUE_CHOICE)
        stored = (*(const char **)field = arena_text(&config->arena, value)) != NULL;
    else if (setting->kind == VALUE_LIST || setting->kind == VALUE_QUOTA)
        stored = append_word(config, field, value);
    else if (setting->kind == VALUE_SECONDS)
        *(double *)field = parse_number(setting->kind, value);
    else
        *(int64_t *)field = (int64_t)parse_number(setting->kind, value);
    return stored ? STATUS_OK : fail(err, STATUS_NO_MEMORY, "no memory for the settings");
}

static const Setting *setting_find(const char *name, size_t length)
{
    for (const Setting *setting = settings; setting < settings + COUNT_OF(settings); setting++)
        if (strlen(setting->name) == length && !strncmp(setting->name, name, length))
            return setting;
    return NULL;
}

/* Drops a comment, and then the spaces and quotes around what is left. */
static char *trim_value(char *value)
{
    for (char *hash = value; (hash = strchr(hash, '#')); hash++)
        if (hash > value && strchr(" \t", hash[-1])) {
            *hash = '\0';
            break;
        }
    value += strspn(value, " \t=");

    size_t length = strlen(value);
    while (length && strchr(" \t\r", value[length - 1]))
        value[--length] = '\0';
    if (length < 2 || value[0] != '"' || value[length - 1] != '"')
        return value;
    value[length - 1] = '\0';
    return value + 1;
}

static Status parse_line(Config *config, char *line, const char *where, Error *err)
{
    char *name = line + strspn(line, " \t\r");
    size_t length = strcspn(name, " \t\r=");

    if (!name[0] || name[0] == '#')
        return STATUS_OK;
    for (char *underscore; (underscore = memchr(name, '_', length));)
        *underscore = '-';

    const Setting *setting = setting_find(name, length);
    if (!setting)
        return fail(err, STATUS_INVALID, "%sthere is no setting \"%.*s\"; see sparsed --help", where, (int)length,
                    name);

    const char *value = trim_value(name + length);
    return apply(config, setting, setting->kind == VALUE_SWITCH && !value[0] ? "true" : value, where, err);
}

Status config_parse_text(Config *config, const char *source, const char *text, size_t size, Error *err)
{
    Status status = STATUS_OK;
    size_t at = size >= 3 && !memcmp(text, "\xEF\xBB\xBF", 3) ? 3 : 0;

    for (int number = 1; status == STATUS_OK && at < size; number++) {
        const char *end = memchr(text + at, '\n', size - at);
        size_t length = end ? (size_t)(end - text) - at : size - at;
        char line[LINE_SIZE], where[256];

        snprintf(where, sizeof where, "%.200s, line %d: ", source, number);
        if (length >= sizeof line || memchr(text + at, 0, length))
            return fail(err, STATUS_INVALID, "%sthe line is too long, or is not text", where);
        memcpy(line, text + at, length);
        line[length] = '\0';
        status = parse_line(config, line, where, err);
        at += length + 1;
    }
    return status;
}

static Status parse_file(Config *config, const char *path, Error *err)
{
    char *text;
    size_t size;

    if (text_file_read(path, CONFIG_BYTES, &text, &size, err) != STATUS_OK)
        return err->status = STATUS_INVALID;

    Status status = config_parse_text(config, path, text, size, err);
    free(text);
    return status;
}

/* Applies either the --config flags or all the others. */
static Status parse_flags(Config *config, int count, char **arguments, bool files, Error *err)
{
    Status status = STATUS_OK;

    for (int i = 0; status == STATUS_OK && i < count; i++) {
        const char *flag = strcmp(arguments[i], "-h") ? arguments[i] : "--help";
        size_t length = strcspn(flag, "=");
        bool is_file = length == strlen("--config") && !strncmp(flag, "--config", length);
        const Setting *setting = strncmp(flag, "--", 2) ? NULL : setting_find(flag + 2, length - 2);
        const char *value = flag[length] ? flag + length + 1 : NULL;

        if (!setting && !is_file)
            return fail(err, STATUS_INVALID, "there is no option \"%.100s\"; see sparsed --help", flag);
        if (!value && setting && setting->kind == VALUE_SWITCH)
            value = "true";
        if (!value && ++i == count)
            return fail(err, STATUS_INVALID, "%s needs a value", flag);
        value = value ? value : arguments[i];
        if (is_file == files)
            status = is_file ? parse_file(config, value, err) : apply(config, setting, value, "--", err);
    }
    return status;
}

Status config_parse_arguments(Config *config, int count, char **arguments, Error *err)
{
    Status status = parse_flags(config, count, arguments, true, err);
    Word *listed = config->listen;

    config->listen = NULL;
    if (status == STATUS_OK)
        status = parse_flags(config, count, arguments, false, err);
    if (!config->listen)
        config->listen = listed;
    if (status == STATUS_OK && !config->listen && !config->help && !config->version)
        return fail(err, STATUS_INVALID,
                    "give an endpoint, as in --listen ipc://$HOME/sparsed.socket; see sparsed --help");
    return status;
}

size_t config_quota(const Config *config, const char *tenant)
{
    double general = 0, own = -1;

    for (const Word *quota = config->quotas; quota; quota = quota->next) {
        const char *size = quota_size(quota->text);

        if (size == quota->text)
            general = parse_size(size);
        else if ((size_t)(size - quota->text) == strlen(tenant) + 1 && !strncmp(quota->text, tenant, strlen(tenant)))
            own = parse_size(size);
    }
    return (size_t)(own >= 0 ? own : general);
}
