/* The roster is rank 0's list of all jobs, whatever group runs them. The network thread reads it in the channel. */
#ifndef DAEMON_STATE_ROSTER_H
#define DAEMON_STATE_ROSTER_H

#include "daemon/objects/catalog.h"
#include "daemon/state/jobs.h"

enum {
    KEPT_JOB_LIMIT = 4096 /* finished jobs of one tenant */
};

/* Of a result that is on disk. */
typedef enum {
    SHELVING_NONE,
    SHELVING_DUE, /* it is to leave memory */
    SHELVING_NOW, /* with the next order to save */
    SHELVING_OVER,
} Shelving;

typedef struct {
    JobView view; /* first, so that the channel's list is the roster */
    Tenant *owner;
    uint64_t session; /* it ends with this session; zero if it is detached */
    Place place;
    JobNews news;      /* the latest; all zero while the group has yet to accept the job */
    uint64_t family;   /* of its matrix and its solver */
    bool was_kept_out; /* from those by a command, since its last turn */
    bool is_stranded;  /* its resident output could not be brought back */
    uint64_t last_turn;
    double deadline;      /* or zero */
    double resting_until; /* it waits for host work, and gets no turn before this time */

    bool is_submitted, is_scratch;
    uint64_t matrix;  /* its handle */
    LedgerLine *line; /* with a state directory, if it is detached or its result has had to make way */
    Shelving shelving;
    uint64_t spilled_at; /* the change that a save of that result must reach, or zero */
    uint64_t save_mark;  /* for saves_make_way() */
} JobRecord;

typedef struct {
    Catalog *catalog;
    Channel *channel;
    Ledger *ledger;
    const Config *config;
    uint64_t last_id, last_turn;
} Roster;

// NOLINTBEGIN(bugprone-macro-parentheses): `job` is a declarator
#define FOR_EACH_JOB_RECORD(job, roster) \
    for (JobRecord *job = (JobRecord *)(roster)->channel->jobs; job; (job) = (JobRecord *)(job)->view.next)
// NOLINTEND(bugprone-macro-parentheses)

static inline bool job_record_is_done(const JobRecord *job)
{
    return job->view.state == JOB_STATE(DONE);
}

/* Lists a job that a group is about to accept, within its tenant's limits. */
JobRecord *roster_add(Roster *roster, JobRecord *draft, Error *err);
/* Lists a job that a group has restored, under its old number. Earlier runs have kept its result for `kept` seconds. */
JobRecord *roster_restore(Roster *roster, const JobRecord *draft, const JobNews *news, double kept, Error *err);
size_t roster_count(const Roster *roster);
JobRecord *roster_get(const Roster *roster, uint64_t id);
void roster_set_running(Roster *roster, JobRecord *job);
void roster_take_news(Roster *roster, const JobNews *news);

/* These tell the job's group too. */
void roster_drop(Roster *roster, JobRecord *job);
void roster_end_session(Roster *roster, uint64_t session);
void roster_drop_expired(Roster *roster);

#endif
