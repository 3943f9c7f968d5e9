/* The scheduler. Blocks run one after another, and so do the wavefronts of a block between its barriers. Every other
 * launch takes blocks, wavefronts and lanes backwards, so a missing barrier shows whichever way the data flow. */
#include "tests/wave64/threads.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace wave64
{

unsigned lanes = 64;
Thread *running;
char *dynamic_shared;

namespace
{

/* The odd size spreads the tops of the stacks over the sets of the cache. */
constexpr size_t STACK_BYTES = (128 << 10) + 320;

alignas(64) char stacks[MOST_THREADS][STACK_BYTES], shared_memory[SHARED_BYTES];
Thread threads[MOST_THREADS], scheduler;
void (*kernel_body)(const void *);
const void *kernel_closure;
bool backwards;

[[noreturn]] void fault(const Thread &thread, const char *cause)
{
    fprintf(stderr, "wave64: thread %u of %u in block (%u, %u, %u) %s\n", thread.index, blockDim.x, blockIdx.x,
            blockIdx.y, blockIdx.z, cause);
    abort();
}

/* A thread that ends leaves its stack to the next, so a kernel that never waits is a plain loop. */
[[noreturn]] void start_thread()
{
    for (;;) {
        kernel_body(kernel_closure);

        Thread *self = running, *next = self->next;

        self->wait = ENDED;
        if (next->wait != UNSTARTED)
            switch_to(self, next);
        running = next;
        threadIdx.x = next->index;
    }
}

struct Wavefront {
    Thread *lane;
    unsigned size;

    uint64_t all() const
    {
        return ~0ull >> (64 - size);
    }

    uint64_t waiting_for(unsigned wait) const
    {
        uint64_t found = 0;

        for (unsigned i = 0; i < size; i++)
            found |= uint64_t(lane[i].wait == wait) << i;
        return found;
    }

    /* Chains the lanes of a set in the order of their turns, and returns the first. */
    Thread *line_up(uint64_t set) const
    {
        Thread *first = &scheduler;

        for (unsigned turn = 0; turn < size; turn++) {
            unsigned i = backwards ? turn : size - 1 - turn;

            if (set >> i & 1) {
                lane[i].next = first;
                first = &lane[i];
            }
        }
        return first;
    }

    /* The usual case, in one pass: all lanes are at a shuffle of one width. */
    bool shuffle_together() const
    {
        unsigned width = lane[0].wait, differences = 0;

        if (width > WIDEST_SHUFFLE || size != lanes)
            return false;
        for (unsigned i = 0; i < size; i++) {
            differences |= lane[i].wait ^ width;
            lane[i].received = lane[lane[i].source_lane % 64].offered;
        }
        return !differences;
    }

    /* Serves the teams whose members have all come to a shuffle, or with `partial` any lane that is at one. */
    uint64_t shuffle_teams(bool partial) const
    {
        uint64_t served = 0;

        for (unsigned i = 0; i < size; i++) {
            unsigned width = lane[i].wait;

            if (width > WIDEST_SHUFFLE || (!partial && i % width))
                continue;

            unsigned end = partial ? i + 1 : std::min(i + width, size);

            if (!std::all_of(lane + i, lane + end, [&](const Thread &member) { return member.wait == width; }))
                continue;
            for (unsigned member = i; member < end; member++) {
                unsigned source = lane[member].source_lane;

                if (source >= size || lane[source].wait != width)
                    fault(lane[member], "shuffles from a lane that takes no part");
                lane[member].received = lane[source].offered;
                served |= 1ull << member;
            }
            i = end - 1;
        }
        return served;
    }

    uint64_t count_votes(Wait kind) const
    {
        uint64_t voters = waiting_for(kind), votes = 0;

        for (uint64_t rest = voters; rest; rest &= rest - 1)
            votes |= lane[__builtin_ctzll(rest)].offered << __builtin_ctzll(rest);
        for (uint64_t rest = voters; rest; rest &= rest - 1)
            lane[__builtin_ctzll(rest)].received = votes;
        return voters;
    }

    /* Returns the lanes that go on. Hardware joins lanes again after a branch. That place is unknown here, so whatever
     * involves the fewest lanes goes first, which lets those that are behind catch up. */
    uint64_t serve() const
    {
        uint64_t served;

        if (shuffle_together())
            return all();
        if (std::all_of(lane, lane + size, [](const Thread &t) { return t.wait >= BLOCK_BARRIER; }))
            return 0;
        if ((served = shuffle_teams(false)) || (served = count_votes(BALLOT)) || (served = shuffle_teams(true)))
            return served;
        if (!(served = count_votes(VOTE)))
            return waiting_for(WAVE_BARRIER);
        if (uint64_t absent = all() & ~served & ~waiting_for(ENDED))
            fault(lane[__builtin_ctzll(absent)], "skips a vote of its wavefront");
        return served;
    }

    /* Runs a set of lanes until each has ended or is at the block's barrier. */
    void run(uint64_t set) const
    {
        Thread *first = nullptr;

        for (uint64_t lined_up = 0; set; lined_up = set, set = serve()) {
            if (set != lined_up)
                first = line_up(set);
            switch_to(&scheduler, first);
        }
    }
};

void run_block()
{
    unsigned waves = (blockDim.x + lanes - 1) / lanes;
    uint64_t live[MOST_THREADS / 32];

    for (unsigned t = 0; t < blockDim.x; t++) {
        /* As after a call, with a return address of zero for a debugger to stop at. */
        threads[t].stack = stacks[t] + STACK_BYTES - sizeof(void *);
        threads[t].instruction = (void *)start_thread;
        threads[t].index = t;
        threads[t].wait = UNSTARTED;
    }
    std::fill_n(live, waves, ~0ull);
    for (bool any_live = true; any_live;) {
        any_live = false;
        for (unsigned turn = 0; turn < waves; turn++) {
            unsigned w = backwards ? waves - 1 - turn : turn;
            Wavefront wave = {threads + w * lanes, std::min(lanes, blockDim.x - w * lanes)};

            wave.run(live[w] & wave.all());
            live[w] = wave.waiting_for(BLOCK_BARRIER);
            any_live |= live[w] != 0;
        }
    }
}

/* AMD counts the threads across a grid in 32 bits. The other two dimensions are held to what both vendors take. */
bool within_limits(dim3 grid, dim3 block, size_t shared_bytes)
{
    return block.x && block.x <= MOST_THREADS && block.y == 1 && block.z == 1 && shared_bytes <= SHARED_BYTES && grid.x
           && grid.y && grid.z && (uint64_t)grid.x * block.x <= UINT32_MAX && grid.y <= 65535 && grid.z <= 65535;
}

} // namespace

bool run_grid(dim3 grid, dim3 block, size_t shared_bytes, void (*body)(const void *), const void *closure)
{
    if (!within_limits(grid, block, shared_bytes))
        return false;

    uint64_t blocks = (uint64_t)grid.x * grid.y * grid.z;

    gridDim = grid;
    blockDim = block;
    threadIdx = {0, 0, 0};
    kernel_body = body;
    kernel_closure = closure;
    backwards = !backwards;

    /* It lies at the end of the array, where a sanitizer sees an overrun. */
    dynamic_shared = shared_memory + (SHARED_BYTES - shared_bytes) / 16 * 16;
    for (uint64_t turn = 0; turn < blocks; turn++) {
        uint64_t number = backwards ? blocks - 1 - turn : turn;

        blockIdx = dim3(number % grid.x, number / grid.x % grid.y, number / grid.x / grid.y);
        memset(dynamic_shared, 0xff, shared_bytes);
        run_block();
    }
    return true;
}

} // namespace wave64
