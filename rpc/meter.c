/* A chain of counters with atomic references. */
#include "rpc/meter.h"

#include <stdatomic.h>
#include <stdlib.h>

struct Meter {
    atomic_int references;
    _Atomic int64_t bytes, limit;
    Meter *parent;
};

Meter *meter_new(Meter *parent)
{
    Meter *meter = malloc(sizeof *meter);

    if (meter) {
        atomic_init(&meter->references, 1);
        atomic_init(&meter->bytes, 0);
        atomic_init(&meter->limit, INT64_MAX);
        meter->parent = meter_retain(parent);
    }
    return meter;
}

Meter *meter_retain(Meter *meter)
{
    if (meter)
        atomic_fetch_add(&meter->references, 1);
    return meter;
}

void meter_release(Meter *meter)
{
    while (meter && atomic_fetch_sub(&meter->references, 1) == 1) {
        Meter *parent = meter->parent;

        free(meter);
        meter = parent;
    }
}

void meter_add(Meter *meter, int64_t bytes)
{
    for (; meter; meter = meter->parent)
        atomic_fetch_add(&meter->bytes, bytes);
}

int64_t meter_bytes(const Meter *meter)
{
    return meter ? atomic_load(&meter->bytes) : 0;
}

void meter_set_limit(Meter *meter, int64_t bytes)
{
    atomic_store(&meter->limit, bytes);
}

int64_t meter_limit(const Meter *meter)
{
    return meter ? atomic_load(&meter->limit) : INT64_MAX;
}

Meter *meter_parent(const Meter *meter)
{
    return meter ? meter->parent : NULL;
}
