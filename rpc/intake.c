/* A table of connections, by their file descriptors. */
#include "rpc/intake.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SMALL_BYTES = 2 * WIRE_HEADER_BYTES, /* a connection that holds no more is never held up */
    FRAMING_BYTES = 64,                  /* above what ZeroMQ and CURVE add to a frame */
    STRIDE_BYTES = 2 * SMALL_BYTES,      /* what a finisher may read for each pass of the server */
    HANDSHAKE_BYTES = 1024,
    PAUSE_NANOSECONDS = 100000,
    NOBODY = -1,
};

static const double OVERSIZE_SECONDS = 0.1, STALLED_SECONDS = 2;

struct Inflow {
    Meter *queued;
    size_t arriving, limit;
    int finisher;    /* the connection that may finish its message in spite of the limit */
    size_t stride;   /* what is left of the finisher's */
    uint64_t passes; /* the intake's, at the finisher's last read */
};

typedef struct {
    Connection connection;
    Inflow *inflow;
    size_t held;
    double last_read;
    uint64_t drains, reads; /* the intake's, at its last read and when it was last held up */
} Entry;

static struct {
    pthread_mutex_t lock;
    bool has_started;
    Entry *entries;
    int count, cuts, bell;
    uint64_t drains, passes, reads;
    Inflow strangers;
} intake = {.lock = PTHREAD_MUTEX_INITIALIZER, .strangers = {.limit = SIZE_MAX, .finisher = NOBODY}};

static Connection connection_of(int file)
{
    struct stat about;

    return (Connection){file, fstat(file, &about) ? 0 : about.st_ino};
}

bool connection_is_open(Connection connection)
{
    return connection.inode && connection_of(connection.file).inode == connection.inode;
}

bool connection_is_alive(Connection connection, double seconds)
{
    struct tcp_info tcp;
    socklen_t size = sizeof tcp;
    bool is_tcp = !getsockopt(connection.file, IPPROTO_TCP, TCP_INFO, &tcp, &size);
    bool is_ignored = is_tcp && (tcp.tcpi_retransmits > 1 || tcp.tcpi_probes > 1);

    return connection_is_open(connection) && !(is_ignored && tcp.tcpi_last_ack_recv > 1e3 * seconds);
}

static Entry *entry_of(int file)
{
    return file >= 0 && file < intake.count && intake.entries[file].inflow ? &intake.entries[file] : NULL;
}

static void let_go(Entry *entry, size_t bytes)
{
    bytes = bytes < entry->held ? bytes : entry->held;
    entry->held -= bytes;
    entry->inflow->arriving -= bytes;
    if (entry->inflow->finisher == entry->connection.file)
        entry->inflow->finisher = NOBODY;
}

static void forget(Entry *entry)
{
    if (entry)
        let_go(entry, SIZE_MAX);
    if (entry)
        *entry = (Entry){0};
}

static void move(Entry *entry, Inflow *inflow)
{
    size_t held = entry->held;

    let_go(entry, held);
    entry->inflow = inflow;
    inflow->arriving += entry->held = held;
}

static bool watch(int file)
{
    if (file >= intake.count) {
        Entry *entries = realloc(intake.entries, 2 * ((size_t)file + 1) * sizeof *entries);

        if (!entries)
            return false;
        memset(entries + intake.count, 0, (2 * ((size_t)file + 1) - (size_t)intake.count) * sizeof *entries);
        intake.entries = entries;
        intake.count = 2 * (file + 1);
    }
    forget(entry_of(file));
    intake.entries[file] = (Entry){.connection = connection_of(file), .inflow = &intake.strangers};
    return true;
}

/* ZeroMQ takes this for a peer that has left, and drops the unfinished message. */
static void cut_off(Entry *entry)
{
    shutdown(entry->connection.file, SHUT_RDWR);
    intake.cuts++;
}

static bool queue_has_room(const Inflow *inflow)
{
    return (size_t)meter_bytes(inflow->queued) <= inflow->limit;
}

static bool may_finish(Entry *entry, double now)
{
    Inflow *inflow = entry->inflow;
    Entry *finisher = entry_of(inflow->finisher);

    if (!finisher && queue_has_room(inflow)) {
        inflow->finisher = entry->connection.file;
        inflow->stride = STRIDE_BYTES;
        entry->last_read = now;
    } else if (finisher && finisher != entry && now - finisher->last_read > STALLED_SECONDS) {
        cut_off(finisher);
        forget(finisher);
    }
    return inflow->finisher == entry->connection.file;
}

/* One read can take megabytes from a sender that keeps up with it, so each is given its most. */
static int allow(size_t *size, size_t most)
{
    *size = *size < most ? *size : most;
    return most ? 0 : EAGAIN;
}

/* Only the server can tell where a message ends. A finisher that ran ahead of it would be left holding much of its next
 * message, and so would each one after it. So it reads a stride at a time, and then calls for a pass. */
static size_t stride_left(Entry *entry, double now)
{
    Inflow *inflow = entry->inflow;

    if (!inflow->stride && inflow->passes == intake.passes)
        eventfd_write(intake.bell, 1);
    else if (!inflow->stride && queue_has_room(inflow))
        inflow->stride = STRIDE_BYTES;
    if (!inflow->stride)
        entry->last_read = now; /* it is not the sender that stalls */
    return inflow->stride;
}

/* Zero if the connection may be read, for up to *size bytes, or else the errno for ZeroMQ. */
static int objection(Entry *entry, size_t *size)
{
    const Inflow *inflow = entry->inflow;

    if (entry->held <= SMALL_BYTES)
        return allow(size, SMALL_BYTES);

    double now = seconds_now();
    if (entry->held <= INTAKE_CUT_BYTES) {
        size_t taken = inflow->arriving + (size_t)meter_bytes(inflow->queued);

        if (taken < inflow->limit)
            return allow(size, inflow->limit - taken);
        return allow(size, may_finish(entry, now) ? stride_left(entry, now) : 0);
    }
    /* Until a whole pass of the server has found nothing, these may be several messages that it has yet to take. */
    if (intake.drains < entry->drains + 2 || now - entry->last_read < OVERSIZE_SECONDS)
        return EAGAIN;
    cut_off(entry);
    return ECONNRESET;
}

static bool is_zeromq_thread(void)
{
    static _Thread_local char name[16];

    if (!name[0])
        prctl(PR_GET_NAME, name);
    return !strncmp(name, "ZMQbg", strlen("ZMQbg"));
}

/* Their symbols are the C library's names, whose declarations differ between its versions. */
__attribute__((visibility("default"))) int intake_accept(int listener, void *address, socklen_t *size,
                                                         int flags) __asm__("accept4");
__attribute__((visibility("default"))) ssize_t intake_receive(int file, void *data, size_t size,
                                                              int flags) __asm__("recv");

int intake_accept(int listener, void *address, socklen_t *size, int flags)
{
    int file = (int)syscall(SYS_accept4, listener, address, size, flags);

    if (file < 0 || !is_zeromq_thread())
        return file;
    pthread_mutex_lock(&intake.lock);

    bool is_ready = !intake.has_started || watch(file);
    pthread_mutex_unlock(&intake.lock);
    if (is_ready)
        return file;
    close(file);
    errno = ENOMEM;
    return -1;
}

static void note_read(Entry *entry, ssize_t bytes, int cause)
{
    Inflow *inflow = entry->inflow;

    if (bytes > 0 && inflow->finisher == entry->connection.file) {
        inflow->stride -= (size_t)bytes < inflow->stride ? (size_t)bytes : inflow->stride;
        inflow->passes = intake.passes;
    }
    if (bytes > 0) {
        entry->held += (size_t)bytes;
        inflow->arriving += (size_t)bytes;
        entry->last_read = entry->held > SMALL_BYTES ? seconds_now() : 0;
        entry->drains = intake.drains;
        intake.reads++;
    } else if (bytes == 0 || (cause != EAGAIN && cause != EINTR)) {
        forget(entry);
    }
}

/* ZeroMQ comes back at once to a connection that is held up. If it has read no other meanwhile, it is spinning. */
static bool should_rest(Entry *entry)
{
    bool is_spinning = entry->reads == intake.reads;

    intake.reads += is_spinning;
    entry->reads = intake.reads;
    return is_spinning;
}

ssize_t intake_receive(int file, void *data, size_t size, int flags)
{
    if (!is_zeromq_thread())
        return recvfrom(file, data, size, flags, NULL, NULL);
    pthread_mutex_lock(&intake.lock);

    Entry *entry = entry_of(file);
    int cause = entry ? objection(entry, &size) : 0;
    bool rests = cause == EAGAIN && should_rest(entry);
    pthread_mutex_unlock(&intake.lock);
    if (rests)
        nanosleep(&(struct timespec){.tv_nsec = PAUSE_NANOSECONDS}, NULL);

    ssize_t bytes = cause ? -1 : recvfrom(file, data, size, flags, NULL, NULL);
    cause = cause ? cause : errno;
    pthread_mutex_lock(&intake.lock);
    if ((entry = entry_of(file)))
        note_read(entry, bytes, cause);
    pthread_mutex_unlock(&intake.lock);
    errno = cause;
    return bytes;
}

bool intake_start(int *bell)
{
    pthread_mutex_lock(&intake.lock);

    bool is_first = !intake.has_started;
    intake.has_started = true;
    if (is_first)
        intake.bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    *bell = is_first ? intake.bell : -1;
    pthread_mutex_unlock(&intake.lock);
    return is_first;
}

/* It forgives a little more than the message took, so that nothing adds up over a connection's life. */
Connection intake_deliver(Message *message)
{
    Connection connection = {0};
    int file = message_source(message);
    size_t header;

    message_header(message, &header);
    pthread_mutex_lock(&intake.lock);

    Entry *entry = entry_of(file);
    if (entry) {
        let_go(entry, header + message_bytes(message) + message_frames(message) * FRAMING_BYTES + HANDSHAKE_BYTES);
        connection = entry->connection;
    }
    pthread_mutex_unlock(&intake.lock);
    return connection;
}

void intake_note_pass(void)
{
    pthread_mutex_lock(&intake.lock);
    intake.passes++;
    pthread_mutex_unlock(&intake.lock);
}

void intake_note_drained(void)
{
    pthread_mutex_lock(&intake.lock);
    intake.drains++;
    pthread_mutex_unlock(&intake.lock);
}

void intake_join(Connection connection, Inflow *inflow)
{
    pthread_mutex_lock(&intake.lock);

    Entry *entry = entry_of(connection.file);
    if (entry && entry->connection.inode == connection.inode && entry->inflow != inflow)
        move(entry, inflow);
    pthread_mutex_unlock(&intake.lock);
}

int intake_sweep(void)
{
    pthread_mutex_lock(&intake.lock);
    for (int file = 0; file < intake.count; file++)
        if (intake.entries[file].held && !connection_is_open(intake.entries[file].connection))
            forget(&intake.entries[file]);

    int cuts = intake.cuts;
    intake.cuts = 0;
    pthread_mutex_unlock(&intake.lock);
    return cuts;
}

Inflow *inflow_new(Meter *queued)
{
    Inflow *inflow = malloc(sizeof *inflow);

    if (inflow)
        *inflow = (Inflow){.queued = meter_retain(queued), .limit = SIZE_MAX, .finisher = NOBODY};
    return inflow;
}

void inflow_free(Inflow *inflow)
{
    if (!inflow)
        return;
    pthread_mutex_lock(&intake.lock);
    for (int file = 0; file < intake.count; file++)
        if (intake.entries[file].inflow == inflow)
            move(&intake.entries[file], &intake.strangers);
    pthread_mutex_unlock(&intake.lock);
    meter_release(inflow->queued);
    free(inflow);
}

void inflow_set_limit(Inflow *inflow, size_t bytes)
{
    pthread_mutex_lock(&intake.lock);
    (inflow ? inflow : &intake.strangers)->limit = bytes;
    pthread_mutex_unlock(&intake.lock);
}

size_t inflow_arriving(const Inflow *inflow)
{
    pthread_mutex_lock(&intake.lock);

    size_t bytes = (inflow ? inflow : &intake.strangers)->arriving;
    pthread_mutex_unlock(&intake.lock);
    return bytes;
}
