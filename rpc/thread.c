/* Threads and timed waits, over POSIX. */
#include "rpc/thread.h"

#include <signal.h>

#include "proto/units.h"

void thread_condition_init(pthread_cond_t *condition)
{
    pthread_condattr_t monotonic;

    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &monotonic);
    pthread_condattr_destroy(&monotonic);
}

struct timespec thread_time_after(double seconds)
{
    double end = seconds_now() + seconds;
    time_t whole = (time_t)end;

    return (struct timespec){whole, (long)(1e9 * (end - (double)whole))};
}

int thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
    sigset_t all, before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    int cause = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return cause;
}
