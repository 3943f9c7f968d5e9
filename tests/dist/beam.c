/* Assembles the beam from trilinear cubes. */
#include "tests/dist/beam.h"

#include <math.h>
#include <stdlib.h>

enum {
    BEAM_LENGTH = 32,
    BEAM_SIDE = 5,
    BEAM_NODES = BEAM_LENGTH * BEAM_SIDE * BEAM_SIDE,
    BEAM_ROWS = 3 * BEAM_NODES
};

static double shape_gradient(int corner, int axis, int point)
{
    double gradient = 1;

    for (int d = 0; d < 3; d++) {
        double at = 0.5 + (point >> d & 1 ? 0.5 : -0.5) / sqrt(3);

        gradient *= d == axis ? (corner >> d & 1 ? 1 : -1) : corner >> d & 1 ? at : 1 - at;
    }
    return gradient;
}

/* Of a unit cube with Poisson's ratio 0.3, between unknowns 3 corner + axis. */
static double cube_stiffness(int first, int second)
{
    int a = first / 3, i = first % 3, b = second / 3, j = second % 3;
    double sum = 0;

    for (int point = 0; point < 8; point++) {
        sum += 1.5 * shape_gradient(a, i, point) * shape_gradient(b, j, point)
               + shape_gradient(a, j, point) * shape_gradient(b, i, point);
        for (int d = 0; i == j && d < 3; d++)
            sum += shape_gradient(a, d, point) * shape_gradient(b, d, point);
    }
    return sum / 8;
}

/* The layer of nodes at x = -1 is clamped, and has no unknowns. */
static int32_t beam_unknown(int32_t cube, int local)
{
    int32_t x = cube / ((BEAM_SIDE - 1) * (BEAM_SIDE - 1)) - 1 + (local / 3 & 1);
    int32_t y = cube / (BEAM_SIDE - 1) % (BEAM_SIDE - 1) + (local / 3 >> 1 & 1),
            z = cube % (BEAM_SIDE - 1) + (local / 3 >> 2);

    return x < 0 ? -1 : 3 * ((x * BEAM_SIDE + y) * BEAM_SIDE + z) + local % 3;
}

Problem beam_problem(Group *group)
{
    Problem p = problem_begin(group, SCALAR_F64, BEAM_ROWS, BEAM_ROWS);
    Oracle elements = p.a;

    for (int pair = 0; pair < 24 * 24; pair++) {
        double value = cube_stiffness(pair / 24, pair % 24);

        for (int32_t cube = 0; cube < BEAM_LENGTH * (BEAM_SIDE - 1) * (BEAM_SIDE - 1); cube++)
            oracle_push(&elements, beam_unknown(cube, pair / 24), beam_unknown(cube, pair % 24), value);
    }
    p.a = oracle_merged(&elements);
    oracle_free(&elements);
    problem_commit(&p);
    return p;
}

Vector *beam_geometry(const Problem *p)
{
    double *values = oracle_alloc(9 * BEAM_ROWS, sizeof *values);

    for (int32_t row = 0; row < BEAM_ROWS; row++) {
        int32_t node = row / 3, axis = row % 3,
                at[] = {node / (BEAM_SIDE * BEAM_SIDE), node / BEAM_SIDE % BEAM_SIDE, node % BEAM_SIDE};

        for (int d = 0; d < 3; d++) {
            values[d * BEAM_ROWS + row] = 1000 + at[d];
            values[(3 + d) * BEAM_ROWS + row] = axis == d;
            values[(6 + d) * BEAM_ROWS + row] = axis == d ? 0 : (axis == (d + 1) % 3 ? -1 : 1) * at[3 - d - axis];
        }
    }

    Vector *geometry = problem_vector(p, BEAM_ROWS, 9, values, 0);

    free(values);
    return geometry;
}
