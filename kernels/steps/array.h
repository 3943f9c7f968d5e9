/* The steps behind kernels/arrays.h. */
#ifndef KERNELS_STEPS_ARRAY_H
#define KERNELS_STEPS_ARRAY_H

#include "kernels/device.h"

/* to[i] = first + i * increment */
struct fill_sequence {
    int32_t *to;
    int32_t first, increment;
};

/* to[i] = from[index[i]], moving elements of `size` bytes */
struct gather {
    void *to;
    const void *from;
    const int32_t *index;
    int32_t size;
};

/* to[index[i]] = from[i]; the indices differ */
struct scatter {
    void *to;
    const void *from;
    const int32_t *index;
    int32_t size;
};

/* to[index[i]] += from[i]; indices may repeat */
struct add_counts {
    int32_t *to;
    const int32_t *from, *index;
};

struct select_flagged {
    int32_t *selected;
    const int32_t *offsets;
};

/* The places whose flag was 0, from the scanned flags. */
struct select_unflagged {
    int32_t *selected;
    const int32_t *offsets;
};

struct find_offsets {
    int32_t *offsets;
    const uint32_t *keys;
    int32_t count;
};

/* Element i is GROUP_RUN consecutive places. */
enum {
    GROUP_RUN = 8
};
struct find_groups {
    int32_t *group;
    const int32_t *offsets;
    int32_t groups;
};

/* lengths[i] = offsets[i + 1] - offsets[i] */
struct offset_lengths {
    int32_t *lengths;
    const int32_t *offsets;
};

struct find_largest {
    int32_t *largest;
    const int32_t *values;
};

// clang-format off
#define ARRAY_STEPS(INDEX, TYPED, COLUMNS, SUMS, MAXIMA) \
    INDEX(fill_sequence) INDEX(gather) INDEX(scatter) INDEX(select_flagged) INDEX(find_offsets) INDEX(find_groups) \
    INDEX(offset_lengths) INDEX(find_largest) INDEX(select_unflagged) INDEX(add_counts)
// clang-format on

#endif
