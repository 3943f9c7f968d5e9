/* Counts the bytes of frames that are still alive, in a message or in a socket's queue. Any thread may use it. */
#ifndef RPC_METER_H
#define RPC_METER_H

#include <stdint.h>

typedef struct Meter Meter;

/* What it counts is counted by `parent` too, which may be NULL. */
Meter *meter_new(Meter *parent);
Meter *meter_retain(Meter *meter);
void meter_release(Meter *meter);
void meter_add(Meter *meter, int64_t bytes);
int64_t meter_bytes(const Meter *meter);
/* A figure that its users compare its bytes with. It starts as INT64_MAX. */
void meter_set_limit(Meter *meter, int64_t bytes);
int64_t meter_limit(const Meter *meter);
Meter *meter_parent(const Meter *meter);

#endif
