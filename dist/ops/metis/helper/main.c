/* sparsed-metis: partitions one graph for the daemon. It is a process of its own because METIS takes over SIGTERM,
 * shares the C library's random numbers, may abort, and cannot be interrupted. */
#include "dist/ops/metis/helper/protocol.h"

#include <metis.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

static idx_t *allocate(size_t count)
{
    idx_t *array = calloc(count + 1, sizeof *array);

    if (!array)
        _exit(EXIT_FAILURE);
    return array;
}

static idx_t *receive(size_t count)
{
    idx_t *array = allocate(count);

    for (size_t i = 0; i < count; i++) {
        int32_t number;

        if (fread_unlocked(&number, sizeof number, 1, stdin) != 1)
            _exit(EXIT_FAILURE);
        array[i] = number;
    }
    return array;
}

static _Noreturn void reply(const idx_t *part, idx_t vertices)
{
    FILE *socket = fdopen(STDIN_FILENO, "w");

    for (idx_t vertex = 0; socket && vertex < vertices; vertex++)
        fwrite_unlocked(&(int32_t){(int32_t)part[vertex]}, sizeof(int32_t), 1, socket);
    _exit(socket && fflush(socket) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
}

/* METIS takes no loops. A vertex weighs what its row costs a multiply. */
static idx_t *drop_loops_and_weigh(idx_t vertices, idx_t *offsets, idx_t *neighbours)
{
    idx_t *weights = allocate((size_t)vertices), kept = 0;

    for (idx_t vertex = 0, next = 0; vertex < vertices; vertex++) {
        for (; next < offsets[vertex + 1]; next++)
            if (neighbours[next] != vertex)
                neighbours[kept++] = neighbours[next];
        offsets[vertex + 1] = kept;
        weights[vertex] = 1 + kept - offsets[vertex];
    }
    return weights;
}

int main(void)
{
    MetisRequest request;

    if (isatty(STDIN_FILENO) || fread(&request, sizeof request, 1, stdin) != 1
        || request.version != METIS_PROTOCOL_VERSION) {
        fputs("sparsed-metis is started by a sparsed of its own version, and has no other use\n", stderr);
        return 2;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);

    idx_t vertices = request.vertices, parts = request.parts, constraints = 1, cut, options[METIS_NOPTIONS];
    idx_t *offsets = receive((size_t)vertices + 1), *neighbours = receive((size_t)request.neighbours);
    idx_t *weights = drop_loops_and_weigh(vertices, offsets, neighbours), *part = allocate((size_t)vertices);

    METIS_SetDefaultOptions(options);
    options[METIS_OPTION_SEED] = 1;
    if (METIS_PartGraphKway(&vertices, &constraints, offsets, neighbours, weights, NULL, NULL, &parts, NULL, NULL,
                            options, &cut, part)
        != METIS_OK)
        _exit(EXIT_FAILURE);
    reply(part, vertices);
}
