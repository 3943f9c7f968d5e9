/* Log lines, as text or JSON. What a client chose is always quoted, so it cannot pose as a field or a line. */
#include "daemon/log.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "rpc/text.h"

enum {
    LINE_SIZE = 4000 /* a pipe keeps a write of this size whole */
};

static const char *const level_names[] = {"request", "info", "error"};

typedef struct {
    bool json;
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

static void put_key(Line *line, const char *key)
{
    put(line, line->json ? ",\"%s\":" : " %s=", key);
}

static void put_text(Line *line, const char *key, const char *value)
{
    char clean[2 * ERROR_MESSAGE_SIZE];

    if (!value[0])
        return;
    snprintf(clean, sizeof clean, "%s", value);
    text_clean(clean);
    put_key(line, key);
    put(line, "\"");
    for (const char *at = clean; *at && line->length + 8 < sizeof line->text; at++) {
        if (*at == '"' || *at == '\\')
            line->text[line->length++] = '\\';
        line->text[line->length++] = *at;
    }
    put(line, "\"");
}

static void line_begin(Line *line, const Log *log, LogLevel level)
{
    struct timespec now;
    struct tm parts;
    char stamp[32];

    clock_gettime(CLOCK_REALTIME, &now);
    strftime(stamp, sizeof stamp, "%FT%T", gmtime_r(&now.tv_sec, &parts));
    line->json = log->json;
    line->length = 0;
    put(line, line->json ? "{\"time\":\"%s.%03ldZ\",\"level\":\"%s\"" : "%s.%03ldZ %s", stamp, now.tv_nsec / 1000000,
        level_names[level]);
}

static void line_end(Line *line, const Log *log)
{
    put(line, line->json ? "}\n" : "\n");
    while (write(log->file, line->text, line->length) < 0 && errno == EINTR)
        continue;
}

void log_event(const Log *log, LogLevel level, const char *format, ...)
{
    char message[2 * ERROR_MESSAGE_SIZE];
    va_list arguments;
    Line line;

    if (!log || level < log->level)
        return;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    text_clean(message);
    line_begin(&line, log, level);
    if (log->json)
        put_text(&line, "message", message);
    else
        put(&line, " %s", message);
    line_end(&line, log);
}

void log_request(const Log *log, const RequestRecord *record)
{
    Line line;

    if (!log || log->level > LOG_REQUEST)
        return;
    line_begin(&line, log, LOG_REQUEST);
    put_text(&line, "request", record->request);
    put_text(&line, "tenant", record->tenant);
    put_text(&line, "object", record->object);
    put_text(&line, "status", status_name(record->status));
    put_key(&line, "seconds");
    put(&line, "%.6f", record->seconds);
    put_key(&line, "bytes_in");
    put(&line, "%zu", record->bytes_in);
    put_key(&line, "bytes_out");
    put(&line, "%zu", record->bytes_out);
    put_text(&line, "message", record->message);
    line_end(&line, log);
}
