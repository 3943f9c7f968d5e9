/* Who pays for memory. Every byte that grows with a user's input is charged to a budget and to a tenant before it is
 * allocated. Any thread may use an Account; a Charge belongs to one thread at a time. */
#ifndef KERNELS_ACCOUNT_H
#define KERNELS_ACCOUNT_H

#include "proto/types.h"

/* How long memory will be held. */
typedef enum {
    TENURE_LASTING,   /* until its owner lets go: new objects and results */
    TENURE_REPLACING, /* in place of memory that is about to go, as an object's new values are */
    TENURE_PASSING,   /* until work ends by itself, so that other work can wait for it */
    TENURE_LEAVING,   /* while an object moves away: that makes room, so no budget may refuse it */
} Tenure;

/* A budget or a tenant, on one rank. It must outlive what is charged to it. */
typedef struct Account {
    const char *name; /* for refusals: "the memory budget", "the quota of alice" */
    size_t limit;     /* 0 for none */
    size_t used;
    size_t passing; /* part of `used` */

    /* Of a budget. */
    size_t peak;
    bool is_shared;                            /* by several tenants, so that each must leave room for the others */
    bool is_beside_device;                     /* it is the host memory of a rank whose device has its own */
    size_t idle;                               /* freed, but kept from the system for the next allocation */
    void (*give_back)(struct Account *budget); /* returns that to the system */

    /* Of a tenant. */
    size_t beside_device;        /* part of `used` */
    size_t last_refusal;         /* its size */
    int tasks;                   /* running on threads of their own */
    int64_t compute_nanoseconds; /* on this rank, its threads and its helper programs */
} Account;

/* Bytes that are charged to a budget and a tenant, either of which may be NULL. All zeros is free and unlimited. */
typedef struct {
    Account *budget, *tenant;
    Tenure tenure;
    size_t bytes;
} Charge;

/* A refusal changes nothing, and gives the size needed and the size free. */
Status charge_grow(Charge *charge, size_t bytes, Error *err);
/* The same without giving idle memory back, for the allocator that may reuse it. account_relieve() must follow. */
Status charge_take(Charge *charge, size_t bytes, Error *err);
void charge_shrink(Charge *charge, size_t bytes);
/* Makes it `bytes` whatever the limits say: for memory that is already held, or with 0 to end the charge. */
void charge_set(Charge *charge, size_t bytes);

/* By how much it could grow now. */
size_t charge_room(const Charge *charge);
/* Refuses as charge_grow() would, naming `what` needs the memory, but charges nothing. */
Status charge_check(const Charge *charge, const char *what, size_t bytes, Error *err);
/* Whether passing memory is a notable part of what it could have, and `bytes` would fit without that. */
bool charge_may_fit_later(const Charge *charge, size_t bytes);

size_t account_used(const Account *account);
size_t account_peak(const Account *account);
size_t account_last_refusal(const Account *tenant);
void account_set_shared(Account *budget, bool is_shared);
/* Gives the idle memory back if it does not fit the budget beside what is used. */
void account_relieve(Account *budget);

/* Counts a host task in or out. Returns how many its tenant now has, or 1 if no other tenant could mind. */
int charge_count_task(const Charge *charge, int change);

/* Both accept NULL. */
void account_add_compute(Account *tenant, double seconds);
double account_compute(const Account *tenant);

#endif
