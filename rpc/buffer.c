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

/* A datagram of one byte that carries a descriptor. */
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
                                     .msg_controllen = sizeof parcel->control};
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
    struct sockaddr_un address;
    uint64_t random;
    Status status = wire_random(&random, sizeof random, err);

    if (status != STATUS_OK)
        return status;
    snprintf(name, COUNTER_NAME_SIZE, "sparsed-%016" PRIx64, random);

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

    struct cmsghdr rights = {.cmsg_len = CMSG_LEN(sizeof file), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(parcel.control, &rights, sizeof rights);
    memcpy(parcel.control + CMSG_LEN(0), &file, sizeof file);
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
    int file = -1;

    if (bind(visitor, (struct sockaddr *)&address, sizeof address.sun_family)
        || connect(visitor, (struct sockaddr *)&address, size) || send(visitor, ticket, sizeof *ticket, 0) < 0)
        return -1;
    while (poll(&answer, 1, (int)(1e3 * (seconds < 60 ? seconds : 60))) < 0 && errno == EINTR)
        continue;
    parcel_init(&parcel);
    if (recvmsg(visitor, &parcel.header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) < 0)
        return -1;

    const struct cmsghdr *rights = CMSG_FIRSTHDR(&parcel.header);
    if (rights && rights->cmsg_type == SCM_RIGHTS)
        memcpy(&file, CMSG_DATA(rights), sizeof file);
    return file;
}

Status buffer_claim(const char *counter_name, const Ticket *ticket, double seconds, int *file, Error *err)
{
    int visitor = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    *file = visitor < 0 ? -1 : trade(visitor, counter_name, ticket, seconds);
    if (visitor >= 0)
        close(visitor);
    if (*file < 0)
        return fail(err, STATUS_UNSUPPORTED,
                    "a shared buffer needs a client on the node, and in the network namespace, of the daemon's rank 0");
    return STATUS_OK;
}
