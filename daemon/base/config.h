/* The daemon's settings, from its flags and its configuration file. */
#ifndef DAEMON_BASE_CONFIG_H
#define DAEMON_BASE_CONFIG_H

#include "rpc/wire.h"

typedef struct Word {
    struct Word *next;
    const char *text;
} Word;

/* Paths are NULL where they are not given. */
typedef struct {
    Arena arena;
    Word *listen, *administrators, *quotas;
    const char *backend, *state_dir, *connection_file, *keys, *key_file, *log_file, *log_format, *log_level;
    const char *metrics_file;
    int64_t memory_limit, min_rows_per_rank, socket_mode, queue_limit, running_jobs, max_clients, exit_with;
    int64_t data_port, shipment_size;
    double save_interval, lease, keep_results, restart_seconds, stuck_seconds, slice_seconds;
    bool stage_halos, insecure_loopback, help, version;
} Config;

void config_init(Config *config);
void config_free(Config *config);

/* Reads lines of `name = value`: `size` bytes with a zero after them. `source` names the text in messages. */
Status config_parse_text(Config *config, const char *source, const char *text, size_t size, Error *err);
/* Reads the file that --config names, and then the flags, which override it. The last of a repeated flag wins. */
Status config_parse_arguments(Config *config, int argc, char **argv, Error *err);
void config_print_help(FILE *out);

/* A tenant's quota in bytes on each rank, or zero for none. */
size_t config_quota(const Config *config, const char *tenant);

/* The least that clients should send straight to its owners, or zero if all goes through rank 0. */
size_t config_shipment_bytes(const Config *config, int ranks);

#endif
