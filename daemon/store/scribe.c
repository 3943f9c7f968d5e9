/* A ring of blocks between the main thread and the one that writes. */
#include "daemon/store/scribe.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "rpc/thread.h"

enum {
    RING_BLOCKS = 3,
    BLOCK_ROOM = EXPORT_BLOCK_BYTES + 64, /* with its checksum */
    UNSYNCED_BYTES = 8 << 20,
};

/* A block of a piece, or with no `pending` the end of a manuscript. */
typedef struct {
    Manuscript *manuscript;
    const PendingSeries *pending;
    int64_t number, count;
    bool is_last;
} Sheet;

struct Scribe {
    Device *device;
    const char *folder;
    ExportScratch scratch;
    void *blocks;
    bool has_thread;
    pthread_t thread;

    pthread_mutex_t mutex;
    pthread_cond_t arrival;
    Sheet sheets[RING_BLOCKS];
    uint64_t handed, written;
    bool is_stopping;
};

static char *block_at(const Scribe *scribe, uint64_t place)
{
    return (char *)scribe->blocks + place % RING_BLOCKS * BLOCK_ROOM;
}

/* Unwritten pages count against a hard cap on memory, and would hold up the syncs of other saves. A failure may be
 * reported only here, since waiting for the pages takes it from the file. */
static bool keep_pace(int file, const Sheet *sheet, size_t bytes)
{
    off_t end = lseek(file, 0, SEEK_CUR), behind = end - UNSYNCED_BYTES;

    if (sheet->is_last || end < 0)
        return true;
    sync_file_range(file, end - (off_t)bytes, (off_t)bytes, SYNC_FILE_RANGE_WRITE);
    if (behind <= 0)
        return true;

    off_t first = behind > 2 * (off_t)BLOCK_ROOM ? behind - 2 * (off_t)BLOCK_ROOM : 0;
    if (sync_file_range(file, first, behind - first,
                        SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER))
        return errno == ENOSYS || errno == EINVAL || errno == ESPIPE;
    posix_fadvise(file, first, behind - first, POSIX_FADV_DONTNEED);
    return true;
}

static void write_block(const Scribe *scribe, const Sheet *sheet, char *block)
{
    Manuscript *manuscript = sheet->manuscript;
    const PendingSeries *pending = sheet->pending;
    size_t bytes = block_seal(&pending->series, pending->piece, sheet->number, block, sheet->count);
    char path[PATH_MAX];

    piece_path(path, scribe->folder, pending->series.id, pending->piece);
    if (!sheet->number)
        manuscript->file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    int file = manuscript->file;
    bool is_written = file >= 0 && (sheet->number || file_write(file, PIECE_HEADING, PIECE_HEADING_BYTES))
                      && file_write(file, block, bytes) && keep_pace(file, sheet, bytes)
                      && (!sheet->is_last || !fsync(file));
    int cause = is_written ? 0 : errno ? errno : EIO;

    if (file >= 0 && (cause || sheet->is_last) && close(file) && !cause)
        cause = errno;
    if (cause)
        error_set(&manuscript->err, STATUS_IO, "cannot write %.400s: %s", path, strerror(cause));
}

static void *run(void *argument)
{
    Scribe *scribe = argument;

    pthread_mutex_lock(&scribe->mutex);
    while (scribe->written < scribe->handed || !scribe->is_stopping) {
        if (scribe->written == scribe->handed) {
            pthread_cond_wait(&scribe->arrival, &scribe->mutex);
            continue;
        }

        Sheet sheet = scribe->sheets[scribe->written % RING_BLOCKS];
        bool is_well = sheet.manuscript->err.status == STATUS_OK;

        pthread_mutex_unlock(&scribe->mutex);
        if (is_well && sheet.pending)
            write_block(scribe, &sheet, block_at(scribe, scribe->written));
        else if (is_well)
            folder_sync(scribe->folder, &sheet.manuscript->err);
        if (!sheet.pending)
            sheet.manuscript->is_done = true;
        else if (sheet.manuscript->err.status != STATUS_OK)
            sheet.manuscript->has_failed = true;
        pthread_mutex_lock(&scribe->mutex);
        scribe->written++;
    }
    pthread_mutex_unlock(&scribe->mutex);
    return NULL;
}

Status scribe_start(Device *device, const char *folder, Scribe **out, Error *err)
{
    Scribe *scribe = *out = host_alloc(1, sizeof *scribe);

    if (!scribe)
        return fail(err, STATUS_NO_MEMORY, "no memory for the saved state");
    *scribe = (Scribe){.device = device, .folder = folder};
    pthread_mutex_init(&scribe->mutex, NULL);
    pthread_cond_init(&scribe->arrival, NULL);
    device_work_for(device, NULL, TENURE_LASTING);
    if (device_alloc(device, MEMORY_DEVICE, EXPORT_SCRATCH_BYTES, &scribe->scratch.device, err) != STATUS_OK
        || device_alloc(device, MEMORY_PINNED, EXPORT_SCRATCH_BYTES, &scribe->scratch.host, err) != STATUS_OK
        || device_alloc(device, MEMORY_PINNED, (size_t)RING_BLOCKS * BLOCK_ROOM, &scribe->blocks, err) != STATUS_OK)
        return fail(err, STATUS_NO_MEMORY, "a state directory needs 4 MiB of the memory budget on each rank");

    int cause = thread_start(&scribe->thread, run, scribe);
    scribe->has_thread = !cause;
    return cause ? fail(err, STATUS_NO_MEMORY, "cannot start the thread that saves: %s", strerror(cause)) : STATUS_OK;
}

void scribe_stop(Scribe *scribe)
{
    if (!scribe)
        return;
    pthread_mutex_lock(&scribe->mutex);
    scribe->is_stopping = true;
    pthread_mutex_unlock(&scribe->mutex);
    pthread_cond_signal(&scribe->arrival);
    if (scribe->has_thread)
        pthread_join(scribe->thread, NULL);
    pthread_cond_destroy(&scribe->arrival);
    pthread_mutex_destroy(&scribe->mutex);
    device_free(scribe->device, scribe->scratch.device);
    device_free(scribe->device, scribe->scratch.host);
    device_free(scribe->device, scribe->blocks);
    host_free(scribe);
}

static Sheet fill(Scribe *scribe, PendingSeries *pending, void *block)
{
    Export *source = &pending->source;
    int64_t most = series_block_elements(&pending->series), left = source->count - source->done;
    Sheet sheet = {.pending = pending, .number = source->done / most, .count = left < most ? left : most};

    export_read(source, (int32_t)sheet.count, &scribe->scratch, block);
    sheet.is_last = source->done == source->count;
    return sheet;
}

bool scribe_feed(Scribe *scribe, Manuscript *manuscript)
{
    pthread_mutex_lock(&scribe->mutex);

    bool has_room = scribe->handed - scribe->written < RING_BLOCKS;
    pthread_mutex_unlock(&scribe->mutex);
    if (!has_room || manuscript->is_handed_over)
        return false;
    while (manuscript->next
           && (manuscript->has_failed || manuscript->next->source.done == manuscript->next->source.count))
        manuscript->next = manuscript->next->next;

    Sheet sheet = manuscript->next ? fill(scribe, manuscript->next, block_at(scribe, scribe->handed)) : (Sheet){0};
    sheet.manuscript = manuscript;
    manuscript->last_fed = scribe->handed + 1;
    manuscript->is_handed_over = !manuscript->next;
    pthread_mutex_lock(&scribe->mutex);
    scribe->sheets[scribe->handed++ % RING_BLOCKS] = sheet;
    pthread_mutex_unlock(&scribe->mutex);
    pthread_cond_signal(&scribe->arrival);
    return true;
}

size_t scribe_render(Scribe *scribe, PendingSeries *pending, char *to)
{
    Sheet sheet = fill(scribe, pending, to + PIECE_HEADING_BYTES);

    memcpy(to, PIECE_HEADING, PIECE_HEADING_BYTES);
    return PIECE_HEADING_BYTES + block_seal(&pending->series, pending->piece, 0, to + PIECE_HEADING_BYTES, sheet.count);
}
