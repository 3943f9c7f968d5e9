/* Fuzzes the decoding and dispatch of requests. The input is a conversation with a fresh daemon, without its socket.
 * A header's tag chooses the tenant, and whether the request waits for the next one before it is served. */
#include <string.h>

#include "daemon/front/admission.h"
#include "daemon/front/answers.h"
#include "daemon/ranks/scheduler.h"
#include "rpc/text.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/one_rank.h"

enum {
    TAG_OTHER_TENANT = 2,
    TAG_QUEUED = 4,
    STEPS_PER_REQUEST = 3,
};

const InputShape input_shape = {true, &sparsed__request__descriptor};

static void reply(Envelope *envelope)
{
    Arena arena = {.limit = 64 << 20};
    Message *message = envelope_reply(envelope, 0);
    size_t size;

    require_clean_outcome(envelope->err.status, &envelope->err);
    REQUIRE(message);

    const void *header = message_header(message, &size);
    const Sparsed__Reply *decoded = arena_unpack(&arena, &sparsed__reply__descriptor, header, size);
    REQUIRE(decoded && text_is_clean(decoded->message));
    REQUIRE(decoded->status || decoded->n_results == envelope->request->n_commands);
    arena_free(&arena);
    message_free(message);
    envelope_destroy(envelope);
}

/* What would wait for a census or a job is asked again once its time is up. */
static void answer(Desk *desk, Envelope *envelope, Answer *handler)
{
    envelope->err.status = handler(desk, envelope, envelope->results);
    if (envelope->err.status == STATUS_OK && envelope->wait.kind != WAIT_NONE) {
        envelope->until = envelope->arrived = 0;
        envelope->err.status = handler(desk, envelope, envelope->results);
    }
    envelope->done = envelope->err.status == STATUS_OK;
    reply(envelope);
}

static void admit(Desk *desk, Envelope *envelope)
{
    Session *session = NULL;

    if (envelope_decode(envelope) != STATUS_OK || admission_check(desk, envelope, &session) != STATUS_OK) {
        reply(envelope);
        return;
    }

    const AnswerRow *row = answer_row(envelope_command(envelope)->kind_case);
    if (row)
        answer(desk, envelope, row->answer);
    else
        channel_submit(desk->channel, envelope, &session->last_round);
}

static Envelope *take_envelope(Chunk header, Bytes *input)
{
    Message *message = message_new(NULL);

    REQUIRE(message && message_set_header_bytes(message, header.body.data, header.body.size));
    for (Chunk frame; frame_take(input, &frame);)
        message_lend(message, frame.body.data, frame.body.size);

    Envelope *envelope = envelope_new(message);
    REQUIRE(envelope);
    envelope->caller =
        header.tag & TAG_OTHER_TENANT ? (Caller){.tenant = "bob"} : (Caller){"ada", .administrator = true};
    return envelope;
}

static void send_replies(Channel *channel)
{
    for (Envelope *envelope = channel_collect(channel), *next; envelope; envelope = next) {
        next = envelope->next;
        reply(envelope);
    }
}

static void converse(Desk *desk, Scheduler *scheduler, Bytes input)
{
    Error err;

    for (Chunk header; !scheduler->queue.stopping && chunk_take(&input, &header);) {
        admit(desk, take_envelope(header, &input));
        for (int step = 0; step < STEPS_PER_REQUEST && !(header.tag & TAG_QUEUED); step++)
            scheduler_step(scheduler, 0);
        send_replies(desk->channel);
    }
    REQUIRE(scheduler_finish(scheduler, &err) == STATUS_OK);
    if (desk->channel->farewell)
        channel_finish(desk->channel, desk->channel->farewell);
    send_replies(desk->channel);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Config config;
    Error err;

    config_init(&config);

    Replica *replica = one_rank_begin(&config);
    Orders *orders = NULL;
    Scheduler scheduler;
    Desk desk;

    desk_init(&desk, &config, NULL, replica->channel, 0);
    REQUIRE(orders_open(replica, &orders, &err) == STATUS_OK);
    REQUIRE(scheduler_open(&scheduler, orders, &err) == STATUS_OK);
    REQUIRE(identities_open(&config, NULL, NULL, &desk.identities, &err) == STATUS_OK);
    converse(&desk, &scheduler, (Bytes){data, size});
    sessions_free(&desk.sessions);
    identities_close(desk.identities);
    orders_close(orders);
    one_rank_end(replica);
    return 0;
}
