/* Joins the catalog's and the groups' halves of a description. */
#include "daemon/ranks/descriptions.h"

static Sparsed__ObjectInfo ask(Orders *orders, const Record *record)
{
    Order order = {.kind = ORDER_DESCRIBE, .place = record->home, .id = record->base.handle};

    orders_give(orders, &order, NULL);
    orders_take_report(orders, &order, NULL);
    return orders->report.description;
}

/* A solver has the shape of op(A), and shows what new values for A must match. */
static void add_matrix(Sparsed__ObjectInfo *solver, Sparsed__ObjectInfo a, bool transposed)
{
    solver->type = a.type;
    solver->rows = transposed ? a.cols : a.rows;
    solver->cols = transposed ? a.rows : a.cols;
    solver->fingerprint = a.fingerprint;
    solver->parts = a.parts;
    solver->entries = a.entries;
}

void description_complete(Orders *orders, const Caller *caller, Sparsed__ObjectInfo *info)
{
    const Record *record = record_get(&orders->replica->catalog, info->handle), *a = record_matrix(&record->base);
    Sparsed__ObjectInfo whole = ask(orders, record);

    if (a && object_is_readable(&a->base, caller))
        add_matrix(&whole, ask(orders, a), record->summary.transposed);
    whole.base = info->base;
    whole.handle = info->handle;
    whole.kind = info->kind;
    whole.name = info->name;
    whole.owner = info->owner;
    whole.shared = info->shared;
    whole.n_shared_with = info->n_shared_with;
    whole.shared_with = info->shared_with;
    *info = whole;
}
