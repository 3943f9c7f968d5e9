/* Fuzzes the file readers. The first byte chooses what is asked of the file, and the rest is the file. */
#include <math.h>

#include "client/cli/files/read.h"
#include "tests/fuzz/fuzz.h"

enum {
    VECTOR_LENGTH = 3,
    SIZE_LIMIT = 1 << 20,
};

const InputShape input_shape = {0};

static void check_values(const double *values, bool is_complex, int64_t count)
{
    for (int64_t i = 0; i < count * (is_complex ? 2 : 1); i++)
        REQUIRE(isfinite(values[i]));
}

static void check_sparse(const Sparse *a)
{
    for (int64_t i = 0; i < a->count; i++) {
        int64_t row = sparse_index(a, a->row_indices, i), col = sparse_index(a, a->col_indices, i);

        REQUIRE(row >= 0 && row < a->rows && col >= 0 && col < a->cols);
    }
    check_values(a->values, a->is_complex, a->count);
}

static void check_contents(const FileRequest *request, const Contents *contents)
{
    bool is_vector = request->role == ROLE_VECTOR || request->role == ROLE_GUESS;

    REQUIRE(request->role == ROLE_VALUES || contents->is_dense == is_vector);
    REQUIRE(!is_vector || contents->dense.rows == request->length);
    if (contents->is_dense)
        check_values(contents->dense.values, contents->dense.is_complex, contents->dense.rows * contents->dense.cols);
    else
        check_sparse(&contents->sparse);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const columns[] = {NULL, NULL, "2", "b"}, *const scalars[] = {NULL, "f32", "f64", "c128"};

    if (!size)
        return 0;

    FileRequest request = {.path = "fuzz",
                           .memory = data + 1,
                           .memory_size = size - 1,
                           .role = (Role)(data[0] & 3),
                           .decimal = (Decimal)((data[0] >> 2 & 3) % 3),
                           .column = columns[data[0] >> 4 & 3],
                           .petsc_scalar = scalars[data[0] >> 6],
                           .size_limit = SIZE_LIMIT};
    Contents contents;
    Error err;

    request.length = request.role == ROLE_VECTOR || request.role == ROLE_GUESS ? VECTOR_LENGTH : -1;

    Status status = file_read(&request, &contents, &err);
    require_clean_outcome(status, &err);
    if (status == STATUS_OK)
        check_contents(&request, &contents);
    contents_free(&contents);
    return 0;
}
