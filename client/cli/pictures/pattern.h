/* A picture of where a matrix has its entries. */
#ifndef CLIENT_CLI_PICTURES_PATTERN_H
#define CLIENT_CLI_PICTURES_PATTERN_H

#include "proto/types.h"

typedef struct Pattern Pattern;

Status pattern_create(int64_t rows, int64_t cols, Pattern **out, Error *err);
void pattern_destroy(Pattern *pattern);

void pattern_mark(Pattern *pattern, int64_t row, int64_t col);

void pattern_print(const Pattern *pattern, FILE *out);
Status pattern_write_svg(const Pattern *pattern, const char *title, const char *path, Error *err);

#endif
