/* Counters with limits. They are atomic rather than locked, since a GPU's module has its own copy of this code. */
#include "kernels/account.h"

#include "proto/units.h"

/* In a shared budget, a tenant leaves a quarter as much free as it holds itself. So one tenant gets 80%, the next 80%
 * of the rest, and none ever takes the last byte. To work with what it has, a tenant may take all but a sixteenth. */
enum {
    HELD_PER_FREE = 4,
    RESERVED_PARTS = 16,
    NOTABLE_PARTS = 32,
    IDLE_PARTS = 64, /* so much idle memory may lie beyond the budget */
};

#define LOAD(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)
#define ADD(field, amount) __atomic_add_fetch(&(field), amount, __ATOMIC_RELAXED)
#define REPLACE(field, seen, value) \
    __atomic_compare_exchange_n(&(field), &(seen), value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)

static size_t excess(size_t a, size_t b)
{
    return a > b ? a - b : 0;
}

size_t account_used(const Account *account)
{
    return account ? LOAD(account->used) : 0;
}

size_t account_peak(const Account *account)
{
    return LOAD(account->peak);
}

size_t account_last_refusal(const Account *tenant)
{
    return tenant ? LOAD(tenant->last_refusal) : 0;
}

void account_set_shared(Account *budget, bool is_shared)
{
    __atomic_store_n(&budget->is_shared, is_shared, __ATOMIC_RELAXED);
}

static size_t free_bytes(const Account *account, size_t used)
{
    return account && account->limit ? excess(account->limit, used) : SIZE_MAX;
}

/* What the tenant may take of the budget while that holds `used`. A quota takes the place of the fair share. */
static size_t budget_room(const Charge *charge, size_t used)
{
    const Account *budget = charge->budget, *tenant = charge->tenant;
    size_t left = charge->tenure == TENURE_LEAVING ? SIZE_MAX : free_bytes(budget, used);

    if (left == SIZE_MAX || !LOAD(budget->is_shared) || !tenant || tenant->limit)
        return left;

    size_t beside = LOAD(tenant->beside_device),
           held = budget->is_beside_device ? beside : excess(LOAD(tenant->used), beside);
    size_t share = excess(left, held / HELD_PER_FREE) / (HELD_PER_FREE + 1) * HELD_PER_FREE;
    size_t working = charge->tenure == TENURE_LASTING ? 0 : excess(left, budget->limit / RESERVED_PARTS);

    return share > working ? share : working;
}

size_t charge_room(const Charge *charge)
{
    size_t budget = budget_room(charge, account_used(charge->budget));
    size_t quota = free_bytes(charge->tenant, account_used(charge->tenant));

    return budget < quota ? budget : quota;
}

bool charge_may_fit_later(const Charge *charge, size_t bytes)
{
    Account budget = {.limit = charge->budget->limit,
                      .used = excess(LOAD(charge->budget->used), LOAD(charge->budget->passing)),
                      .is_shared = LOAD(charge->budget->is_shared),
                      .is_beside_device = charge->budget->is_beside_device};
    Account tenant = {0};

    if (charge->tenant) {
        tenant.limit = charge->tenant->limit;
        tenant.used = excess(LOAD(charge->tenant->used), LOAD(charge->tenant->passing));
        tenant.beside_device = LOAD(charge->tenant->beside_device);
    }

    size_t later = charge_room(&(Charge){&budget, &tenant, charge->tenure, 0});
    return bytes <= later && excess(later, charge_room(charge)) > later / NOTABLE_PARTS;
}

static Status refuse(const Charge *charge, const char *what, size_t bytes, Error *err)
{
    bool is_quota = !charge->budget || bytes > free_bytes(charge->tenant, account_used(charge->tenant));
    const Account *account = is_quota ? charge->tenant : charge->budget;
    size_t used = account_used(account), left = free_bytes(account, used);
    size_t room = is_quota ? left : budget_room(charge, used);
    char need[160], kept[96] = "";

    if (charge->tenant)
        __atomic_store_n(&charge->tenant->last_refusal, bytes, __ATOMIC_RELAXED);
    if (what)
        snprintf(need, sizeof need, "%s needs %s", what, size_text(bytes).text);
    else
        snprintf(need, sizeof need, "%s more memory is needed", size_text(bytes).text);
    if (room < left)
        snprintf(kept, sizeof kept, ", and keeps %s more for other tenants", size_text(left - room).text);
    return fail(err, STATUS_NO_MEMORY, "%s, but %s has %s free of %s%s", need, account->name, size_text(room).text,
                size_text(account->limit).text, kept);
}

Status charge_check(const Charge *charge, const char *what, size_t bytes, Error *err)
{
    return bytes <= charge_room(charge) ? STATUS_OK : refuse(charge, what, bytes, err);
}

static void note_peak(Account *account)
{
    size_t used = LOAD(account->used), peak = LOAD(account->peak);

    while (peak < used && !REPLACE(account->peak, peak, used))
        continue;
}

/* All of a change but the two `used`. A refund is an amount that wraps around. */
static void record(Charge *charge, size_t amount)
{
    charge->bytes += amount;
    if (!charge->budget)
        return;
    note_peak(charge->budget);
    if (charge->tenure == TENURE_PASSING)
        ADD(charge->budget->passing, amount);
    if (charge->tenant && charge->tenure == TENURE_PASSING)
        ADD(charge->tenant->passing, amount);
    if (charge->tenant && charge->budget->is_beside_device)
        ADD(charge->tenant->beside_device, amount);
}

static bool take_from(Account *account, const Charge *charge, size_t bytes)
{
    for (size_t used = account_used(account); account;) {
        if (bytes > (account == charge->budget ? budget_room(charge, used) : free_bytes(account, used)))
            return false;
        if (REPLACE(account->used, used, used + bytes))
            break;
    }
    return true;
}

Status charge_take(Charge *charge, size_t bytes, Error *err)
{
    if (!take_from(charge->budget, charge, bytes))
        return refuse(charge, NULL, bytes, err);
    if (!take_from(charge->tenant, charge, bytes)) {
        if (charge->budget)
            ADD(charge->budget->used, -bytes);
        return refuse(charge, NULL, bytes, err);
    }
    record(charge, bytes);
    return STATUS_OK;
}

void account_relieve(Account *budget)
{
    if (budget && budget->give_back && budget->limit
        && LOAD(budget->idle) > free_bytes(budget, LOAD(budget->used)) + budget->limit / IDLE_PARTS)
        budget->give_back(budget);
}

Status charge_grow(Charge *charge, size_t bytes, Error *err)
{
    Status status = charge_take(charge, bytes, err);

    account_relieve(charge->budget);
    return status;
}

void charge_set(Charge *charge, size_t bytes)
{
    size_t amount = bytes - charge->bytes;
    bool grows = bytes > charge->bytes;

    if (!amount)
        return;
    if (charge->budget)
        ADD(charge->budget->used, amount);
    if (charge->tenant)
        ADD(charge->tenant->used, amount);
    record(charge, amount);
    if (grows)
        account_relieve(charge->budget);
}

void charge_shrink(Charge *charge, size_t bytes)
{
    charge_set(charge, charge->bytes - bytes);
}

int charge_count_task(const Charge *charge, int change)
{
    int tasks = charge->tenant ? ADD(charge->tenant->tasks, change) : 1;

    return charge->budget && LOAD(charge->budget->is_shared) ? tasks : 1;
}

void account_add_compute(Account *tenant, double seconds)
{
    if (tenant)
        ADD(tenant->compute_nanoseconds, (int64_t)(1e9 * seconds));
}

double account_compute(const Account *tenant)
{
    return tenant ? 1e-9 * (double)LOAD(tenant->compute_nanoseconds) : 0;
}
