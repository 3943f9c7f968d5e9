/* The functions that the linker puts in place of those in build.mk's INJECTED. */
#include "tests/faults/injector.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/handlers/dispatch.h"
#include "dist/comm/comm.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses): the linker chooses the names. */
#define DECLARE(name) __typeof__(name) __real_##name, __wrap_##name

/* Defines a call that gives `failure` when its fault is due. */
#define FAILING(due, failure, name, parameters, arguments) \
    DECLARE(name); \
    __typeof__(failure) __wrap_##name parameters \
    { \
        return due() ? (failure) : __real_##name arguments; \
    }

DECLARE(open);

static Controls own_controls;
Controls *fault_controls = &own_controls;
static int own_rank;
static _Thread_local bool on_network_thread;

static bool fault_due(FaultKind kind, int cause)
{
    if (fault_controls->kind != kind || fault_controls->rank != own_rank)
        return false;

    int64_t past_first = ++fault_controls->calls - fault_controls->first;
    bool due = past_first >= 0 && past_first < fault_controls->count;

    errno = due ? cause : errno;
    return due;
}

static bool allocation_due(void)
{
    return fault_due(on_network_thread ? FAULT_NETWORK_ALLOCATION : FAULT_ALLOCATION, ENOMEM);
}

static bool file_call_due(void)
{
    return !on_network_thread && fault_due(FAULT_FILE_CALL, EIO);
}

/* A stream must fail by itself, to have its error flag set and its buffer lost. So it gets a descriptor that can be
 * neither read nor written. */
static FILE *maybe_broken(FILE *file)
{
    int useless = file_call_due() ? __real_open("/", O_PATH | O_CLOEXEC) : -1;

    if (useless >= 0) {
        dup3(useless, fileno(file), O_CLOEXEC);
        close(useless);
    }
    return file;
}

FAILING(allocation_due, NULL, malloc, (size_t size), (size))
FAILING(allocation_due, NULL, calloc, (size_t count, size_t size), (count, size))
FAILING(allocation_due, NULL, realloc, (void *memory, size_t size), (memory, size))
FAILING(allocation_due, (bool)true, allocation_fault_due, (void), ())
FAILING(file_call_due, (FILE *)NULL, fopen, (const char *path, const char *mode), (path, mode))
FAILING(file_call_due, (FILE *)NULL, fdopen, (int file, const char *mode), (file, mode))
FAILING(file_call_due, -1, mkostemp, (char *path, int flags), (path, flags))
FAILING(file_call_due, -1, stat, (const char *path, struct stat *about), (path, about))
FAILING(file_call_due, -1, fseeko, (FILE * file, off_t offset, int whence), (file, offset, whence))
FAILING(file_call_due, (ssize_t)-1, write, (int file, const void *data, size_t size), (file, data, size))
FAILING(file_call_due, -1, fsync, (int file), (file))
FAILING(file_call_due, -1, fchmod, (int file, mode_t mode), (file, mode))
FAILING(file_call_due, -1, rename, (const char *from, const char *to), (from, to))

int __wrap_open(const char *path, int flags, ...)
{
    va_list arguments;

    va_start(arguments, flags);

    mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    return file_call_due() ? -1 : __real_open(path, flags, mode);
}

DECLARE(fread);
size_t __wrap_fread(void *data, size_t size, size_t count, FILE *file)
{
    return __real_fread(data, size, count, maybe_broken(file));
}

DECLARE(fwrite);
size_t __wrap_fwrite(const void *data, size_t size, size_t count, FILE *file)
{
    return __real_fwrite(data, size, count, maybe_broken(file));
}

DECLARE(fflush);
int __wrap_fflush(FILE *file)
{
    return __real_fflush(file ? maybe_broken(file) : NULL);
}

DECLARE(fclose);
int __wrap_fclose(FILE *file)
{
    return __real_fclose(file) || file_call_due() ? EOF : 0;
}

DECLARE(server_wait);
unsigned __wrap_server_wait(Server *server, const int *files, size_t count, double seconds)
{
    on_network_thread = true;

    unsigned ready = __real_server_wait(server, files, count, seconds);
    if (fault_due(FAULT_LATE_NETWORK, errno))
        usleep(3000);
    return ready;
}

/* Commands that were paused may end in another order on each rank. A command's first handle tells it from the rest. */
DECLARE(request_run);
Status __wrap_request_run(Request *request)
{
    Status status = __real_request_run(request);

    if (request->group == request->replica->group)
        fault_controls->outcomes[own_rank] += request->first_handle * (1 + status);
    return status;
}

DECLARE(replica_create);
Status __wrap_replica_create(Group *group, const Config *config, const Log *log, Replica **out, Error *err)
{
    const char *path = getenv("SPARSED_FAULTS");

    if (path) {
        int file = open(path, O_RDWR | O_CLOEXEC);

        fault_controls = mmap(NULL, sizeof(Controls), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        if (fault_controls == MAP_FAILED)
            group_abort(group, "the file of SPARSED_FAULTS cannot be mapped");
        close(file);
    }
    own_rank = group->rank;
    return __real_replica_create(group, config, log, out, err);
}
/* NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses) */
