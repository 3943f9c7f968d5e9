/* Sealed memory files, and the datagram socket that hands them over. */
#include "rpc/buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "rpc/wire.h"

/* A datagram that carries a descriptor. It has one byte, unless `vector` is changed. */
typedef struct {
    char byte;
    struct iovec vector;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct msghdr header;
} Parcel;

static void parcel_init(Parcel *parcel)
{
    *parcel = (Parcel){.vector = {&parcel->byte, 1}};
    parcel->header = (struct msghdr){.msg_iov = &parcel->vector,
                                     .msg_iovlen = 1,
                                     .msg_control = parcel->control,
                                     .msg_controllen = CMSG_LEN(sizeof(int))}; /* no room for a second */
}

static void parcel_put(Parcel *parcel, int file)
{
    struct cmsghdr rights = {.cmsg_len = CMSG_LEN(sizeof file), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};

    memcpy(parcel->control, &rights, sizeof rights);
    memcpy(parcel->control + CMSG_LEN(0), &file, sizeof file);
}

/* The descriptor, or -1. */
static int parcel_take(const Parcel *parcel)
{
    const struct cmsghdr *rights = CMSG_FIRSTHDR(&parcel->header);
    int file = -1;

    if (rights && rights->cmsg_type == SCM_RIGHTS && rights->cmsg_len == CMSG_LEN(sizeof file))
        memcpy(&file, CMSG_DATA(rights), sizeof file);
    return file;
}

Status buffer_map(int file, size_t bytes, void **memory, Error *err)
{
    void *mapping = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

    if (mapping == MAP_FAILED)
        return fail(err, STATUS_NO_MEMORY, "cannot map a shared buffer of %zu bytes: %s", bytes, strerror(errno));
    *memory = mapping;
    return STATUS_OK;
}

Status buffer_create(size_t bytes, int *file, void **memory, Error *err)
{
    Status status;

    *file = memfd_create("sparsed-buffer", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (*file < 0 || ftruncate(*file, (off_t)bytes) || fchmod(*file, 0600)
        || fcntl(*file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
        status = fail(err, STATUS_NO_MEMORY, "cannot make a shared buffer of %zu bytes: %s", bytes, strerror(errno));
    else
        status = buffer_map(*file, bytes, memory, err);
    if (status != STATUS_OK && *file >= 0) {
        close(*file);
        *file = -1;
    }
    return status;
}

void buffer_unmap(void *memory, size_t bytes)
{
    if (memory)
        munmap(memory, bytes);
}

static socklen_t abstract_address(const char *name, struct sockaddr_un *address)
{
    size_t length = strnlen(name, sizeof address->sun_path - 1);

    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(address->sun_path + 1, name, length);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}

Status counter_open(int *counter, char name[COUNTER_NAME_SIZE], Error *err)
{
    uint64_t random;
    Status status = wire_random(&random, sizeof random, err);

    if (status != STATUS_OK)
        return status;
    snprintf(name, COUNTER_NAME_SIZE, "sparsed-%016" PRIx64, random);
    return counter_open_named(counter, name, err);
}

Status counter_open_named(int *counter, const char *name, Error *err)
{
    struct sockaddr_un address;
    socklen_t size = abstract_address(name, &address);

    *counter = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (*counter < 0 || bind(*counter, (struct sockaddr *)&address, size))
        return fail(err, STATUS_IO, "cannot open the socket for shared buffers: %s", strerror(errno));
    return STATUS_OK;
}

void counter_serve(int counter, TicketCheck *redeem, void *user_data)
{
    struct sockaddr_un visitor;
    socklen_t size = sizeof visitor;
    Ticket ticket;
    Parcel parcel;

    if (recvfrom(counter, &ticket, sizeof ticket, 0, (struct sockaddr *)&visitor, &size) != sizeof ticket)
        return;

    int file = redeem(user_data, &ticket);
    if (file < 0)
        return;
    parcel_init(&parcel);
    parcel.header.msg_name = &visitor;
    parcel.header.msg_namelen = size;
    parcel_put(&parcel, file);
    sendmsg(counter, &parcel.header, MSG_NOSIGNAL);
    close(file);
}

/* The descriptor, or -1. Binding to no name makes the kernel pick one, to which the counter can answer. */
static int trade(int visitor, const char *counter_name, const Ticket *ticket, double seconds)
{
    struct sockaddr_un address;
    socklen_t size = abstract_address(counter_name, &address);
    struct pollfd answer = {.fd = visitor, .events = POLLIN};
    Parcel parcel;

    if (bind(visitor, (struct sockaddr *)&address, sizeof address.sun_family)
        || connect(visitor, (struct sockaddr *)&address, size) || send(visitor, ticket, sizeof *ticket, 0) < 0)
        return -1;
    while (poll(&answer, 1, (int)(1e3 * (seconds < 60 ? seconds : 60))) < 0 && errno == EINTR)
        continue;
    parcel_init(&parcel);
    return recvmsg(visitor, &parcel.header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) < 0 ? -1 : parcel_take(&parcel);
}

Status buffer_claim(const char *counter_name, const Ticket *ticket, double seconds, int *file, Error *err)
{
    int visitor = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    *file = visitor < 0 ? -1 : trade(visitor, counter_name, ticket, seconds);
    if (visitor >= 0)
        close(visitor);
    if (*file < 0)
        return fail(err, STATUS_UNSUPPORTED,
                    "a shared buffer needs a client on the node, and in the network namespace, of one of the daemon's "
                    "ranks; on a device, of rank 0");
    return STATUS_OK;
}

void counter_name_of_rank(const char *first, int rank, char name[COUNTER_NAME_SIZE])
{
    snprintf(name, COUNTER_NAME_SIZE, "%.32s-%d", first, rank);
}

/* A socket that is connected to the counter, or -1. */
static int visit(const char *name)
{
    struct sockaddr_un address;
    socklen_t size = abstract_address(name, &address);
    int visitor = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (visitor < 0 || !connect(visitor, (struct sockaddr *)&address, size))
        return visitor;
    close(visitor);
    return -1;
}

bool counter_is_near(const char *name)
{
    int visitor = visit(name);

    if (visitor >= 0)
        close(visitor);
    return visitor >= 0;
}

bool buffer_lend(const char *counter_name, const Ticket *ticket, int file)
{
    int visitor = visit(counter_name);
    Parcel parcel;

    if (visitor < 0)
        return false;
    parcel_init(&parcel);
    parcel.vector = (struct iovec){(void *)ticket, sizeof *ticket};
    parcel_put(&parcel, file);

    bool is_sent = sendmsg(visitor, &parcel.header, MSG_NOSIGNAL) >= 0;
    close(visitor);
    return is_sent;
}

/* Only a memory file has seals. Reading it never blocks, and with this one it cannot be made to grow. */
void counter_collect(int counter, BufferTaker *take, void *user_data)
{
    enum {
        MOST_AT_ONCE = 1024
    };

    for (int i = 0; i < MOST_AT_ONCE; i++) {
        Ticket ticket;
        Parcel parcel;

        parcel_init(&parcel);
        parcel.vector = (struct iovec){&ticket, sizeof ticket};

        ssize_t size = recvmsg(counter, &parcel.header, MSG_CMSG_CLOEXEC);
        if (size < 0)
            return;

        int file = parcel_take(&parcel), seals = file < 0 ? -1 : fcntl(file, F_GET_SEALS);
        if (size == sizeof ticket && seals >= 0 && seals & F_SEAL_GROW)
            take(user_data, &ticket, file);
        else if (file >= 0)
            close(file);
    }
}
