/* A command's cargo: the arrays and resident vectors that it names, wherever in its message they are. */
#ifndef DAEMON_HANDLERS_CARGO_H
#define DAEMON_HANDLERS_CARGO_H

#include "kernels/device.h"
#include "rpc/wire.h"

enum {
    CARGO_ARRAYS = WIRE_FRAMES,
    CARGO_VECTORS = 12,
};

/* An array, and on its group's leader, where its elements are. An output in a frame of the reply has none yet. */
typedef struct {
    const Sparsed__Array *array;
    const char *field;
    bool is_output, is_present, is_written;
    size_t size;
    void *data;
    void *on_device; /* on rank 0, for a device buffer. `data` is then room for a copy on the host */
} CargoArray;

typedef struct {
    uint64_t handle;
    bool is_output;
} CargoVector;

typedef struct {
    size_t array_count, vector_count;
    CargoArray arrays[CARGO_ARRAYS];
    CargoVector vectors[CARGO_VECTORS];
} Cargo;

/* Every rank gets the same list. False if it does not fit. A command that resumes has only its outputs left. */
bool cargo_list(Cargo *cargo, const Sparsed__Command *command, bool resumes);

/* The array must be one of the command's. */
CargoArray *cargo_find(Cargo *cargo, const Sparsed__Array *array);

/* These bring the host's copy of an array in a device buffer up to date, and the buffer from the copy. */
void cargo_from_device(Device *device, const CargoArray *item);
void cargo_to_device(Device *device, const CargoArray *item);

#endif
