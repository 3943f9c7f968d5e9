/* A binary heap of indices with the smallest key on top. The caller gives it enough room. */
#ifndef DIST_HOST_HEAP_H
#define DIST_HOST_HEAP_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    double key;
    int32_t index;
} HeapItem;

typedef struct {
    HeapItem *items;
    size_t count;
} Heap;

static inline void heap_push(Heap *heap, double key, int32_t index)
{
    size_t place = heap->count++;

    for (; place > 0 && heap->items[(place - 1) / 2].key > key; place = (place - 1) / 2)
        heap->items[place] = heap->items[(place - 1) / 2];
    heap->items[place] = (HeapItem){key, index};
}

static inline HeapItem heap_pop(Heap *heap)
{
    HeapItem top = heap->items[0], last = heap->items[--heap->count];
    size_t place = 0;

    for (size_t child = 1; child < heap->count; place = child, child = 2 * child + 1) {
        child += child + 1 < heap->count && heap->items[child + 1].key < heap->items[child].key;
        if (heap->items[child].key >= last.key)
            break;
        heap->items[place] = heap->items[child];
    }
    heap->items[place] = last;
    return top;
}

#endif
