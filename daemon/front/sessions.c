/* Sessions: their leases, and the windows that bound what one client can make the daemon hold. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/front/front.h"

enum {
    QUICK_ALLOWANCE = 2 /* ping and cancel get through a window that is full of work */
};

static void session_free(Session *session)
{
    meter_release(session->window);
    meter_release(session->unanswered);
    free(session);
}

/* Moves it to the front, where the next request will find it first. */
static Session *session_find(Front *front, const Task *task)
{
    for (Session **link = &front->sessions; *link; link = &(*link)->next) {
        Session *session = *link;

        if (session->id == task->request->session && !strcmp(session->caller.tenant, task->caller.tenant)) {
            *link = session->next;
            session->next = front->sessions;
            return front->sessions = session;
        }
    }
    return NULL;
}

static Meter *tenant_window(const Front *front, const char *tenant)
{
    for (const Session *session = front->sessions; session; session = session->next)
        if (!strcmp(session->caller.tenant, tenant))
            return meter_retain(meter_parent(session->window));
    return meter_new(NULL);
}

static Session *session_open(Front *front, Task *task)
{
    if (sessions_count(front, task->caller.tenant) >= front->config->max_clients) {
        error_set(&task->err, STATUS_LIMIT, "%s already has %" PRId64 " clients, which is the limit (--max-clients)",
                  task->caller.tenant, front->config->max_clients);
        return NULL;
    }

    Session *session = malloc(sizeof *session);
    if (session) {
        *session = (Session){.next = front->sessions, .caller = task->caller, .id = task->request->session};
        session->caller.session = ++front->session_count;

        Meter *parent = tenant_window(front, task->caller.tenant);
        session->window = parent ? meter_new(parent) : NULL;
        meter_release(parent);
        session->unanswered = meter_new(NULL);
        if (session->window && session->unanswered)
            return front->sessions = session;
        session_free(session);
    }
    error_set(&task->err, STATUS_NO_MEMORY, "no memory for a session");
    return NULL;
}

static Status check_window(const Session *session, Task *task)
{
    int allowance = request_type(task_command(task)->kind_case)->answer ? QUICK_ALLOWANCE : 1;

    if (meter_bytes(session->unanswered) >= allowance * WIRE_WINDOW_REQUESTS)
        return fail(&task->err, STATUS_LIMIT, "the client has %d requests under way, which is the limit",
                    WIRE_WINDOW_REQUESTS);
    return task_check_windows(task, session->window, task->bytes_in, allowance, &task->err);
}

Status session_admit(Front *front, Task *task, Session **out)
{
    Session *session = session_find(front, task);

    if (!session && !(session = session_open(front, task)))
        return task->err.status;
    session->heard = task->arrived;
    task->caller.session = session->caller.session;
    *out = session;

    Status status = check_window(session, task);
    return status == STATUS_OK ? task_admit(task, session->window, session->unanswered) : status;
}

/* The main thread hears of the end after the session's last request. Without memory for that, the session stays. */
static bool session_close(Front *front, Session **link)
{
    Session *session = *link;
    Task *task = task_new(NULL);

    if (!task)
        return false;
    task->kind = TASK_END_SESSION;
    task->caller = session->caller;
    channel_submit(front->channel, task, &session->last_round);
    *link = session->next;
    session_free(session);
    return true;
}

void session_end(Front *front, uint64_t session)
{
    Session **link = &front->sessions;

    while (*link && (*link)->caller.session != session)
        link = &(*link)->next;
    if (*link)
        session_close(front, link);
}

void sessions_expire(Front *front, double now)
{
    for (Session **link = &front->sessions; *link;) {
        bool silent = now - (*link)->heard > front->config->lease;

        if (silent)
            log_event(front->log, LOG_INFO, "the lease of a client of %s has ended", (*link)->caller.tenant);
        if (!silent || !session_close(front, link))
            link = &(*link)->next;
    }
}

void sessions_free(Front *front)
{
    for (Session *session; (session = front->sessions);) {
        front->sessions = session->next;
        session_free(session);
    }
}

int64_t sessions_count(const Front *front, const char *tenant)
{
    int64_t count = 0;

    for (const Session *session = front->sessions; session; session = session->next)
        count += !tenant || !strcmp(session->caller.tenant, tenant);
    return count;
}
