/* Memory that a client and the daemon share. It has no name: the daemon passes its descriptor over a Unix socket to
 * the holder of a ticket, which only the client that asked for the buffer has. */
#ifndef RPC_BUFFER_H
#define RPC_BUFFER_H

#include "proto/types.h"

enum {
    TICKET_BYTES = 16,
    COUNTER_NAME_SIZE = 48,
};

typedef struct {
    unsigned char bytes[TICKET_BYTES];
} Ticket;

/* Makes and maps a buffer that nobody can resize. The caller closes *file. */
Status buffer_create(size_t bytes, int *file, void **memory, Error *err);
Status buffer_map(int file, size_t bytes, void **memory, Error *err);
void buffer_unmap(void *memory, size_t bytes);

/* Gives up the descriptor that a ticket stands for, or returns -1. */
typedef int TicketCheck(void *user_data, const Ticket *ticket);

/* The counter is the abstract socket at which tickets are traded. Serving answers one visitor and never blocks. */
Status counter_open(int *counter, char name[COUNTER_NAME_SIZE], Error *err);
void counter_serve(int counter, TicketCheck *redeem, void *user_data);

/* The client's side: trades the ticket for *file, which the caller closes. */
Status buffer_claim(const char *counter_name, const Ticket *ticket, double seconds, int *file, Error *err);

/* On other nodes than rank 0's a buffer is the client's own, and goes the other way: to a rank's counter, with the
 * ticket of each shipment that lies in it. */
void counter_name_of_rank(const char *first, int rank, char name[COUNTER_NAME_SIZE]);
Status counter_open_named(int *counter, const char *name, Error *err);
bool counter_is_near(const char *name); /* on this node, and in this network namespace */

/* Neither blocks. The second hands over each buffer that has come. */
bool buffer_lend(const char *counter_name, const Ticket *ticket, int file);
typedef void BufferTaker(void *user_data, const Ticket *ticket, int file);
void counter_collect(int counter, BufferTaker *take, void *user_data);

#endif
