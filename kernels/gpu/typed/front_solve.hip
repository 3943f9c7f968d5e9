/* Solves with factored fronts on the GPU. One block takes a panel through its tiles, and many then spread the result.
 */
#include "kernels/gpu/typed/fronts.hpp"

namespace
{

constexpr int PANEL_THREADS = 128, GROUPS = PANEL_THREADS / LANES, EACH = FRONT_TILE / GROUPS;
static_assert(LANES == FRONT_TILE && SOLVE_COLUMNS * LANES == BLOCK, "a group of lanes spans a tile, or has a column");

STEP const Scalar *solving_panel(const FrontArrays &a, const FrontalMatrix &front, bool upper)
{
    return panel_of(&a, &front, a.sets > 1 ? blockIdx.y : 0, upper);
}

STEP void gather_children(const FrontArrays &a, const FrontalMatrix &front)
{
    for (int row = front.pivots + threadIdx.x; row < front.size; row += blockDim.x)
        *forward_entry(&a, &front, blockIdx.y, row) = from_real(0);
    __syncthreads();
    for (int c = 0; c < front.children; c++) {
        const FrontalMatrix &child = a.fronts[front.first_child + c];
        const Scalar *from = column_of(a.carried, blockIdx.y) + child.border;
        int count = child.size - child.pivots;

        for (int first = threadIdx.x; first < count; first += 4 * blockDim.x) {
            Scalar *to[4], sums[4];

#pragma unroll
            for (int u = 0; u < 4; u++) {
                int i = min(first + u * (int)blockDim.x, count - 1);

                to[u] = forward_entry(&a, &front, blockIdx.y, a.place[child.border + i]);
                sums[u] = first + u * blockDim.x < count ? *to[u] + from[i] : from_real(0);
            }
#pragma unroll
            for (int u = 0; u < 4; u++)
                if (first + u * blockDim.x < count)
                    *to[u] = sums[u];
        }
        __syncthreads();
    }
}

/* The product of a row of `width` entries, `stride` apart, with x. All its loads are in flight at once. */
template <int MOST> STEP Scalar row_product(const Scalar *row, int64_t stride, const Scalar *x, int width)
{
    Scalar entries[MOST], sum = from_real(0);

#pragma unroll
    for (int m = 0; m < MOST; m++)
        entries[m] = m < width ? row[m * stride] : from_real(0);
#pragma unroll
    for (int m = 0; m < MOST; m++)
        sum = m < width ? multiply_add(entries[m], x[m], sum) : sum;
    return sum;
}

__global__ __launch_bounds__(PANEL_THREADS) void forward_panel(const GRID_CONSTANT FrontArrays a,
                                                               const GRID_CONSTANT FrontCall call)
{
    __shared__ Scalar x[SOLVE_WHOLE], parts[GROUPS][FRONT_TILE];
    FrontalMatrix front = share_of_block(a, call).front;
    int64_t stride = front.size;
    const Scalar *panel = solving_panel(a, front, false) + call.at * (stride + 1);
    int rows = front_solve_end(&front, call.at) - call.at, pivots = min(SOLVE_PANEL, front.pivots - call.at);
    int lane = threadIdx.x % LANES, group = threadIdx.x / LANES;

    await_previous_kernel();
    if (call.at == 0)
        gather_children(a, front);
    for (int i = threadIdx.x; i < rows; i += PANEL_THREADS)
        x[i] = *forward_entry(&a, &front, blockIdx.y, call.at + i);
    __syncthreads();
    for (int tile = 0; tile < pivots; tile += FRONT_TILE) {
        int width = min(FRONT_TILE, pivots - tile), first = tile + group * EACH;

        parts[group][lane] = row_product<EACH>(panel + tile + lane + first * stride, stride, x + first,
                                               lane < width ? tile + width - first : 0);
        __syncthreads();
        if (threadIdx.x < width)
            x[tile + lane] = (parts[0][lane] + parts[1][lane]) + (parts[2][lane] + parts[3][lane]);
        __syncthreads();
        for (int i = tile + width + threadIdx.x; i < rows; i += PANEL_THREADS)
            x[i] -= row_product<16>(panel + i + tile * stride, stride, x + tile, width)
                    + row_product<16>(panel + i + (tile + 16) * stride, stride, x + tile + 16, width - 16);
        __syncthreads();
    }
    for (int i = threadIdx.x; i < rows; i += PANEL_THREADS)
        *forward_entry(&a, &front, blockIdx.y, call.at + i) = x[i];
}

__global__ __launch_bounds__(BLOCK) void forward_below(const GRID_CONSTANT FrontArrays a,
                                                       const GRID_CONSTANT FrontCall call)
{
    constexpr int PARTS_OF_ROW = BLOCK / SOLVE_ROWS, COLUMNS = SOLVE_PANEL / PARTS_OF_ROW;
    __shared__ Scalar x[SOLVE_PANEL], parts[PARTS_OF_ROW][SOLVE_ROWS];
    BlockShare share = share_of_block(a, call);
    const FrontalMatrix &front = share.front;
    int64_t stride = front.size;
    int pivots = min(SOLVE_PANEL, front.pivots - call.at), lane = threadIdx.x % SOLVE_ROWS;
    int row = call.at + pivots + share.block * SOLVE_ROWS + lane, first = threadIdx.x / SOLVE_ROWS * COLUMNS;
    int width = row < front.size ? pivots - first : 0;
    const Scalar *entries = solving_panel(a, front, false) + row + (call.at + first) * stride;

    await_previous_kernel();
    if (threadIdx.x < pivots)
        x[threadIdx.x] = *forward_entry(&a, &front, blockIdx.y, call.at + threadIdx.x);
    __syncthreads();
    parts[threadIdx.x / SOLVE_ROWS][lane] = row_product<COLUMNS / 2>(entries, stride, x + first, width)
                                            + row_product<COLUMNS / 2>(entries + COLUMNS / 2 * stride, stride,
                                                                       x + first + COLUMNS / 2, width - COLUMNS / 2);
    __syncthreads();
    if (threadIdx.x < SOLVE_ROWS && row < front.size)
        *forward_entry(&a, &front, blockIdx.y, row) -=
            (parts[0][lane] + parts[1][lane]) + (parts[2][lane] + parts[3][lane]);
}

/* results[j] = the product of x with rows [begin, end) of column j, for `width` columns. */
STEP void column_products(const FrontArrays &a, const Scalar *columns, int64_t stride, int width, const Scalar *x,
                          int begin, int end, Scalar *results)
{
    int lane = threadIdx.x % LANES, first = threadIdx.x / LANES * EACH;
    Scalar sums[EACH] = {};

    for (int i = begin + lane; i < end; i += LANES)
#pragma unroll
        for (int j = 0; j < EACH; j++)
            sums[j] = first + j < width ? multiply_add(mirrored(&a, columns[i + (first + j) * stride]), x[i], sums[j])
                                        : sums[j];
#pragma unroll
    for (int j = 0; j < EACH; j++) {
        Scalar total = sum_lanes(sums[j], LANES);

        if (lane == 0)
            results[first + j] = total;
    }
    __syncthreads();
}

__global__ __launch_bounds__(PANEL_THREADS) void backward_panel(const GRID_CONSTANT FrontArrays a,
                                                                const GRID_CONSTANT FrontCall call)
{
    __shared__ Scalar x[SOLVE_WHOLE], products[FRONT_TILE];
    FrontalMatrix front = share_of_block(a, call).front;
    int64_t stride = front.size;
    const Scalar *panel = solving_panel(a, front, true) + call.at * (stride + 1);
    int rows = front_solve_end(&front, call.at) - call.at, pivots = min(SOLVE_PANEL, front.pivots - call.at);

    await_previous_kernel();
    for (int i = threadIdx.x; i < rows; i += PANEL_THREADS)
        x[i] = solved_entry(&a, &front, blockIdx.y, call.at + i);
    __syncthreads();
    for (int tile = (pivots - 1) / FRONT_TILE * FRONT_TILE; tile >= 0; tile -= FRONT_TILE) {
        int width = min(FRONT_TILE, pivots - tile);

        column_products(a, panel + tile * stride, stride, width, x, tile + width, rows, products);
        if (threadIdx.x < width)
            x[tile + threadIdx.x] -= products[threadIdx.x];
        __syncthreads();
        column_products(a, panel + tile * stride, stride, width, x, tile, tile + width, products);
        if (threadIdx.x < width)
            x[tile + threadIdx.x] = products[threadIdx.x];
        __syncthreads();
    }
    if (threadIdx.x < pivots)
        column_of(a.x, blockIdx.y)[front.first + call.at + threadIdx.x] = x[threadIdx.x];
}

__global__ __launch_bounds__(BLOCK) void backward_above(const GRID_CONSTANT FrontArrays a,
                                                        const GRID_CONSTANT FrontCall call)
{
    BlockShare share = share_of_block(a, call);
    const FrontalMatrix &front = share.front;
    int begin = call.at < 0 ? front.pivots : call.at, pivot = share.block * SOLVE_COLUMNS + threadIdx.x / LANES;
    int end = pivot >= begin ? 0 : call.at < 0 ? front.size : min(call.at + SOLVE_PANEL, front.pivots);
    const Scalar *column = solving_panel(a, front, true) + (int64_t)pivot * front.size;
    Scalar sum = from_real(0);

    await_previous_kernel();
#pragma unroll 8
    for (int row = begin + threadIdx.x % LANES; row < end; row += LANES)
        sum = multiply_add(mirrored(&a, column[row]), solved_entry(&a, &front, blockIdx.y, row), sum);
    sum = sum_lanes(sum, LANES);
    if (threadIdx.x % LANES == 0 && pivot < begin)
        column_of(a.x, blockIdx.y)[front.first + pivot] -= sum;
}

} // namespace

void TYPED_NAME(gpu_solve_fronts)(Device *device, const FrontArrays &a, const FrontCall &call)
{
    if (call.operation == FRONT_FORWARD_PANEL)
        launch_fronts(device, forward_panel, PANEL_THREADS, 0, a, call);
    else if (call.operation == FRONT_FORWARD_BELOW)
        launch_fronts(device, forward_below, BLOCK, 0, a, call);
    else if (call.operation == FRONT_BACKWARD_PANEL)
        launch_fronts(device, backward_panel, PANEL_THREADS, 0, a, call);
    else
        launch_fronts(device, backward_above, BLOCK, 0, a, call);
}
