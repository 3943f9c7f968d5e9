/* Fuzzes the configuration file, and the flags, which are the input's lines. */
#include <stdlib.h>
#include <string.h>

#include "daemon/base/config.h"
#include "tests/fuzz/fuzz.h"

enum {
    MOST_FLAGS = 64
};

const InputShape input_shape = {0};

static void conclude(Config *config, Status status, const Error *err)
{
    require_clean_outcome(status, err);
    REQUIRE(config->lease >= 0.1 && config->keep_results >= 0.1 && config->save_interval >= 0);
    REQUIRE(config->queue_limit > 0 && config->running_jobs > 0 && config->max_clients > 0);
    REQUIRE(config->memory_limit >= 0 && config->socket_mode >= 0 && config->socket_mode <= 0777);
    REQUIRE(config_quota(config, "ada") < (size_t)1 << 62);
    config_free(config);
}

/* Leaves out --config and its abbreviations, which would read this machine's files. */
static void parse_as_flags(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size), *rest = text, *flags[MOST_FLAGS + 1] = {"sparsed"};
    int count = 1;
    Config config;
    Error err;

    REQUIRE(text);
    while (count < MOST_FLAGS && (flags[count] = strsep(&rest, "\n")))
        count += strncmp(flags[count], "--conf", strlen("--conf")) != 0;
    flags[count] = NULL;
    config_init(&config);
    conclude(&config, config_parse_arguments(&config, count, flags, &err), &err);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Config config;
    Error err;
    char *text = calloc(size + 1, 1);

    REQUIRE(text);
    if (size)
        memcpy(text, data, size);
    config_init(&config);
    conclude(&config, config_parse_text(&config, "fuzz", text, size, &err), &err);
    free(text);
    parse_as_flags(data, size);
    return 0;
}
