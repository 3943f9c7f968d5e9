/* Makes a chosen allocation or file call of the daemon's code fail. A test steers it through shared memory: the file
 * that SPARSED_FAULTS names. Without that variable, the program itself does. */
#ifndef TESTS_FAULTS_INJECTOR_H
#define TESTS_FAULTS_INJECTOR_H

#include <stdint.h>

typedef enum {
    FAULT_NONE,
    FAULT_ALLOCATION, /* of host or device memory, on any thread but the network thread */
    FAULT_NETWORK_ALLOCATION,
    FAULT_FILE_CALL,
    FAULT_LATE_NETWORK, /* the network thread wakes late, as on a loaded host */
} FaultKind;

/* On `rank`, `count` calls of `kind` fail from number `first` on. The first call is number 1. */
typedef struct {
    _Atomic int64_t kind, rank, first, count;
    _Atomic int64_t calls;        /* so far */
    _Atomic uint64_t outcomes[8]; /* for each rank, a hash of the statuses of all commands */
} Controls;

extern Controls *fault_controls;

#endif
