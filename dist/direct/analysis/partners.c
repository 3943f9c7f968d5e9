/* Matches each single weak row with a partner of its own, as early a one as it can, and delays it to that one's front.
 */
#include "dist/direct/analysis/weak_rows.h"

static const float PARTNER_SHARE = 0.1f;
enum {
    CHOICES = 2,
    LONGEST_SEARCH = 256,
    FREE = -1
};

typedef struct {
    Singles *singles;
    const int32_t *mate;
} Listing;

static void key_by_front(Worker *worker, void *argument, int32_t first, int32_t end)
{
    const Listing *l = argument;

    (void)worker;
    for (int32_t i = first; i < end; i++)
        l->singles->single_of[i] = l->singles->input->weak[i] && l->mate[i] < 0 ? l->singles->front_of[i] : -1;
}

static void number_singles(Worker *worker, void *argument, int32_t first, int32_t end)
{
    const Singles *singles = argument;

    (void)worker;
    for (int32_t s = first; s < end; s++)
        singles->single_of[singles->row[s]] = s;
}

Singles list_singles(Worker *worker, const AnalysisInput *input, const int32_t *mate, int32_t fronts, int32_t *front_of)
{
    Singles singles = {input, fronts, front_of, .single_of = SCRATCH_ARRAY(worker, int32_t, input->rows)};

    team_for(worker, input->rows, 8 * GRAIN, key_by_front, &(Listing){&singles, mate});
    Buckets by_front = bucket_by_key(worker, input->rows, singles.single_of, fronts);
    singles.count = by_front.start[fronts];
    singles.row = by_front.item;
    team_for(worker, singles.count, 8 * GRAIN, number_singles, &singles);
    return singles;
}

typedef struct {
    const Singles *singles;
    int32_t *owner; /* for each row, the single whose partner it is, or FREE */
    /* For each single: */
    float *largest;
    int32_t (*choice)[CHOICES]; /* its best partners, if none were taken */
    int32_t *partner;           /* or -1 */
    int32_t *searched_for;
    int64_t search_budget; /* in entries, which keeps hopeless searches linear in all */
} PartnerMatching;

static bool may_partner(const PartnerMatching *m, int32_t s, int32_t entry)
{
    const AnalysisInput *a = m->singles->input;

    return is_large(a->magnitude[entry], PARTNER_SHARE, m->largest[s]) && !a->weak[a->column[entry]];
}

/* The earliest free partner other than `but`, or -1. Of those in one front, the one with the largest entry. */
static int32_t earliest_partner(const PartnerMatching *m, int32_t s, int32_t but)
{
    const AnalysisInput *a = m->singles->input;
    const int32_t *front_of = m->singles->front_of;
    int32_t i = m->singles->row[s], best = -1, earliest = INT32_MAX;
    float strongest = 0;

    for (int32_t k = a->start[i]; k < a->start[i + 1]; k++) {
        int32_t j = a->column[k];

        if (!may_partner(m, s, k) || j == but || m->owner[j] != FREE)
            continue;
        if (front_of[j] < earliest || (front_of[j] == earliest && a->magnitude[k] > strongest)) {
            best = j;
            earliest = front_of[j];
            strongest = a->magnitude[k];
        }
    }
    return best;
}

static void make_choices(Worker *worker, void *argument, int32_t first, int32_t end)
{
    const PartnerMatching *m = argument;

    (void)worker;
    for (int32_t s = first; s < end; s++) {
        m->largest[s] = largest_of_row(m->singles->input, m->singles->row[s]);
        m->choice[s][0] = earliest_partner(m, s, -1);
        m->choice[s][1] = earliest_partner(m, s, m->choice[s][0]);
        m->partner[s] = m->searched_for[s] = -1;
    }
}

static void give_partner(const PartnerMatching *m, int32_t s, int32_t partner)
{
    m->partner[s] = partner;
    m->owner[partner] = s;
}

/* Looks breadth-first for singles that can each take the next one's partner, the last of which has a free one. */
static void find_partner(PartnerMatching *m, int32_t needy)
{
    const AnalysisInput *a = m->singles->input;
    int32_t single[LONGEST_SEARCH], taker[LONGEST_SEARCH], queued = 1;

    single[0] = needy;
    taker[0] = -1;
    for (int32_t q = 0; q < queued && (q == 0 || m->search_budget > 0); q++) {
        int32_t s = single[q], i = m->singles->row[s], partner = earliest_partner(m, s, -1);

        for (int32_t at = q; partner >= 0; at = taker[at]) {
            int32_t given_up = m->partner[single[at]];

            give_partner(m, single[at], partner);
            if (at == 0)
                return;
            partner = given_up;
        }
        m->search_budget -= a->start[i + 1] - a->start[i];
        for (int32_t k = a->start[i]; k < a->start[i + 1] && queued < LONGEST_SEARCH; k++) {
            int32_t owner = m->owner[a->column[k]];

            if (may_partner(m, s, k) && m->searched_for[owner] != needy) {
                m->searched_for[owner] = needy;
                taker[queued] = q;
                single[queued++] = owner;
            }
        }
    }
}

static void delay_range(Worker *worker, void *argument, int32_t first, int32_t end)
{
    const PartnerMatching *m = argument;
    const AnalysisInput *a = m->singles->input;
    int32_t *front_of = m->singles->front_of;

    (void)worker;
    for (int32_t s = first; s < end; s++) {
        int32_t i = m->singles->row[s];

        if (m->partner[s] >= 0)
            front_of[i] = larger(front_of[i], front_of[m->partner[s]]);
        else
            for (int32_t k = a->start[i]; k < a->start[i + 1]; k++)
                if (!a->weak[a->column[k]])
                    front_of[i] = larger(front_of[i], front_of[a->column[k]]);
    }
}

void delay_to_partners(Worker *worker, const Singles *singles)
{
    const AnalysisInput *a = singles->input;
    int32_t count = singles->count, grain = grain_for(a->rows, a->start[a->rows]);
    ScratchMark mark = team_mark(worker);
    PartnerMatching m = {.singles = singles,
                         .owner = filled_array(worker, a->rows, FREE),
                         .largest = SCRATCH_ARRAY(worker, float, count),
                         .choice = team_scratch(worker, count, sizeof *m.choice),
                         .partner = SCRATCH_ARRAY(worker, int32_t, count),
                         .searched_for = SCRATCH_ARRAY(worker, int32_t, count),
                         .search_budget = 4LL * a->start[a->rows]};

    team_for(worker, count, grain, make_choices, &m);
    for (int32_t s = 0; s < count; s++) {
        for (int c = 0; c < CHOICES && m.partner[s] < 0; c++)
            if (m.choice[s][c] >= 0 && m.owner[m.choice[s][c]] == FREE)
                give_partner(&m, s, m.choice[s][c]);
        if (m.partner[s] < 0)
            find_partner(&m, s);
        team_check(worker);
    }
    team_for(worker, count, grain, delay_range, &m);
    team_release(worker, mark);
}
