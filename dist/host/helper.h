/* Helper programs, which keep libraries that may exit, crash or take over signals out of the daemon's process. */
#ifndef DIST_HOST_HELPER_H
#define DIST_HOST_HELPER_H

#include "dist/host/task.h"

#include <poll.h>
#include <sys/types.h>

typedef struct {
    const char *title;    /* opens its messages */
    const char *name;     /* of the file */
    const char *variable; /* of the environment, which may give its path */
    void (*report_early_end)(Task *task);
} HelperProgram;

typedef struct {
    const HelperProgram *program;
    Task *task; /* takes the failures, and pays for the process */
    pid_t process;
    int socket;
    size_t charged;  /* bytes */
    double measured; /* when */
} Helper;

bool helper_start(Helper *helper);
void helper_stop(Helper *helper);

/* Sends with POLLOUT and receives with POLLIN, and meanwhile notices a cancellation and charges the process's memory.
 */
bool helper_transfer(Helper *helper, short direction, void *data, size_t count, size_t size);

#endif
