/* Generates the workloads, one row at a time. Point (i, j, k) of an N³ grid is number i + N(j + Nk). */
#include "client/cli/workloads.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    SHORT_ROW = 96,      /* no row of a grid workload is longer */
    LOCAL_WINDOW = 1024, /* a mesh generator's numbering is local, but not regular */
    HALF_BAND = 12,
    DENSE_ROWS = 4,
    RMAT_EDGES_PER_ROW = 16,
};

typedef struct {
    int64_t column;
    double value;
} Entry;

typedef struct {
    Entry *entries; /* in any order; duplicates are summed */
    int64_t count;
} Row;

typedef struct {
    int64_t at[3];
} Point;

struct WorkloadKind {
    const char *name;
    int64_t least_size, most_size;
    int unknowns; /* at each grid point; 0 without a grid */
    void (*fill)(int64_t size, int64_t index, Row *row);
};

static void put(Row *row, int64_t column, double value)
{
    row->entries[row->count++] = (Entry){column, value};
}

static uint64_t mix(uint64_t bits)
{
    bits = (bits + 1) * 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 32)) * 0xd6e8feb86659fd93U;
    bits = (bits ^ (bits >> 32)) * 0xd6e8feb86659fd93U;
    return bits ^ (bits >> 32);
}

static double uniform(uint64_t key)
{
    return (double)(mix(key) >> 11) * 0x1p-53;
}

/* A seeded permutation within each window of [0, total): a Feistel network, repeated until it lands inside. */
static int64_t shuffle(int64_t index, int64_t total, int64_t window, bool inverse)
{
    int64_t base = index / window * window;
    uint64_t length = total - base < window ? total - base : window, value = index - base;
    int half = (65 - __builtin_clzll((length - 1) | 1)) / 2;
    uint64_t mask = (UINT64_C(1) << half) - 1;

    do {
        uint64_t parts[2] = {value >> half, value & mask};

        for (int step = 0; step < 3; step++) {
            int round = inverse ? 2 - step : step;

            parts[round % 2] ^= mix(((uint64_t)base * 3 + round) * 0x100003 + parts[1 - round % 2]) & mask;
        }
        value = parts[0] << half | parts[1];
    } while (value >= length);
    return base + (int64_t)value;
}

static Point point_of(int64_t size, int64_t index)
{
    return (Point){{index % size, index / size % size, index / size / size}};
}

static int64_t index_of(int64_t size, Point p)
{
    return p.at[0] + size * (p.at[1] + size * p.at[2]);
}

static bool inside(int64_t size, Point p)
{
    return p.at[0] >= 0 && p.at[0] < size && p.at[1] >= 0 && p.at[1] < size && p.at[2] >= 0 && p.at[2] < size;
}

static Point moved(Point p, int axis, int step)
{
    p.at[axis] += step;
    return p;
}

/* Point `which` of the 27 around p, in ascending order; 13 is p itself. */
static Point neighbour(Point p, int which)
{
    return (Point){{p.at[0] + which % 3 - 1, p.at[1] + which / 3 % 3 - 1, p.at[2] + which / 9 - 1}};
}

/* A 7-point row: minus weights[axis][side] for each neighbour, and the sum of all six on the diagonal. */
static void put_faces(int64_t size, Point p, double weights[3][2], int64_t first_column, Row *row)
{
    double diagonal = 0;

    for (int axis = 2; axis >= 0; axis--) {
        diagonal += weights[axis][0] + weights[axis][1];
        if (p.at[axis] > 0)
            put(row, first_column + index_of(size, moved(p, axis, -1)), -weights[axis][0]);
    }
    put(row, first_column + index_of(size, p), diagonal);
    for (int axis = 0; axis < 3; axis++)
        if (p.at[axis] + 1 < size)
            put(row, first_column + index_of(size, moved(p, axis, 1)), -weights[axis][1]);
}

static void fill_poisson7(int64_t size, int64_t index, Row *row)
{
    put_faces(size, point_of(size, index), (double[3][2]){{1, 1}, {1, 1}, {1, 1}}, 0, row);
}

static void fill_anisotropic(int64_t size, int64_t index, Row *row)
{
    put_faces(size, point_of(size, index), (double[3][2]){{1, 1}, {1000, 1000}, {1, 1}}, 0, row);
}

static void fill_poisson27(int64_t size, int64_t index, Row *row)
{
    Point p = point_of(size, index);

    for (int which = 0; which < 27; which++)
        if (inside(size, neighbour(p, which)))
            put(row, index_of(size, neighbour(p, which)), which == 13 ? 26 : -1);
}

/* Constant on cubes of 8³ points, and spread over four decades. */
static double conductivity(Point p)
{
    uint32_t hash = ((uint32_t)(p.at[0] / 8) * 73856093U) ^ ((uint32_t)(p.at[1] / 8) * 19349663U)
                    ^ ((uint32_t)(p.at[2] / 8) * 83492791U);

    return pow(10, 4.0 * (hash % 1000) / 1000);
}

static void fill_jump7(int64_t size, int64_t index, Row *row)
{
    Point p = point_of(size, index);
    double own = conductivity(p), weights[3][2];

    for (int face = 0; face < 6; face++) {
        int axis = face / 2, side = face % 2;
        Point q = moved(p, axis, 2 * side - 1);
        double other = inside(size, q) && q.at[axis] / 8 != p.at[axis] / 8 ? conductivity(q) : own;

        weights[axis][side] = inside(size, q) ? 2 * own * other / (own + other) : own;
    }
    put_faces(size, p, weights, 0, row);
}

/* -Δu + w·∇u, upwind, in a wind that circles the z axis and rises along it. Cell Péclet numbers reach 10. */
static void fill_convection(int64_t size, int64_t index, Row *row)
{
    Point p = point_of(size, index);
    double x = 2.0 * (p.at[0] + 1) / (size + 1) - 1, y = 2.0 * (p.at[1] + 1) / (size + 1) - 1;
    double wind[3] = {10 * y * (1 - x * x), -10 * x * (1 - y * y), 1}, weights[3][2];

    for (int axis = 0; axis < 3; axis++) {
        weights[axis][0] = 1 + fmax(wind[axis], 0);
        weights[axis][1] = 1 + fmax(-wind[axis], 0);
    }
    put_faces(size, p, weights, 0, row);
}

/* Stokes flow on a staggered grid, [A B'; B 0]: three fields of velocities on the cells' upper faces, then the
 * pressures. The upper walls are open, so that the pressure is unique. */
static void fill_saddle(int64_t size, int64_t index, Row *row)
{
    int64_t cells = size * size * size, cell = index % cells;
    int field = (int)(index / cells);
    Point p = point_of(size, cell);

    if (field < 3) {
        put_faces(size, p, (double[3][2]){{1, 1}, {1, 1}, {1, 1}}, field * cells, row);
        put(row, 3 * cells + cell, -1);
        if (p.at[field] + 1 < size)
            put(row, 3 * cells + index_of(size, moved(p, field, 1)), 1);
        return;
    }
    for (int axis = 0; axis < 3; axis++) {
        if (p.at[axis] > 0)
            put(row, axis * cells + index_of(size, moved(p, axis, -1)), 1);
        put(row, axis * cells + cell, -1);
    }
}

/* ∫ ∂a φ ∂b ψ over the unit cube, for the trilinear functions of two corners. Axis -1 takes no derivative. */
static double shape_integral(int phi, int a, int psi, int b)
{
    double product = 1;

    for (int axis = 0; axis < 3; axis++) {
        int phi_slope = phi >> axis & 1 ? 1 : -1, psi_slope = psi >> axis & 1 ? 1 : -1;

        if (axis == a && axis == b)
            product *= phi_slope * psi_slope;
        else if (axis == a || axis == b)
            product *= 0.5 * (axis == a ? phi_slope : psi_slope);
        else
            product *= phi_slope == psi_slope ? 1.0 / 3 : 1.0 / 6;
    }
    return product;
}

static double laplace_integral(int phi, int psi)
{
    return shape_integral(phi, 0, psi, 0) + shape_integral(phi, 1, psi, 1) + shape_integral(phi, 2, psi, 2);
}

/* Stiffness plus mass, which makes the assembled matrix definite with no boundary condition. */
static double q1_entry(int phi, int psi)
{
    return laplace_integral(phi, psi) + shape_integral(phi, -1, psi, -1);
}

static Point corner(Point origin, int which, int sign)
{
    for (int axis = 0; axis < 3; axis++)
        origin.at[axis] += sign * (which >> axis & 1);
    return origin;
}

static void fill_q1(int64_t size, int64_t index, Row *row)
{
    for (int phi = 7; phi >= 0; phi--) {
        Point element = corner(point_of(size, index), phi, -1);

        for (int psi = 0; psi < 8 && inside(size - 1, element); psi++)
            put(row, index_of(size, corner(element, psi, 1)), q1_entry(phi, psi));
    }
}

/* Linear elasticity (λ = 1.5 μ) on trilinear cubes of seeded stiffness μ, clamped at the wall i = -1. */
static void fill_elasticity(int64_t size, int64_t index, Row *row)
{
    int64_t nodes = size * size * size;
    Point p = point_of(size, shuffle(index / 3, nodes, LOCAL_WINDOW, true));
    int a = (int)(index % 3);
    double sums[27][3] = {{0}};

    for (int phi = 7; phi >= 0; phi--) {
        Point element = corner(p, phi, -1);
        double stiffness = 1 + uniform(index_of(size + 1, element) + 1);

        if (!inside(size - 1, element.at[0] < 0 ? moved(element, 0, 1) : element))
            continue;
        for (int psi = 0; psi < 8; psi++) {
            int64_t which = index_of(3, corner(corner((Point){{1, 1, 1}}, phi, -1), psi, 1));

            sums[which][a] += stiffness * laplace_integral(phi, psi);
            for (int b = 0; b < 3; b++)
                sums[which][b] += stiffness * (1.5 * shape_integral(phi, a, psi, b) + shape_integral(phi, b, psi, a));
        }
    }
    for (int which = 0; which < 27; which++) {
        if (!inside(size, neighbour(p, which)))
            continue;
        int64_t node = shuffle(index_of(size, neighbour(p, which)), nodes, LOCAL_WINDOW, false);

        for (int b = 0; b < 3; b++)
            put(row, 3 * node + b, sums[which][b]);
    }
}

/* The squared distance of two grid points, each moved by up to 0.4 along each axis. */
static double jittered_distance(int64_t size, Point p, Point q)
{
    uint64_t p_bits = mix(index_of(size + 2, p)), q_bits = mix(index_of(size + 2, q));
    double sum = 0;

    for (int axis = 0; axis < 3; axis++, p_bits >>= 16, q_bits >>= 16) {
        double jitter = 0.8 * ((double)(p_bits & 0xffff) - (double)(q_bits & 0xffff)) / 0x10000;
        double gap = (double)(p.at[axis] - q.at[axis]) + jitter;

        sum += gap * gap;
    }
    return sum;
}

/* The Laplacian of a graph that joins each point to those near it, about 15. Points outside are held at zero. */
static void put_mesh(int64_t size, int64_t index, int64_t window, Row *row)
{
    int64_t nodes = size * size * size;
    Point p = point_of(size, shuffle(index, nodes, window, true));
    double diagonal = 0;

    for (int which = 0; which < 27; which++) {
        Point q = neighbour(p, which);
        double distance = jittered_distance(size, p, q);
        bool shares_face = abs(which - 13) == 1 || abs(which - 13) == 3 || abs(which - 13) == 9;

        if (which == 13 || (distance > 2.1 && !shares_face))
            continue;
        diagonal += 1 / distance;
        if (inside(size, q))
            put(row, shuffle(index_of(size, q), nodes, window, false), -1 / distance);
    }
    put(row, index, diagonal);
}

static void fill_mesh(int64_t size, int64_t index, Row *row)
{
    put_mesh(size, index, LOCAL_WINDOW, row);
}

static void fill_scrambled(int64_t size, int64_t index, Row *row)
{
    put_mesh(size, index, size * size * size, row);
}

/* R-MAT picks the quadrants with chances 0.57, 0.19, 0.19 and 0.05, so a row's share follows from its bits. */
static int64_t rmat_degree(int64_t scale, int64_t index)
{
    int ones = __builtin_popcountll(index);

    return (int64_t)(RMAT_EDGES_PER_ROW * pow(2 * 0.76, (double)(scale - ones)) * pow(2 * 0.24, ones) + uniform(index));
}

static void fill_rmat(int64_t scale, int64_t index, Row *row)
{
    static const unsigned right_half[2] = {(unsigned)(0x10000 * 0.19 / 0.76), (unsigned)(0x10000 * 0.05 / 0.24)};
    int64_t degree = rmat_degree(scale, index);
    uint64_t key = mix(~(uint64_t)index), bits = 0;

    for (int64_t edge = 0; edge < degree; edge++) {
        int64_t column = 0;

        for (int bit = 0; bit < scale; bit++) {
            bits = bit % 4 ? bits >> 16 : mix(key++);
            column |= (int64_t)((bits & 0xffff) < right_half[index >> bit & 1]) << bit;
        }
        put(row, column, -1);
    }
    put(row, index, (double)degree + 1);
}

static bool is_dense_row(int64_t size, int64_t index)
{
    return index % ((size + DENSE_ROWS - 1) / DENSE_ROWS) == size / DENSE_ROWS / 2;
}

/* Diagonally dominant. */
static void fill_banded(int64_t size, int64_t index, Row *row)
{
    int64_t reach = is_dense_row(size, index) ? size : HALF_BAND;

    for (int64_t column = index > reach ? index - reach : 0; column < size && column <= index + reach; column++)
        put(row, column, column == index ? 1 : -uniform(mix(index) + column) / (2.0 * reach));
}

static const WorkloadKind kinds[] = {
    {"poisson7", 1, 1290, 1, fill_poisson7},
    {"poisson27", 1, 1290, 1, fill_poisson27},
    {"jump7", 1, 1290, 1, fill_jump7},
    {"q1", 2, 1290, 1, fill_q1},
    {"anisotropic", 1, 1290, 1, fill_anisotropic},
    {"convection", 1, 1290, 1, fill_convection},
    {"saddle", 1, 812, 4, fill_saddle},
    {"mesh", 1, 1290, 1, fill_mesh},
    {"scrambled", 1, 1290, 1, fill_scrambled},
    {"elasticity", 2, 894, 3, fill_elasticity},
    {"rmat", 1, 30, 0, fill_rmat},
    {"banded", 1, INT32_MAX, 0, fill_banded},
};

static Status fail_unknown_kind(const char *text, Error *err)
{
    char names[256] = "";

    for (size_t i = 0, used = 0; i < COUNT_OF(kinds); i++)
        used += snprintf(names + used, sizeof names - used, "%s%s", i ? ", " : "", kinds[i].name);
    return fail(err, STATUS_INVALID, "unknown workload '%.60s'; write KIND:N, where KIND is one of %s", text, names);
}

Status workload_parse(const char *text, Workload *out, Error *err)
{
    size_t length = strcspn(text, ":");
    const WorkloadKind *kind = NULL;
    char *end = NULL;

    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strlen(kinds[i].name) == length && !strncmp(kinds[i].name, text, length))
            kind = &kinds[i];
    if (!kind || !text[length])
        return fail_unknown_kind(text, err);

    int64_t size = strtoll(text + length + 1, &end, 10);

    if (*end || size < kind->least_size || size > kind->most_size)
        return fail(err, STATUS_INVALID, "workload '%.60s': N must be a whole number from %" PRId64 " to %" PRId64,
                    text, kind->least_size, kind->most_size);
    *out = (Workload){.kind = kind, .size = size, .rows = size};
    if (kind->unknowns)
        out->rows = kind->unknowns * size * size * size;
    if (kind->fill == fill_rmat)
        out->rows = INT64_C(1) << size;
    if (kind->fill == fill_q1)
        out->elements = (size - 1) * (size - 1) * (size - 1);
    return STATUS_OK;
}

static int64_t longest_row(const Workload *workload)
{
    if (workload->kind->fill == fill_rmat)
        return rmat_degree(workload->size, 0) + 2;
    return workload->kind->fill == fill_banded ? workload->size : SHORT_ROW;
}

static int compare_entries(const void *left, const void *right)
{
    const Entry *a = left, *b = right;

    return (a->column > b->column) - (a->column < b->column);
}

/* Long rows hold whole numbers wherever they have duplicates, so their sums do not depend on qsort's order. */
static void sort_row(Row *row)
{
    if (row->count > SHORT_ROW) {
        qsort(row->entries, row->count, sizeof(Entry), compare_entries);
        return;
    }
    for (int64_t next = 1; next < row->count; next++) {
        Entry entry = row->entries[next];
        int64_t place = next;

        for (; place > 0 && row->entries[place - 1].column > entry.column; place--)
            row->entries[place] = row->entries[place - 1];
        row->entries[place] = entry;
    }
}

static bool resize(WorkloadCsr *csr, int64_t capacity)
{
    int64_t *columns = realloc(csr->columns, capacity * sizeof *columns);
    double *values = realloc(csr->values, capacity * sizeof *values);

    csr->columns = columns ? columns : csr->columns;
    csr->values = values ? values : csr->values;
    return columns && values;
}

/* Returns the new number of entries. */
static int64_t append_row(WorkloadCsr *csr, int64_t used, const Row *row)
{
    for (int64_t i = 0; i < row->count; i++) {
        if (i > 0 && row->entries[i].column == row->entries[i - 1].column) {
            csr->values[used - 1] += row->entries[i].value;
            continue;
        }
        csr->columns[used] = row->entries[i].column;
        csr->values[used++] = row->entries[i].value;
    }
    return used;
}

Status workload_csr(const Workload *workload, int64_t first, int64_t count, WorkloadCsr *out, Error *err)
{
    Row row = {malloc(longest_row(workload) * sizeof(Entry)), 0};
    int64_t capacity = 7 * count + 1, used = 0;

    *out = (WorkloadCsr){.offsets = calloc(count + 1, sizeof(int64_t))};
    bool fits = row.entries && out->offsets && resize(out, capacity);

    for (int64_t i = 0; i < count && fits; i++) {
        row.count = 0;
        workload->kind->fill(workload->size, first + i, &row);
        sort_row(&row);
        if (used + row.count > capacity)
            fits = resize(out, capacity = 2 * (used + row.count));
        if (fits)
            out->offsets[i + 1] = used = append_row(out, used, &row);
    }
    free(row.entries);
    if (fits && resize(out, used + 1))
        return STATUS_OK;
    workload_csr_free(out);
    return fail(err, STATUS_NO_MEMORY, "no memory to generate %" PRId64 " rows of %s", count, workload->kind->name);
}

void workload_csr_free(WorkloadCsr *csr)
{
    free(csr->offsets);
    free(csr->columns);
    free(csr->values);
    *csr = (WorkloadCsr){0};
}

void workload_elements(const Workload *workload, int64_t first, int64_t count, int32_t *rows, int32_t *columns,
                       double *values)
{
    double matrix[WORKLOAD_ELEMENT_ENTRIES];

    for (int entry = 0; entry < WORKLOAD_ELEMENT_ENTRIES; entry++)
        matrix[entry] = q1_entry(entry / 8, entry % 8);
    for (int64_t element = 0; element < count; element++) {
        Point origin = point_of(workload->size - 1, first + element);
        int64_t at = element * WORKLOAD_ELEMENT_ENTRIES;
        int32_t nodes[8];

        for (int which = 0; which < 8; which++)
            nodes[which] = (int32_t)index_of(workload->size, corner(origin, which, 1));
        for (int entry = 0; entry < WORKLOAD_ELEMENT_ENTRIES; entry++) {
            rows[at + entry] = nodes[entry / 8];
            columns[at + entry] = nodes[entry % 8];
        }
        memcpy(values + at, matrix, sizeof matrix);
    }
}
