/* Seconds and sizes, as every layer measures and words them. */
#ifndef PROTO_UNITS_H
#define PROTO_UNITS_H

#include <time.h>

#include "proto/types.h"

/* On the monotonic clock. */
static inline double seconds_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* "1.5 GiB", in a struct so that it can be an argument of printf. */
typedef struct {
    char text[24];
} SizeText;

static inline SizeText size_text(double bytes)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    SizeText size;
    size_t unit = 0;

    for (; bytes >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1024;
    snprintf(size.text, sizeof size.text, "%.*f %s", unit ? 1 : 0, bytes, units[unit]);
    return size;
}

#endif
