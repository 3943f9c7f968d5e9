/* The fingerprint of proto/sparsed.proto. Saved state holds it, and other clients compare it, so it never changes. */
#include "client/cli/operands/fingerprint.h"

#include <zlib.h>

enum {
    BLOCK = 4096
};

typedef struct {
    uint32_t rows[BLOCK], cols[BLOCK], count;
    uLong row_sum, col_sum;
} Sums;

static void add_block(Sums *sums)
{
    sums->row_sum = crc32(sums->row_sum, (const Bytef *)sums->rows, sums->count * sizeof *sums->rows);
    sums->col_sum = crc32(sums->col_sum, (const Bytef *)sums->cols, sums->count * sizeof *sums->cols);
    sums->count = 0;
}

static void add_entry(void *context, int64_t row, int64_t col)
{
    Sums *sums = context;

    sums->rows[sums->count] = (uint32_t)row;
    sums->cols[sums->count] = (uint32_t)col;
    if (++sums->count == BLOCK)
        add_block(sums);
}

uint64_t operand_fingerprint(const Operand *matrix)
{
    Sums sums = {0};

    operand_visit(matrix, add_entry, &sums);
    add_block(&sums);

    uint64_t both = (uint64_t)sums.row_sum << 32 | sums.col_sum;
    return both ? both : 1;
}
