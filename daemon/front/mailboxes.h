/* The memory of each tenant's messages on rank 0: those still arriving, those unanswered, and unread replies. */
#ifndef DAEMON_FRONT_MAILBOXES_H
#define DAEMON_FRONT_MAILBOXES_H

#include "daemon/channel/channel.h"

typedef struct Mailbox {
    struct Mailbox *next;
    char tenant[TENANT_SIZE];
    Meter *window; /* the parent of its sessions' */
    Meter *queued; /* the requests' part of that */
    Inflow *inflow;
    Charge charge;
} Mailbox;

/* All zeros is empty. */
typedef struct {
    Mailbox *first;
    Charge strangers; /* for connections whose first message is still arriving */
} Mailboxes;

/* Finds or adds the tenant's; NULL without memory. */
Mailbox *mailbox_of(Mailboxes *mailboxes, const char *tenant);
/* Charges what they hold now, and sets how much more may arrive. */
void mailboxes_settle(Mailboxes *mailboxes, const Channel *channel);
void mailboxes_free(Mailboxes *mailboxes);

#endif
