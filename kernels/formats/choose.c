/* Choosing a block's format, and making it from slices and runs. */
#include <inttypes.h>

#include "kernels/arrays.h"
#include "kernels/backend.h"
#include "kernels/formats/parts.h"
#include "kernels/pool.h"

enum {
    MAX_HEIGHT = 1024,
    LONG_ROW = 64,
    FEWEST_SLICED_ROWS = 1 << 14
};

/* Sorting rows scatters the results and spoils shared offsets, so `auto` sorts only past the first bound on padding.
 * Past the second, CSR moves fewer bytes. */
static const double padding_to_sort = 1.15, padding_to_give_up = 1.4;

typedef struct {
    Storage *storage;
    const Csr *pattern;
    ScalarType type;
    int32_t *rows, row_count; /* the rows to store: all (NULL), or the non-empty ones if most are empty */
} Survey;

static void check_options(Work *work, const FormatOptions *options)
{
    int32_t height = options->slice_height;

    if ((unsigned)options->format >= FORMAT_COUNT)
        work_fail(work, STATUS_INVALID, "unknown format %d: use auto, csr, sell, hll, ell or hyb", options->format);
    if (height < 0 || height > MAX_HEIGHT || (height & (height - 1)))
        work_fail(work, STATUS_INVALID, "the slice height is %" PRId32 ", but must be a power of two up to %d", height,
                  MAX_HEIGHT);
    if (options->sort_window < 0)
        work_fail(work, STATUS_INVALID, "the sort window is %" PRId32 ", but cannot be negative", options->sort_window);
    if (options->vendor && options->format != FORMAT_CSR && options->format != FORMAT_AUTO)
        work_fail(work, STATUS_INVALID, "the vendor's multiply takes csr, not %s", format_name(options->format));
}

static void survey_rows(Work *work, Survey *survey)
{
    const Csr *pattern = survey->pattern;
    int32_t *lengths = work_alloc(work, pattern->rows, sizeof *lengths), used;

    RUN(work, offset_lengths, pattern->rows, .lengths = lengths, .offsets = pattern->start);
    survey->storage->longest_row = array_largest(work, lengths, pattern->rows);
    storage_announce_rows(work->device, survey->storage);
    work_free(work, lengths);
    survey->rows = leftover_rows(work, pattern, (RowShare){0}, &used);
    survey->row_count = used;
    if (used >= pattern->rows / 2) {
        work_free(work, survey->rows);
        survey->rows = NULL;
        survey->row_count = pattern->rows;
    }
}

/* With an `order` from columns_by_use(), it is cut into spans. */
static void make_csr(Work *work, const Survey *survey, const int32_t *order)
{
    Storage *storage = survey->storage;
    const VendorMultiply *vendor = work->device->backend->vendor;

    storage->options = (FormatOptions){.format = FORMAT_CSR, .vendor = storage->options.vendor && vendor};
    storage->runs = runs_of_pattern(work, survey->pattern, survey->rows, survey->row_count);
    if (order)
        runs_cut_into_spans(work, &storage->runs, order, survey->pattern->columns);
    else
        runs_split_long_rows(work, &storage->runs, survey->storage->longest_row);
    if (vendor && storage->options.vendor && work_ok(work))
        storage->vendor = vendor->create(work, &storage->holdings, survey->pattern);
}

static void refuse_padding(Work *work, const Survey *survey, int64_t values)
{
    double bytes = (double)values * (double)(scalar_size(survey->type) + sizeof(int32_t));
    size_t available = pool_available(work->device);

    if (values > 2 * (int64_t)survey->pattern->entries && (values > MAX_LOCAL_COUNT || bytes > (double)available))
        work_fail(work, STATUS_NO_MEMORY,
                  "%s would pad %" PRId32 " nonzeros to %" PRId64
                  " values, which take %s; %s is free, and a rank holds "
                  "at most %d values. Use the format auto, sell, hyb or csr",
                  format_name(survey->storage->options.format), survey->pattern->entries, values, size_text(bytes).text,
                  size_text((double)available).text, MAX_LOCAL_COUNT);
}

static void make_sliced(Work *work, const Survey *survey, const SliceDraft *draft, const Runs *leftovers)
{
    Storage *storage = survey->storage;

    refuse_padding(work, survey, draft->values);
    storage->sliced_values = work_narrow(work, draft->values, "padded values");
    storage->slices = slices_complete(work, &storage->holdings, survey->pattern, draft);
    storage->runs = *leftovers;
}

static SliceShape shape_for(const Survey *survey)
{
    const FormatOptions *options = &survey->storage->options;
    int32_t mean = (survey->pattern->entries - 1) / survey->row_count + 1;
    SliceShape shape = {.rows = survey->rows,
                        .row_count = survey->row_count,
                        .share = {.limit = survey->storage->longest_row},
                        .height = MAX_LANES};

    if (options->slice_height && options->format != FORMAT_ELL && options->format != FORMAT_HYB)
        shape.height = options->slice_height;
    if (options->format == FORMAT_HLL) {
        shape.with_diagonal = true;
    } else if (options->format == FORMAT_ELL) {
        shape.least_width = survey->storage->longest_row;
    } else if (options->format == FORMAT_HYB) {
        shape.least_width =
            mean + mean / 4 < survey->storage->longest_row ? mean + mean / 4 : survey->storage->longest_row;
        shape.share = (RowShare){.limit = shape.least_width, .cut = true};
    } else {
        int64_t limit = 4 * (int64_t)mean > LONG_ROW ? 4 * (int64_t)mean : LONG_ROW;

        shape.share.limit = limit < survey->storage->longest_row ? (int32_t)limit : survey->storage->longest_row;
        shape.sort_window = options->sort_window;
        shape.compress = true;
    }
    return shape;
}

/* Each row may have half a value more, which costs about as much as the index that sorting or CSR gives it. */
static bool is_padded(const Survey *survey, int64_t values, int32_t entries, double bound)
{
    return (double)values > bound * entries + 0.5 * survey->row_count;
}

/* Tries ever larger sort windows while the padding is high. */
static SliceDraft least_padded(Work *work, const Survey *survey, SliceShape shape, int32_t entries)
{
    static const int32_t windows[] = {256, 8192};
    SliceDraft draft = slices_draft(work, survey->pattern, &shape);

    for (size_t i = 0; i < COUNT_OF(windows) && is_padded(survey, draft.values, entries, padding_to_sort); i++) {
        slices_discard(work, &draft);
        shape.sort_window = windows[i];
        draft = slices_draft(work, survey->pattern, &shape);
    }
    return draft;
}

static void make_format(Work *work, const Survey *survey)
{
    FormatOptions *options = &survey->storage->options;
    bool is_auto = options->format == FORMAT_AUTO;
    bool is_small = survey->row_count < (device_is_gpu(work->device) ? FEWEST_SLICED_ROWS : 4 * MAX_LANES);

    if (options->format == FORMAT_CSR || options->vendor || (is_auto && is_small)) {
        make_csr(work, survey, NULL);
        return;
    }

    SliceShape shape = shape_for(survey);
    Runs leftovers = runs_of_leftovers(work, survey->pattern, shape.share, survey->storage->longest_row);
    int32_t *order =
        is_auto ? columns_by_use(work, survey->pattern, survey->storage->longest_row, leftovers.entries) : NULL;

    if (order) {
        make_csr(work, survey, order);
        return;
    }

    SliceDraft draft = is_auto && !options->sort_window
                           ? least_padded(work, survey, shape, survey->pattern->entries - leftovers.entries)
                           : slices_draft(work, survey->pattern, &shape);

    if (is_auto && is_padded(survey, draft.values + leftovers.entries, survey->pattern->entries, padding_to_give_up)) {
        make_csr(work, survey, NULL);
        return;
    }
    *options = (FormatOptions){is_auto ? FORMAT_SELL : options->format, shape.height, draft.shape.sort_window, false};
    make_sliced(work, survey, &draft, &leftovers);
}

void storage_build(Work *work, Storage *storage, const Csr *pattern, ScalarType type, const FormatOptions *options)
{
    Work inner = work_nested(work);
    Survey survey = {.storage = storage, .pattern = &storage->pattern, .type = type};

    *storage = (Storage){.options = options ? *options : (FormatOptions){0}, .pattern = *pattern};
    storage->pattern.values = NULL;
    check_options(&inner, &storage->options);
    if (pattern->entries)
        survey_rows(&inner, &survey);
    if (pattern->entries && work_ok(&inner))
        make_format(&inner, &survey);
    else if (storage->options.format == FORMAT_AUTO)
        storage->options.format = FORMAT_CSR;
    storage->stored = work_narrow(&inner, (int64_t)storage->sliced_values + storage->runs.entries, "padded values");
    csr_keep(&inner, &storage->holdings, &storage->pattern);
    runs_keep(&inner, &storage->holdings, &storage->runs);
    work_return(work, &inner);
}

void storage_release(Device *device, Storage *storage)
{
    if (storage->vendor)
        device->backend->vendor->destroy(storage->vendor);
    storage->vendor = NULL;
    holdings_release(device, &storage->holdings);
}
