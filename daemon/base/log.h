/* The log: one line for each request or event, written at once. Any thread may write to it. */
#ifndef DAEMON_BASE_LOG_H
#define DAEMON_BASE_LOG_H

#include "daemon/base/config.h"

typedef enum {
    LOG_REQUEST,
    LOG_INFO,
    LOG_ERROR,
} LogLevel;

typedef struct {
    int file;
    const char *path;
    bool json;
    LogLevel level;
} Log;

typedef struct {
    const char *tenant, *request, *object, *message;
    Status status;
    double seconds;
    size_t bytes_in, bytes_out;
} RequestRecord;

Status log_open(Log *log, const Config *config, Error *err);
/* After the file has been rotated. */
void log_reopen(const Log *log);
void log_close(Log *log);

/* These accept a NULL log. */
__attribute__((format(printf, 3, 4))) void log_event(const Log *log, LogLevel level, const char *format, ...);
void log_request(const Log *log, const RequestRecord *record);
/* A tenant's compute seconds since the start, and its memory now. */
void log_usage(const Log *log, const char *tenant, double compute_seconds, int64_t bytes);

#endif
