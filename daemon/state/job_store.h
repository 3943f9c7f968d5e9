/* Jobs in saved state: their entries, and their results on disk. An unfinished job is saved as the inputs that it was
 * accepted with, and a finished one as its outcome. */
#ifndef DAEMON_STATE_JOB_STORE_H
#define DAEMON_STATE_JOB_STORE_H

#include "daemon/state/replica.h"

/* Collective over the site. The "content" of a job's entry, as site_export() gives an object's. */
json_t *job_export(Site *site, uint64_t id, StoreWriter *writer);
/* Collective over the site. Makes the job again. One that cannot be restored has failed, with that cause. */
Status job_import(Site *site, const json_t *entry, Tenant *owner, uint64_t family, StoreReader reader, Error *err);

/* On rank 0. An entry but for its id, place and content; and the reverse. */
json_t *job_entry(const Roster *roster, const JobRecord *job);
JobRecord job_record_from(const json_t *entry);
/* On rank 0, on stopping. Has the next save record how long each result has been kept, so that restarts do not put its
 * expiry off for ever, and the time between two runs does not count. */
void jobs_note_ages(Roster *roster);

/* A result is shelved when it is on disk and has left memory. */

/* On rank 0, when the job's line has a new entry. */
void job_note_saved(JobRecord *job);
bool jobs_await_shelving(const Roster *roster, Shelving shelving);
/* On rank 0. Has the kept results saved that no entry has yet. Says whether any are on their way to disk. */
bool jobs_spill(Replica *replica);
/* Collective. Shelves those whose records say SHELVING_NOW. */
void jobs_shelve(Replica *replica);

#endif
