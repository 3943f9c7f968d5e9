/* A profile of a device's work, by kernel and size. It waits for the device after every call, which adds some
 * microseconds to each. */
#ifndef TESTS_BENCH_PROFILE_H
#define TESTS_BENCH_PROFILE_H

#include "kernels/device.h"

void profile_start(Device *device);

/* Prints the totals of each kernel, and then the costliest single sizes. */
void profile_stop(Device *device, const char *title);

#endif
