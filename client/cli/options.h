/* The options of sparsectl, and a command line that has been checked against them. */
#ifndef CLIENT_CLI_OPTIONS_H
#define CLIENT_CLI_OPTIONS_H

#include "proto/types.h"

typedef enum {
    OPTION_RHS,
    OPTION_X0,
    OPTION_VALUES,
    OPTION_X,
    OPTION_Y,
    OPTION_OUT,
    OPTION_NAME,
    OPTION_BEST,
    OPTION_OP,
    OPTION_ALPHA,
    OPTION_BETA,
    OPTION_METHOD,
    OPTION_PC,
    OPTION_RTOL,
    OPTION_ATOL,
    OPTION_MAX_ITER,
    OPTION_PARAM,
    OPTION_SOLVES,
    OPTION_NULL_SPACE,
    OPTION_NEAR_NULL,
    OPTION_COORDINATES,
    OPTION_FIELDS,
    OPTION_BLOCK_SIZE,
    OPTION_KEEP_PC,
    OPTION_DEADLINE,
    OPTION_JOB_KEY,
    OPTION_PLOT,
    OPTION_SVG,
    OPTION_FORGET,
    OPTION_ADD,
    OPTION_VECTOR,
    OPTION_ROWS,
    OPTION_SCALE,
    OPTION_LEFT,
    OPTION_RIGHT,
    OPTION_SHIFT,
    OPTION_ZERO_ROWS,
    OPTION_DIAGONAL,
    OPTION_DROP_PLAN,
    OPTION_WITHDRAW,
    OPTION_ADMIN,
    OPTION_TYPE,
    OPTION_FORMAT,
    OPTION_SLICE_HEIGHT,
    OPTION_SORT_WINDOW,
    OPTION_VENDOR,
    OPTION_PARTITION,
    OPTION_DECIMAL,
    OPTION_COLUMN,
    OPTION_INDEX_BASE,
    OPTION_PETSC_SCALAR,
    OPTION_JSON,
    OPTION_ENDPOINT,
    OPTION_KEY_FILE,
    OPTION_TIMEOUT,
    OPTION_WAIT,
    OPTION_DURABLE,
    OPTION_SCRATCH,
    OPTION_BACKEND,
    OPTION_RANKS,
    OPTION_HELP,
    OPTION_COUNT,
} OptionId;

typedef uint64_t OptionSet;
_Static_assert(OPTION_COUNT <= 64, "an OptionSet has one bit for each option");

/* One option, and a run of them in the order above. */
#define ONE(name) ((OptionSet)1 << OPTION_##name)
#define RUN(first, last) (2 * ONE(last) - ONE(first))
#define COMMON_OPTIONS RUN(JSON, HELP)

typedef enum {
    VALUE_NONE,
    VALUE_TEXT,
    VALUE_LIST,   /* may be repeated; the values are joined with commas */
    VALUE_CHOICE, /* one of the words between the bars of `value` */
    VALUE_COUNT,  /* a whole number from 1 */
    VALUE_SIZE,   /* a real number from 0 */
    VALUE_SCALAR, /* a real or complex number */
} ValueKind;

typedef struct {
    const char *name;
    ValueKind kind;
    const char *value; /* what help calls it; completion offers the words between its bars */
    const char *help;
} Option;

enum {
    OPERAND_LIMIT = 2,
    LIST_SIZE = 1024,
};

typedef struct {
    const char *operands[OPERAND_LIMIT];
    int operand_count;
    const char *text[OPTION_COUNT]; /* NULL if not given */
    Number number[OPTION_COUNT];    /* the value, a choice's position, or 1 for a flag; 0 if not given */
    char list[LIST_SIZE];
} Arguments;

extern const Option option_table[OPTION_COUNT];

/* Reads `words` from the second on, once in a process. It goes on after a mistake, so that --json counts even then. */
Status arguments_parse(const char *command, OptionSet allowed, int count, char **words, Arguments *out, Error *err);

#endif
