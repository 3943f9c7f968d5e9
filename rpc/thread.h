/* The threads that run beside a socket, and their waits. */
#ifndef RPC_THREAD_H
#define RPC_THREAD_H

#include <pthread.h>

/* A condition whose timed waits use the clock of seconds_now(), and the end of such a wait. */
void thread_condition_init(pthread_cond_t *condition);
struct timespec thread_time_after(double seconds);
/* Starts a thread that takes no signals. Gives zero or an errno. */
int thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

#endif
