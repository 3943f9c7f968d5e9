/* Only the last record of a journal can have been cut short by a crash, since each is synced before the next begins. */
#include "daemon/store/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

static const char MARK[16] = "sparsed-record \n";

typedef struct {
    char mark[sizeof MARK];
    uint64_t size, body_checksum;
    uint64_t checksum; /* of the above, and of its place */
} RecordHeading;

typedef Status ItemVisitor(JournalItem item, const char *bytes, void *context, Error *err);

static void journal_path(char path[PATH_MAX], const StorePaths *paths, int64_t number)
{
    snprintf(path, PATH_MAX, "%s/journal.%" PRId64, paths->folder, number);
}

static uint64_t heading_checksum(const RecordHeading *heading, int64_t number, size_t offset)
{
    const uint64_t fields[] = {heading->size, heading->body_checksum, (uint64_t)number, offset};

    return XXH3_64bits(fields, sizeof fields);
}

static Status visit_items(const char *body, size_t size, ItemVisitor *visit, void *context, Error *err)
{
    JournalItem item;

    for (size_t done = 0; done < size; done += journal_item_bytes(item.size)) {
        if (size - done >= sizeof item)
            memcpy(&item, body + done, sizeof item);
        if (size - done < sizeof item || item.size > size - done - sizeof item)
            return fail(err, STATUS_IO, "a journal is damaged: an item is cut short");
        if (visit(item, body + done + sizeof item, context, err) != STATUS_OK)
            return err->status;
    }
    return STATUS_OK;
}

static Status chain_checksum(JournalItem item, const char *bytes, void *sum, Error *err)
{
    (void)err;
    *(uint64_t *)sum = XXH3_64bits_withSeed(bytes - sizeof item, sizeof item + item.size, *(uint64_t *)sum);
    return STATUS_OK;
}

static Status unwritable(const char *path, int cause, Error *err)
{
    return fail(err, STATUS_IO, "cannot write %.400s: %s", path, strerror(cause));
}

static Status write_piece(JournalItem item, const char *bytes, void *paths, Error *err)
{
    char path[PATH_MAX];

    if (!item.series)
        return STATUS_OK;
    piece_path(path, ((const StorePaths *)paths)->data, item.series, item.piece);

    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    int cause = file >= 0 && file_write(file, bytes, item.size) ? 0 : errno;
    if (file >= 0 && close(file) && !cause)
        cause = errno;
    return cause ? unwritable(path, cause, err) : STATUS_OK;
}

static Status create(Journal *journal, const StorePaths *paths, const char *path, Error *err)
{
    if ((journal->file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)) < 0)
        return unwritable(path, errno, err);
    if (folder_sync(paths->folder, err) == STATUS_OK)
        return STATUS_OK;
    close(journal->file);
    unlink(path);
    journal->file = -1;
    return err->status;
}

Status journal_append(Journal *journal, const StorePaths *paths, const struct iovec *bodies, size_t count,
                      bool *may_stand, Error *err)
{
    RecordHeading heading = {0};
    char path[PATH_MAX];

    *may_stand = false;
    for (const struct iovec *body = bodies; body < bodies + count; body++) {
        if (visit_items(body->iov_base, body->iov_len, write_piece, (void *)paths, err) != STATUS_OK)
            return err->status;
        visit_items(body->iov_base, body->iov_len, chain_checksum, &heading.body_checksum, err);
        heading.size += body->iov_len;
    }
    memcpy(heading.mark, MARK, sizeof MARK);
    heading.checksum = heading_checksum(&heading, journal->number, (size_t)journal->size);
    journal_path(path, paths, journal->number);
    if (journal->file < 0 && create(journal, paths, path, err) != STATUS_OK)
        return err->status;

    bool is_written =
        lseek(journal->file, journal->size, SEEK_SET) >= 0 && file_write(journal->file, &heading, sizeof heading);
    for (size_t i = 0; is_written && i < count; i++)
        is_written = file_write(journal->file, bodies[i].iov_base, bodies[i].iov_len);
    if (is_written && !fsync(journal->file)) {
        journal->size += (off_t)(sizeof heading + heading.size);
        return STATUS_OK;
    }
    unwritable(path, errno, err);
    *may_stand = (ftruncate(journal->file, journal->size) || fsync(journal->file)) && is_written;
    return err->status;
}

void journal_end(Journal *journal)
{
    if (journal->file < 0)
        return;
    close(journal->file);
    *journal = (Journal){.number = journal->number + 1, .file = -1};
}

/* A journal, mapped into memory. */
typedef struct {
    char path[PATH_MAX];
    int64_t number;
    const char *bytes;
    size_t size;
} JournalFile;

static bool has_heading(const JournalFile *file, size_t offset, RecordHeading *heading)
{
    if (file->size - offset < sizeof *heading)
        return false;
    memcpy(heading, file->bytes + offset, sizeof *heading);
    return !memcmp(heading->mark, MARK, sizeof MARK)
           && heading->checksum == heading_checksum(heading, file->number, offset);
}

static bool has_record(const JournalFile *file, size_t offset, RecordHeading *heading)
{
    uint64_t sum = 0;
    Error ignored;

    return has_heading(file, offset, heading) && heading->size <= file->size - offset - sizeof *heading
           && visit_items(file->bytes + offset + sizeof *heading, heading->size, chain_checksum, &sum, &ignored)
                  == STATUS_OK
           && sum == heading->body_checksum;
}

static bool has_later_heading(const JournalFile *file, size_t offset)
{
    RecordHeading heading;

    for (const char *mark; ++offset < file->size; offset = (size_t)(mark - file->bytes)) {
        if (!(mark = memmem(file->bytes + offset, file->size - offset, MARK, sizeof MARK)))
            return false;
        if (has_heading(file, (size_t)(mark - file->bytes), &heading))
            return true;
    }
    return false;
}

static Status visit_records(const JournalFile *file, ItemVisitor *visit, void *context, Error *err)
{
    RecordHeading heading;
    size_t offset = 0;

    for (; has_record(file, offset, &heading); offset += sizeof heading + heading.size)
        if (visit_items(file->bytes + offset + sizeof heading, heading.size, visit, context, err) != STATUS_OK)
            return err->status;
    return has_later_heading(file, offset) ? fail(
               err, STATUS_IO, "%.400s is damaged: the record at byte %zu fails its checksum", file->path, offset)
                                           : STATUS_OK;
}

/* STATUS_NOT_FOUND if there is none of that number. */
static Status visit_journal(const StorePaths *paths, int64_t number, ItemVisitor *visit, void *context, Error *err)
{
    JournalFile file = {.number = number};
    struct stat about = {0};

    journal_path(file.path, paths, number);

    int descriptor = open(file.path, O_RDONLY | O_CLOEXEC);
    bool is_open = descriptor >= 0 && !fstat(descriptor, &about);
    void *bytes = about.st_size ? mmap(NULL, (size_t)about.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0) : NULL;
    int cause = errno;

    if (descriptor >= 0)
        close(descriptor);
    if (!is_open || bytes == MAP_FAILED)
        return fail(err, cause == ENOENT ? STATUS_NOT_FOUND : STATUS_IO, "cannot read %.400s: %s", file.path,
                    strerror(cause));
    if (!bytes)
        return STATUS_OK;
    file.bytes = bytes;
    file.size = (size_t)about.st_size;

    Status status = visit_records(&file, visit, context, err);
    munmap(bytes, file.size);
    return status;
}

typedef struct {
    const StorePaths *paths;
    Manifest *manifest;
    json_t *series; /* the ids of those that the result needs, as keys */
    bool has_crashed;
} Fold;

static Status apply_changes(JournalItem item, const char *bytes, void *context, Error *err)
{
    const Fold *fold = context;
    bool is_starved;

    if (item.series)
        return STATUS_OK;

    json_t *changes = json_from_text(bytes, item.size, &is_starved);
    Status status = is_starved ? fail(err, STATUS_NO_MEMORY, "no memory to read the journal")
                               : manifest_apply(fold->manifest, changes, "a journal", err);
    json_decref(changes);
    return status;
}

static bool note_series(json_t *description, void *series)
{
    return !json_object_set_new(series, text_at(description, "series"), json_true());
}

/* While the daemon runs, a piece that is gone was replaced by a change in a later journal. */
static Status secure_piece(JournalItem item, const char *bytes, void *context, Error *err)
{
    const Fold *fold = context;
    char path[PATH_MAX], id[SERIES_ID_SIZE];

    snprintf(id, sizeof id, "%016" PRIx64, item.series);
    if (!item.series || !json_object_get(fold->series, id))
        return STATUS_OK;
    if (fold->has_crashed && write_piece(item, bytes, (void *)fold->paths, err) != STATUS_OK)
        return err->status;
    piece_path(path, fold->paths->data, item.series, item.piece);

    int file = open(path, O_WRONLY | O_CLOEXEC);
    int cause = file < 0 || fsync(file) ? errno : 0;
    if (file >= 0)
        close(file);
    return cause && cause != ENOENT ? unwritable(path, cause, err) : STATUS_OK;
}

static Status commit_fold(Fold *fold, int64_t first, Error *err)
{
    const StorePaths *paths = fold->paths;
    Status status = (fold->series = json_object()) && series_visit(fold->manifest->entries, note_series, fold->series)
                        ? STATUS_OK
                        : fail(err, STATUS_NO_MEMORY, "no memory for the manifest");
    char path[PATH_MAX];

    for (int64_t number = first; status == STATUS_OK && number < fold->manifest->journal; number++)
        status = visit_journal(paths, number, secure_piece, fold, err);
    json_decref(fold->series);
    if (status != STATUS_OK || folder_sync(paths->data, err) != STATUS_OK
        || manifest_write(paths->manifest, fold->manifest, err) != STATUS_OK
        || folder_sync(paths->folder, err) != STATUS_OK)
        return err->status;
    fold->manifest->version = FORMAT_VERSION;
    for (int64_t number = first; number < fold->manifest->journal; number++) {
        journal_path(path, paths, number);
        unlink(path);
    }
    return STATUS_OK;
}

Status journal_fold(const StorePaths *paths, int64_t end, Error *err)
{
    Manifest manifest;
    Fold fold = {.paths = paths, .manifest = &manifest};
    Status status = manifest_read(paths->manifest, &manifest, err);
    int64_t first = manifest.journal;

    for (; status == STATUS_OK && manifest.journal < end; manifest.journal++)
        status = visit_journal(paths, manifest.journal, apply_changes, &fold, err);
    if (status == STATUS_OK && (first < end || manifest.version < FORMAT_VERSION))
        status = commit_fold(&fold, first, err);
    json_decref(manifest.entries);
    return status;
}

Status journal_recover(const StorePaths *paths, Manifest *manifest, Error *err)
{
    Fold fold = {.paths = paths, .manifest = manifest, .has_crashed = true};
    Status status = manifest_read(paths->manifest, manifest, err);
    int64_t first = manifest->journal;

    if (status != STATUS_OK || manifest->version == 1)
        return status;
    while ((status = visit_journal(paths, manifest->journal, apply_changes, &fold, err)) == STATUS_OK)
        manifest->journal++;
    if (status != STATUS_NOT_FOUND)
        return status;
    return manifest->journal > first ? commit_fold(&fold, first, err) : STATUS_OK;
}
