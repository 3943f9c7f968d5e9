/* A long list ends with the count of the rest, so that it fits a reply. */
#include "daemon/state/discards.h"

#include <inttypes.h>

enum {
    MOST_LISTED = 1000
};

static bool is_discarded(const Replica *replica, const Object *object)
{
    return !replica->directory && object->name[0];
}

static bool is_discarded_job(const Replica *replica, const JobRecord *job)
{
    return !replica->directory && job->view.detached;
}

static const char *kind_of(const Object *object)
{
    return object->type->saved_as ? object->type->saved_as : "assembly";
}

char *discards_text(const Replica *replica)
{
    const Registry *catalog = &replica->catalog.registry;
    json_t *list = json_array();
    json_int_t count = 0;

    for (size_t i = 0; i < catalog->count; i++) {
        const Object *object = catalog->objects[i];

        if (is_discarded(replica, object) && count++ < MOST_LISTED)
            json_append(&list, json_pack("{ss ss ss}", "kind", kind_of(object), "owner", object->owner->name, "name",
                                         object->name));
    }
    FOR_EACH_JOB_RECORD (job, &replica->roster)
        if (is_discarded_job(replica, job) && count++ < MOST_LISTED)
            json_append(&list,
                        json_pack("{ss ss sI ss sb}", "kind", "job", "owner", job->owner->name, "job",
                                  (json_int_t)job->view.id, "key", job->view.key, "done", job_record_is_done(job)));
    if (count > MOST_LISTED)
        json_append(&list, json_pack("{ss sI}", "kind", "unlisted", "count", count - MOST_LISTED));

    char *text = json_to_text(list, JSON_COMPACT);
    json_decref(list);
    return text;
}

void discards_log(const Replica *replica)
{
    const Registry *catalog = &replica->catalog.registry;

    for (size_t i = 0; i < catalog->count; i++)
        if (is_discarded(replica, catalog->objects[i]))
            log_event(replica->log, LOG_INFO, "discarding the %s %s/%s, as there is no state directory",
                      kind_of(catalog->objects[i]), catalog->objects[i]->owner->name, catalog->objects[i]->name);
    FOR_EACH_JOB_RECORD (job, &replica->roster)
        if (is_discarded_job(replica, job))
            log_event(replica->log, LOG_INFO, "discarding job %" PRIu64 " of %s%s%s, as there is no state directory",
                      job->view.id, job->owner->name, job->view.key[0] ? ", with the key " : "", job->view.key);
}
