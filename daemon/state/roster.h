/* The roster is rank 0's list of all jobs, whatever group runs them. The network thread reads it in the channel. */
#ifndef DAEMON_STATE_ROSTER_H
#define DAEMON_STATE_ROSTER_H

#include "daemon/objects/catalog.h"
#include "daemon/state/jobs.h"

enum {
    KEPT_JOB_LIMIT = 4096 /* finished jobs of one tenant */
};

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
} JobRecord;

typedef struct {
    Catalog *catalog;
    Channel *channel;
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
JobRecord *roster_add(Roster *roster, const JobRecord *draft, Error *err);
JobRecord *roster_get(const Roster *roster, uint64_t id);
void roster_set_running(Roster *roster, JobRecord *job);
void roster_take_news(Roster *roster, const JobNews *news);

/* These tell the job's group too. */
void roster_drop(Roster *roster, JobRecord *job);
void roster_end_session(Roster *roster, uint64_t session);
void roster_drop_expired(Roster *roster);

#endif
