/* Eigenvalues of small symmetric matrices on the host, by Jacobi's rotations. */
#include "dist/precond/amg/eigen.h"

#include <math.h>

static void rotate(double *x, double *y, double cosine, double sine)
{
    double old = *x;

    *x = cosine * old - sine * *y;
    *y = sine * old + cosine * *y;
}

/* False if entry (p, q) is negligible already. */
static bool annihilate(Small *a, Small *vectors, int p, int q)
{
    if (!(fabs(a->at[p][q]) > 1e-16 * sqrt(fabs(a->at[p][p] * a->at[q][q]))))
        return false;

    double ratio = (a->at[q][q] - a->at[p][p]) / (2 * a->at[p][q]);
    double tangent = copysign(1, ratio) / (fabs(ratio) + hypot(1, ratio));
    double cosine = 1 / hypot(1, tangent), sine = tangent * cosine;

    for (int k = 0; k < a->size; k++)
        rotate(&a->at[k][p], &a->at[k][q], cosine, sine);
    for (int k = 0; k < a->size; k++) {
        rotate(&a->at[p][k], &a->at[q][k], cosine, sine);
        rotate(&vectors->at[p][k], &vectors->at[q][k], cosine, sine);
    }
    a->at[p][q] = a->at[q][p] = 0;
    return true;
}

void small_eigenpairs(Small a, double *values, Small *vectors)
{
    Small unsorted = {.size = a.size};
    bool turned = true, taken[SMALL_SIZE] = {false};

    for (int i = 0; i < a.size; i++)
        unsorted.at[i][i] = 1;
    for (int sweep = 0; sweep < 30 && turned; sweep++) {
        turned = false;
        for (int p = 0; p < a.size; p++)
            for (int q = p + 1; q < a.size; q++)
                turned |= annihilate(&a, &unsorted, p, q);
    }
    vectors->size = a.size;
    for (int i = 0; i < a.size; i++) {
        int least = -1;

        for (int j = 0; j < a.size; j++)
            least = !taken[j] && (least < 0 || a.at[j][j] < a.at[least][least]) ? j : least;
        taken[least] = true;
        values[i] = a.at[least][least];
        for (int k = 0; k < a.size; k++)
            vectors->at[i][k] = unsorted.at[least][k];
    }
}

/* Rows that are orthonormal in b's inner product. Returns their number. */
static int whiten(Small b, Small *rows)
{
    double scale[SMALL_SIZE], values[SMALL_SIZE];
    Small vectors;
    int count = 0;

    for (int i = 0; i < b.size; i++)
        scale[i] = b.at[i][i] > 0 ? 1 / sqrt(b.at[i][i]) : 0;
    for (int i = 0; i < b.size; i++)
        for (int j = 0; j < b.size; j++)
            b.at[i][j] *= scale[i] * scale[j];
    small_eigenpairs(b, values, &vectors);
    for (int i = 0; i < b.size; i++) {
        if (!(values[i] > 1e-11))
            continue;
        for (int k = 0; k < b.size; k++)
            rows->at[count][k] = vectors.at[i][k] * scale[k] / sqrt(values[i]);
        count++;
    }
    return count;
}

int small_pencil(const Small *a, const Small *b, double *values, Small *vectors)
{
    Small rows = {0}, turned;
    Small reduced = {.size = whiten(*b, &rows)};

    for (int i = 0; i < reduced.size; i++) {
        for (int k = 0; k < a->size; k++) {
            double product = 0;

            for (int l = 0; l < a->size; l++)
                product += a->at[k][l] * rows.at[i][l];
            for (int j = 0; j <= i; j++)
                reduced.at[j][i] = reduced.at[i][j] += rows.at[j][k] * product;
        }
    }
    small_eigenpairs(reduced, values, &turned);
    *vectors = (Small){.size = a->size};
    for (int i = 0; i < reduced.size; i++)
        for (int j = 0; j < reduced.size; j++)
            for (int k = 0; k < a->size; k++)
                vectors->at[i][k] += turned.at[i][j] * rows.at[j][k];
    return reduced.size;
}
