/* Runs a kernel's threads on one core. A thread runs until it needs others (in a shuffle, a vote or a barrier), and
 * then hands the core to the next lane of its wavefront. */
#ifndef TESTS_WAVE64_THREADS_HPP
#define TESTS_WAVE64_THREADS_HPP

#include <cstddef>
#include <cstdint>

#ifndef __x86_64__
#error "the emulator changes stacks with x86-64 instructions"
#endif

#pragma GCC visibility push(hidden)

struct dim3 {
    unsigned x, y, z;

    constexpr dim3(unsigned across = 1, unsigned down = 1, unsigned deep = 1) : x(across), y(down), z(deep)
    {
    }
};

extern dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace wave64
{

constexpr unsigned MOST_THREADS = 1024;
constexpr size_t SHARED_BYTES = 64 << 10;

/* What a thread waits for. The values from 1 to 64 are shuffles of that width. */
enum Wait : unsigned {
    WIDEST_SHUFFLE = 64,
    BALLOT,
    VOTE,
    WAVE_BARRIER,
    BLOCK_BARRIER,
    UNSTARTED,
    ENDED
};

struct alignas(64) Thread {
    void *instruction, *stack, *frame; /* where it goes on; switch_to() knows these offsets */
    Thread *next;                      /* whose turn follows */
    unsigned index, wait, source_lane;
    uint64_t offered, received;
};

extern unsigned lanes; /* of a wavefront */
extern Thread *running;
extern char *dynamic_shared;

/* Declaring every register as lost makes the compiler save only those that are in use. */
[[gnu::always_inline]] inline void switch_to(Thread *from, Thread *to)
{
    running = to;
    threadIdx.x = to->index;
    asm volatile("lea 1f(%%rip), %%rax; mov %%rax, (%0); mov %%rsp, 8(%0); mov %%rbp, 16(%0);"
                 "mov 16(%1), %%rbp; mov 8(%1), %%rsp; jmp *(%1); 1:"
                 : "+D"(from), "+S"(to)
                 :
                 : "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "xmm0", "xmm1",
                   "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13",
                   "xmm14", "xmm15", "memory", "cc");
}

/* Returns what the source lane offered to a shuffle, or a bit for each lane that offered 1 to a ballot or a vote. */
[[gnu::always_inline]] inline uint64_t wait_for(unsigned wait, uint64_t offered = 0, unsigned source_lane = 0)
{
    Thread *self = running;

    self->wait = wait;
    self->offered = offered;
    self->source_lane = source_lane;
    switch_to(self, self->next);
    return running->received;
}

/* Calls body(closure) once for each thread. False, with nothing run, if a GPU would refuse the launch. */
bool run_grid(dim3 grid, dim3 block, size_t shared_bytes, void (*body)(const void *), const void *closure);

} // namespace wave64

#pragma GCC visibility pop

#endif
