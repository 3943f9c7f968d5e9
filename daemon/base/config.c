/* One table of settings serves the flags, the configuration file and the help. */
#include "daemon/base/config.h"

#include <ctype.h>
#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "daemon/base/caller.h"
#include "daemon/base/text_file.h"

enum {
    CONFIG_BYTES = 1 << 20
};

typedef enum {
    SETTING_SWITCH,
    SETTING_TEXT,
    SETTING_CHOICE, /* one of the words of the placeholder */
    SETTING_LIST,
    SETTING_QUOTA,
    SETTING_SIZE,
    SETTING_COUNT,
    SETTING_MODE,
    SETTING_SECONDS,
} SettingKind;

typedef struct {
    const char *name, *placeholder;
    SettingKind kind;
    size_t offset;
    double minimum;
    const char *help;
} Setting;

#define AT(field) offsetof(Config, field)

/* clang-format off */
static const Setting settings[] = {
    {"listen", "ENDPOINT", SETTING_LIST, AT(listen), 0, "ipc://PATH or tcp://ADDRESS:PORT, where * is any; may be repeated"},
    {"data-port", "PORT", SETTING_COUNT, AT(data_port), 0, "on TCP, a node's ranks take large arrays on ports from this one on; by default on any"},
    {"shipment-size", "SIZE", SETTING_SIZE, AT(shipment_size), 0, "arrays from this size on go straight to their ranks (1M); 0 sends all through rank 0"},
    {"backend", "NAME", SETTING_TEXT, AT(backend), 0, "auto (the default), hip, cuda or cpu"},
    {"state-dir", "DIR", SETTING_TEXT, AT(state_dir), 0, "keep named objects and detached jobs here, across restarts"},
    {"save-interval", "SECONDS", SETTING_SECONDS, AT(save_interval), 0, "save scratch work this long after a change (300); 0 for never"},
    {"memory-limit", "SIZE", SETTING_SIZE, AT(memory_limit), 1, "each rank's budget, such as 20G; by default from the device and cgroup"},
    {"quota", "[TENANT=]SIZE", SETTING_QUOTA, AT(quotas), 0, "a tenant's share of each rank, or every tenant's; may be repeated"},
    {"min-rows-per-rank", "N", SETTING_COUNT, AT(min_rows_per_rank), 0, "keep smaller matrices on fewer ranks; 0 spreads all"},
    {"stage-halos", "", SETTING_SWITCH, AT(stage_halos), 0, "never give MPI a GPU's addresses, even if it takes them"},
    {"connection-file", "FILE", SETTING_TEXT, AT(connection_file), 0, "write the endpoint and the owner's key here"},
    {"keys", "FILE", SETTING_TEXT, AT(keys), 0, "the list of admitted keys"},
    {"key-file", "FILE", SETTING_TEXT, AT(key_file), 0, "the daemon's own key, made if it is missing"},
    {"admin", "USER", SETTING_LIST, AT(administrators), 0, "a further administrator on ipc; may be repeated"},
    {"socket-mode", "MODE", SETTING_MODE, AT(socket_mode), 0, "the permissions of ipc sockets (0600); 0666 lets all users in"},
    {"insecure-loopback", "", SETTING_SWITCH, AT(insecure_loopback), 0, "take TCP on loopback without keys, everyone as the owner"},
    {"lease", "SECONDS", SETTING_SECONDS, AT(lease), 0.1, "end a vanished client's unnamed objects and jobs after this long (30)"},
    {"restart-seconds", "SECONDS", SETTING_SECONDS, AT(restart_seconds), 0.1, "clients of the connection file wait this long for a restart (30)"},
    {"keep-results", "SECONDS", SETTING_SECONDS, AT(keep_results), 0.1, "keep a finished job this long (86400)"},
    {"queue-limit", "N", SETTING_COUNT, AT(queue_limit), 1, "unfinished jobs of one tenant (1024)"},
    {"running-jobs", "N", SETTING_COUNT, AT(running_jobs), 1, "of those, how many take turns at once (64)"},
    {"max-clients", "N", SETTING_COUNT, AT(max_clients), 1, "clients of one tenant (1024)"},
    {"slice", "SECONDS", SETTING_SECONDS, AT(slice_seconds), 0, "pause long work this often for other requests (4 to 12 ms, by the demand)"},
    {"stuck-seconds", "SECONDS", SETTING_SECONDS, AT(stuck_seconds), 0, "end the job if a rank waits this long for another (600); 0 for never"},
    {"log-file", "FILE", SETTING_TEXT, AT(log_file), 0, "append the log here instead of to standard error"},
    {"log-format", "text|json", SETTING_CHOICE, AT(log_format), 0, "the form of log lines (text)"},
    {"log-level", "request|info|error", SETTING_CHOICE, AT(log_level), 0, "the least that is logged (request)"},
    {"metrics-file", "FILE", SETTING_TEXT, AT(metrics_file), 0, "write Prometheus metrics here every ten seconds"},
    {"exit-with", "PID", SETTING_COUNT, AT(exit_with), 1, "stop when this process ends, and remove the connection file's folder if empty"},
    {"version", "", SETTING_SWITCH, AT(version), 0, "print the version"},
    {"help", "", SETTING_SWITCH, AT(help), 0, "print this help"},
};
/* clang-format on */

void config_init(Config *config)
{
    *config = (Config){.arena.limit = 4 * CONFIG_BYTES,
                       .backend = "auto",
                       .log_format = "text",
                       .log_level = "request",
                       .min_rows_per_rank = -1,
                       .socket_mode = 0600,
                       .shipment_size = 1 << 20,
                       .queue_limit = 1024,
                       .running_jobs = 64,
                       .max_clients = 1024,
                       .save_interval = 300,
                       .lease = 30,
                       .restart_seconds = 30,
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
static double parse_number(SettingKind kind, const char *text)
{
    char *end;

    if (kind == SETTING_SIZE)
        return parse_size(text);

    double number =
        kind == SETTING_SECONDS ? strtod(text, &end) : (double)strtoll(text, &end, kind == SETTING_MODE ? 8 : 10);
    return end != text && !*end && number <= (kind == SETTING_MODE ? 0777 : INT32_MAX) ? number : -1;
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

/* A quota for a name that no tenant can have would silently bind nobody. */
static bool is_quota(const char *quota)
{
    const char *size = quota_size(quota);
    char tenant[TENANT_SIZE + 1];
    Error ignored;

    snprintf(tenant, sizeof tenant, "%.*s", size == quota ? 0 : (int)(size - quota - 1), quota);
    return parse_size(size) >= 0 && (size == quota || tenant_check_name(tenant, &ignored) == STATUS_OK);
}

static bool accepts(const Setting *setting, const char *value)
{
    switch (setting->kind) {
    case SETTING_SWITCH:
        return is_choice("true|yes|on|false|no|off", value);
    case SETTING_CHOICE:
        return is_choice(setting->placeholder, value);
    case SETTING_TEXT:
    case SETTING_LIST:
        return value[0];
    case SETTING_QUOTA:
        return is_quota(value);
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

static Status apply(Config *config, const Setting *setting, const char *value, const char *prefix, Error *err)
{
    void *field = (char *)config + setting->offset;
    bool stored = true;

    if (!accepts(setting, value))
        return fail(err, STATUS_INVALID, "%s%s takes %s, not \"%.100s\": %s", prefix, setting->name,
                    setting->kind == SETTING_SWITCH ? "true or false" : setting->placeholder, value, setting->help);
    if (setting->kind == SETTING_SWITCH)
        *(bool *)field = is_choice("true|yes|on", value);
    else if (setting->kind == SETTING_TEXT || setting->kind == SETTING_CHOICE)
        stored = (*(const char **)field = arena_text(&config->arena, value)) != NULL;
    else if (setting->kind == SETTING_LIST || setting->kind == SETTING_QUOTA)
        stored = append_word(config, field, value);
    else if (setting->kind == SETTING_SECONDS)
        *(double *)field = parse_number(setting->kind, value);
    else
        *(int64_t *)field = (int64_t)parse_number(setting->kind, value);
    return stored ? STATUS_OK : fail(err, STATUS_NO_MEMORY, "no memory for the settings");
}

/* In a file, a name may have underscores in place of dashes. */
static const Setting *setting_find(const char *name)
{
    char dashed[32];

    snprintf(dashed, sizeof dashed, "%s", name);
    for (char *underscore; (underscore = strchr(dashed, '_'));)
        *underscore = '-';
    for (const Setting *setting = settings; setting < settings + COUNT_OF(settings); setting++)
        if (!strcmp(setting->name, dashed))
            return setting;
    return NULL;
}

static const char *unquoted(Config *config, const char *value)
{
    size_t length = strlen(value);
    char *copy =
        length >= 2 && value[0] == '"' && value[length - 1] == '"' ? arena_text(&config->arena, value + 1) : NULL;

    if (copy)
        copy[length - 2] = '\0';
    return copy ? copy : value;
}

static Status apply_pair(Config *config, const char *name, const char *value, Error *err)
{
    const Setting *setting = setting_find(name);

    if (!setting)
        return fail(err, STATUS_INVALID,
                    "there is no setting \"%.100s\"; write NAME = VALUE, with the names in sparsed --help", name);
    if (value[0] == '"' && !strchr(value + 1, '"'))
        return fail(err, STATUS_INVALID, "the value's quote is not closed; note that \" #\" begins a comment");
    if (strstr(value, "\u00A0"))
        return fail(err, STATUS_INVALID, "the value holds a no-break space; type a plain one");
    return apply(config, setting, setting->kind == SETTING_SWITCH && !value[0] ? "true" : unquoted(config, value), "",
                 err);
}

static char *trimmed(char *text)
{
    for (size_t length = strlen(text); length && isspace((unsigned char)text[length - 1]);)
        text[--length] = '\0';
    return text + strspn(text, " \t");
}

/* A line is NAME = VALUE, or a switch's name alone. A # after a space begins a comment. */
static Status apply_line(Config *config, char *line, Error *err)
{
    line = trimmed(line);
    if (!line[0] || line[0] == '#' || line[0] == ';')
        return STATUS_OK;
    if (line[0] == '[')
        return fail(err, STATUS_INVALID, "settings belong to no section; remove %.100s", line);

    char *end = line + 1;

    while (*end && !(*end == '#' && isspace((unsigned char)end[-1])))
        end++;
    *end = '\0';

    char *value = line, *name = trimmed(strsep(&value, "=:"));

    return apply_pair(config, name, value ? trimmed(value) : "", err);
}

Status config_parse_text(Config *config, const char *source, const char *text, size_t size, Error *err)
{
    if (strlen(text) != size)
        return fail(err, STATUS_INVALID, "%.200s holds zero bytes; save it as UTF-8 text", source);
    for (const char *at = text; (at = strchr(at, '\r')); at++)
        if (at[1] && at[1] != '\n' && at[1] != '\r')
            return fail(err, STATUS_INVALID, "%.200s has lines that end in CR alone; save it with LF or CR LF", source);

    static const char mark[] = "\uFEFF";
    char *rest = arena_text(&config->arena, text + (strncmp(text, mark, strlen(mark)) == 0 ? strlen(mark) : 0));
    Error cause;

    if (!rest)
        return fail(err, STATUS_NO_MEMORY, "no memory to read %.200s", source);
    for (int line = 1; rest; line++)
        if (apply_line(config, strsep(&rest, "\n"), &cause) != STATUS_OK)
            return fail(err, cause.status, "%.200s, line %d: %.280s", source, line, cause.message);
    return STATUS_OK;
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

/* What getopt_long() returns: a setting's row is counted from FIRST_SETTING. */
enum {
    CONFIG_FLAG = 256,
    FIRST_SETTING,
};

static void list_flags(struct option flags[COUNT_OF(settings) + 2])
{
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        *flags++ =
            (struct option){.name = settings[i].name,
                            .has_arg = settings[i].kind == SETTING_SWITCH ? optional_argument : required_argument,
                            .val = FIRST_SETTING + (int)i};
    *flags++ = (struct option){.name = "config", .has_arg = required_argument, .val = CONFIG_FLAG};
    *flags = (struct option){0};
}

/* Applies either the --config flags or all the others. */
static Status parse_flags(Config *config, int argc, char **argv, bool files, Error *err)
{
    struct option flags[COUNT_OF(settings) + 2];
    Status status = STATUS_OK;

    list_flags(flags);
    optind = 0; /* starts getopt_long() afresh */
    for (int at = 1; status == STATUS_OK && at < argc; at = optind) {
        int flag = getopt_long(argc, argv, "+:h", flags, NULL);

        if (flag == ':')
            status = fail(err, STATUS_INVALID, "%.100s needs a value", argv[at]);
        else if (flag == '?' || flag == -1)
            status = fail(err, STATUS_INVALID, "there is no option \"%.100s\"; see sparsed --help", argv[at]);
        else if (flag == 'h')
            config->help = true;
        else if (flag == CONFIG_FLAG && files)
            status = parse_file(config, optarg, err);
        else if (flag != CONFIG_FLAG && !files)
            status = apply(config, &settings[flag - FIRST_SETTING], optarg ? optarg : "true", "--", err);
    }
    return status;
}

Status config_parse_arguments(Config *config, int argc, char **argv, Error *err)
{
    Status status = parse_flags(config, argc, argv, true, err);
    Word *listed = config->listen;

    config->listen = NULL;
    if (status == STATUS_OK)
        status = parse_flags(config, argc, argv, false, err);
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

size_t config_shipment_bytes(const Config *config, int ranks)
{
    return ranks > 1 ? (size_t)config->shipment_size : 0;
}
