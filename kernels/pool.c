/* Reference-counted blocks, cut from large slabs because asking a GPU's driver for memory takes milliseconds and
 * fresh host pages must be faulted in. SPARSED_POOL=off gives each block a slab of its own, for memory checkers. */
#include "kernels/pool.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kernels/backend.h"
#include "kernels/host_memory.h"

enum {
    ALIGNMENT = 256,
    BUCKET_BITS = 14,
    SMALL_BLOCK = 1 << 20,
    SMALL_SLAB = 8 << 20,
    LARGE_SLAB = 64 << 20
};

/* Small blocks have slabs of their own, so that one of them never keeps a large slab from being returned. */
typedef enum {
    CLASS_SMALL,
    CLASS_LARGE,
    CLASS_PINNED,
    CLASS_HOST,
    CLASS_COUNT
} BlockClass;

typedef struct PoolBlock {
    char *memory;
    size_t size;
    BlockClass block_class;
    int references; /* 0 while it is free */
    uint64_t stamp;
    Charge charge;
    struct PoolBlock *before, *after; /* neighbours in the slab */
    struct PoolBlock *next;           /* in a bucket or a free list */
} PoolBlock;

struct Pool {
    PoolBlock *buckets[1 << BUCKET_BITS];
    pthread_mutex_t lock; /* guards the free lists, whose pages any thread may give back */
    PoolBlock *free_lists[CLASS_COUNT];
    size_t reserved; /* device bytes in slabs */
    size_t live_bytes, live_device_bytes;
    int64_t live;
    uint64_t last_stamp;
    bool pooling;
};

Pool *pool_create(void)
{
    const char *setting = getenv("SPARSED_POOL");
    Pool *pool = calloc(1, sizeof *pool);

    if (!pool)
        return NULL;
    pthread_mutex_init(&pool->lock, NULL);
    pool->pooling = !setting || strcmp(setting, "off") != 0;
#ifdef __SANITIZE_ADDRESS__
    pool->pooling = false;
#endif
    return pool;
}

static bool on_device(BlockClass block_class)
{
    return block_class == CLASS_SMALL || block_class == CLASS_LARGE;
}

static PoolBlock **bucket_of(Pool *pool, const void *memory)
{
    return &pool->buckets[((uintptr_t)memory * 0x9e3779b97f4a7c15u) >> (64 - BUCKET_BITS)];
}

static PoolBlock *find_block(Pool *pool, const void *memory)
{
    PoolBlock *block = *bucket_of(pool, memory);

    while (block && block->memory != memory)
        block = block->next;
    return block;
}

static PoolBlock *known_block(Pool *pool, const void *memory)
{
    PoolBlock *block = find_block(pool, memory);

    if (!block)
        device_fatal("the memory pool", "an address is not the start of a live block");
    return block;
}

static void list_push(PoolBlock **list, PoolBlock *block)
{
    block->next = *list;
    *list = block;
}

static void list_remove(PoolBlock **list, const PoolBlock *block)
{
    while (*list && *list != block)
        list = &(*list)->next;
    if (*list)
        *list = block->next;
}

static PoolBlock *slab_create(Device *device, BlockClass block_class, size_t size)
{
    PoolBlock *slab = calloc(1, sizeof *slab);

    if (!slab)
        return NULL;
    if (block_class == CLASS_HOST)
        slab->memory = malloc(size);
    else
        slab->memory = device->backend->allocate(device, on_device(block_class) ? MEMORY_DEVICE : MEMORY_PINNED, size);
    if (!slab->memory) {
        free(slab);
        return NULL;
    }
    if (block_class == CLASS_HOST)
        host_ask_for_huge_pages(slab->memory, size);
    slab->size = size;
    slab->block_class = block_class;
    device->pool->reserved += on_device(block_class) ? size : 0;
    return slab;
}

static void slab_destroy(Device *device, PoolBlock *slab)
{
    bool is_device = on_device(slab->block_class);

    if (slab->block_class == CLASS_HOST)
        free(slab->memory);
    else
        device->backend->release(device, is_device ? MEMORY_DEVICE : MEMORY_PINNED, slab->memory, slab->size);
    device->pool->reserved -= is_device ? slab->size : 0;
    free(slab);
}

static void release_empty_slabs(Device *device)
{
    for (int block_class = 0; block_class < CLASS_COUNT; block_class++) {
        for (PoolBlock **link = &device->pool->free_lists[block_class]; *link;) {
            PoolBlock *block = *link;

            if (block->before || block->after) {
                link = &block->next;
            } else {
                *link = block->next;
                slab_destroy(device, block);
            }
        }
    }
}

/* The budget's idle bytes: those that were freed, unless they must have been used again or released since. */
static void note_idle(Device *device, size_t freed)
{
    size_t idle = device->budget.idle + freed, unused = device->pool->reserved - device->pool->live_device_bytes;

    __atomic_store_n(&device->budget.idle, idle < unused ? idle : unused, __ATOMIC_RELAXED);
}

void device_trim(Device *device)
{
    pthread_mutex_lock(&device->pool->lock);
    release_empty_slabs(device);
    note_idle(device, 0);
    pthread_mutex_unlock(&device->pool->lock);
}

static void give_pages_back(Account *budget)
{
    Pool *pool = ((Device *)((char *)budget - offsetof(Device, budget)))->pool;
    size_t page = (size_t)sysconf(_SC_PAGESIZE);

    pthread_mutex_lock(&pool->lock);
    for (int block_class = 0; block_class < CLASS_COUNT; block_class++) {
        for (const PoolBlock *block = pool->free_lists[block_class]; block; block = block->next) {
            size_t skipped = -(uintptr_t)block->memory % page;

            if (block->size >= skipped + page)
                madvise(block->memory + skipped, (block->size - skipped) / page * page, MADV_DONTNEED);
        }
    }
    __atomic_store_n(&budget->idle, 0, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&pool->lock);
}

void pool_share_with_host(Device *device)
{
    device->budget.give_back = give_pages_back;
}

void pool_destroy(Device *device)
{
    if (device->pool)
        device_trim(device);
    free(device->pool);
}

static PoolBlock *take_best_fit(Pool *pool, BlockClass block_class, size_t size)
{
    PoolBlock *best = NULL;

    for (PoolBlock *block = pool->free_lists[block_class]; block; block = block->next)
        if (block->size >= size && (!best || block->size < best->size))
            best = block;
    if (best)
        list_remove(&pool->free_lists[block_class], best);
    return best;
}

/* Slabs grow with the pool, so that a large set-up asks the system only a few times. */
static PoolBlock *grow(Device *device, BlockClass block_class, size_t size)
{
    size_t wanted = block_class == CLASS_LARGE ? LARGE_SLAB + device->pool->reserved / 4 : SMALL_SLAB;
    size_t limit = device->budget.limit ? device->budget.limit : SIZE_MAX;
    PoolBlock *slab = NULL;

    wanted -= wanted % ALIGNMENT;
    if (device->pool->reserved + (size > wanted ? size : wanted) > limit)
        release_empty_slabs(device);
    else if (wanted > size)
        slab = slab_create(device, block_class, wanted);
    if (!slab)
        slab = slab_create(device, block_class, size);
    if (slab)
        return slab;
    release_empty_slabs(device);
    return slab_create(device, block_class, size);
}

static void split(Pool *pool, PoolBlock *block, size_t size)
{
    PoolBlock *rest = block->size > size ? malloc(sizeof *rest) : NULL;

    if (!rest)
        return;
    *rest = (PoolBlock){.memory = block->memory + size,
                        .size = block->size - size,
                        .block_class = block->block_class,
                        .before = block,
                        .after = block->after};
    if (rest->after)
        rest->after->before = rest;
    block->after = rest;
    block->size = size;
    list_push(&pool->free_lists[block->block_class], rest);
}

static PoolBlock *cut_block(Device *device, BlockClass block_class, size_t size)
{
    PoolBlock *block = take_best_fit(device->pool, block_class, size);

    if (!block)
        block = grow(device, block_class, size);
    if (block)
        split(device->pool, block, size);
    return block;
}

static PoolBlock *obtain(Device *device, BlockClass block_class, size_t size)
{
    Pool *pool = device->pool;

    pthread_mutex_lock(&pool->lock);

    PoolBlock *block =
        (block_class == CLASS_HOST || !pool->pooling ? slab_create : cut_block)(device, block_class, size);
    pool->live_device_bytes += block && on_device(block_class) ? block->size : 0;
    note_idle(device, 0);
    pthread_mutex_unlock(&pool->lock);
    return block;
}

size_t pool_available(Device *device)
{
    Charge charge = device_charge(device, MEMORY_DEVICE);

    return charge_room(&charge);
}

size_t pool_limit(const Device *device)
{
    size_t budget = device->budget.limit ? device->budget.limit : SIZE_MAX;

    return device->account && device->account->limit && device->account->limit < budget ? device->account->limit
                                                                                        : budget;
}

static BlockClass class_of(MemoryKind kind, size_t size)
{
    if (kind == MEMORY_DEVICE)
        return size <= SMALL_BLOCK ? CLASS_SMALL : CLASS_LARGE;
    return kind == MEMORY_PINNED ? CLASS_PINNED : CLASS_HOST;
}

Status device_alloc(Device *device, MemoryKind kind, size_t bytes, void **out, Error *err)
{
    Pool *pool = device->pool;
    Charge charge = device_charge(device, kind);
    size_t size = bytes == 0 ? 1 : bytes < PTRDIFF_MAX / 2 ? bytes : PTRDIFF_MAX / 2;

    *out = NULL;
    if (pool->pooling)
        size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (charge_take(&charge, size, err) != STATUS_OK)
        return STATUS_NO_MEMORY;

    PoolBlock *block = device->fault_due() ? NULL : obtain(device, class_of(kind, size), size);

    if (!block) {
        charge_set(&charge, 0);
        return fail(err, STATUS_NO_MEMORY, "the %s has no room for %s more memory",
                    kind == MEMORY_DEVICE && !device->backend->is_host ? "device" : "host", size_text(size).text);
    }
    account_relieve(charge.budget);
    block->references = 1;
    block->stamp = ++pool->last_stamp;
    block->charge = charge;
    if (kind == MEMORY_DEVICE)
        device_set(device, block->memory, -1, device->backend->poisons ? block->size : 0);
    pool->live_bytes += block->size;
    list_push(bucket_of(pool, block->memory), block);
    pool->live++;
    *out = block->memory;
    return STATUS_OK;
}

void device_share(Device *device, const void *memory)
{
    if (memory)
        known_block(device->pool, memory)->references++;
}

static void absorb_next(PoolBlock *block)
{
    PoolBlock *gone = block->after;

    block->size += gone->size;
    block->after = gone->after;
    if (block->after)
        block->after->before = block;
    free(gone);
}

static void recycle(Pool *pool, PoolBlock *block)
{
    PoolBlock **list = &pool->free_lists[block->block_class];

    if (block->after && !block->after->references) {
        list_remove(list, block->after);
        absorb_next(block);
    }
    if (block->before && !block->before->references)
        absorb_next(block->before);
    else
        list_push(list, block);
}

void device_free(Device *device, const void *memory)
{
    PoolBlock *block = memory ? known_block(device->pool, memory) : NULL;

    if (!block || --block->references)
        return;

    Pool *pool = device->pool;
    Charge charge = block->charge;
    size_t device_bytes = on_device(block->block_class) ? block->size : 0;

    list_remove(bucket_of(pool, memory), block);
    pool->live--;
    pool->live_bytes -= block->size;
    pthread_mutex_lock(&pool->lock);
    pool->live_device_bytes -= device_bytes;
    if (block->block_class == CLASS_HOST || !pool->pooling)
        slab_destroy(device, block);
    else
        recycle(pool, block);
    note_idle(device, device_bytes);
    pthread_mutex_unlock(&pool->lock);
    charge_set(&charge, 0);
}

size_t device_size_of(const Device *device, const void *memory)
{
    const PoolBlock *block = find_block(device->pool, memory);

    return block && on_device(block->block_class) ? block->size : 0;
}

uint64_t device_stamp(const Device *device, const void *memory)
{
    return memory ? known_block(device->pool, memory)->stamp : 0;
}

void device_restamp(Device *device, const void *memory)
{
    known_block(device->pool, memory)->stamp = ++device->pool->last_stamp;
}

size_t device_reserved(const Device *device)
{
    return device->pool->reserved;
}

int64_t pool_live_blocks(const Device *device)
{
    return device->pool->live;
}

size_t pool_live_bytes(const Device *device)
{
    return device->pool->live_bytes;
}

int pool_references(const Device *device, const void *memory)
{
    return known_block(device->pool, memory)->references;
}
