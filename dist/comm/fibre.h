/* A call that runs on a stack of its own, and can be left and entered again. All fibres are of one thread. */
#ifndef DIST_COMM_FIBRE_H
#define DIST_COMM_FIBRE_H

typedef struct Fibre Fibre;

Fibre *fibre_create(void (*run)(void)); /* NULL without memory. `run` never returns */
void fibre_destroy(Fibre *fibre);       /* takes NULL */

/* From the thread's own stack. It returns when the fibre calls fibre_leave(). */
void fibre_enter(Fibre *fibre);
void fibre_leave(void);

#endif
