/* Lists the options, and parses a command line. */
#include "client/cli/options.h"

#include <getopt.h>
#include <math.h>
#include <string.h>

#include "client/cli/files/input/text.h"

/* What getopt_long() returns for an operand, and for the first option of the table. */
enum {
    CODE_OPERAND = 1,
    CODE_FIRST_OPTION = 256,
};

const Option option_table[OPTION_COUNT] = {
    [OPTION_RHS] = {"rhs", VALUE_TEXT, "VECTOR", "b, of one or more columns (default: all ones)"},
    [OPTION_X0] = {"x0", VALUE_TEXT, "VECTOR", "the initial guess (default: zeros)"},
    [OPTION_VALUES] = {"values", VALUE_TEXT, "FILE",
                       "values for this solve alone: as for update, or k columns of them"},
    [OPTION_X] = {"x", VALUE_TEXT, "VECTOR", "x, of one or more columns"},
    [OPTION_Y] = {"y", VALUE_TEXT, "VECTOR", "y, to which the product is added"},
    [OPTION_OUT] = {"out", VALUE_TEXT, "FILE", "where to write the result: Matrix Market, .npy, .npz or .csv"},
    [OPTION_NAME] = {"name", VALUE_TEXT, "NAME", "keep the result in the daemon under this name"},
    [OPTION_BEST] = {"best", VALUE_TEXT, "FILE", "where to write the best iterate if the solve fails"},
    [OPTION_OP] = {"op", VALUE_CHOICE, "n|t|h", "use the matrix, its transpose or its conjugate transpose"},
    [OPTION_ALPHA] = {"alpha", VALUE_SCALAR, "NUMBER", "the factor of the first term (default: 1)"},
    [OPTION_BETA] = {"beta", VALUE_SCALAR, "NUMBER", "the factor of the second term (default: 1)"},
    [OPTION_METHOD] = {"method", VALUE_TEXT, "auto|cg|minres|gmres|fgmres|bicg|bicgstab|lsqr|direct", "the method"},
    [OPTION_PC] = {"pc", VALUE_TEXT, "auto|none|jacobi|ilu0|ic0|ilut|amg|...", "the preconditioner"},
    [OPTION_RTOL] = {"rtol", VALUE_SIZE, "X", "stop at |b - Ax| <= X |b| (default: once the error in x is small)"},
    [OPTION_ATOL] = {"atol", VALUE_SIZE, "X", "stop at |b - Ax| <= X"},
    [OPTION_MAX_ITER] = {"max-iter", VALUE_COUNT, "N", "give up after N iterations"},
    [OPTION_PARAM] = {"param", VALUE_LIST, "KEY=VALUE", "tune the solver, as in restart=50; may be repeated"},
    [OPTION_SOLVES] = {"solves", VALUE_COUNT, "N", "the loads expected on this matrix, which auto plans for"},
    [OPTION_NULL_SPACE] = {"null-space", VALUE_TEXT, "VECTOR", "columns that span the null space, or 'constant'"},
    [OPTION_NEAR_NULL] = {"near-null", VALUE_TEXT, "VECTOR", "multigrid: columns on which the matrix is small"},
    [OPTION_COORDINATES] = {"coordinates", VALUE_TEXT, "VECTOR", "multigrid: a row for each node, with its position"},
    [OPTION_FIELDS] = {"fields", VALUE_TEXT, "VECTOR", "--pc split: the field of each row, as 0, 1, ..."},
    [OPTION_BLOCK_SIZE] = {"block-size", VALUE_COUNT, "N", "the unknowns at each node"},
    [OPTION_KEEP_PC] = {"keep-pc", VALUE_NONE, "", "after an update, go on with the old preconditioner"},
    [OPTION_DEADLINE] = {"deadline", VALUE_SIZE, "SECONDS", "give up after this long"},
    [OPTION_JOB_KEY] = {"key", VALUE_TEXT, "KEY", "with the same inputs, the same key gives the same job"},
    [OPTION_PLOT] = {"plot", VALUE_NONE, "", "draw the convergence in the terminal"},
    [OPTION_SVG] = {"svg", VALUE_TEXT, "FILE", "write the picture as SVG"},
    [OPTION_FORGET] = {"forget", VALUE_NONE, "", "then drop the job, its result and its key"},
    [OPTION_ADD] = {"add", VALUE_NONE, "", "add to the present values"},
    [OPTION_VECTOR] = {"vector", VALUE_NONE, "", "the file holds vectors, not a matrix"},
    [OPTION_ROWS] = {"rows", VALUE_TEXT, "FIRST:LAST", "only these rows of a matrix, counted from 1"},
    [OPTION_SCALE] = {"scale", VALUE_SCALAR, "NUMBER", "multiply every entry by this"},
    [OPTION_LEFT] = {"left", VALUE_TEXT, "VECTOR", "scale the rows by these"},
    [OPTION_RIGHT] = {"right", VALUE_TEXT, "VECTOR", "scale the columns by these"},
    [OPTION_SHIFT] = {"shift", VALUE_SCALAR, "NUMBER", "add this to the diagonal"},
    [OPTION_ZERO_ROWS] = {"zero-rows", VALUE_TEXT, "FILE", "zero the rows that it lists, counted from 1"},
    [OPTION_DIAGONAL] = {"diagonal", VALUE_SCALAR, "NUMBER", "the diagonal of the zeroed rows (default: 1)"},
    [OPTION_DROP_PLAN] = {"drop-plan", VALUE_NONE, "", "free the memory that update needs"},
    [OPTION_WITHDRAW] = {"withdraw", VALUE_NONE, "", "take the access back"},
    [OPTION_ADMIN] = {"admin", VALUE_NONE, "", "make the key an administrator's"},
    [OPTION_TYPE] = {"type", VALUE_CHOICE, "f64|f32|c128|c64", "the scalar type (default: f64, or c128 if complex)"},
    [OPTION_FORMAT] = {"format", VALUE_CHOICE, "auto|csr|sell|hll|ell|hyb", "how the daemon stores the matrix"},
    [OPTION_SLICE_HEIGHT] = {"slice-height", VALUE_COUNT, "N", "SELL's slice height, or HLL's hack"},
    [OPTION_SORT_WINDOW] = {"sort-window", VALUE_COUNT, "N", "SELL: sort rows by length in windows of N"},
    [OPTION_VENDOR] = {"vendor", VALUE_NONE, "", "CSR: multiply with the GPU vendor's kernel"},
    [OPTION_PARTITION] = {"partition", VALUE_NONE, "", "distribute the rows with METIS"},
    [OPTION_DECIMAL] = {"decimal", VALUE_CHOICE, "auto|point|comma", "what marks decimals in text files"},
    [OPTION_COLUMN] = {"column", VALUE_TEXT, "NAME", "the columns of a table to read: names, or numbers from 1"},
    [OPTION_INDEX_BASE] = {"index-base", VALUE_CHOICE, "0|1", "what the indices of triplets count from"},
    [OPTION_PETSC_SCALAR] = {"petsc-scalar", VALUE_CHOICE, "f64|f32|c128|c64", "the scalar type in PETSc files"},
    [OPTION_JSON] = {"json", VALUE_NONE, "", "print one JSON object"},
    [OPTION_ENDPOINT] = {"endpoint", VALUE_TEXT, "E",
                         "ipc://, tcp:// or a connection file (default: $SPARSED_ENDPOINT)"},
    [OPTION_KEY_FILE] = {"key-file", VALUE_TEXT, "FILE", "your key, made by keygen (default: $SPARSED_KEY_FILE)"},
    [OPTION_TIMEOUT] = {"timeout", VALUE_SIZE, "SECONDS", "the silence after which the daemon counts as gone"},
    [OPTION_WAIT] = {"wait", VALUE_SIZE, "SECONDS", "wait this long for a daemon that is starting or restarting"},
    [OPTION_DURABLE] = {"durable", VALUE_NONE, "", "refuse to use a daemon that has no state directory"},
    [OPTION_SCRATCH] = {"scratch", VALUE_NONE, "", "do not wait for a change to be on disk"},
    [OPTION_BACKEND] = {"backend", VALUE_TEXT, "auto|hip|cuda|cpu", "of a private daemon (default: $SPARSED_BACKEND)"},
    [OPTION_RANKS] = {"ranks", VALUE_COUNT, "N", "of a private daemon; every matrix is spread over all"},
    [OPTION_HELP] = {"help", VALUE_NONE, "", "describe the command"},
};

static Status parse_choice(const Option *option, const char *text, Number *number, Error *err)
{
    const char *choice = option->value;

    for (int position = 0; *choice; position++) {
        size_t length = strcspn(choice, "|");

        number->re = position;
        if (length == strlen(text) && !strncmp(choice, text, length))
            return STATUS_OK;
        choice += length + (choice[length] != '\0');
    }
    return fail(err, STATUS_INVALID, "--%s takes %s, not '%.60s'", option->name, option->value, text);
}

static Status parse_number(const Option *option, const char *text, Number *number, Error *err)
{
    char copy[128] = "";
    Span word = {copy, copy + snprintf(copy, sizeof copy, "%.100s", text)};
    bool is_number = parse_complex(word, '.', number) && isfinite(number->re) && isfinite(number->im);
    double real = is_number && number->im == 0 ? number->re : -1;

    if (option->kind == VALUE_COUNT && (real < 1 || real > INT32_MAX || real != floor(real)))
        return fail(err, STATUS_INVALID, "--%s takes a whole number from 1 to %d, not '%s'", option->name, INT32_MAX,
                    copy);
    if (option->kind == VALUE_SIZE && real < 0)
        return fail(err, STATUS_INVALID, "--%s takes a number that is not negative, not '%s'", option->name, copy);
    if (!is_number)
        return fail(err, STATUS_INVALID, "--%s takes a number such as 2.5 or 1-2j, not '%s'", option->name, copy);
    return STATUS_OK;
}

static Status take_value(OptionId id, const char *text, Arguments *out, Error *err)
{
    const Option *option = &option_table[id];
    size_t used = strlen(out->list);

    out->text[id] = text;
    switch (option->kind) {
    case VALUE_NONE:
    case VALUE_TEXT:
        out->number[id].re = 1;
        return STATUS_OK;
    case VALUE_LIST:
        if (used + strlen(text) + 2 > sizeof out->list)
            return fail(err, STATUS_INVALID, "the values of --%s are longer than %d bytes", option->name, LIST_SIZE);
        snprintf(out->list + used, sizeof out->list - used, "%s%s", used ? "," : "", text);
        out->text[id] = out->list;
        return STATUS_OK;
    case VALUE_CHOICE:
        return parse_choice(option, text, &out->number[id], err);
    default:
        return parse_number(option, text, &out->number[id], err);
    }
}

/* Takes what getopt_long() made of `word`. It would also accept a prefix of a name, whose meaning a later option could
 * change, and would take the next option for a value; both are refused. */
static Status take_option(const char *command, OptionSet allowed, const char *word, int code, Arguments *out,
                          Error *err)
{
    int length = (int)strcspn(word, "="), matched = code == '?' || code == ':' ? optopt : code;
    OptionId id = matched >= CODE_FIRST_OPTION ? (OptionId)(matched - CODE_FIRST_OPTION) : OPTION_COUNT;
    bool took_an_option = optarg && !word[length] && !strncmp(optarg, "--", 2);

    optind -= took_an_option;
    if (code == 'h')
        return take_value(OPTION_HELP, "", out, err);
    if (id == OPTION_COUNT || !(allowed >> id & 1) || (size_t)length != strlen("--") + strlen(option_table[id].name))
        return fail(err, STATUS_INVALID, "%s has no option %.*s; see 'sparsectl %s --help'", command, length, word,
                    command);
    if (code == '?')
        return fail(err, STATUS_INVALID, "%.*s takes no value", length, word);
    if (code == ':' || took_an_option)
        return fail(err, STATUS_INVALID, "%s needs a value: %s %s", word, word, option_table[id].value);
    return take_value(id, optarg ? optarg : "", out, err);
}

static void take_operand(const char *word, Arguments *out)
{
    if (out->operand_count++ < OPERAND_LIMIT)
        out->operands[out->operand_count - 1] = word;
}

/* -h is the only short option. Any other word with one dash is an operand, as a key or a file's name may start so. */
static int next_code(int count, char **words, const struct option *table)
{
    const char *word = words[optind];

    if (word[0] != '-' || word[1] == '-' || !strcmp(word, "-h"))
        return getopt_long(count, words, "-:h", table, NULL);
    optind++;
    return CODE_OPERAND;
}

Status arguments_parse(const char *command, OptionSet allowed, int count, char **words, Arguments *out, Error *err)
{
    struct option table[OPTION_COUNT + 1] = {0};
    Status first = STATUS_OK;
    Error later;

    for (OptionId id = 0; id < OPTION_COUNT; id++)
        table[id] = (struct option){.name = option_table[id].name,
                                    .has_arg = option_table[id].kind == VALUE_NONE ? no_argument : required_argument,
                                    .val = CODE_FIRST_OPTION + (int)id};
    while (optind < count) {
        const char *word = words[optind];
        int code = next_code(count, words, table);

        if (code == -1)
            break;
        if (code == CODE_OPERAND)
            take_operand(word, out);
        else if (take_option(command, allowed, word, code, out, first == STATUS_OK ? err : &later) != STATUS_OK)
            first = STATUS_INVALID;
    }
    while (optind < count)
        take_operand(words[optind++], out);
    return first;
}
