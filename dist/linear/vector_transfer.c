/* Moving ranges of a vector between rank 0's host memory and the ranks' devices. */
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "dist/comm/comm.h"
#include "dist/linear/vector.h"
#include "kernels/steps.h"

/* The part of a range that lies in one column on one rank. */
typedef struct {
    int rank;
    int32_t column;
    int64_t row, count; /* local to that rank */
} Piece;

static Piece piece_at(const Vector *vector, int64_t place, int64_t end)
{
    const Layout *layout = vector->layout;
    int64_t row = place % layout->size;
    int rank = layout_owner(layout, row);
    int64_t left = layout->starts[rank + 1] - row;

    return (Piece){rank, (int32_t)(place / layout->size), row - layout->starts[rank],
                   left < end - place ? left : end - place};
}

static void *piece_data(const Vector *vector, Piece piece)
{
    if (piece.rank != vector->layout->group->rank)
        return NULL;
    return (char *)dense_from_column(vector->dense, vector->type, piece.column).data
           + piece.row * scalar_size(vector->type);
}

/* Where rank 0's GPU holds a vector of short columns, many whole ones cross together, through a packed copy. Gives the
 * number of elements that it has moved from `place` on, which is 0 if that does not apply or there is no room. */
static int64_t move_whole_columns(const Vector *vector, int64_t place, int64_t end, void *data, bool to_device)
{
    enum {
        PACKED_BYTES = 8 << 20,
        FEWEST_COLUMNS = 4,
    };
    const Layout *layout = vector->layout;
    Device *device = layout->group->device;
    int64_t size = (int64_t)scalar_size(vector->type), rows = layout->size;
    int64_t columns = (end - place < PACKED_BYTES / size ? end - place : PACKED_BYTES / size) / rows;
    size_t bytes = (size_t)(columns * rows * size);
    Vector packed = {vector->layout, vector->type, (int32_t)columns, {NULL, rows}};
    Error ignored;

    if (layout->group->rank != 0 || layout->sole_rank != 0 || device_is_host(device) || place % rows
        || columns < FEWEST_COLUMNS
        || device_alloc(device, MEMORY_DEVICE, bytes, &packed.dense.data, &ignored) != STATUS_OK)
        return 0;

    Vector own = vector_columns(vector, (int32_t)(place / rows), packed.columns);

    if (to_device) {
        device_upload(device, packed.dense.data, data, bytes);
        vector_copy(&own, &packed);
    } else {
        vector_copy(&packed, &own);
        device_download(device, data, packed.dense.data, bytes);
    }
    device_free(device, packed.dense.data);
    return columns * rows;
}

static Status check_range(const Vector *vector, int64_t first, int64_t count, Error *err)
{
    int64_t size = vector->layout->size * vector->columns;

    if (first < 0 || count < 0 || first > size || count > size - first)
        return fail(err, STATUS_INVALID,
                    "%" PRId64 " values from place %" PRId64 " on do not lie within a vector of %" PRId64 " x %" PRId32,
                    count, first, vector->layout->size, vector->columns);
    return STATUS_OK;
}

static double real_at(const char *data, bool is_single, int64_t i)
{
    float single;
    double wide;

    if (!is_single)
        return *(double *)memcpy(&wide, data + i * sizeof wide, sizeof wide);
    return *(float *)memcpy(&single, data + i * sizeof single, sizeof single);
}

typedef double Lanes __attribute__((vector_size(16)));

/* How many doubles at the start are surely finite, by blocks. Zero times a number is NaN unless it is finite. */
static int64_t finite_doubles(const char *data, int64_t count)
{
    enum {
        BLOCK = 512
    };
    int64_t done = 0;

    for (; done + BLOCK <= count; done += BLOCK) {
        Lanes first = {0}, second = {0};

        for (int64_t i = done; i < done + BLOCK; i += 8) {
            Lanes lanes[4];

            memcpy(lanes, data + i * sizeof(double), sizeof lanes);
            first += lanes[0] * 0 + lanes[1] * 0;
            second += lanes[2] * 0 + lanes[3] * 0;
        }
        if (isnan(first[0] + first[1] + second[0] + second[1]))
            break;
    }
    return done;
}

/* The first real part beyond `limit`, or `count`. */
static int64_t first_beyond(const char *data, bool is_single, int64_t count, double limit)
{
    int64_t i = !is_single && limit == DBL_MAX ? finite_doubles(data, count) : 0;

    while (i < count && fabs(is_single ? real_at(data, true, i) : real_at(data, false, i)) <= limit)
        i++;
    return i;
}

/* Values in exported memory have the vector's own type, and are looked at where they are. */
static void check_on_device(Work *work, const Vector *vector, int64_t first, int64_t count, const void *data)
{
    int64_t *found = work_alloc(work, 1, sizeof *found);

    work_set(work, found, -1, 1, sizeof *found);
    if (work_ok(work))
        RUN_COLUMNS(work->device, vector->type, find_non_finite, count, 1, NULL, .x = {(void *)data, 0},
                    .first = (uint64_t *)found, .count = count);

    int64_t bad = work_read64(work, found, 0);

    if (work_ok(work) && bad >= 0)
        work_fail(work, STATUS_INVALID,
                  "the vector's value in row %" PRId64 ", column %" PRId64 " (counted from 0) is NaN or Inf",
                  (first + bad) % vector->layout->size, (first + bad) / vector->layout->size);
}

void vector_check_values(Work *work, const Vector *vector, int64_t first, int64_t count, const void *data,
                         ScalarType type)
{
    int parts = scalar_is_complex(type) ? 2 : 1;
    int64_t bad =
        first_beyond(data, scalar_is_single(type), count * parts, scalar_is_single(vector->type) ? FLT_MAX : DBL_MAX);

    if (bad == count * parts)
        return;

    double value = real_at(data, scalar_is_single(type), bad);
    int64_t place = first + bad / parts;

    work_fail(work, STATUS_INVALID, "the vector's value in row %" PRId64 ", column %" PRId64 " (counted from 0) is %s",
              place % vector->layout->size, place / vector->layout->size,
              isnan(value)   ? "NaN"
              : isinf(value) ? "Inf"
                             : "too large for single precision");
}

Status vector_write(Vector *vector, int64_t first, int64_t count, const void *data, ScalarType type, Error *err)
{
    Group *group = vector->layout->group;
    Work work = work_begin(group, err);
    Vector source = {vector->layout, type, vector->columns, {0}};

    work.status = check_range(vector, first, count, err);
    if (work_ok(&work))
        work.status = vector_check_match(vector, &source, err);
    if (work_ok(&work) && address_is_exported(group->device, data))
        check_on_device(&work, vector, first, count, data);
    else if (work_ok(&work) && group->rank == 0)
        vector_check_values(&work, vector, first, count, data, type);
    if (type != vector->type)
        source.dense.data =
            work_alloc(&work, count < vector->layout->count ? count : vector->layout->count, scalar_size(type));
    if (!work_agree(&work))
        return work_end(&work);
    for (int64_t done = 0; done < count;) {
        Piece piece = piece_at(vector, first + done, first + count);
        Dense to = {piece_data(vector, piece), 0};
        char *from = group->rank == 0 ? (char *)data + done * scalar_size(type) : NULL;
        int64_t moved = type == vector->type ? move_whole_columns(vector, first + done, first + count, from, true) : 0;

        done += moved;
        if (moved)
            continue;
        comm_to_device(group, piece.rank, type == vector->type ? to.data : source.dense.data, from,
                       piece.count * scalar_size(type));
        if (type != vector->type && to.data)
            RUN_COLUMNS(work.device, vector->type, convert, piece.count, 1, NULL, .y = to, .x = source.dense,
                        .x_type = type);
        done += piece.count;
    }
    return work_end(&work);
}

Status vector_read(const Vector *vector, int64_t first, int64_t count, void *data, Error *err)
{
    Group *group = vector->layout->group;
    Status status = check_range(vector, first, count, err);
    size_t size = scalar_size(vector->type);

    for (int64_t done = 0; status == STATUS_OK && done < count;) {
        Piece piece = piece_at(vector, first + done, first + count);
        char *to = group->rank == 0 ? (char *)data + done * size : NULL;
        int64_t moved = move_whole_columns(vector, first + done, first + count, to, false);

        if (!moved)
            comm_from_device(group, piece.rank, to, piece_data(vector, piece), piece.count * size);
        done += moved ? moved : piece.count;
    }
    return status;
}
