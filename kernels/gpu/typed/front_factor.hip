/* Factors fronts on the GPU. */
#include "kernels/gpu/typed/fronts.hpp"

#include <cstddef>

#include "kernels/steps/front_tile.h"

namespace
{

constexpr int TILE_THREADS = 128;

/* A square of FRONT_BLOCK within a region, whose first entry is (origin, origin) of the front. */
struct Square {
    Scalar *target; /* at the square's first entry */
    int64_t stride;
    int row, column; /* of that entry in the front */
    int rows, columns;
};

/* It has no rows if it lies above the diagonal of a region that is a triangle. */
STEP Square square_of_share(const FrontArrays &a, const BlockShare &share, int origin, int end_column)
{
    const FrontalMatrix &front = share.front;
    bool is_update = share.region == REGION_UPDATE;
    int first = is_update ? front.pivots : origin, height = (front.size - first + FRONT_BLOCK - 1) / FRONT_BLOCK;
    int row = share.block % height * FRONT_BLOCK, column = share.block / height * FRONT_BLOCK;
    bool needed = row >= column || (is_update && a.symmetry == FRONTS_GENERAL);
    Square s = {nullptr, is_update ? front.size - first : front.size, first + row, first + column, 0, 0};

    s.target = is_update ? update_of(&a, &front, blockIdx.y) + row + column * s.stride
                         : panel_of(&a, &front, blockIdx.y, share.region == REGION_UPPER) + s.row + s.column * s.stride;
    s.rows = needed ? min(FRONT_BLOCK, front.size - s.row) : 0;
    s.columns = min(FRONT_BLOCK, (is_update ? front.size : end_column) - s.column);
    return s;
}

/* Whether the region holds entry (row, column), where the upper one counts them transposed. */
STEP bool region_holds(const FrontArrays &a, const BlockShare &share, int row, int column)
{
    int tile = column - column % FRONT_TILE;

    if (a.symmetry != FRONTS_GENERAL)
        return row >= column;
    return share.region == REGION_UPDATE
           || row >= (share.region == REGION_LOWER ? tile : min(tile + FRONT_TILE, share.front.pivots));
}

/* Each block owns its square and takes the children in turn, so the sums need no atomics and have a fixed order. */
__global__ __launch_bounds__(BLOCK) void assemble(const GRID_CONSTANT FrontArrays a, const GRID_CONSTANT FrontCall call)
{
    constexpr int GROUP = BLOCK / 4;
    __shared__ int32_t bounds[GROUP][4]; /* of each child's rows and columns that fall in the square */
    BlockShare share = share_of_block(a, call);
    Square s = square_of_share(a, share, 0, share.front.pivots);
    int lane = threadIdx.x % FRONT_BLOCK, wave = threadIdx.x / FRONT_BLOCK;

    await_previous_kernel();
    if (s.rows == 0)
        return;
    for (int j = wave; share.region == REGION_UPDATE && lane < s.rows && j < s.columns; j += BLOCK / FRONT_BLOCK)
        s.target[lane + j * s.stride] = from_real(0);
    for (int first = 0; first < share.front.children; first += GROUP) {
        const FrontalMatrix *children = a.fronts + share.front.first_child + first;
        int count = min(GROUP, share.front.children - first), which = threadIdx.x % 4;

        if (threadIdx.x / 4 < count) {
            const FrontalMatrix &child = children[threadIdx.x / 4];
            int key = which < 2 ? s.row + which * s.rows : s.column + (which - 2) * s.columns;

            bounds[threadIdx.x / 4][which] = lower_bound(a.place + child.border, 0, child.size - child.pivots, key);
        }
        __syncthreads();
        for (int c = 0; c < count; c++) {
            if (bounds[c][0] == bounds[c][1] || bounds[c][2] == bounds[c][3])
                continue;
            const int32_t *place = a.place + children[c].border;
            const Scalar *from = update_of(&a, &children[c], blockIdx.y);
            int64_t size = children[c].size - children[c].pivots;
            int i = bounds[c][0] + lane, row = i < bounds[c][1] ? place[i] : -1;

#pragma unroll 4
            for (int j = bounds[c][2] + wave; row >= 0 && j < bounds[c][3]; j += BLOCK / FRONT_BLOCK)
                if (region_holds(a, share, row, place[j]))
                    s.target[row - s.row + (place[j] - s.column) * s.stride] +=
                        share.region == REGION_UPPER ? from[j + i * size] : from[i + j * size];
            __syncthreads();
        }
        __syncthreads();
    }
}

__global__ __launch_bounds__(TILE_THREADS) void factor_tiles(const GRID_CONSTANT FrontArrays a,
                                                             const GRID_CONSTANT FrontCall call)
{
    BlockShare share = share_of_block(a, call);

    await_previous_kernel();
    factor_tile(dynamic_shared<Tile>(), &a, &share.front, blockIdx.y, call.at);
}

STEP Scalar with_sign(const FrontArrays &a, const FrontalMatrix &front, int pivot, Scalar value)
{
    if (a.symmetry != FRONTS_HERMITIAN)
        return value;
    return real_part(column_of(a.pivots, blockIdx.y)[front.first + pivot]) < 0 ? -value : value;
}

/* Each thread holds one row. */
__global__ __launch_bounds__(FRONT_ROWS) void scale_panels(const GRID_CONSTANT FrontArrays a,
                                                           const GRID_CONSTANT FrontCall call)
{
    __shared__ Scalar tile[FRONT_TILE][FRONT_TILE + 2];
    BlockShare share = share_of_block(a, call);
    const FrontalMatrix &front = share.front;
    bool upper = share.region == REGION_UPPER;
    int64_t stride = front.size;
    int width = min(FRONT_TILE, front.pivots - call.at), row = call.at + width + share.block * FRONT_ROWS + threadIdx.x;
    const Scalar *factor = panel_of(&a, &front, blockIdx.y, !upper) + call.at * (stride + 1);
    Scalar *entries = panel_of(&a, &front, blockIdx.y, upper) + row + call.at * stride, own[FRONT_TILE];
    int32_t largest = 0;

    await_previous_kernel();
#pragma unroll
    for (int m = 0; m < FRONT_TILE; m++)
        own[m] = row < front.size && m < width ? entries[m * stride] : from_real(0);
    FOR_TILE_COLUMNS (m, FRONT_TILE)
        FOR_TILE_ROWS (j, width)
            tile[j][m] =
                m < width ? with_sign(a, front, call.at + j, mirrored(&a, factor[j + m * stride])) : from_real(0);
    __syncthreads();
#pragma unroll 2
    for (int j = 0; row < front.size && j < width; j++) {
        Scalar sum = from_real(0);

#pragma unroll
        for (int m = 0; m < FRONT_TILE; m++)
            sum = multiply_add(own[m], tile[j][m], sum);
        entries[j * stride] = sum;
        largest = max(largest, size_bits(sum));
    }
    for (int bits = LANES / 2; bits; bits /= 2)
        largest = max(largest, shuffle_xor(largest, bits, LANES));
    if (threadIdx.x % LANES == 0 && largest > a.records[blockIdx.y].largest[upper])
        atomic_maximum(&a.records[blockIdx.y].largest[upper], largest);
}

/* Each group of LANES threads has 32 rows of the square, and WIDTH columns. A thread has every eighth row, and a pair
 * from every eight columns, as matrix cores want. */
constexpr int WIDTH = IS_COMPLEX ? 16 : 32, UPDATE_THREADS = 2 * FRONT_BLOCK / WIDTH * LANES;
constexpr int DEPTH = 16, LOADS = DEPTH * FRONT_BLOCK / UPDATE_THREADS, LOAD_STEP = UPDATE_THREADS / FRONT_BLOCK;
typedef Scalar Slab[DEPTH][FRONT_BLOCK + 4];

STEP void accumulate(Scalar (&sums)[4][WIDTH / 8][2], const Slab &left, const Slab &right, int row, int column)
{
    int eighth = threadIdx.x % LANES / 4, quarter = threadIdx.x % 4;

#if HAS_MATRIX_CORES && SCALAR_ID == 0
#pragma unroll
    for (int k = quarter; k < DEPTH + quarter; k += 4)
#pragma unroll
        for (int i = 0; i < 4; i += 2)
#pragma unroll
            for (int j = 0; j < WIDTH / 8; j++)
                multiply_fragments(sums[i][j], sums[i + 1][j], left[k][row + 8 * i + eighth],
                                   left[k][row + 8 * i + 8 + eighth], right[k][column + 8 * j + eighth]);
#else
#pragma unroll 4
    for (int k = 0; k < DEPTH; k++)
#pragma unroll
        for (int i = 0; i < 4; i++)
#pragma unroll
            for (int j = 0; j < WIDTH / 4; j++)
                sums[i][j / 2][j % 2] =
                    multiply_add(left[k][row + 8 * i + eighth], right[k][column + j / 2 * 8 + 2 * quarter + j % 2],
                                 sums[i][j / 2][j % 2]);
#endif
}

/* The next slab of each panel is on its way from memory while the present one is multiplied. */
__global__ __launch_bounds__(UPDATE_THREADS) void update(const GRID_CONSTANT FrontArrays a,
                                                         const GRID_CONSTANT FrontCall call)
{
    __shared__ Slab left, right;
    BlockShare share = share_of_block(a, call);
    const FrontalMatrix &front = share.front;
    FrontReach reach = front_reach(front.pivots, call.at);
    Square s = square_of_share(a, share, reach.end_pivot, reach.end_column);
    int lane = threadIdx.x % FRONT_BLOCK, first_load = threadIdx.x / FRONT_BLOCK;
    int row = threadIdx.x / LANES % 2 * 32, column = threadIdx.x / LANES / 2 * WIDTH;
    const Scalar *from_left = panel_of(&a, &front, blockIdx.y, share.region == REGION_UPPER) + s.row + lane;
    const Scalar *from_right = panel_of(&a, &front, blockIdx.y, share.region != REGION_UPPER) + s.column + lane;
    const Scalar *pivots = column_of(a.pivots, blockIdx.y) + front.first;
    Scalar sums[4][WIDTH / 8][2] = {}, next_left[LOADS], next_right[LOADS];
    Real next_sign = 1;

    await_previous_kernel();
    if (s.rows == 0)
        return;
    for (int first = reach.first_pivot;; first += DEPTH) {
        if (first < reach.end_pivot) {
#pragma unroll
            for (int load = 0; load < LOADS; load++) {
                int64_t k = first + first_load + load * LOAD_STEP;

                next_left[load] = k < reach.end_pivot && lane < s.rows ? from_left[k * front.size] : from_real(0);
                next_right[load] = k < reach.end_pivot && lane < s.columns ? from_right[k * front.size] : from_real(0);
            }
            if (a.symmetry == FRONTS_HERMITIAN)
                next_sign = real_part(pivots[min(first + lane % DEPTH, reach.end_pivot - 1)]);
        }
        if (first > reach.first_pivot && row < s.rows && column < s.columns)
            accumulate(sums, left, right, row, column);
        if (first >= reach.end_pivot)
            break;
        unsigned negative = team_ballot(next_sign < 0, LANES) >> first_load;

        __syncthreads();
#pragma unroll
        for (int load = 0; load < LOADS; load++) {
            Scalar value = mirrored(&a, next_right[load]);

            left[first_load + load * LOAD_STEP][lane] = next_left[load];
            right[first_load + load * LOAD_STEP][lane] = negative >> load * LOAD_STEP & 1 ? -value : value;
        }
        __syncthreads();
    }
    row += threadIdx.x % LANES / 4;
    column += threadIdx.x % 4 * 2;
#pragma unroll
    for (int j = 0; j < WIDTH / 8; j++) {
        Scalar *target = s.target + row + (column + 8 * j) * s.stride, before[8];

#pragma unroll
        for (int e = 0; e < 8; e++)
            if (row + e / 2 * 8 < s.rows && column + 8 * j + e % 2 < s.columns)
                before[e] = target[e / 2 * 8 + e % 2 * s.stride];
#pragma unroll
        for (int e = 0; e < 8; e++)
            if (row + e / 2 * 8 < s.rows && column + 8 * j + e % 2 < s.columns)
                target[e / 2 * 8 + e % 2 * s.stride] = before[e] - sums[e / 2][j][e % 2];
    }
}

} // namespace

void TYPED_NAME(gpu_run_fronts)(Device *device, const FrontArrays *a, const FrontCall *calls, int64_t count)
{
    size_t tile_bytes = a->symmetry == FRONTS_GENERAL ? sizeof(Tile) : offsetof(Tile, f);

    if (tile_bytes > 48 << 10)
        GPU_CHECK(allow_shared_bytes(factor_tiles, tile_bytes));
    for (const FrontCall *call = calls; call < calls + count; call++) {
        if (call->operation == FRONT_ASSEMBLE)
            launch_fronts(device, assemble, BLOCK, 0, *a, *call);
        else if (call->operation == FRONT_FACTOR_TILE)
            launch_fronts(device, factor_tiles, TILE_THREADS, tile_bytes, *a, *call);
        else if (call->operation == FRONT_SCALE_PANEL)
            launch_fronts(device, scale_panels, FRONT_ROWS, 0, *a, *call);
        else if (call->operation == FRONT_UPDATE)
            launch_fronts(device, update, UPDATE_THREADS, 0, *a, *call);
        else
            TYPED_NAME(gpu_solve_fronts)(device, *a, *call);
    }
}
