/* Bipartite matching of least cost, by shortest augmenting paths with dual variables.
 *
 * An entry costs -log2 |a_ij|. The duals keep every reduced cost c_ij - u_i - v_j at or above zero, and those of
 * matched entries at zero, so scaling by 2^u and 2^v makes the matched entries 1 and no other larger. */
#include "dist/host/heap.h"
#include "dist/host/host_csr.h"

typedef enum {
    COLUMN_OPEN,
    COLUMN_SETTLED,
    COLUMN_DEAD, /* a search that reached it failed, so no later one can pass through it */
} ColumnState;

typedef struct {
    const HostCsr *a;
    double *costs; /* infinite for a zero */
    double *row_dual, *column_dual, *distance;
    int32_t *column_of, *row_of; /* the matching; -1 where there is none */
    int32_t *reached_from, *touched, touched_count;
    unsigned char *state;
    Heap heap;
    int32_t free_column; /* the nearest that the search has seen, or -1 */
} Matching;

static bool matching_create(Task *task, const HostCsr *a, bool weighted, Matching *m)
{
    size_t n = (size_t)a->rows, entries = (size_t)host_csr_entries(a);

    *m = (Matching){.a = a};
    m->costs = task_alloc(task, entries, sizeof *m->costs);
    m->row_dual = task_alloc(task, n, sizeof *m->row_dual);
    m->column_dual = task_alloc(task, n, sizeof *m->column_dual);
    m->distance = task_alloc(task, n, sizeof *m->distance);
    m->column_of = task_alloc(task, n, sizeof *m->column_of);
    m->row_of = task_alloc(task, n, sizeof *m->row_of);
    m->reached_from = task_alloc(task, n, sizeof *m->reached_from);
    m->touched = task_alloc(task, n, sizeof *m->touched);
    m->state = task_alloc(task, n, sizeof *m->state);
    m->heap.items = task_alloc(task, entries, sizeof *m->heap.items);
    if (!task_ok(task))
        return false;
    for (size_t entry = 0; entry < entries; entry++) {
        double size = magnitude(a->values[entry]);

        m->costs[entry] = size == 0 ? INFINITY : weighted ? -log2(size) : 0;
    }
    for (size_t i = 0; i < n; i++) {
        m->column_of[i] = m->row_of[i] = -1;
        m->distance[i] = m->row_dual[i] = m->column_dual[i] = INFINITY;
    }
    return true;
}

/* Leaves the matching and the duals in the pool. */
static void matching_free_workspace(Task *task, Matching *m)
{
    void *arrays[] = {m->costs, m->distance, m->row_of, m->reached_from, m->touched, m->state, m->heap.items};

    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        task_free(task, arrays[i]);
}

static double reduced_cost(const Matching *m, int32_t row, int32_t entry)
{
    double cost = m->costs[entry] - m->row_dual[row] - m->column_dual[m->a->columns[entry]];

    return cost < 0 ? 0 : cost;
}

static void start_duals(Matching *m)
{
    const HostCsr *a = m->a;

    for (int32_t row = 0; row < a->rows; row++) {
        for (int32_t entry = a->offsets[row]; entry < a->offsets[row + 1]; entry++)
            m->row_dual[row] = fmin(m->row_dual[row], m->costs[entry]);
        if (isinf(m->row_dual[row]))
            m->row_dual[row] = 0;
        for (int32_t entry = a->offsets[row]; entry < a->offsets[row + 1]; entry++) {
            double *dual = &m->column_dual[a->columns[entry]];

            *dual = fmin(*dual, m->costs[entry] - m->row_dual[row]);
        }
    }
    for (int32_t column = 0; column < a->rows; column++)
        if (isinf(m->column_dual[column]))
            m->column_dual[column] = 0;
}

static void match_cheaply(Matching *m, bool diagonal_only)
{
    const HostCsr *a = m->a;

    for (int32_t row = 0; row < a->rows; row++) {
        for (int32_t entry = a->offsets[row]; entry < a->offsets[row + 1] && m->column_of[row] < 0; entry++) {
            int32_t column = a->columns[entry];

            if ((column == row || !diagonal_only) && m->row_of[column] < 0 && reduced_cost(m, row, entry) == 0) {
                m->column_of[row] = column;
                m->row_of[column] = row;
            }
        }
    }
}

static double nearest_free(const Matching *m)
{
    return m->free_column < 0 ? INFINITY : m->distance[m->free_column];
}

static void relax_row(Matching *m, int32_t row, double row_distance)
{
    for (int32_t entry = m->a->offsets[row]; entry < m->a->offsets[row + 1]; entry++) {
        int32_t column = m->a->columns[entry];
        double distance = row_distance + reduced_cost(m, row, entry);

        if (m->state[column] != COLUMN_OPEN || distance >= m->distance[column] || distance >= nearest_free(m))
            continue;
        if (isinf(m->distance[column]))
            m->touched[m->touched_count++] = column;
        m->distance[column] = distance;
        m->reached_from[column] = row;
        if (m->row_of[column] < 0)
            m->free_column = column;
        else
            heap_push(&m->heap, distance, column);
    }
}

static void update_duals(Matching *m, int32_t start)
{
    double length = nearest_free(m);

    m->row_dual[start] += length;
    for (int32_t i = 0; i < m->touched_count; i++) {
        int32_t column = m->touched[i];

        if (m->state[column] == COLUMN_SETTLED) {
            m->column_dual[column] -= length - m->distance[column];
            m->row_dual[m->row_of[column]] += length - m->distance[column];
        }
    }
}

static void augment(Matching *m)
{
    for (int32_t column = m->free_column; column >= 0;) {
        int32_t row = m->reached_from[column], previous = m->column_of[row];

        m->column_of[row] = column;
        m->row_of[column] = row;
        column = previous;
    }
}

/* Dijkstra's search from an unmatched row to the nearest unmatched column. */
static bool match_row(Matching *m, int32_t start)
{
    m->free_column = -1;
    m->heap.count = 0;
    m->touched_count = 0;
    relax_row(m, start, 0);
    while (m->heap.count > 0 && m->heap.items[0].key < nearest_free(m)) {
        HeapItem top = heap_pop(&m->heap);

        if (m->state[top.index] == COLUMN_OPEN) {
            m->state[top.index] = COLUMN_SETTLED;
            relax_row(m, m->row_of[top.index], top.key);
        }
    }
    if (m->free_column >= 0) {
        update_duals(m, start);
        augment(m);
    }
    for (int32_t i = 0; i < m->touched_count; i++) {
        m->distance[m->touched[i]] = INFINITY;
        m->state[m->touched[i]] = m->free_column >= 0 ? COLUMN_OPEN : COLUMN_DEAD;
    }
    return m->free_column >= 0;
}

static int32_t match_all(Task *task, Matching *m)
{
    int32_t rank = 0;

    start_duals(m);
    match_cheaply(m, true);
    match_cheaply(m, false);
    for (int32_t row = 0; row < m->a->rows && task_ok(task); row++)
        rank += m->column_of[row] >= 0 || match_row(m, row);
    for (int32_t row = 0, column = 0; row < m->a->rows; row++) {
        if (m->column_of[row] >= 0)
            continue;
        while (m->row_of[column] >= 0)
            column++;
        m->column_of[row] = column++;
    }
    matching_free_workspace(task, m);
    return task_ok(task) ? rank : -1;
}

static double *powers_of_two(double *exponents, int32_t count)
{
    for (int32_t i = 0; i < count; i++)
        exponents[i] = exp2(fmax(-400, fmin(400, round(exponents[i]))));
    return exponents;
}

int32_t host_match(Task *task, const HostCsr *a, int32_t **column_order, HostScaling *scaling)
{
    Matching m;

    if (!matching_create(task, a, true, &m))
        return -1;
    int32_t rank = match_all(task, &m);

    *column_order = m.column_of;
    *scaling = (HostScaling){powers_of_two(m.row_dual, a->rows), powers_of_two(m.column_dual, a->rows)};
    return rank;
}

int32_t host_structural_rank(Task *task, const HostCsr *a)
{
    Matching m;

    return matching_create(task, a, false, &m) ? match_all(task, &m) : -1;
}
