/* Fuzzes the client's decoding of replies. The first header's tag chooses a call, and the conversation is what the
 * daemon answers, from its welcome on. This file takes the place of the socket and of the lease's thread. */
#include <stdlib.h>
#include <string.h>

#include "client/transport/heartbeat.h"
#include "rpc/text.h"
#include "tests/fuzz/fuzz.h"

enum {
    LENGTH = 3,
    MOST_REQUESTS = 1024,
    ID_KEY = 2 << 3 | 1, /* Reply.id, a fixed64 */
};

const InputShape input_shape = {true, &sparsed__reply__descriptor};

static Bytes replies;
static uint64_t asked[MOST_REQUESTS];
static size_t asked_count, answered_count;
static volatile double sink; /* makes the sanitizer look at whatever the library hands out */

Status transport_open(Transport **out, Error *err)
{
    (void)err;
    *out = (Transport *)&replies;
    return STATUS_OK;
}

void transport_close(Transport *transport)
{
    (void)transport;
}

Status link_open(Transport *transport, const Address *address, Link **out, Error *err)
{
    (void)address;
    (void)err;
    *out = (Link *)transport;
    return STATUS_OK;
}

bool link_is_broken(Link *link)
{
    (void)link;
    return false;
}

void link_close(Link *link)
{
    (void)link;
}

Status link_send(Link *link, Message *message, Error *err)
{
    Arena arena = {.limit = 1 << 20};
    size_t size;
    const void *header = message_header(message, &size);
    const Sparsed__Request *request = arena_unpack(&arena, &sparsed__request__descriptor, header, size);

    (void)link;
    (void)err;
    REQUIRE(request);
    asked[asked_count++ % MOST_REQUESTS] = request->id;
    arena_free(&arena);
    message_free(message);
    return STATUS_OK;
}

/* Puts the id of the oldest request before the header, which may override it. */
Status link_receive(Link *link, Message **message, Error *err)
{
    static uint8_t header[1 + sizeof *asked + UINT16_MAX] = {ID_KEY};
    Chunk chunk;

    (void)link;
    *message = NULL;
    if (!chunk_take(&replies, &chunk))
        return fail(err, STATUS_UNREACHABLE, "the input has ended");
    memcpy(header + 1, &asked[answered_count++ % MOST_REQUESTS], sizeof *asked);
    memcpy(header + 1 + sizeof *asked, chunk.body.data, chunk.body.size);
    *message = message_new(NULL);
    REQUIRE(*message && message_set_header_bytes(*message, header, 1 + sizeof *asked + chunk.body.size));
    while (frame_take(&replies, &chunk))
        message_lend(*message, chunk.body.data, chunk.body.size);
    return STATUS_OK;
}

bool link_is_greeted(const Link *link)
{
    (void)link;
    return true;
}

Status heartbeat_start(sparsed_client *client)
{
    (void)client;
    return STATUS_OK;
}

void heartbeat_note_request(Heartbeat *heartbeat)
{
    (void)heartbeat;
}

void heartbeat_stop(Heartbeat *heartbeat)
{
    (void)heartbeat;
}

static void look_at(const char *text)
{
    sink = (double)strlen(text);
}

static void look_at_report(const sparsed_report *report)
{
    look_at(report->message);
    look_at(report->details ? report->details : "");
    for (size_t i = 0; i < report->attempt_count; i++)
        look_at(report->attempts[i].message);
    for (const sparsed_column_report *column = report->columns;
         column && column < report->columns + report->column_count; column++)
        for (size_t i = 0; i < column->history_count; i++)
            sink = column->history[i] + (double)column->history_iterations[i];
}

static const double ones[LENGTH] = {1, 1, 1};

static sparsed_status call_multiply(sparsed_client *client, sparsed_handle handle)
{
    double y[LENGTH];

    return sparsed_multiply(client, (sparsed_matrix){handle}, sparsed_f64(ones, LENGTH), sparsed_f64_out(y, LENGTH));
}

static sparsed_status call_solve(sparsed_client *client, sparsed_handle handle)
{
    double x[LENGTH];
    sparsed_report report = {0};
    sparsed_status status = sparsed_solve(client, (sparsed_matrix){handle}, sparsed_f64(ones, LENGTH),
                                          sparsed_f64_out(x, LENGTH), NULL, &report);

    look_at_report(&report);
    return status;
}

static sparsed_status call_job(sparsed_client *client, sparsed_handle handle)
{
    double x[LENGTH];
    sparsed_job job;
    sparsed_report report = {0};
    sparsed_status status =
        sparsed_submit(client, (sparsed_matrix){handle}, sparsed_f64(ones, LENGTH), sparsed_none_out(), NULL, &job);

    status = status ? status : sparsed_job_wait(client, job, sparsed_f64_out(x, LENGTH), NULL, NULL, &report);
    look_at_report(&report);
    return status;
}

static sparsed_status call_upload(sparsed_client *client, sparsed_handle handle)
{
    static const int32_t indices[LENGTH] = {0, 1, 2};
    sparsed_pattern pattern = {.rows = LENGTH,
                               .cols = LENGTH,
                               .row_indices = sparsed_i32(indices, LENGTH),
                               .col_indices = sparsed_i32(indices, LENGTH)};

    return sparsed_matrix_from_coo(client, &pattern, sparsed_f64(ones, LENGTH), &(sparsed_matrix){handle});
}

static sparsed_status call_listings(sparsed_client *client, sparsed_handle handle)
{
    const sparsed_info *objects;
    const sparsed_job_info *jobs;
    const char *text;
    size_t count;
    sparsed_status status = sparsed_list(client, &objects, &count);

    for (size_t i = 0; !status && i < count; i++)
        look_at(objects[i].name);
    status = status ? status : sparsed_job_list(client, &jobs, &count);
    for (size_t i = 0; !status && i < count; i++)
        look_at(jobs[i].key);
    status = status ? status : sparsed_daemon_status(client, &text);
    look_at(status ? "" : text);
    return status ? status : sparsed_describe(client, handle, &(sparsed_info){0});
}

static sparsed_status call_vector(sparsed_client *client, sparsed_handle handle)
{
    double x[LENGTH];
    sparsed_vector v = {handle};
    sparsed_status status = sparsed_vector_from(client, sparsed_f64(ones, LENGTH), 1, &v);

    status = status ? status : sparsed_vector_dot(client, v, v, &(sparsed_number){0}, 1);
    status = status ? status : sparsed_vector_norm(client, v, x, 1);
    return status ? status : sparsed_vector_read(client, v, 0, sparsed_f64_out(x, LENGTH));
}

static sparsed_status call_read(sparsed_client *client, sparsed_handle handle)
{
    sparsed_entries entries;
    sparsed_status status = sparsed_matrix_read(client, (sparsed_matrix){handle}, 0, -1, &entries);

    if (status)
        return status;
    REQUIRE(entries.row_offsets[entries.rows] == entries.count);
    for (int64_t i = 0; i < entries.count; i++) {
        REQUIRE(entries.row_indices[i] >= 0 && entries.row_indices[i] < entries.rows);
        sink = (double)entries.col_indices[i] + ((char *)entries.values)[i * (int64_t)sparsed_type_size(entries.type)];
    }
    sparsed_entries_free(&entries);
    return status;
}

/* In the order of reply_seeds() in seeds.py. Shared buffers are left out: a reply would choose the socket to ask. */
static sparsed_status (*const calls[])(sparsed_client *, sparsed_handle) = {
    call_multiply, call_solve, call_job, call_upload, call_listings, call_vector, call_read};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    replies = (Bytes){data, size};
    asked_count = answered_count = 0;

    sparsed_client *client = sparsed_client_new();
    sparsed_status status = sparsed_connect(client, "ipc://fuzz", NULL);

    if (!status)
        status = calls[(data[0] - 1U) % COUNT_OF(calls)](client, (sparsed_handle){client->instance, 1});
    REQUIRE(status <= SPARSED_INTERNAL && text_is_clean(sparsed_error(client)));
    if (getenv("SPARSED_FUZZ_SEEDS")) {
        fputs(status ? sparsed_error(client) : "", stderr);
        REQUIRE(status == SPARSED_OK);
    }
    look_at(sparsed_backend(client));
    sparsed_client_free(client);
    return 0;
}
