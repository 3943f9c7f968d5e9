/* Small kernels, right and wrong, that show what the emulator notices. `probes NAME` launches one twice, and prints the
 * status and the sum of the threads' results each time. */
#include <cstdio>
#include <map>
#include <string>

#include "kernels/gpu/vendor.hpp"

namespace
{

__global__ void count_threads(unsigned *sum)
{
    atomicAdd(sum, 1);
}

__global__ void number_blocks(unsigned *sum)
{
    atomicAdd(sum, blockIdx.x + 100 * blockIdx.y + 10000 * blockIdx.z);
}

__global__ void count_voters(unsigned *sum)
{
    atomicMax(sum, __builtin_popcountll(__ballot(true)));
}

/* Half of each team makes a narrower shuffle first, and all must meet again after it. */
__global__ void diverge_and_join(unsigned *sum)
{
    unsigned value = threadIdx.x % 32;

    if (value < 16)
        value = shuffle(value, 3, 16);
    value = shuffle_xor(value, 16, 32);
    atomicAdd(sum, __popc(team_ballot(value == 3, 32)));
}

template <bool BARRIER> __global__ void read_other_end(unsigned *sum)
{
    unsigned *words = dynamic_shared<unsigned>();

    if (threadIdx.x == 0)
        words[0] = 1;
    if (BARRIER)
        __syncthreads();
    if (threadIdx.x == blockDim.x - 1)
        *sum = words[0];
}

__global__ void shuffle_from_absent(unsigned *sum)
{
    if (threadIdx.x % 32)
        *sum = shuffle(1, 0, 32);
}

__global__ void skip_vote(unsigned *sum)
{
    if (threadIdx.x < 32)
        *sum = wave_any(true);
    __syncthreads();
}

struct Probe {
    void (*kernel)(unsigned *);
    dim3 grid;
    int threads;
    size_t shared_bytes;
};

const std::map<std::string, Probe> PROBES = {
    {"largest_block", {count_threads, 3, 1024, 64 << 10}},
    {"ragged_block", {count_threads, 2, 70, 0}},
    {"three_dimensions", {number_blocks, {2, 3, 4}, 1, 0}},
    {"voters", {count_voters, 1, 256, 0}},
    {"diverge_and_join", {diverge_and_join, 1, 128, 0}},
    {"barrier", {read_other_end<true>, 1, 256, 4}},
    {"missing_barrier", {read_other_end<false>, 1, 256, 4}},
    {"shuffle_from_absent", {shuffle_from_absent, 1, 64, 0}},
    {"skip_vote", {skip_vote, 1, 64, 0}},
    {"too_many_threads", {count_threads, 1, 1025, 0}},
    {"too_much_shared", {count_threads, 1, 1, (64 << 10) + 1}},
    {"too_wide", {count_threads, 1 << 24, 256, 0}},
    {"too_high", {count_threads, {1, 1 << 16}, 1, 0}},
    {"no_blocks", {count_threads, 0, 1, 0}},
};

} // namespace

int main(int, char **argv)
{
    const Probe &probe = PROBES.at(argv[1]);
    int gpus;

    if (hipGetDeviceCount(&gpus))
        return 1;
    for (int turn = 0; turn < 2; turn++) {
        unsigned sum = 0;

        start_kernel(probe.kernel, probe.grid, probe.threads, probe.shared_bytes, nullptr, false, &sum);
        printf("%s: %u\n", hipGetErrorString(hipGetLastError()), sum);
    }
    return 0;
}
