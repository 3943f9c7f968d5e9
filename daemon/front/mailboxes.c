/* Messages take only memory that is spare. Some must get in even when none is, or a full daemon could not be read.
 * Beyond that they count against their tenant and rank 0's budget. Requests may take an eighth of what the tenant has
 * free, and unread replies half. */
#include "daemon/front/mailboxes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/objects/tenant.h"

enum {
    LEAST_INFLOW_BYTES = WIRE_FRAME_BYTES,
    SPARE_PARTS = 8,                          /* so that a request still finds the memory to be carried out */
    UNCHARGED_BYTES = 2 * WIRE_MESSAGE_BYTES, /* a request and its reply */
};

static void mailbox_free(Mailbox *mailbox)
{
    charge_set(&mailbox->charge, 0);
    inflow_free(mailbox->inflow);
    meter_release(mailbox->queued);
    meter_release(mailbox->window);
    free(mailbox);
}

Mailbox *mailbox_of(Mailboxes *mailboxes, const char *tenant)
{
    for (Mailbox *mailbox = mailboxes->first; mailbox; mailbox = mailbox->next)
        if (!strcmp(mailbox->tenant, tenant))
            return mailbox;

    Mailbox *mailbox = malloc(sizeof *mailbox);
    if (!mailbox)
        return NULL;
    *mailbox = (Mailbox){.next = mailboxes->first, .window = meter_new(NULL), .queued = meter_new(NULL)};
    snprintf(mailbox->tenant, sizeof mailbox->tenant, "%s", tenant);
    mailbox->inflow = inflow_new(mailbox->queued);
    if (mailbox->window && mailbox->queued && mailbox->inflow)
        return mailboxes->first = mailbox;
    mailbox_free(mailbox);
    return NULL;
}

static void settle(Charge *charge, Inflow *inflow, size_t held)
{
    held += inflow_arriving(inflow);
    charge->tenure = TENURE_PASSING;
    charge_set(charge, held > UNCHARGED_BYTES ? held - UNCHARGED_BYTES : 0);

    size_t spare = charge_room(charge) / SPARE_PARTS + charge->bytes / SPARE_PARTS;
    inflow_set_limit(inflow, spare > LEAST_INFLOW_BYTES ? spare : LEAST_INFLOW_BYTES);
}

void mailboxes_settle(Mailboxes *mailboxes, const Channel *channel)
{
    mailboxes->strangers.budget = channel->host_budget;
    settle(&mailboxes->strangers, NULL, 0);
    for (Mailbox *mailbox = mailboxes->first; mailbox; mailbox = mailbox->next) {
        if (!mailbox->charge.tenant) { /* the main thread adds the tenant at its first command */
            charge_set(&mailbox->charge, 0);
            mailbox->charge =
                (Charge){.budget = channel->host_budget, .tenant = tenant_account(channel->tenants, mailbox->tenant)};
        }
        settle(&mailbox->charge, mailbox->inflow, (size_t)meter_bytes(mailbox->window));
        meter_set_limit(mailbox->window,
                        (int64_t)fmin(0x1p62, (double)charge_room(&mailbox->charge) / 2
                                                  + (double)mailbox->charge.bytes / 2 + UNCHARGED_BYTES));
    }
}

void mailboxes_free(Mailboxes *mailboxes)
{
    charge_set(&mailboxes->strangers, 0);
    for (Mailbox *mailbox; (mailbox = mailboxes->first);) {
        mailboxes->first = mailbox->next;
        mailbox_free(mailbox);
    }
}
