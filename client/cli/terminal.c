/* Redraws one line of progress, and clears it before a remark. */
#include "client/cli/terminal.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "proto/types.h"
#include "proto/units.h"

static volatile sig_atomic_t interrupted;
static bool is_shown;

/* Ten times a second, and not in the first tenth, so that quick commands draw nothing. */
static bool is_due(void)
{
    static double last;
    double seconds = seconds_now();

    last = last ? last : seconds;
    if (seconds - last < 0.09)
        return false;
    last = seconds;
    return isatty(STDERR_FILENO);
}

__attribute__((format(printf, 1, 2))) static void show(const char *format, ...)
{
    struct winsize window = {0};
    char line[256];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    fprintf(stderr, "\r%.*s\033[K", window.ws_col ? window.ws_col - 1 : 79, line);
    is_shown = true;
}

void progress_clear(void)
{
    if (is_shown)
        fputs("\r\033[K", stderr);
    is_shown = false;
}

void progress_of_file(const char *path, int64_t done, int64_t total)
{
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;

    if (!is_due())
        return;
    if (total > 0)
        show("reading %s: %.0f%% of %s", name, 100.0 * (double)done / (double)total, size_text((double)total).text);
    else
        show("reading %s: %s", name, size_text((double)done).text);
}

bool progress_of_job(const sparsed_job_info *info, void *user_data)
{
    (void)user_data;
    if (!is_due())
        return !interrupted;
    if (info->state == SPARSED_JOB_QUEUED)
        show("queued at position %d, %.1f s", info->queue_position, info->seconds);
    else if (info->setup_progress > 0 && info->setup_progress < 1)
        show("factoring, %.0f%%, %.1f s", 100 * info->setup_progress, info->seconds);
    else if (info->iterations == 0)
        show("setting up, %.1f s", info->seconds);
    else
        show("iteration %" PRId64 ", residual %.2e, %.1f s", info->iterations, info->relative_residual, info->seconds);
    return !interrupted;
}

static void note_interrupt(int signal_number)
{
    (void)signal_number;
    interrupted = 1;
}

void progress_catch_interrupts(void)
{
    struct sigaction action = {.sa_handler = note_interrupt, .sa_flags = SA_RESETHAND | SA_RESTART};

    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

void remark(const char *format, ...)
{
    char line[2 * ERROR_MESSAGE_SIZE];
    va_list arguments;

    progress_clear();
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    fflush(stdout);
    fprintf(stderr, "sparsectl: %s\n", line);
}
