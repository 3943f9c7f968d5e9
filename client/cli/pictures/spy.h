/* A picture of where a matrix has its entries. */
#ifndef CLIENT_CLI_PICTURES_SPY_H
#define CLIENT_CLI_PICTURES_SPY_H

#include "proto/types.h"

typedef struct SpyPicture SpyPicture;

Status spy_create(int64_t rows, int64_t cols, SpyPicture **out, Error *err);
void spy_destroy(SpyPicture *picture);

void spy_mark(SpyPicture *picture, int64_t row, int64_t col);

void spy_print(const SpyPicture *picture, FILE *out);
Status spy_write_svg(const SpyPicture *picture, const char *title, const char *path, Error *err);

#endif
