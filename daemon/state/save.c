/* A save takes a snapshot. The ranks' scribes then write its pieces, or if they are small, rank 0 takes them into the
 * journal. The append of its entries to the journal is the commit. */
#include "daemon/state/save.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "daemon/state/job_store.h"
#include "daemon/state/snapshot.h"

static const double STEP_SECONDS = 0.004;

enum {
    SMALL_BYTES = EXPORT_BLOCK_BYTES, /* go through the journal, so no piece has a second block */
    MOST_SAVES = 8,
    MOST_WRITING = 6,
};

struct Save {
    Save *next;
    Snapshot snapshot;
    Manuscript manuscript;
    bool is_writing;

    /* On rank 0. */
    uint64_t number, change;
    Writers writers;
    double started;
    Commit commit;
};

static void destroy(StateDirectory *directory, Save *save)
{
    Save **link = &directory->saves;

    while (*link != save)
        link = &(*link)->next;
    *link = save->next;
    snapshot_clear(&save->snapshot);
    host_free(save->commit.pieces.iov_base);
    host_free(save->commit.changes.iov_base);
    host_free(save);
}

static void record_outcome(Replica *replica, Writers writers, uint64_t change, const Error *outcome)
{
    StateDirectory *directory = replica->directory;

    ledger_settle(&replica->ledger, writers, change, outcome);
    directory->outcome = *outcome;
    if (outcome->status != STATUS_OK) {
        directory->failed_saves++;
        log_event(directory->log, LOG_ERROR, "a save failed, and the last good state stays: %s", outcome->message);
        return;
    }
    directory->saves_done++;
    directory->saved_at = (double)time(NULL);
}

static void apply(StateDirectory *directory, Revision *revision)
{
    LedgerLine *line = revision->line;
    json_t *old = line->entry;

    stock_release(&directory->stock, old, directory->committer);
    line->entry = revision->entry;
    line->version = revision->version;
    revision->entry = old;
    if (line->is_job && line->subject)
        job_note_saved(line->subject);
}

/* On rank 0. */
static void conclude(Replica *replica, Save *save, const Error *outcome)
{
    StateDirectory *directory = replica->directory;
    Snapshot *snapshot = &save->snapshot;

    for (size_t i = 0; outcome->status == STATUS_OK && i < snapshot->count; i++)
        apply(directory, &snapshot->revisions[i]);
    if (outcome->status == STATUS_OK)
        stock_learn(&directory->stock, snapshot->fresh);
    else
        stock_release(&directory->stock, snapshot->changes, save->commit.may_stand ? NULL : directory->committer);
    if (outcome->status == STATUS_OK && snapshot->bytes > SMALL_BYTES)
        log_event(directory->log, LOG_INFO, "saved %s in %.3f s", size_text(snapshot->bytes).text,
                  seconds_now() - save->started);
    record_outcome(replica, save->writers, save->change, outcome);
    destroy(directory, save);
}

static Status pack_changes(const json_t *changes, struct iovec *packed, Error *err)
{
    char *text = json_to_text(changes, JSON_COMPACT);
    JournalItem item = {.size = text ? strlen(text) : 0};
    char *bytes = text ? host_calloc(journal_item_bytes(item.size), 1) : NULL;

    if (bytes) {
        memcpy(bytes, &item, sizeof item);
        memcpy(bytes + sizeof item, text, item.size);
        *packed = (struct iovec){bytes, journal_item_bytes(item.size)};
    }
    free(text);
    return bytes ? STATUS_OK : fail(err, STATUS_NO_MEMORY, "no memory for the save");
}

/* Once the ranks agree on the outcome of the pieces. The rest is rank 0's. */
static void end_writing(Replica *replica, Save *save)
{
    Snapshot *snapshot = &save->snapshot;
    Error *err = &snapshot->writer.err;

    store_writer_close(&snapshot->writer);
    save->is_writing = false;
    replica->directory->freed_at = seconds_now();
    if (replica->group->rank != 0)
        destroy(replica->directory, save);
    else if (err->status == STATUS_OK && json_array_size(snapshot->changes)
             && pack_changes(snapshot->changes, &save->commit.changes, err) == STATUS_OK)
        committer_submit(replica->directory->committer, &save->commit);
    else
        conclude(replica, save, err);
}

static size_t room_for_pieces(const StoreWriter *writer)
{
    size_t bytes = 0;

    for (const PendingSeries *pending = writer->pending; pending; pending = pending->next)
        if (pending->source.count)
            bytes += journal_item_bytes(PIECE_HEADING_BYTES + CHECKSUM_BYTES
                                        + (size_t)pending->source.count * series_element_bytes(&pending->series));
    return bytes;
}

static void render_pieces(Scribe *scribe, const StoreWriter *writer, char *to)
{
    for (PendingSeries *pending = writer->pending; pending; pending = pending->next) {
        if (!pending->source.count)
            continue;

        JournalItem item = {pending->series.id, pending->piece, scribe_render(scribe, pending, to + sizeof item)};
        memcpy(to, &item, sizeof item);
        to += journal_item_bytes(item.size);
    }
}

/* Collective. Gives rank 0's commit the pieces of all ranks. */
static void gather_pieces(StateDirectory *directory, Save *save)
{
    StoreWriter *writer = &save->snapshot.writer;
    Group *world = directory->group;
    size_t size = room_for_pieces(writer);
    int64_t total = (int64_t)size;

    comm_sum(world, &total, 1);

    char *bytes = host_calloc(world->rank == 0 ? (size_t)total : size, 1);
    save->commit.pieces = (struct iovec){bytes, (size_t)total};
    if (!store_agree_on_memory(writer, bytes) || !bytes)
        return;
    render_pieces(directory->scribe, writer, bytes);
    if (world->rank != 0) {
        comm_send(world, 0, &size, sizeof size);
        comm_send(world, 0, bytes, size);
    }
    for (int rank = 1; world->rank == 0 && rank < world->size; rank++) {
        bytes += size;
        comm_receive(world, rank, &size, sizeof size);
        comm_receive(world, rank, bytes, size);
    }
}

/* Collective. */
static void begin(Replica *replica, Writers writers)
{
    StateDirectory *directory = replica->directory;
    Save *save = host_calloc(1, sizeof *save), **link = &directory->saves;
    Error err;

    if (comm_agree(replica->group, save ? STATUS_OK : fail(&err, STATUS_NO_MEMORY, "no memory for the save"), &err)
        || !save) {
        host_free(save);
        if (replica->group->rank == 0)
            record_outcome(replica, writers, replica->ledger.changes, &err);
        return;
    }
    while (*link)
        link = &(*link)->next;
    *link = save;
    save->number = ++directory->saves_begun;
    save->writers = writers;
    save->change = replica->ledger.changes;
    save->started = seconds_now();
    snapshot_take(replica, writers, &save->snapshot);
    save->manuscript.next = save->snapshot.writer.pending;
    save->is_writing = store_ok(&save->snapshot.writer) && save->snapshot.bytes > SMALL_BYTES;
    if (!save->is_writing && store_ok(&save->snapshot.writer) && save->snapshot.bytes > 0)
        gather_pieces(directory, save);
    if (!save->is_writing)
        end_writing(replica, save);
}

/* The saves take turns, block by block. */
static void feed_scribe(StateDirectory *directory)
{
    for (double end = seconds_now() + STEP_SECONDS; seconds_now() < end;) {
        Save *next = NULL;

        for (Save *save = directory->saves; save; save = save->next)
            if (save->is_writing && !save->manuscript.is_handed_over
                && (!next || save->manuscript.last_fed < next->manuscript.last_fed))
                next = save;
        if (!next || !scribe_feed(directory->scribe, &next->manuscript))
            return;
    }
}

/* Collective. */
static void write_on(Replica *replica)
{
    int64_t is_done[MOST_SAVES];
    int count = 0;

    feed_scribe(replica->directory);
    for (const Save *save = replica->directory->saves; save; save = save->next)
        if (save->is_writing)
            is_done[count++] = save->manuscript.is_done;
    comm_minimum(replica->group, is_done, count);

    const int64_t *done = is_done;
    for (Save *save = replica->directory->saves, *next; save; save = next) {
        next = save->next;
        if (!save->is_writing || !*done++)
            continue;
        save->snapshot.writer.err = save->manuscript.err;
        store_agree(&save->snapshot.writer, save->manuscript.err.status);
        end_writing(replica, save);
    }
}

void saves_advance(Replica *replica, Writers writers)
{
    struct {
        bool begins, shelves;
    } plan = {writers != 0, replica->group->rank == 0 && jobs_await_shelving(&replica->roster, SHELVING_NOW)};

    comm_broadcast(replica->group, &plan, sizeof plan);
    if (plan.begins)
        begin(replica, writers);
    else if (saves_are_writing(replica->directory))
        write_on(replica);
    if (plan.shelves)
        jobs_shelve(replica);
}

static double unsaved_bytes(const Replica *replica, Writers writers)
{
    double bytes = 0;

    for (const LedgerLine *line = replica->ledger.changed; line; line = line->next)
        bytes += line->writers & writers ? line_unsaved_bytes(line, &replica->catalog) : 0;
    return bytes;
}

/* Small changes go first, and together. A large one has a save to itself. */
Writers saves_choose(const Replica *replica, Writers excluded)
{
    Writers wanting = ledger_wanting(&replica->ledger), small = 0, large = 0;
    int count = 0, writing = 0;
    double small_bytes = 0;

    for (const Save *save = replica->directory->saves; save; save = save->next) {
        excluded |= save->writers;
        count++;
        writing += save->is_writing;
    }
    for (Writers company; count < MOST_SAVES && (wanting &= ~excluded); wanting &= ~company) {
        company = ledger_company(&replica->ledger, wanting & -wanting);
        if (company & excluded)
            continue;

        double bytes = unsaved_bytes(replica, company);
        if (small_bytes + bytes <= SMALL_BYTES / 2.0) {
            small |= company;
            small_bytes += bytes;
        } else if (!large && writing < MOST_WRITING) {
            large = company;
        }
    }
    return small ? small : large;
}

bool saves_are_writing(const StateDirectory *directory)
{
    for (const Save *save = directory->saves; save; save = save->next)
        if (save->is_writing)
            return true;
    return false;
}

void saves_collect(Replica *replica)
{
    for (Save *save = replica->directory->saves, *next; save; save = next) {
        next = save->next;
        if (save->commit.is_done)
            conclude(replica, save, &save->commit.err);
    }
}

bool saves_make_way(Replica *replica, double since, uint64_t *mark)
{
    const StateDirectory *directory = replica->directory;
    bool is_first = !*mark;

    if (!directory)
        return false;
    *mark = is_first ? directory->saves_begun + 1 : *mark;
    return jobs_spill(replica) || (directory->saves && directory->saves->number < *mark)
           || (is_first && directory->freed_at >= since);
}
