/* Fuzzes the file readers. The first byte chooses what is asked of the file, and the rest is the file. */
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "client/cli/files/read.h"
#include "tests/fuzz/fuzz.h"

enum {
    VECTOR_LENGTH = 3,
    SIZE_LIMIT = 1 << 20,
};

const InputShape input_shape = {0};

static void check_array(const FileRequest *request, const Array *a)
{
    bool is_vector = request->role == ROLE_VECTOR || request->role == ROLE_GUESS;

    REQUIRE(!is_vector || (a->is_dense && a->rows == request->length));
    REQUIRE(!a->is_dense || a->count == a->rows * a->cols);
    for (int64_t i = 0; i < a->count; i++) {
        ArrayEntry entry = array_entry(a, i);

        REQUIRE(entry.row >= 0 && entry.row < a->rows && entry.col >= 0 && entry.col < a->cols);
        REQUIRE(isfinite(entry.value.re) && isfinite(entry.value.im));
    }
}

/* The walk over a .mat file's tags is ours. The rest is matio's to parse, so here it opens nothing. */
void *__wrap_Mat_Open(const char *path, int mode);

void *__wrap_Mat_Open(const char *path, int mode)
{
    (void)path;
    (void)mode;
    return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const columns[] = {NULL, "b,1", "2", "b"}, *const scalars[] = {NULL, "f32", "f64", "c128"};

    static const char marks[] = {0, '.', ',', 0};
    char path[32];

    if (!size)
        return 0;

    int file = memfd_create("fuzz", 0);

    REQUIRE(write(file, data + 1, size - 1) == (ssize_t)size - 1);
    snprintf(path, sizeof path, "/dev/fd/%d", file);

    FileRequest request = {.path = path,
                           .role = (Role)(data[0] & 3),
                           .mark = marks[data[0] >> 2 & 3],
                           .index_base = (data[0] >> 2 & 3) == 3 ? "1" : NULL,
                           .column = columns[data[0] >> 4 & 3],
                           .petsc_scalar = scalars[data[0] >> 6],
                           .size_limit = SIZE_LIMIT};
    Contents contents;
    Error err;

    request.length = request.role == ROLE_VECTOR || request.role == ROLE_GUESS ? VECTOR_LENGTH : -1;

    Status status = file_read(&request, &contents, &err);
    require_clean_outcome(status, &err);
    if (status == STATUS_OK)
        check_array(&request, &contents.array);
    array_free(&contents.array);
    close(file);
    return 0;
}
