/* Each rank has a lane, with a few pieces under way. The lanes take turns, so all ranks work side by side. */
#include "client/transport/shipping.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static const double CONNECT_SECONDS = 1.5;

enum {
    PIECE_BYTES = 1 << 20,
    PIECES_UNDER_WAY = 4,
    MOST_SPANS = 1024,
    RING_BYTES = PIECES_UNDER_WAY * PIECE_BYTES,
};

struct RankLink {
    struct RankLink *next;
    Address address;
    Link *link;
    /* For a rank on this node: shared memory with a slot for each piece under way, which costs less than a socket. */
    void *ring;
    int ring_file;
};

/* A place in a rank's share of the load. */
typedef struct {
    size_t array, run;
    size_t run_start, within; /* in elements */
    size_t offset;            /* in bytes of the rank's share of the array */
    size_t pieces;            /* before it */
} Cursor;

typedef struct {
    uint32_t rank;
    Link *link;
    const SharedBuffer *buffer; /* if the rank has been given the one that holds the load */
    char *ring;                 /* if it has been given that instead */
    Cursor sent, answered;
    int under_way;
} Lane;

/* Its spans count bytes from the start of the caller's array. */
typedef struct {
    Sparsed__Piece command;
    Sparsed__Span spans[MOST_SPANS], *pointers[MOST_SPANS];
    size_t span_count;
    char *array;
    size_t slot; /* its place in a ring */
} Piece;

typedef struct {
    sparsed_client *client;
    const Sparsed__Shipment *shipment;
    const Load *load;
    Meter *lent;
    Error err;
    bool was_refused; /* by a rank that could be reached */
    Piece piece;
    Lane lanes[];
} Voyage;

size_t shipping_threshold(const sparsed_client *client)
{
    const char *word = getenv("SPARSED_THROUGH_RANK_0");

    if (!client->welcome || !client->welcome->shipment_bytes || client->unshippable == client->instance
        || (word && word[0] && strcmp(word, "0") != 0))
        return SIZE_MAX;
    return client->welcome->shipment_bytes;
}

void shipping_close(sparsed_client *client)
{
    for (RankLink *rank; (rank = client->rank_links);) {
        client->rank_links = rank->next;
        link_close(rank->link);
        if (rank->ring)
            close(rank->ring_file);
        buffer_unmap(rank->ring, RING_BYTES);
        explicit_bzero(rank, sizeof *rank);
        free(rank);
    }
}

static bool describes(const Sparsed__Shipment *shipment, const Load *load)
{
    bool is_right = shipment->ticket.len == TICKET_BYTES && shipment->n_types == load->count
                    && shipment->n_run_ranks == shipment->n_run_lengths;
    int64_t elements = 0;

    for (size_t i = 0; is_right && i < shipment->n_run_ranks; i++) {
        is_right = shipment->run_ranks[i] < shipment->n_ranks && shipment->run_lengths[i];
        elements += shipment->run_lengths[i];
    }
    for (size_t i = 0; is_right && i < load->count; i++)
        is_right = (int)shipment->types[i] == (int)load->arrays[i].type && load->arrays[i].count == elements;
    return is_right;
}

/* A rank is never reached with less protection than rank 0. */
static Status find_link(Voyage *voyage, const Sparsed__RankEndpoint *where, RankLink **found)
{
    sparsed_client *client = voyage->client;
    RankLink *rank = client->rank_links;

    while (rank
           && (strcmp(rank->address.endpoint, where->endpoint) != 0
               || strcmp(rank->address.server_key, where->public_key) != 0))
        rank = rank->next;
    if ((*found = rank))
        return STATUS_OK;
    if (strncmp(where->endpoint, client->address.endpoint, strlen("tcp://")) != 0
        || (client->address.server_key[0] && !where->public_key[0]))
        return fail(&voyage->err, STATUS_UNREACHABLE, "the rank's endpoint is not of the kind of rank 0's");
    if (!(*found = rank = calloc(1, sizeof *rank)))
        return fail(&voyage->err, STATUS_NO_MEMORY, "no memory for a connection");
    rank->next = client->rank_links;
    client->rank_links = rank;
    rank->address.keys = client->address.keys;
    snprintf(rank->address.endpoint, sizeof rank->address.endpoint, "%s", where->endpoint);
    snprintf(rank->address.server_key, sizeof rank->address.server_key, "%s", where->public_key);
    return link_open(client->transport, &rank->address, &rank->link, &voyage->err);
}

static bool buffer_has(const SharedBuffer *buffer, sparsed_output array)
{
    uintptr_t offset = (uintptr_t)array.data - (uintptr_t)buffer->memory;

    return offset < buffer->bytes && (size_t)array.count * wire_type_size(array.type) <= buffer->bytes - offset;
}

/* The client's own buffer in which the whole load lies, or NULL. */
static const SharedBuffer *buffer_holding(const sparsed_client *client, const Load *load)
{
    for (const SharedBuffer *buffer = client->buffers; buffer; buffer = buffer->next) {
        size_t held = 0;

        while (held < load->count && buffer_has(buffer, load->arrays[held]))
            held++;
        if (buffer->is_own && held == load->count)
            return buffer;
    }
    return NULL;
}

static Status open_lanes(Voyage *voyage)
{
    const Sparsed__Shipment *shipment = voyage->shipment;
    const SharedBuffer *buffer = buffer_holding(voyage->client, voyage->load);
    Ticket ticket;

    memcpy(&ticket, shipment->ticket.data, sizeof ticket);
    for (size_t run = 0; run < shipment->n_run_ranks; run++) {
        Lane *lane = &voyage->lanes[shipment->run_ranks[run]];
        const Sparsed__RankEndpoint *where = shipment->ranks[shipment->run_ranks[run]];
        RankLink *rank;

        if (lane->link)
            continue;
        lane->rank = shipment->run_ranks[run];
        if (find_link(voyage, where, &rank) != STATUS_OK)
            return voyage->err.status;
        lane->link = rank->link;
        if (!where->buffer_socket[0])
            continue;
        if (buffer)
            lane->buffer = buffer_lend(where->buffer_socket, &ticket, buffer->file) ? buffer : NULL;
        else if (rank->ring || buffer_create(RING_BYTES, &rank->ring_file, &rank->ring, &(Error){0}) == STATUS_OK)
            lane->ring = buffer_lend(where->buffer_socket, &ticket, rank->ring_file) ? rank->ring : NULL;
    }
    return STATUS_OK;
}

static void gather_spans(const Sparsed__Shipment *shipment, uint32_t rank, size_t size, Cursor *cursor, Piece *piece)
{
    size_t room = PIECE_BYTES / size;

    while (cursor->run < shipment->n_run_ranks && room && piece->span_count < MOST_SPANS) {
        size_t length = shipment->run_lengths[cursor->run], left = length - cursor->within;
        size_t count = shipment->run_ranks[cursor->run] != rank ? 0 : left < room ? left : room;

        if (count) {
            Sparsed__Span *span = piece->pointers[piece->span_count] = &piece->spans[piece->span_count];

            sparsed__span__init(span);
            span->offset = (cursor->run_start + cursor->within) * size;
            span->bytes = count * size;
            piece->span_count++;
            piece->command.bytes += span->bytes;
            cursor->within += count;
            room -= count;
        }
        if (!count || count == left) {
            cursor->run++;
            cursor->run_start += length;
            cursor->within = 0;
        }
    }
}

/* Moves the cursor past the lane's next piece, which is NULL after the last. */
static Piece *next_piece(Voyage *voyage, const Lane *lane, Cursor *cursor)
{
    Piece *piece = &voyage->piece;

    for (; cursor->array < voyage->load->count;
         *cursor = (Cursor){.array = cursor->array + 1, .pieces = cursor->pieces}) {
        sparsed_output array = voyage->load->arrays[cursor->array];

        sparsed__piece__init(&piece->command);
        piece->command.ticket = voyage->shipment->ticket;
        piece->command.array = (uint32_t)cursor->array;
        piece->command.offset = cursor->offset;
        piece->array = array.data;
        piece->span_count = 0;
        gather_spans(voyage->shipment, lane->rank, wire_type_size(array.type), cursor, piece);
        cursor->offset += piece->command.bytes;
        if (piece->span_count) {
            piece->slot = cursor->pieces++ % PIECES_UNDER_WAY * PIECE_BYTES;
            return piece;
        }
    }
    return NULL;
}

static void join_spans(const Piece *piece, char *to)
{
    for (size_t i = 0; i < piece->span_count; i++)
        to = mempcpy(to, piece->array + piece->spans[i].offset, piece->spans[i].bytes);
}

static void split_into_spans(const Piece *piece, const char *from)
{
    for (size_t i = 0; i < piece->span_count; from += piece->spans[i++].bytes)
        memcpy(piece->array + piece->spans[i].offset, from, piece->spans[i].bytes);
}

static bool attach_frame(const Piece *piece, Message *message)
{
    if (piece->span_count == 1)
        return message_lend(message, piece->array + piece->spans[0].offset, piece->command.bytes);

    char *frame = message_add(message, piece->command.bytes);
    if (frame)
        join_spans(piece, frame);
    return frame != NULL;
}

/* Makes the piece's spans those of the memory that its rank has been given, if it has been given any. */
static void point_into_memory(const Lane *lane, Piece *piece, bool is_sent)
{
    piece->command.spans = piece->pointers;
    if (lane->buffer) {
        for (size_t i = 0; i < piece->span_count; i++)
            piece->spans[i].offset += (size_t)(piece->array - lane->buffer->memory);
        piece->command.n_spans = piece->span_count;
    } else if (lane->ring) {
        if (is_sent)
            join_spans(piece, lane->ring + piece->slot);
        piece->spans[0].offset = piece->slot;
        piece->spans[0].bytes = piece->command.bytes;
        piece->command.n_spans = 1;
    }
}

static Status send_piece(Voyage *voyage, Lane *lane, Piece *piece)
{
    Sparsed__Request request = SPARSED__REQUEST__INIT;
    Sparsed__Command command, *commands[] = {&command};
    Message *message = message_new(voyage->lent);

    point_into_memory(lane, piece, voyage->load->is_sent);
    wire_command_set(&command, SPARSED__COMMAND__KIND_PIECE, &piece->command);
    request.version = WIRE_VERSION;
    request.instance = voyage->client->instance;
    request.session = voyage->client->session;
    request.n_commands = 1;
    request.commands = commands;
    if (!message || !message_set_header(message, &request.base)
        || (voyage->load->is_sent && !piece->command.n_spans && !attach_frame(piece, message))) {
        message_free(message);
        return fail(&voyage->err, STATUS_NO_MEMORY, "no memory for a request");
    }
    lane->under_way++;
    return link_send(lane->link, message, &voyage->err);
}

/* A firewall may drop packets without a word, so a new link gets only a moment. Time for which this process was
 * suspended does not count. */
static Status await_reply(Voyage *voyage, const Lane *lane, Message **message)
{
    double timeout = voyage->client->timeout, last = seconds_now(), silence = 0;

    while (link_receive(lane->link, message, &voyage->err) == STATUS_OK) {
        double now = seconds_now();

        if (*message)
            return STATUS_OK;
        silence += fmin(now - last, 0.1);
        last = now;
        if (silence > (link_is_greeted(lane->link) ? timeout : fmin(timeout, CONNECT_SECONDS)))
            return fail(&voyage->err, STATUS_UNREACHABLE, "the rank does not answer");
    }
    return voyage->err.status;
}

static bool take_elements(const Lane *lane, const Piece *piece, Message *message)
{
    size_t size = piece->command.bytes;
    const char *from = lane->ring ? lane->ring + piece->slot : message_frame(message, 0, &size);

    if (!from || size != piece->command.bytes)
        return false;
    split_into_spans(piece, from);
    return true;
}

/* A rank answers in order. */
static Status take_reply(Voyage *voyage, Lane *lane)
{
    Message *message = NULL;
    Arena arena = {.limit = WIRE_HEADER_BYTES};
    size_t size;

    if (await_reply(voyage, lane, &message) != STATUS_OK)
        return voyage->err.status;

    const void *header = message_header(message, &size);
    const Sparsed__Reply *reply = arena_unpack(&arena, &sparsed__reply__descriptor, header, size);
    const Piece *piece = next_piece(voyage, lane, &lane->answered);
    bool has_passed =
        reply && !reply->status && (voyage->load->is_sent || lane->buffer || take_elements(lane, piece, message));

    voyage->was_refused = reply && reply->status;
    lane->under_way--;
    arena_free(&arena);
    message_free(message);
    return has_passed ? STATUS_OK : fail(&voyage->err, STATUS_INTERNAL, "the rank has not taken a piece");
}

static Status run_lanes(Voyage *voyage)
{
    Lane *end = voyage->lanes + voyage->shipment->n_ranks;
    Piece *piece;

    for (bool is_busy = true, has_begun = false; is_busy; has_begun = true) {
        is_busy = false;
        for (Lane *lane = voyage->lanes; lane < end; lane++) {
            if (has_begun && lane->under_way && take_reply(voyage, lane) != STATUS_OK)
                return voyage->err.status;
            while (lane->link && lane->under_way < PIECES_UNDER_WAY && (piece = next_piece(voyage, lane, &lane->sent)))
                if (send_piece(voyage, lane, piece) != STATUS_OK)
                    return voyage->err.status;
            is_busy |= lane->under_way > 0;
        }
    }
    return STATUS_OK;
}

bool shipping_move(sparsed_client *client, const Sparsed__Shipment *shipment, const Load *load)
{
    Voyage *voyage = describes(shipment, load) ? calloc(1, sizeof *voyage + shipment->n_ranks * sizeof(Lane)) : NULL;

    if (!voyage)
        return false;
    voyage->client = client;
    voyage->shipment = shipment;
    voyage->load = load;
    voyage->lent = meter_new(NULL);

    bool has_passed = voyage->lent && open_lanes(voyage) == STATUS_OK && run_lanes(voyage) == STATUS_OK;
    if (!has_passed) {
        if (!voyage->was_refused && voyage->err.status != STATUS_NO_MEMORY)
            client->unshippable = client->instance;
        shipping_close(client);
        /* A closed socket lets go of the caller's arrays on ZeroMQ's own thread, a moment later. */
        while (meter_bytes(voyage->lent))
            nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
    }
    meter_release(voyage->lent);
    free(voyage);
    return has_passed;
}
