/* Every matrix operation of the C API in every type, and assembly from parts. Small whole numbers make them exact. */
#include <math.h>
#include <string.h>

#include "dist/linear/convert.h"
#include "tests/service/api_test.h"

/* Runs its statement for each row i and column j. */
#define EACH_ENTRY() \
    for (int i = 0; i < N; i++) \
        for (int j = 0; j < N; j++)

typedef struct {
    double complex room[2 * N * N];
} Packed;

static bool is_complex(sparsed_type type)
{
    return type == SPARSED_C128 || type == SPARSED_C64;
}

static void put(sparsed_type type, void *data, int64_t i, double complex value)
{
    size_t size = sparsed_type_size(type);
    float complex single = (float complex)value;

    memcpy((char *)data + i * size, type == SPARSED_F64 || type == SPARSED_C128 ? (void *)&value : (void *)&single,
           size);
}

static double complex get(sparsed_type type, const void *data, int64_t i)
{
    size_t size = sparsed_type_size(type);
    double complex value = 0;
    float complex single = 0;

    memcpy(type == SPARSED_F64 || type == SPARSED_C128 ? (void *)&value : (void *)&single,
           (const char *)data + i * size, size);
    return value + single;
}

static Square sample(sparsed_type type, int seed)
{
    Square a;

    EACH_ENTRY ()
        a.at[i][j] = (i * 5 + j * seed) % 3 ? 0 : 1 + (i + 2 * j) % 4 + (is_complex(type) ? (i - j) % 3 * I : 0);
    return a;
}

static Square turned(const Square *a, sparsed_operation operation)
{
    Square c;

    EACH_ENTRY ()
        c.at[i][j] = operation == SPARSED_OP_NONE      ? a->at[i][j]
                     : operation == SPARSED_OP_ADJOINT ? conj(a->at[j][i])
                                                       : a->at[j][i];
    return c;
}

static Square times(const Square *a, const Square *b)
{
    Square c = {0};

    for (int k = 0; k < N; k++)
        EACH_ENTRY ()
            c.at[i][j] += a->at[i][k] * b->at[k][j];
    return c;
}

static Square sum(double alpha, const Square *a, double beta, const Square *b)
{
    Square c;

    EACH_ENTRY ()
        c.at[i][j] = alpha * a->at[i][j] + beta * b->at[i][j];
    return c;
}

/* The entries in reverse order, counted from 1. */
static sparsed_matrix upload(sparsed_type type, const Square *dense)
{
    int64_t rows[N * N], cols[N * N], count = 0;
    Packed values;
    sparsed_matrix a;

    EACH_ENTRY () {
        if (dense->at[N - 1 - i][N - 1 - j] == 0)
            continue;
        rows[count] = N - i;
        cols[count] = N - j;
        put(type, &values, count++, dense->at[N - 1 - i][N - 1 - j]);
    }

    sparsed_pattern pattern = {0, N, N, sparsed_i64(rows, count), sparsed_i64(cols, count), 1, NULL, 0};
    OK(sparsed_matrix_from_coo(client, &pattern, sparsed_array_of(type, &values, count), &a));
    return a;
}

/* Reads it in two ranges of rows. */
static bool equals(sparsed_matrix a, Square wanted)
{
    for (int first = 0; first < N; first += 5) {
        sparsed_entries entries;

        OK(sparsed_matrix_read(client, a, first, first ? -1 : 5, &entries));
        for (int64_t row = 0; row < entries.rows; row++) {
            for (int64_t k = entries.row_offsets[row]; k < entries.row_offsets[row + 1]; k++) {
                CHECK(entries.row_indices[k] == first + row);
                wanted.at[first + row][entries.col_indices[k]] -= get(entries.type, entries.values, k);
            }
        }
        sparsed_entries_free(&entries);
    }
    EACH_ENTRY ()
        if (wanted.at[i][j] != 0)
            return false;
    return true;
}

static sparsed_array columns_of(sparsed_type type, const Square *dense, Packed *packed)
{
    EACH_ENTRY ()
        put(type, packed, i + N * j, dense->at[i][j]);
    return sparsed_array_of(type, packed, N * N);
}

static void check_multiplies(sparsed_type type, sparsed_matrix a, const Square *dense)
{
    Square x = sample(type, 4);

    for (int operation = SPARSED_OP_NONE; operation <= SPARSED_OP_ADJOINT; operation++) {
        Square op = turned(dense, (sparsed_operation)operation), product = times(&op, &x),
               wanted = sum(2, &product, -3, dense);
        Packed xs, ys;

        columns_of(type, dense, &ys);
        OK(sparsed_multiply_add(client, sparsed_real(2), (sparsed_operation)operation, a, columns_of(type, &x, &xs),
                                sparsed_real(-3), sparsed_output_of(type, &ys, N * N)));
        EACH_ENTRY ()
            CHECK(get(type, &ys, i + N * j) == wanted.at[i][j]);
    }
}

static void check_combinations(sparsed_type type, sparsed_matrix a, const Square *da)
{
    Square db = sample(type, 2), ab = times(da, &db), bt = turned(&db, SPARSED_OP_TRANSPOSE);
    sparsed_matrix b = upload(type, &db), c, again;
    sparsed_info before, after;

    OK(sparsed_matrix_copy(client, SPARSED_OP_ADJOINT, a, NULL, &c));
    CHECK(equals(c, turned(da, SPARSED_OP_ADJOINT)));
    OK(sparsed_matrix_galerkin(client, a, b, NULL, &c));
    CHECK(equals(c, times(&bt, &ab)));
    OK(sparsed_matrix_sum(client, sparsed_real(2), a, sparsed_real(-1), b, NULL, &c));
    CHECK(equals(c, sum(2, da, -1, &db)));
    OK(sparsed_matrix_product(client, a, b, NULL, &c));
    CHECK(equals(c, ab));

    OK(sparsed_describe(client, c.handle, &before));
    OK(sparsed_matrix_scale(client, b, sparsed_real(3), sparsed_none(), sparsed_none()));
    OK(sparsed_matrix_product(client, a, b, &(sparsed_result_options){.reuse = c}, &again));
    OK(sparsed_describe(client, c.handle, &after));
    CHECK(again.handle.id == c.handle.id && after.pattern_version == before.pattern_version);
    CHECK(equals(c, sum(3, &ab, 0, &ab)));
}

static void check_changes(sparsed_type type, sparsed_matrix a, Square dense)
{
    Packed factors, diagonal;
    double norm, squares = 0;

    for (int i = 0; i < N; i++)
        put(type, &factors, i, 1 + i % 3);
    OK(sparsed_matrix_scale(client, a, sparsed_real(2), sparsed_array_of(type, &factors, N), sparsed_none()));
    OK(sparsed_matrix_shift(client, a, sparsed_real(5)));
    OK(sparsed_matrix_zero_rows(client, a, sparsed_i32((int32_t[]){7, 1}, 2), sparsed_real(4)));
    EACH_ENTRY () {
        dense.at[i][j] = i == 1 || i == 7 ? 4 * (i == j) : 2 * (1 + i % 3) * dense.at[i][j] + 5 * (i == j);
        squares += creal(dense.at[i][j] * conj(dense.at[i][j]));
    }
    CHECK(equals(a, dense));
    OK(sparsed_matrix_diagonal(client, a, sparsed_output_of(type, &diagonal, N)));
    for (int i = 0; i < N; i++)
        CHECK(get(type, &diagonal, i) == dense.at[i][i]);
    OK(sparsed_matrix_norm(client, a, SPARSED_NORM_FROBENIUS, &norm));
    CHECK(fabs(norm - sqrt(squares)) < 1e-5 * norm);
}

static void check_vectors(sparsed_type type, const Square *dx)
{
    Square dy = sample(type, 4), wanted = sum(2, dx, 3, &dy);
    sparsed_vector x, y, copy;
    sparsed_number dots[N];
    double norms[N];
    Packed packed;

    OK(sparsed_vector_from(client, columns_of(type, dx, &packed), N, &x));
    OK(sparsed_vector_from(client, columns_of(type, &dy, &packed), N, &y));
    OK(sparsed_vector_new(client, type, N, N, &copy));
    OK(sparsed_vector_axpby(client, sparsed_real(2), x, sparsed_real(3), y));
    OK(sparsed_vector_copy(client, y, copy));
    OK(sparsed_vector_dot(client, x, copy, dots, N));
    OK(sparsed_vector_norm(client, copy, norms, N));
    OK(sparsed_vector_read(client, copy, 4, sparsed_output_of(type, &packed, N)));
    for (int j = 0; j < N; j++) {
        double complex dot = 0, squares = 0;

        for (int i = 0; i < N; i++) {
            dot += conj(dx->at[i][j]) * wanted.at[i][j];
            squares += conj(wanted.at[i][j]) * wanted.at[i][j];
        }
        CHECK(dots[j].re + dots[j].im * I == dot && fabs(norms[j] - sqrt(creal(squares))) <= 1e-5 * norms[j]);
        CHECK(get(type, &packed, j) == wanted.at[(4 + j) % N][(4 + j) / N]);
    }
}

void test_matrices(sparsed_type type)
{
    Square dense = sample(type, 1);
    sparsed_matrix a = upload(type, &dense);
    sparsed_info info;

    for (int format = SPARSED_FORMAT_CSR; format <= SPARSED_FORMAT_HYB; format++) {
        OK(sparsed_matrix_convert(
            client, a,
            &(sparsed_storage){.format = (sparsed_format)format, .partition = format == SPARSED_FORMAT_HYB}));
        OK(sparsed_describe(client, a.handle, &info));
        CHECK((int)info.format == format && info.type == type && info.rows == N && info.nnz == N * N / 3);
        check_multiplies(type, a, &dense);
    }
    check_combinations(type, a, &dense);
    check_changes(type, a, dense);
    check_vectors(type, &dense);
}

static const int32_t PART_ROWS[] = {0, 8, -1, 8}, PART_COLS[] = {0, 2, 5, 2};

static void check_assembled_vector(void)
{
    const sparsed_pattern rows = {.row_indices = sparsed_i32(PART_ROWS, 4)};
    sparsed_assembly assembly;
    sparsed_vector b;
    double got[N];

    OK(sparsed_assembly_new(client, SPARSED_F64, N, 1, NULL, &assembly));
    for (int32_t part = 0; part < 2; part++)
        OK(sparsed_assembly_add(client, assembly, part, &rows, sparsed_f64((double[]){1, 2, 3, 4}, 4)));
    OK(sparsed_assembly_commit_vector(client, assembly, &b));
    OK(sparsed_vector_update(client, b, sparsed_f64((double[]){10, 20, 30, 40}, 4),
                             &(sparsed_update_options){.part = 1}));
    OK(sparsed_vector_read(client, b, 0, sparsed_f64_out(got, N)));
    CHECK(got[0] == 11 && got[4] == 0 && got[8] == 66);
}

void test_assembly(void)
{
    const sparsed_pattern part = {.row_indices = sparsed_i32(PART_ROWS, 4), .col_indices = sparsed_i32(PART_COLS, 4)};
    const sparsed_pattern mirror = {.row_indices = part.col_indices, .col_indices = part.row_indices};
    const sparsed_array values = sparsed_f64((double[]){1, 2, 3, 4}, 4);
    sparsed_client *other = connect_again();
    sparsed_assembly assembly, theirs;
    sparsed_matrix a;
    sparsed_vector resident;

    OK(sparsed_assembly_new(client, SPARSED_F64, N, N, NULL, &assembly));
    OK(sparsed_name(client, assembly.handle, "joint"));
    OK(sparsed_assembly_open(other, "joint", &theirs));
    OK(sparsed_assembly_add(other, theirs, 7, &part, values));
    sparsed_client_free(other);
    REFUSED(sparsed_assembly_add(client, assembly, 7, &part, values), SPARSED_INVALID, "7");
    REFUSED(sparsed_matrix_open(client, "joint", &a), SPARSED_INVALID, "an assembly");
    OK(sparsed_assembly_add(client, assembly, 2, &part, values));
    OK(sparsed_assembly_commit(client, assembly, &a));
    OK(sparsed_matrix_open(client, "joint", &a));
    CHECK(equals(a, (Square){.at[0][0] = 2, .at[8][2] = 12}));

    OK(sparsed_vector_from(client, sparsed_f64((double[]){10, 20, 30, 40}, 4), 1, &resident));
    OK(sparsed_matrix_update(client, a, sparsed_resident(resident), &(sparsed_update_options){.part = 7}));
    OK(sparsed_matrix_update(client, a, values, &(sparsed_update_options){.part = 2, .add = true}));
    OK(sparsed_matrix_extend(client, a, 3, &mirror, sparsed_resident(resident)));
    CHECK(equals(a, (Square){.at[0][0] = 22, .at[8][2] = 72, .at[2][8] = 60}));
    OK(sparsed_matrix_drop_plan(client, a));
    REFUSED(sparsed_matrix_update(client, a, values, NULL), SPARSED_INVALID, "dropped");
    OK(sparsed_remove(client, "joint"));
    check_assembled_vector();
}
