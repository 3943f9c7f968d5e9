/* Steps that cut Runs into Spans. */
#ifndef KERNELS_STEPS_SPANS_H
#define KERNELS_STEPS_SPANS_H

#include "kernels/storage.h"

/* For each entry. A column's key starts with every bit set, and falls with each use. */
struct count_uses {
    int32_t *keys;
    const int32_t *column;
};

/* For each hub. */
struct code_hubs {
    int32_t *code_of_column;
    const int32_t *hub;
};

/* For each entry. */
struct code_entries {
    Runs runs;
    const int32_t *code_of_column;
};

/* For each stored row: marks its last entry, and counts its segments. */
struct end_rows {
    Runs runs;
};

/* For each span. */
struct span_segments {
    Runs runs;
};

// clang-format off
#define SPANS_STEPS(INDEX, TYPED, COLUMNS, SUMS, MAXIMA) \
    INDEX(count_uses) INDEX(code_hubs) INDEX(code_entries) INDEX(end_rows) INDEX(span_segments)
// clang-format on

#endif
