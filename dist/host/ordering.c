/* Reverse Cuthill-McKee and multicolour orderings. */
#include "dist/host/heap.h"
#include "dist/host/host_csr.h"

#include <string.h>

/* A vertex's neighbours are its row in each half, so some are listed twice. */
typedef struct {
    HostCsr halves[2];
} Adjacency;

static bool graph_create(Task *task, const HostCsr *a, Adjacency *graph)
{
    graph->halves[0] = (HostCsr){.rows = a->rows, .offsets = a->offsets, .columns = a->columns};
    return host_csr_transpose(task, &graph->halves[0], &graph->halves[1]);
}

static double degree(const Adjacency *graph, int32_t vertex)
{
    double sum = 0;

    for (const HostCsr *half = graph->halves; half < graph->halves + 2; half++)
        sum += half->offsets[vertex + 1] - half->offsets[vertex];
    return sum;
}

/* Lists the root's component breadth first, and each vertex's new neighbours by rising degree. Returns its size. */
static int32_t traverse(Task *task, const Adjacency *graph, int32_t root, int32_t *visits, Heap *heap, int32_t *order)
{
    int32_t visit = ++visits[root], count = 1;

    order[0] = root;
    for (int32_t head = 0; head < count && task_ok(task); head++) {
        for (const HostCsr *half = graph->halves; half < graph->halves + 2; half++) {
            for (int32_t entry = half->offsets[order[head]]; entry < half->offsets[order[head] + 1]; entry++) {
                int32_t neighbour = half->columns[entry];

                if (visits[neighbour] != visit)
                    heap_push(heap, degree(graph, neighbour), neighbour);
                visits[neighbour] = visit;
            }
        }
        while (heap->count > 0)
            order[count++] = heap_pop(heap).index;
    }
    return count;
}

int32_t *host_order_rcm(Task *task, const HostCsr *a)
{
    Adjacency graph;
    int32_t *order = task_alloc(task, (size_t)a->rows, sizeof *order);
    int32_t *visits = task_alloc(task, (size_t)a->rows, sizeof *visits);
    Heap heap = {.items = task_alloc(task, (size_t)a->rows, sizeof *heap.items)};

    if (!graph_create(task, a, &graph))
        return NULL;
    for (int32_t vertex = 0, placed = 0; vertex < a->rows && task_ok(task); vertex++) {
        if (visits[vertex])
            continue;
        int32_t count = traverse(task, &graph, vertex, visits, &heap, order + placed);

        /* Starting again from the farthest vertex moves the root to the rim of the component. */
        for (int round = 0; round < 2; round++)
            traverse(task, &graph, order[placed + count - 1], visits, &heap, order + placed);
        placed += count;
    }
    if (!task_ok(task))
        return NULL;
    for (int32_t low = 0, high = a->rows - 1; low < high; low++, high--) {
        int32_t vertex = order[low];

        order[low] = order[high];
        order[high] = vertex;
    }
    task_free(task, visits);
    task_free(task, heap.items);
    host_csr_free(task, &graph.halves[1]);
    return order;
}

/* The lowest colour that no earlier neighbour has. taken_by[c] is 1 + the last vertex that found c taken. */
static int32_t lowest_free_colour(const Adjacency *graph, int32_t vertex, const int32_t *colours, int32_t *taken_by)
{
    int32_t colour = 0;

    for (const HostCsr *half = graph->halves; half < graph->halves + 2; half++)
        for (int32_t entry = half->offsets[vertex]; entry < half->offsets[vertex + 1]; entry++)
            if (half->columns[entry] < vertex)
                taken_by[colours[half->columns[entry]]] = vertex + 1;
    while (taken_by[colour] == vertex + 1)
        colour++;
    return colour;
}

int32_t *host_order_colours(Task *task, const HostCsr *a, int32_t *colour_count)
{
    Adjacency graph;
    int32_t *order = task_alloc(task, (size_t)a->rows, sizeof *order);
    int32_t *colours = task_alloc(task, (size_t)a->rows, sizeof *colours);
    int32_t *scratch = task_alloc(task, (size_t)a->rows + 1, sizeof *scratch);

    if (!graph_create(task, a, &graph))
        return NULL;
    *colour_count = 0;
    for (int32_t vertex = 0; vertex < a->rows; vertex++) {
        if (!task_ok(task))
            return NULL;
        colours[vertex] = lowest_free_colour(&graph, vertex, colours, scratch);
        *colour_count += colours[vertex] == *colour_count;
    }
    memset(scratch, 0, ((size_t)*colour_count + 1) * sizeof *scratch);
    for (int32_t vertex = 0; vertex < a->rows; vertex++)
        scratch[colours[vertex]]++;
    for (int32_t colour = 0; colour < *colour_count; colour++)
        scratch[colour + 1] += scratch[colour];
    for (int32_t vertex = a->rows - 1; vertex >= 0; vertex--)
        order[--scratch[colours[vertex]]] = vertex;
    task_free(task, scratch);
    task_free(task, colours);
    host_csr_free(task, &graph.halves[1]);
    return order;
}
