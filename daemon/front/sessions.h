/* The clients that the network thread knows, each with its lease and its window. */
#ifndef DAEMON_FRONT_SESSIONS_H
#define DAEMON_FRONT_SESSIONS_H

#include "daemon/front/identity.h"
#include "daemon/front/mailboxes.h"

enum {
    SESSION_CONNECTIONS = 4
};

/* A client: the same tenant and session id, on any number of sockets. */
typedef struct Session {
    struct Session *next;
    Caller caller;
    uint64_t id;        /* the client's own choice */
    char key[KEY_SIZE]; /* of its latest request; empty if that had none, and once the key has been revoked */
    uint64_t last_round;
    double heard;
    Connection connections[SESSION_CONNECTIONS]; /* while one is open, it needs no lease */
    Mailbox *mailbox;
    Meter *window;     /* bytes in requests under way and in unread replies; its parent is the tenant's */
    Meter *unanswered; /* requests under way */
} Session;

/* Set the first three, and leave the rest zero. */
typedef struct {
    const Config *config;
    const Log *log;
    Channel *channel;
    Mailboxes mailboxes;
    Session *first;
    uint64_t last_number;
} Sessions;

/* Finds or opens the envelope's session, renews its lease and charges its window. A `quick` request, which the network
 * thread answers itself, gets through a window that is full of work. */
Status session_admit(Sessions *sessions, Envelope *envelope, bool quick, Session **out);
void session_end(Sessions *sessions, uint64_t session);
void sessions_expire(Sessions *sessions, double now);
/* Tells the main thread of the sessions whose keys have left the list. */
void sessions_check_keys(Sessions *sessions, Identities *identities);
void sessions_free(Sessions *sessions);
int64_t sessions_count(const Sessions *sessions, const char *tenant); /* of all tenants for NULL */

#endif
