/* sparsed: starts the ranks, the state and the network thread, serves until told to stop, and stops them again. */
#include <malloc.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "daemon/front/front.h"
#include "daemon/front/porter.h"
#include "daemon/front/private.h"
#include "daemon/ranks/scheduler.h"
#include "daemon/state/discards.h"
#include "daemon/state/restore.h"
#include "dist/comm/world.h"

enum {
    EXIT_BAD_USAGE = 2,
    LONGEST_REST_SECONDS = 3600,
    KEPT_PARTS = 128,
    LEAST_MAPPED_BYTES = 128 << 10,
};

static Front *_Atomic signalled_front;
static atomic_uint early_signals;

/* Every rank gets the launcher's signals, and only rank 0 acts on them. */
static void on_signal(int number)
{
    Front *front = signalled_front;

    if (front)
        front_signal(front, number);
    else
        early_signals |= 1U << number;
}

static void catch_signals(Front *front)
{
    static const int numbers[] = {SIGTERM, SIGINT, SIGUSR1, SIGHUP};
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};

    signalled_front = front;
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        sigaction(numbers[i], &action, NULL);
        if (front && early_signals & 1U << numbers[i])
            front_signal(front, numbers[i]);
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

/* Each connection takes a descriptor. */
static void raise_file_limit(void)
{
    struct rlimit limit;

    if (!getrlimit(RLIMIT_NOFILE, &limit)) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

/* Frames come and go by the megabyte. Returning each to the system would cost a page fault for every 4 KiB received.
 * But what malloc() keeps for each thread must stay a small part of the budget. */
static void keep_frame_memory(Device *device)
{
#ifdef M_TRIM_THRESHOLD
    double kept = (double)device_charge(device, MEMORY_HOST).budget->limit / KEPT_PARTS;

    mallopt(M_MMAP_THRESHOLD, (int)fmin(2 * WIRE_FRAME_BYTES, fmax(kept / 2, LEAST_MAPPED_BYTES)));
    mallopt(M_TRIM_THRESHOLD, (int)fmin(WIRE_WINDOW_BYTES, fmax(kept, 2 * LEAST_MAPPED_BYTES)));
#endif
}

static void notify_systemd(const char *text)
{
    const char *path = getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    if (!path || !path[0] || strlen(path) >= sizeof address.sun_path)
        return;
    memcpy(address.sun_path, path, strlen(path));
    if (path[0] == '@')
        address.sun_path[0] = '\0';

    int sender = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (sender < 0)
        return;
    sendto(sender, text, strlen(text), MSG_DONTWAIT, (struct sockaddr *)&address,
           (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(path)));
    close(sender);
}

static Status lead(Replica *replica, Orders *orders, Error *err)
{
    const Device *device = replica->group->device;
    Scheduler scheduler;

    if (scheduler_open(&scheduler, orders, err) != STATUS_OK) {
        orders_give(orders, &(Order){.kind = ORDER_EXIT, .place = replica_everywhere(replica)}, NULL);
        return err->status;
    }
    log_event(replica->log, LOG_INFO, "sparsed %s is ready on %d rank%s, with the %s back end on %s: %s",
              SPARSED_VERSION, replica->group->size, replica->group->size > 1 ? "s" : "", device_backend_name(device),
              device->description, device->reason);
    if (replica->group->size > 1 && !device_is_host(device))
        log_event(replica->log, LOG_INFO, "halos are %s", replica->group->halo_route);
    if (device->is_fallback)
        log_event(replica->log, LOG_ERROR, "running on the CPU, because %s", device->reason);
    notify_systemd("READY=1");
    while (!scheduler.queue.stopping)
        scheduler_step(&scheduler, LONGEST_REST_SECONDS);
    notify_systemd("STOPPING=1");
    log_event(replica->log, LOG_INFO, "stopping");
    discards_log(replica);
    return scheduler_finish(&scheduler, err);
}

/* Collective. Clients can connect while the state is restored; their requests wait. */
static Status serve(Replica *replica, const PrivateFolder *folder, Porter **porter, Error *err)
{
    bool is_root = replica->group->rank == 0;
    Front *front = NULL;
    Orders *orders = NULL;
    Status status = orders_open(replica, &orders, err);

    if (status == STATUS_OK)
        status = replica_open_directory(replica, err);
    if (status == STATUS_OK && is_root)
        status = front_open(replica->config, replica->log, replica->channel, replica->instance, &front, err);
    status = comm_agree(replica->group, status, err);
    if (status == STATUS_OK)
        status = porter_open(replica, front ? front_listening(front) : NULL, porter, err);
    catch_signals(status == STATUS_OK ? front : NULL);
    if (status == STATUS_OK)
        private_announce(folder);
    if (status == STATUS_OK)
        status = restore_state(replica, err);

    bool serves = status == STATUS_OK;
    if (serves && is_root)
        status = lead(replica, orders, err);
    else if (serves)
        orders_follow(orders);
    if (serves)
        replica_census(replica); /* for the log's last word on each tenant */
    signalled_front = NULL;
    orders_close(orders);
    replica_close_directory(replica);
    front_close(front);
    return status;
}

static int exit_status(Status status, const Error *err, bool speaks)
{
    if (status != STATUS_OK && speaks)
        fprintf(stderr, "sparsed: %s\n", err->message);
    return status == STATUS_OK                                        ? EXIT_SUCCESS
           : status == STATUS_INVALID || status == STATUS_UNSUPPORTED ? EXIT_BAD_USAGE
                                                                      : EXIT_FAILURE;
}

static int run(Config *config)
{
    WorldOptions options = {config->backend, (size_t)config->memory_limit, config->min_rows_per_rank,
                            config->stage_halos};
    Group *group;
    Replica *replica = NULL;
    Porter *porter = NULL;
    Log log = {0};
    PrivateFolder folder = {0};
    Error err;
    bool is_root;
    Status status = world_start(&options, &group, &is_root, &err);

    if (status != STATUS_OK)
        return exit_status(status, &err, is_root);
    catch_signals(NULL);
    raise_file_limit();
    keep_frame_memory(group->device);
    status = comm_agree(group, is_root ? log_open(&log, config, &err) : STATUS_OK, &err);
    if (status == STATUS_OK)
        status = comm_agree(group, is_root ? private_open(&folder, config, &err) : STATUS_OK, &err);
    if (status == STATUS_OK)
        status = replica_create(group, config, &log, &replica, &err);
    if (status == STATUS_OK)
        status = serve(replica, &folder, &porter, &err);

    int code = exit_status(status, &err, is_root);
    replica_destroy(replica);
    porter_close(porter);
    private_close(&folder);
    log_close(&log);
    world_stop(group, code);
    return code;
}

int main(int argc, char **argv)
{
    Config config;
    Error err;

    if (argc > 1 && !strcmp(argv[1], "--private"))
        return exit_status(private_launch(argv + 2, &err), &err, true);
    config_init(&config);

    int code = exit_status(config_parse_arguments(&config, argc, argv, &err), &err, true);
    if (!code && config.help) {
        config_print_help(stdout);
        private_print_help(stdout);
    } else if (!code && config.version) {
        puts("sparsed " SPARSED_VERSION);
    } else if (!code) {
        code = run(&config);
    }
    config_free(&config);
    return code;
}
