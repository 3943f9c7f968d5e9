/* A list that is made anew in each pass, and is empty while nothing long is under way. */
#include "daemon/ranks/locks.h"

void locks_clear(Locks *locks)
{
    locks->count = 0;
    locks->kinds = locks->overflow = 0;
}

unsigned locks_on(const Locks *locks, uint64_t family, Place place, unsigned kinds)
{
    unsigned found = locks->overflow;

    for (const Lock *lock = locks->items; locks->kinds & kinds && lock < locks->items + locks->count; lock++)
        if (lock->family == family && (!lock->place.count || !place.count || place_equal(lock->place, place)))
            found |= lock->kind;
    return found & kinds;
}

void locks_add(Locks *locks, Lock lock)
{
    if (lock.place.count && locks_on(locks, lock.family, lock.place, lock.kind))
        return;
    if (locks->count < MOST_LOCKS)
        locks->items[locks->count++] = lock;
    else
        locks->overflow |= lock.kind & (LOCKS_OF_ORDERS | LOCK_OF_REQUEST);
    locks->kinds |= lock.kind;
}

/* Looks at each output, or if `adding` is not NULL, adds a lock of that kind for it. */
static unsigned visit_outputs(const Locks *locks, Lock of_jobs, unsigned kinds, Locks *adding)
{
    unsigned found = 0;

    FOR_EACH_JOB_RECORD (job, locks->roster) {
        uint64_t outputs[] = {job->news.outputs.solution, job->news.outputs.best};

        if (job->family != of_jobs.family || job_record_is_done(job) || !place_equal(job->place, of_jobs.place))
            continue;
        for (size_t i = 0; i < COUNT_OF(outputs); i++) {
            const Object *output = outputs[i] ? object_get(&locks->catalog->registry, outputs[i]) : NULL;

            if (output && adding)
                locks_add(adding, (Lock){output->family, of_jobs.place, of_jobs.kind});
            else if (output)
                found |= locks_on(locks, output->family, (Place){0}, kinds);
        }
    }
    return found;
}

void locks_add_outputs(Locks *locks, Lock of_jobs)
{
    visit_outputs(locks, of_jobs, 0, locks);
}

unsigned locks_on_outputs(const Locks *locks, uint64_t family, Place place, unsigned kinds)
{
    return locks->kinds & kinds ? visit_outputs(locks, (Lock){.family = family, .place = place}, kinds, NULL) : 0;
}

/* The same for the objects that a message names. Every handle is a fixed64. */
static bool visit_message(const Locks *locks, const ProtobufCMessage *message, Locks *adding)
{
    const ProtobufCMessageDescriptor *descriptor = message->descriptor;
    bool found = false;

    for (const ProtobufCFieldDescriptor *field = descriptor->fields; field < descriptor->fields + descriptor->n_fields;
         field++) {
        const void *value = (const char *)message + field->offset;
        const void *quantifier = (const char *)message + field->quantifier_offset;
        bool repeats = field->label == PROTOBUF_C_LABEL_REPEATED;

        if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF && *(const uint32_t *)quantifier != field->id)
            continue;

        const void *values = repeats ? *(const void *const *)value : value;
        for (size_t i = 0; i < (repeats ? *(const size_t *)quantifier : 1); i++) {
            const ProtobufCMessage *inner =
                field->type == PROTOBUF_C_TYPE_MESSAGE ? ((ProtobufCMessage *const *)values)[i] : NULL;
            const Object *object = field->type == PROTOBUF_C_TYPE_FIXED64
                                       ? object_get(&locks->catalog->registry, ((const uint64_t *)values)[i])
                                       : NULL;

            found |= inner && visit_message(locks, inner, adding);
            if (object && adding)
                locks_add(adding, (Lock){.family = object->family, .kind = LOCK_OF_REQUEST});
            else if (object)
                found |= locks_on(locks, object->family, (Place){0}, LOCK_OF_REQUEST) != 0;
        }
    }
    return found;
}

void locks_add_request(Locks *locks, const Envelope *envelope)
{
    for (size_t i = 0; i < envelope->request->n_commands; i++)
        visit_message(locks, &envelope->request->commands[i]->base, locks);
}

bool locks_keep_out(const Locks *locks, const Envelope *envelope)
{
    for (size_t i = envelope->done; locks->kinds & LOCK_OF_REQUEST && i < envelope->request->n_commands; i++)
        if (visit_message(locks, &envelope->request->commands[i]->base, NULL))
            return true;
    return false;
}
