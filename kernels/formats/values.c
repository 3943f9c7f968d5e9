/* Moving values into and out of a Storage's layout. */
#include "kernels/backend.h"
#include "kernels/steps.h"

/* Teams of 2 to 8 threads fill the cache lines of both layouts best. */
static int32_t moving_team_shift(const Device *device, const Csr *pattern)
{
    int32_t shift = csr_team_shift(device, pattern);

    return shift > 3 ? 3 : shift > 0 ? shift : device->backend->has_teams;
}

static void move_all(Work *work, const Storage *storage, ScalarType type, Move move)
{
    const Slices *slices = &storage->slices;
    int32_t shift = moving_team_shift(work->device, &storage->pattern);

    RUN_TYPED(work, type, move_slices, (int64_t)slices->count * slices->lanes << shift, .slices = *slices,
              .pattern = storage->pattern, .move = move, .shift = shift);
    RUN_TYPED(work, type, move_runs, storage->runs.entries, .runs = storage->runs, .pattern = storage->pattern,
              .first = storage->sliced_values, .move = move);
}

void storage_store(Work *work, const Storage *storage, ScalarType type, void *stored, const void *from,
                   ScalarType from_type)
{
    move_all(work, storage, type, (Move){MOVE_STORE, stored, (void *)from, from_type, 0});
}

void storage_load(Work *work, const Storage *storage, ScalarType type, const void *stored, void *to)
{
    move_all(work, storage, type, (Move){MOVE_LOAD, (void *)stored, to, type, 0});
}

void storage_load_range(Work *work, const Storage *storage, ScalarType type, const void *stored, int32_t first,
                        int32_t count, int32_t *bounds, void *to)
{
    int32_t window = storage->options.sort_window, found[4];

    if (!work_ok(work) || !count)
        return;
    RUN(work, bound_entries, 2, .slices = storage->slices, .runs = storage->runs, .pattern = storage->pattern,
        .first = first, .count = count, .window = window > 1 ? window : 1, .bounds = bounds);
    device_download(work->device, found, bounds, sizeof found);
    RUN_TYPED(work, type, load_slice_range, found[1] - found[0], .slices = storage->slices, .pattern = storage->pattern,
              .first_row = found[0], .first = first, .count = count, .stored = stored, .plain = to);
    RUN_TYPED(work, type, load_run_range, found[3] - found[2], .runs = storage->runs, .pattern = storage->pattern,
              .first_place = found[2], .first = first,
              .stored = (const char *)stored + (size_t)storage->sliced_values * scalar_size(type), .plain = to);
}

void storage_positions(Work *work, const Storage *storage, int32_t offset, int32_t *positions)
{
    move_all(work, storage, SCALAR_F64, (Move){MOVE_POSITIONS, NULL, positions, SCALAR_F64, offset});
}

void storage_diagonal(Work *work, const Storage *storage, ScalarType type, const void *stored, void *diagonal)
{
    work_set(work, diagonal, 0, storage->pattern.rows, scalar_size(type));
    RUN_TYPED(work, type, slice_diagonal, storage->slices.rows, .slices = storage->slices, .pattern = storage->pattern,
              .stored = stored, .diagonal = diagonal);
    RUN_TYPED(work, type, run_diagonal, storage->runs.rows, .runs = storage->runs, .stored = stored,
              .diagonal = diagonal, .first = storage->sliced_values);
}
