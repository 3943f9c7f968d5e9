/* Sessions: their leases, and the windows that bound what one client can make the daemon hold. */
#include "daemon/front/sessions.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    QUICK_ALLOWANCE = 2 /* times the window */
};

static void session_free(Session *session)
{
    meter_release(session->window);
    meter_release(session->unanswered);
    free(session);
}

/* Moves it to the front, where the next request will find it first. */
static Session *session_find(Sessions *sessions, const Envelope *envelope)
{
    for (Session **link = &sessions->first; *link; link = &(*link)->next) {
        Session *session = *link;

        if (session->id == envelope->request->session && !strcmp(session->caller.tenant, envelope->caller.tenant)) {
            *link = session->next;
            session->next = sessions->first;
            return sessions->first = session;
        }
    }
    return NULL;
}

static Session *session_open(Sessions *sessions, Envelope *envelope)
{
    if (sessions_count(sessions, envelope->caller.tenant) >= sessions->config->max_clients) {
        error_set(&envelope->err, STATUS_LIMIT,
                  "%s already has %" PRId64 " clients, which is the limit (--max-clients)", envelope->caller.tenant,
                  sessions->config->max_clients);
        return NULL;
    }

    Session *session = malloc(sizeof *session);
    if (session) {
        *session = (Session){.next = sessions->first, .caller = envelope->caller, .id = envelope->request->session};
        session->caller.session = ++sessions->last_number;

        session->mailbox = mailbox_of(&sessions->mailboxes, envelope->caller.tenant);
        session->window = session->mailbox ? meter_new(session->mailbox->window) : NULL;
        session->unanswered = meter_new(NULL);
        if (session->window && session->unanswered)
            return sessions->first = session;
        session_free(session);
    }
    error_set(&envelope->err, STATUS_NO_MEMORY, "no memory for a session");
    return NULL;
}

static Status check_window(const Session *session, Envelope *envelope, bool quick)
{
    int allowance = quick ? QUICK_ALLOWANCE : 1;

    if (meter_bytes(session->unanswered) >= allowance * WIRE_WINDOW_REQUESTS)
        return fail(&envelope->err, STATUS_LIMIT, "the client has %d requests under way, which is the limit",
                    WIRE_WINDOW_REQUESTS);
    return envelope_check_windows(envelope, session->window, envelope->bytes_in, allowance, &envelope->err);
}

static void note_connection(Session *session, Connection connection)
{
    Connection *end = session->connections + SESSION_CONNECTIONS, *slot = session->connections;

    while (slot < end && slot->inode != connection.inode)
        slot++;
    if (slot < end)
        return;
    intake_join(connection, session->mailbox->inflow);
    for (slot = session->connections; slot < end && connection_is_open(*slot);)
        slot++;
    if (slot < end)
        *slot = connection;
}

static bool is_connected(const Session *session, double lease)
{
    for (int i = 0; i < SESSION_CONNECTIONS; i++)
        if (connection_is_alive(session->connections[i], lease))
            return true;
    return false;
}

Status session_admit(Sessions *sessions, Envelope *envelope, bool quick, Session **out)
{
    Session *session = session_find(sessions, envelope);

    if (!session && !(session = session_open(sessions, envelope)))
        return envelope->err.status;
    session->heard = envelope->arrived;
    memcpy(session->key, envelope->peer.key, KEY_SIZE);
    note_connection(session, envelope->peer.connection);
    envelope->caller.session = session->caller.session;
    *out = session;

    Status status = check_window(session, envelope, quick);
    return status == STATUS_OK
               ? envelope_admit(envelope, session->window, session->unanswered, session->mailbox->queued)
               : status;
}

/* The main thread hears of it after the session's last request. False without memory. */
static bool give_notice(Sessions *sessions, Session *session, EnvelopeKind kind)
{
    Envelope *envelope = envelope_new(NULL);

    if (!envelope)
        return false;
    envelope->kind = kind;
    envelope->caller = session->caller;
    channel_submit(sessions->channel, envelope, &session->last_round);
    return true;
}

static bool session_close(Sessions *sessions, Session **link)
{
    Session *session = *link;

    if (!give_notice(sessions, session, ENVELOPE_END_SESSION))
        return false;
    *link = session->next;
    session_free(session);
    return true;
}

void session_end(Sessions *sessions, uint64_t session)
{
    Session **link = &sessions->first;

    while (*link && (*link)->caller.session != session)
        link = &(*link)->next;
    if (*link)
        session_close(sessions, link);
}

void sessions_expire(Sessions *sessions, double now)
{
    for (Session **link = &sessions->first; *link;) {
        bool silent = now - (*link)->heard > sessions->config->lease && !is_connected(*link, sessions->config->lease);

        if (silent)
            log_event(sessions->log, LOG_INFO, "the lease of a client of %s has ended", (*link)->caller.tenant);
        if (!silent || !session_close(sessions, link))
            link = &(*link)->next;
    }
}

void sessions_check_keys(Sessions *sessions, Identities *identities)
{
    for (Session *session = sessions->first; session; session = session->next)
        if (session->key[0] && !identities_have_key(identities, session->key)
            && give_notice(sessions, session, ENVELOPE_REVOCATION))
            session->key[0] = '\0';
}

void sessions_free(Sessions *sessions)
{
    for (Session *session; (session = sessions->first);) {
        sessions->first = session->next;
        session_free(session);
    }
    mailboxes_free(&sessions->mailboxes);
}

int64_t sessions_count(const Sessions *sessions, const char *tenant)
{
    int64_t count = 0;

    for (const Session *session = sessions->first; session; session = session->next)
        count += !tenant || !strcmp(session->caller.tenant, tenant);
    return count;
}
