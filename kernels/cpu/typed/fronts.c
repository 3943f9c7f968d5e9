/* The kernels of kernels/fronts.h on the CPU: one front after another, with BLAS for the products. */
#include "kernels/cpu/blas.h"
#include "kernels/cpu/typed/kernels.h"
#include "kernels/steps/front_tile.h"

enum {
    CHUNK = 128,            /* rows of a panel that are copied at a time */
    LONGEST_SIDE = 1024,    /* of one product, so that work can be paused between them */
    MOST_APPLIED = 1 << 21, /* and the entries of one product with a vector */
};

/* A column-major view. */
typedef struct {
    Scalar *data;
    int stride;
} Block;

static Block block_at(Block block, int64_t row, int64_t column)
{
    return (Block){block.data + row + column * block.stride, block.stride};
}

static Block panel_block(const FrontArrays *a, const FrontalMatrix *front, int set, bool upper)
{
    return (Block){panel_of(a, front, set, upper), front->size};
}

/* c = alpha a b' + beta c, where a is m x k */
static void product(const FrontArrays *arrays, int m, int n, int k, Scalar alpha, Block a, Block b, Scalar beta,
                    Block c)
{
    blas.gemm[SCALAR_ID]("N", conjugates(arrays) ? "C" : "T", &m, &n, &k, &alpha, a.data, &a.stride, b.data, &b.stride,
                         &beta, c.data, &c.stride);
}

static void add_scattered(Scalar *restrict to, const Scalar *restrict from, const int32_t *place, int32_t begin,
                          int32_t end)
{
    for (int32_t i = begin; i < end; i++)
        to[place[i]] += from[i];
}

static void add_child(Pause *pause, const FrontArrays *a, const FrontalMatrix *front, const FrontalMatrix *child,
                      int set)
{
    int32_t count = child->size - child->pivots, p = front->pivots, rest = front->size - p;
    const int32_t *place = a->place + child->border;
    const Scalar *from = update_of(a, child, set);
    Block lower = panel_block(a, front, set, false), upper = panel_block(a, front, set, true);
    bool general = a->symmetry == FRONTS_GENERAL;

    for (int32_t j = 0, above = 0; j < count; j++, from += count) {
        int32_t column = place[j];

        pause_after(pause, count);
        while (general && place[above] < (column < p ? column - column % FRONT_TILE : p))
            above++;
        for (int32_t i = 0; i < above; i++)
            *block_at(upper, column, place[i]).data += from[i];
        if (column < p)
            add_scattered(block_at(lower, 0, column).data, from, place, general ? above : j, count);
        else
            add_scattered(update_of(a, front, set) + (int64_t)(column - p) * rest - p, from, place, general ? above : j,
                          count);
    }
}

static void assemble(Pause *pause, const FrontArrays *a, const FrontalMatrix *front, int set)
{
    int64_t rest = front->size - front->pivots;

    for (int64_t j = 0; j < rest && !pause->is_cancelled; j++) {
        int64_t first = a->symmetry == FRONTS_GENERAL ? 0 : j - j % FRONT_BLOCK;

        pause_after(pause, rest);
        memset(update_of(a, front, set) + j * rest + first, 0, (size_t)(rest - first) * sizeof(Scalar));
    }
    for (int32_t child = 0; child < front->children; child++)
        add_child(pause, a, front, &a->fronts[front->first_child + child], set);
}

static bool is_negative(const FrontArrays *a, const FrontalMatrix *front, int set, int32_t pivot)
{
    return a->symmetry == FRONTS_HERMITIAN && real_part(column_of(a->pivots, set)[front->first + pivot]) < 0;
}

static void scale_panel(Pause *pause, const FrontArrays *a, const FrontalMatrix *front, int set, bool upper, int32_t at)
{
    int width = least_of(FRONT_TILE, front->pivots - at);
    Block panel = block_at(panel_block(a, front, set, upper), 0, at);
    Block tile = block_at(panel_block(a, front, set, !upper), at, at);
    Scalar result[CHUNK * FRONT_TILE];
    int32_t largest = 0;

    for (int32_t first = at + width; first < front->size; first += CHUNK) {
        int rows = least_of(CHUNK, front->size - first);

        pause_after(pause, (int64_t)rows * width);
        product(a, rows, width, width, 1, block_at(panel, first, 0), tile, 0, (Block){result, CHUNK});
        for (int j = 0; j < width; j++) {
            Scalar *restrict to = block_at(panel, first, j).data;
            Real sign = is_negative(a, front, set, at + j) ? -1 : 1;

            for (int i = 0; i < rows; i++) {
                int32_t size = size_bits(result[j * CHUNK + i]);

                to[i] = sign * result[j * CHUNK + i];
                largest = size > largest ? size : largest;
            }
        }
    }
    atomic_maximum(&a->records[set].largest[upper], largest);
}

/* target -= left S right', where S has the signs of `pivots`, or is I without them. */
typedef struct {
    Pause *pause;
    const FrontArrays *arrays;
    Block left, right, target;
    const Scalar *pivots;
    int depth;
} Subtraction;

static void subtract_block(const Subtraction *s, int row, int column, int rows, int columns)
{
    static Scalar signed_right[CHUNK * FRONT_PANEL];
    Block left = block_at(s->left, row, 0);

    if (!s->pivots)
        product(s->arrays, rows, columns, s->depth, -1, left, block_at(s->right, column, 0), 1,
                block_at(s->target, row, column));
    for (int first = column; s->pivots && first < column + columns; first += CHUNK) {
        int count = least_of(CHUNK, column + columns - first);

        for (int k = 0; k < s->depth; k++) {
            const Scalar *from = block_at(s->right, first, k).data;
            Real sign = real_part(s->pivots[k]) < 0 ? -1 : 1;

            for (int j = 0; j < count; j++)
                signed_right[k * count + j] = sign * from[j];
        }
        product(s->arrays, rows, count, s->depth, -1, left, (Block){signed_right, count}, 1,
                block_at(s->target, row, first));
    }
}

static void subtract_rectangle(const Subtraction *s, int row, int column, int rows, int columns)
{
    for (int j = 0; j < columns; j += LONGEST_SIDE) {
        for (int i = 0; i < rows && !s->pause->is_cancelled; i += LONGEST_SIDE) {
            int height = least_of(LONGEST_SIDE, rows - i), width = least_of(LONGEST_SIDE, columns - j);

            subtract_block(s, row + i, column + j, height, width);
            pause_after(s->pause, (int64_t)height * width);
        }
    }
}

/* The lower triangle from `first` on, with the whole of each block on the diagonal. */
static void subtract_triangle(const Subtraction *s, int first, int count)
{
    int half = (count / FRONT_BLOCK + 1) / 2 * FRONT_BLOCK;

    if (count <= FRONT_BLOCK) {
        subtract_rectangle(s, first, first, count, count);
        return;
    }
    subtract_triangle(s, first, half);
    subtract_rectangle(s, first + half, first, count - half, half);
    subtract_triangle(s, first + half, count - half);
}

static void update(Pause *pause, const FrontArrays *a, const FrontalMatrix *front, int set, FrontRegion region,
                   int32_t at)
{
    FrontReach reach = front_reach(front->pivots, at);
    int origin = region == REGION_UPDATE ? front->pivots : reach.end_pivot, rows = front->size - origin;
    int columns = region == REGION_UPDATE ? rows : reach.end_column - origin;
    Block own = panel_block(a, front, set, region == REGION_UPPER);
    Subtraction s = {.pause = pause, .arrays = a, .depth = reach.end_pivot - reach.first_pivot};

    s.left = block_at(own, origin, reach.first_pivot);
    s.right = block_at(panel_block(a, front, set, region != REGION_UPPER), origin, reach.first_pivot);
    s.target = region == REGION_UPDATE ? (Block){update_of(a, front, set), rows} : block_at(own, origin, origin);
    for (int32_t k = reach.first_pivot; k < reach.end_pivot; k++)
        if (is_negative(a, front, set, k))
            s.pivots = column_of(a->pivots, set) + front->first + reach.first_pivot;
    if (region == REGION_UPDATE && a->symmetry == FRONTS_GENERAL) {
        subtract_rectangle(&s, 0, 0, rows, columns);
        return;
    }
    subtract_triangle(&s, 0, columns);
    subtract_rectangle(&s, columns, 0, rows - columns, columns);
}

/* y += alpha op(a) x, where a is m x n */
static void apply(Pause *pause, const char *op, int m, int n, Scalar alpha, Block a, const Scalar *x, Scalar *y)
{
    bool is_plain = op[0] == 'N';

    for (int first = 0, width; m > 0 && first < n; first += width) {
        width = (int64_t)m * n <= MOST_APPLIED ? n : least_of(1 + MOST_APPLIED / m, n - first);
        blas.gemv[SCALAR_ID](op, &m, &width, &alpha, block_at(a, 0, first).data, &a.stride, is_plain ? x + first : x,
                             &(int){1}, &(Scalar){1}, is_plain ? y : y + first, &(int){1});
        pause_after(pause, (int64_t)m * width);
    }
}

static void gather_children(const FrontArrays *a, const FrontalMatrix *front, int column)
{
    memset(forward_entry(a, front, column, front->pivots), 0, (size_t)(front->size - front->pivots) * sizeof(Scalar));
    for (const FrontalMatrix *child = a->fronts + front->first_child;
         child < a->fronts + front->first_child + front->children; child++)
        for (int64_t i = child->border; i < child->border + child->size - child->pivots; i++)
            *forward_entry(a, front, column, a->place[i]) += column_of(a->carried, column)[i];
}

static void forward(Pause *pause, const FrontArrays *a, const FrontalMatrix *front, int set, int column)
{
    Block lower = panel_block(a, front, set, false);
    Scalar *x = column_of(a->x, column) + front->first, solved[FRONT_TILE];
    int p = front->pivots;

    gather_children(a, front, column);
    for (int at = 0; at < p; at += FRONT_TILE) {
        int width = least_of(FRONT_TILE, p - at);

        apply(pause, "N", width, width, 1, block_at(lower, at, at), x + at, memset(solved, 0, sizeof solved));
        memcpy(x + at, solved, (size_t)width * sizeof *x);
        apply(pause, "N", p - at - width, width, -1, block_at(lower, at + width, at), solved, x + at + width);
    }
    apply(pause, "N", front->size - p, p, -1, block_at(lower, p, 0), x, forward_entry(a, front, column, p));
}

static void backward(Pause *pause, const FrontArrays *a, const FrontalMatrix *front, int set, int column)
{
    const char *op = conjugates(a) ? "C" : "T";
    Block upper = panel_block(a, front, set, true);
    int p = front->pivots;
    Scalar *x = column_of(a->x, column) + front->first, *border = forward_entry(a, front, column, p),
           solved[FRONT_TILE];

    for (int32_t row = p; row < front->size; row++)
        border[row - p] = solved_entry(a, front, column, row);
    apply(pause, op, front->size - p, p, -1, block_at(upper, p, 0), border, x);
    for (int at = (p - 1) / FRONT_TILE * FRONT_TILE; at >= 0; at -= FRONT_TILE) {
        int width = least_of(FRONT_TILE, p - at);

        apply(pause, op, p - at - width, width, -1, block_at(upper, at + width, at), x + at + width, x + at);
        apply(pause, op, width, width, 1, block_at(upper, at, at), x + at, memset(solved, 0, sizeof solved));
        memcpy(x + at, solved, (size_t)width * sizeof *x);
    }
}

/* A GPU's many shares of an assembly or a solve are one here, done at the front's first. */
static void run_share(Pause *pause, const FrontArrays *a, const FrontCall *call, const FrontShare *share, int column)
{
    static Tile tile;
    const FrontalMatrix *front = &a->fronts[share->front];
    int set = a->sets > 1 ? column : 0;

    pause_after(pause, FRONT_TILE * FRONT_TILE);
    if (pause->is_cancelled && call->operation <= FRONT_UPDATE)
        return; /* the factorisation fails */
    if (call->operation == FRONT_ASSEMBLE
        && (share == a->shares + call->first_share || share[-1].front != share->front))
        assemble(pause, a, front, set);
    else if (call->operation == FRONT_FACTOR_TILE)
        factor_tile(&tile, a, front, set, call->at);
    else if (call->operation == FRONT_SCALE_PANEL)
        scale_panel(pause, a, front, set, share->region == REGION_UPPER, call->at);
    else if (call->operation == FRONT_UPDATE)
        update(pause, a, front, set, (FrontRegion)share->region, call->at);
    else if (call->operation == FRONT_FORWARD_PANEL && call->at == 0)
        forward(pause, a, front, set, column);
    else if (call->operation == FRONT_BACKWARD_PANEL && call->at == 0)
        backward(pause, a, front, set, column);
}

void TYPED_NAME(cpu_run_fronts)(Device *device, const FrontArrays *arrays, const FrontCall *calls, int64_t count)
{
    for (const FrontCall *call = calls; call < calls + count; call++)
        for (int32_t share = 0; share < call->share_count; share++)
            for (int column = 0; column < arrays->columns; column++)
                run_share(&device->pause, arrays, call, arrays->shares + call->first_share + share, column);
}
