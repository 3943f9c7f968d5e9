/* Fuzzes the decoding and dispatch of requests. The input is a conversation with a fresh daemon, without its socket.
 * A header's tag chooses the tenant, and whether the request waits for the next one before it is served. */
#include <string.h>

#include "daemon/front/front.h"
#include "daemon/scheduler.h"
#include "rpc/text.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/one_rank.h"

enum {
    TAG_OTHER_TENANT = 2,
    TAG_QUEUED = 4,
    STEPS_PER_REQUEST = 3,
};

const InputShape input_shape = {true, &sparsed__request__descriptor};

static void reply(Task *task)
{
    Arena arena = {.limit = 64 << 20};
    Message *message = task_reply(task, 0);
    size_t size;

    require_clean_outcome(task->err.status, &task->err);
    REQUIRE(message);

    const void *header = message_header(message, &size);
    const Sparsed__Reply *decoded = arena_unpack(&arena, &sparsed__reply__descriptor, header, size);
    REQUIRE(decoded && text_is_clean(decoded->message));
    REQUIRE(decoded->status || decoded->n_results == task->request->n_commands);
    arena_free(&arena);
    message_free(message);
    task_destroy(task);
}

/* What would wait for a census or a job is asked again once its time is up. */
static void answer(Front *front, Task *task, Answer *handler)
{
    task->err.status = handler(front, task, task->results);
    if (task->err.status == STATUS_OK && task->wait.kind != WAIT_NONE) {
        task->until = task->arrived = 0;
        task->err.status = handler(front, task, task->results);
    }
    task->done = task->err.status == STATUS_OK;
    reply(task);
}

static void admit(Front *front, Task *task)
{
    Session *session = NULL;

    if (task_decode(task) != STATUS_OK || session_admit(front, task, &session) != STATUS_OK) {
        reply(task);
        return;
    }

    const RequestType *type = request_type(task_command(task)->kind_case);
    if (task->request->durable)
        task_destroy(task);
    else if (type->answer)
        answer(front, task, type->answer);
    else
        channel_submit(front->channel, task, &session->last_round);
}

static Task *take_task(Chunk header, Bytes *input)
{
    Message *message = message_new(NULL);

    REQUIRE(message && message_set_header_bytes(message, header.body.data, header.body.size));
    for (Chunk frame; frame_take(input, &frame);)
        message_lend(message, frame.body.data, frame.body.size);

    Task *task = task_new(message);
    REQUIRE(task);
    task->caller = header.tag & TAG_OTHER_TENANT ? (Caller){.tenant = "bob"} : (Caller){"ada", .administrator = true};
    return task;
}

static void send_replies(Channel *channel)
{
    for (Task *task = channel_collect(channel), *next; task; task = next) {
        next = task->next;
        reply(task);
    }
}

static void converse(Front *front, Scheduler *scheduler, Bytes input)
{
    Error err;

    for (Chunk header; !scheduler->stopping && chunk_take(&input, &header);) {
        admit(front, take_task(header, &input));
        for (int step = 0; step < STEPS_PER_REQUEST && !(header.tag & TAG_QUEUED); step++)
            scheduler_step(scheduler, 0);
        send_replies(front->channel);
    }
    REQUIRE(scheduler_finish(scheduler, &err) == STATUS_OK);
    if (front->channel->farewell)
        channel_finish(front->channel, front->channel->farewell);
    send_replies(front->channel);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Config config;
    Error err;

    config_init(&config);

    Scheduler scheduler = {.engine = one_rank_begin(&config)};
    Front front = {.config = &config, .channel = scheduler.engine->channel};

    REQUIRE(identities_open(&config, NULL, NULL, &front.identities, &err) == STATUS_OK);
    converse(&front, &scheduler, (Bytes){data, size});
    sessions_free(&front);
    identities_close(front.identities);
    one_rank_end(scheduler.engine);
    return 0;
}
