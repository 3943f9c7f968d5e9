/* An origin that is forgotten for want of memory only costs a write. */
#include "daemon/store/stock.h"

#include <string.h>

enum {
    SPARE_ORIGINS = 64
};

typedef struct {
    Stock *stock;
    Committer *committer;
    size_t count; /* that have been held, or are still to be released */
} Tally;

typedef struct {
    const Stock *stock;
    json_t *fresh;
} Resolution;

void stock_clear(Stock *stock)
{
    json_decref(stock->uses);
    json_decref(stock->origins);
    *stock = (Stock){0};
}

static bool hold(json_t *description, void *context)
{
    Tally *tally = context;
    const char *id = text_at(description, "series");
    json_t *uses = json_object_get(tally->stock->uses, id);

    if (uses ? json_integer_set(uses, json_integer_value(uses) + 1)
             : json_object_set_new(tally->stock->uses, id, json_integer(1)))
        return false;
    tally->count++;
    return true;
}

static bool release(json_t *description, void *context)
{
    Tally *tally = context;
    const char *id = text_at(description, "series");
    json_t *uses = json_object_get(tally->stock->uses, id);

    if (!tally->count--)
        return false;
    json_integer_set(uses, json_integer_value(uses) - 1);
    if (json_integer_value(uses))
        return true;
    json_object_del(tally->stock->uses, id);
    if (tally->committer)
        committer_discard(tally->committer, description);
    return true;
}

bool stock_hold(Stock *stock, json_t *json)
{
    Tally tally = {.stock = stock};

    if (!stock->uses)
        stock->uses = json_object();
    if (series_visit(json, hold, &tally))
        return true;
    series_visit(json, release, &tally);
    return false;
}

void stock_release(Stock *stock, json_t *json, Committer *committer)
{
    series_visit(json, release, &(Tally){stock, committer, SIZE_MAX});
}

static bool is_in_stock(const Stock *stock, const json_t *description)
{
    return json_object_get(stock->uses, text_at(description, "series")) != NULL;
}

static bool resolve(json_t *description, void *context)
{
    const Resolution *resolution = context;
    const char *origin = text_at(description, "origin");
    json_t *twin = json_object_get(resolution->stock->origins, origin);

    if (!origin[0])
        return true;
    if (!is_in_stock(resolution->stock, twin))
        twin = json_object_get(resolution->fresh, origin);
    if (twin)
        return !json_object_clear(description) && !json_object_update(description, twin);
    return !json_object_set(resolution->fresh, origin, description) && !json_object_del(description, "origin");
}

bool stock_resolve(const Stock *stock, json_t *content, json_t *fresh)
{
    return series_visit(content, resolve, &(Resolution){stock, fresh});
}

static void learn(Stock *stock, const char *origin, json_t *description)
{
    if (!stock->origins)
        stock->origins = json_object();
    json_object_set(stock->origins, origin, description);
}

void stock_learn(Stock *stock, json_t *fresh)
{
    const char *origin;
    json_t *description;
    void *next;

    json_object_foreach (fresh, origin, description)
        learn(stock, origin, description);
    if (json_object_size(stock->origins) <= 2 * json_object_size(stock->uses) + SPARE_ORIGINS)
        return;
    json_object_foreach_safe(stock->origins, next, origin, description)
    {
        if (!is_in_stock(stock, description))
            json_object_del(stock->origins, origin);
    }
}

/* A series of version 1 gives no size for its blocks, and may hold what are now two series. */
void stock_recognise(Stock *stock, json_t *content, const json_t *saved)
{
    const char *key;
    size_t index;
    json_t *member;

    if (series_id(content)) {
        if (text_at(content, "origin")[0] && json_object_get(saved, "block_bytes")
            && number_at(content, "index_bytes") == number_at(saved, "index_bytes")
            && number_at(content, "value_bytes") == number_at(saved, "value_bytes"))
            learn(stock, text_at(content, "origin"), (json_t *)saved);
        return;
    }
    json_object_foreach (content, key, member)
        stock_recognise(stock, member, json_object_get(saved, key));
    json_array_foreach (content, index, member)
        stock_recognise(stock, member, json_array_get(saved, index));
}
