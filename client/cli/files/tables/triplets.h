/* A sparse matrix as a table with a row, a column and a value in each line. */
#ifndef CLIENT_CLI_FILES_TABLES_TRIPLETS_H
#define CLIENT_CLI_FILES_TABLES_TRIPLETS_H

#include "client/cli/files/tables/table.h"

/* A matrix must be triplets. Where vectors would do too, the header or the numbers have to suggest it. */
bool table_holds_triplets(const Table *table);

Status triplets_read(Table *table, Contents *out);

#endif
