/* Log lines, as text or JSON. What a client chose is always quoted, so it cannot pose as a field or a line. */
#include "daemon/base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "rpc/text.h"

enum {
    LINE_SIZE = 4000 /* a pipe keeps a write of this size whole */
};

static const char *const level_names[] = {"request", "info", "error"};

typedef struct {
    size_t length;
    char text[LINE_SIZE];
} Line;

static int open_file(const char *path)
{
    return open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
}

Status log_open(Log *log, const Config *config, Error *err)
{
    *log = (Log){.file = STDERR_FILENO, .path = config->log_file, .json = !strcmp(config->log_format, "json")};
    while (log->level < LOG_ERROR && strcmp(level_names[log->level], config->log_level) != 0)
        log->level++;
    if (log->path && (log->file = open_file(log->path)) < 0)
        return fail(err, STATUS_IO, "cannot open the log %s: %s", log->path, strerror(errno));
    return STATUS_OK;
}

void log_reopen(const Log *log)
{
    int file = log->path ? open_file(log->path) : -1;

    if (file >= 0) {
        dup3(file, log->file, O_CLOEXEC);
        close(file);
    }
}

void log_close(Log *log)
{
    if (log->path && log->file >= 0)
        close(log->file);
}

__attribute__((format(printf, 2, 3))) static void put(Line *line, const char *format, ...)
{
    size_t room = sizeof line->text - line->length;
    va_list arguments;

    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(line->text + line->length, room, format, arguments);
    va_end(arguments);
    line->length += length < room ? length : room - 1;
}

static void put_json(Line *line, const json_t *value)
{
    size_t room = sizeof line->text - line->length;
    size_t length =
        json_dumpb(value, line->text + line->length, room, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(6));

    line->length += length < room ? length : 0;
}

/* Takes the fields. As text, they follow the time, the level and `remark`, as key=value. */
static void write_line(const Log *log, LogLevel level, const char *remark, json_t *fields)
{
    struct timespec now;
    struct tm parts;
    char stamp[48];
    const char *key;
    json_t *value;
    Line line;

    clock_gettime(CLOCK_REALTIME, &now);

    size_t length = strftime(stamp, sizeof stamp, "%FT%T", gmtime_r(&now.tv_sec, &parts));
    snprintf(stamp + length, sizeof stamp - length, ".%03ldZ", now.tv_nsec / 1000000);
    line.length = 0;
    if (log->json) {
        json_t *whole = json_pack("{ss ss ss*}", "time", stamp, "level", level_names[level], "message", remark);

        json_object_update(whole, fields);
        put_json(&line, whole);
        json_decref(whole);
    } else {
        put(&line, "%s %s%s%s", stamp, level_names[level], remark ? " " : "", remark ? remark : "");
        json_object_foreach (fields, key, value) {
            put(&line, " %s=", key);
            if (json_is_real(value))
                put(&line, "%.6f", json_real_value(value));
            else
                put_json(&line, value);
        }
    }
    json_decref(fields);
    if (!line.length)
        return;
    put(&line, "\n");
    while (write(log->file, line.text, line.length) < 0 && errno == EINTR)
        continue;
}

void log_event(const Log *log, LogLevel level, const char *format, ...)
{
    char message[2 * ERROR_MESSAGE_SIZE];
    va_list arguments;

    if (!log || level < log->level)
        return;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    text_clean(message);
    write_line(log, level, message, NULL);
}

/* NULL for an empty text, whose field is then left out. */
static json_t *clean_string(const char *text)
{
    char clean[ERROR_MESSAGE_SIZE];

    snprintf(clean, sizeof clean, "%s", text);
    text_clean(clean);
    return clean[0] ? json_string_nocheck(clean) : NULL;
}

void log_request(const Log *log, const RequestRecord *record)
{
    if (!log || log->level > LOG_REQUEST)
        return;
    /* clang-format off */
    write_line(log, LOG_REQUEST, NULL, json_pack("{ss so* so* ss sf sI sI so*}",
        "request", record->request,
        "tenant", clean_string(record->tenant),
        "object", clean_string(record->object),
        "status", status_name(record->status),
        "seconds", record->seconds,
        "bytes_in", (json_int_t)record->bytes_in,
        "bytes_out", (json_int_t)record->bytes_out,
        "message", clean_string(record->message)));
    /* clang-format on */
}

void log_usage(const Log *log, const char *tenant, double compute_seconds, int64_t bytes)
{
    if (log && log->level <= LOG_INFO)
        write_line(log, LOG_INFO, "usage",
                   json_pack("{so* sf sI}", "tenant", clean_string(tenant), "compute_seconds", compute_seconds,
                             "used_bytes", (json_int_t)bytes));
}
