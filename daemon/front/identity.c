/* The key list has a line of `KEY TENANT [admin]` for each key. Its text is the truth, and edits keep its comments. */
#include "daemon/front/identity.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/base/text_file.h"
#include "rpc/publish.h"
#include "rpc/text.h"

enum {
    KEY_LIST_BYTES = 4 << 20,
    LINE_SIZE = 256,
    KNOWN_USERS = 256,
};

typedef struct {
    char key[KEY_SIZE], tenant[TENANT_SIZE];
    bool administrator;
} Grant;

typedef struct {
    uid_t uid;
    char name[TENANT_SIZE];
} User;

struct Identities {
    const Config *config;
    const Log *log;
    const char *path;
    struct stat seen;
    char *text;
    Grant *grants;
    size_t grant_count;
    KeyPair owner_keys;
    User users[KNOWN_USERS]; /* a cache, since a look-up may ask a directory service */
};

typedef enum {
    LINE_COMMENT,
    LINE_GRANT,
    LINE_BAD,
} LineKind;

static size_t line_length(const char *line)
{
    size_t length = strcspn(line, "\n");

    return length + (line[length] == '\n');
}

static LineKind parse_line(const char *text, Grant *grant)
{
    char line[LINE_SIZE], key[LINE_SIZE] = "", tenant[LINE_SIZE] = "", role[LINE_SIZE] = "";
    Error ignored;

    snprintf(line, sizeof line, "%.*s", (int)strcspn(text, "\n"), text);
    if (sscanf(line, "%255s %255s %255s", key, tenant, role) < 1)
        return LINE_COMMENT;
    if (!key_is_valid(key) || tenant_check_name(tenant, &ignored) != STATUS_OK
        || (role[0] && role[0] != '#' && strcmp(role, "admin") != 0))
        return key[0] == '#' ? LINE_COMMENT : LINE_BAD;
    memcpy(grant->key, key, KEY_SIZE);
    memcpy(grant->tenant, tenant, TENANT_SIZE);
    grant->administrator = !strcmp(role, "admin");
    return LINE_GRANT;
}

/* Takes the text. A bad line admits nobody, and is reported; the other lines count. */
static Status adopt(Identities *identities, char *text, Error *err)
{
    Status status = STATUS_OK;
    int number = 1;

    free(identities->text);
    free(identities->grants);
    identities->text = text;
    identities->grant_count = 0;
    identities->grants = calloc((text ? strlen(text) : 0) / KEY_SIZE + 1, sizeof(Grant));
    if (!identities->grants)
        return fail(err, STATUS_NO_MEMORY, "no memory for the key list");
    for (const char *line = text; line && *line; line += line_length(line), number++) {
        Grant grant;
        LineKind kind = parse_line(line, &grant);

        if (kind == LINE_GRANT)
            identities->grants[identities->grant_count++] = grant;
        else if (kind == LINE_BAD && status == STATUS_OK)
            status = fail(err, STATUS_INVALID,
                          "%s, line %d: expected a key of 40 characters, a tenant, and perhaps \"admin\"",
                          identities->path, number);
    }
    return status;
}

static Status reload(Identities *identities, Error *err)
{
    struct stat now = {0}, *seen = &identities->seen;
    char *text;
    size_t size;

    if (!identities->path)
        return STATUS_OK;
    stat(identities->path, &now);
    if (now.st_ino == seen->st_ino && now.st_size == seen->st_size
        && !memcmp(&now.st_ctim, &seen->st_ctim, sizeof now.st_ctim))
        return STATUS_OK;
    *seen = now;

    Status status = text_file_read(identities->path, KEY_LIST_BYTES, &text, &size, err);
    return status == STATUS_OK || status == STATUS_NOT_FOUND ? adopt(identities, text, err) : status;
}

void identities_refresh(Identities *identities)
{
    Error err;

    if (reload(identities, &err) != STATUS_OK)
        log_event(identities->log, LOG_ERROR, "%s", err.message);
}

Status identities_open(const Config *config, const Log *log, const char *path, Identities **out, Error *err)
{
    Identities *identities = calloc(1, sizeof *identities);

    if (!identities)
        return fail(err, STATUS_NO_MEMORY, "no memory for the key list");
    *identities = (Identities){.config = config, .log = log, .path = path};
    *out = identities;
    return reload(identities, err);
}

void identities_close(Identities *identities)
{
    if (!identities)
        return;
    free(identities->text);
    free(identities->grants);
    free(identities);
}

KeyPair *identities_owner_keys(Identities *identities)
{
    return &identities->owner_keys;
}

static const Grant *grant_find(const Identities *identities, const char *key)
{
    for (size_t i = 0; i < identities->grant_count; i++)
        if (!strcmp(identities->grants[i].key, key))
            return &identities->grants[i];
    return NULL;
}

bool identities_have_key(const Identities *identities, const char *key)
{
    return !strcmp(key, identities->owner_keys.public_key) || grant_find(identities, key);
}

bool identities_admits(void *user_data, const Peer *peer)
{
    Identities *identities = user_data;
    const char *key = peer->key;

    if (peer->kind != PEER_KEY)
        return true;
    identities_refresh(identities);
    if (identities_have_key(identities, key))
        return true;
    log_event(identities->log, LOG_INFO, "refused the unknown key %s", key);
    return false;
}

static const char *user_name(Identities *identities, uid_t uid)
{
    User *user = &identities->users[uid % KNOWN_USERS];
    struct passwd entry, *found = NULL;
    char strings[4096];
    Error ignored;

    if (user->name[0] && user->uid == uid)
        return user->name;
    user->uid = uid;
    getpwuid_r(uid, &entry, strings, sizeof strings, &found);
    if (found && tenant_check_name(found->pw_name, &ignored) == STATUS_OK)
        snprintf(user->name, sizeof user->name, "%s", found->pw_name);
    else
        snprintf(user->name, sizeof user->name, "uid:%u", (unsigned)uid);
    return user->name;
}

Status identities_resolve(Identities *identities, const Peer *peer, Caller *caller, Error *err)
{
    if (peer->kind == PEER_KEY && strcmp(peer->key, identities->owner_keys.public_key) != 0) {
        const Grant *grant = grant_find(identities, peer->key);

        if (!grant)
            return fail(err, STATUS_DENIED, "the key %s has been revoked", peer->key);
        memcpy(caller->tenant, grant->tenant, TENANT_SIZE);
        caller->administrator = grant->administrator;
        return STATUS_OK;
    }

    uid_t owner = geteuid(), uid = peer->kind == PEER_USER ? peer->uid : owner;
    memcpy(caller->tenant, user_name(identities, uid), TENANT_SIZE);
    caller->administrator = uid == owner || uid == 0;
    for (const Word *word = identities->config->administrators; word; word = word->next)
        caller->administrator |= !strcmp(word->text, caller->tenant);
    return STATUS_OK;
}

bool identities_know(Identities *identities, const char *tenant)
{
    struct passwd entry, *found = NULL;
    char strings[4096];

    for (size_t i = 0; i < identities->grant_count; i++)
        if (!strcmp(identities->grants[i].tenant, tenant))
            return true;
    if (!strncmp(tenant, "uid:", strlen("uid:")))
        return !strcmp(tenant, user_name(identities, (uid_t)strtoul(tenant + strlen("uid:"), NULL, 10)));
    getpwnam_r(tenant, &entry, strings, sizeof strings, &found);
    return found != NULL;
}

bool identities_have_guests(Identities *identities)
{
    for (size_t i = 0; i < identities->grant_count; i++)
        if (strcmp(identities->grants[i].tenant, user_name(identities, geteuid())) != 0)
            return true;
    return false;
}

/* Copies the lines that do not grant `dropped`, a key or a tenant, and says how many did. */
static size_t copy_without(const char *text, const char *dropped, char *copy)
{
    size_t count = 0;

    for (const char *line = text; line && *line; line += line_length(line)) {
        Grant grant;

        if (parse_line(line, &grant) == LINE_GRANT && (!strcmp(grant.key, dropped) || !strcmp(grant.tenant, dropped))) {
            count++;
            continue;
        }
        copy = mempcpy(copy, line, strcspn(line, "\n"));
        *copy++ = '\n';
    }
    *copy = '\0';
    return count;
}

static Status edit(Identities *identities, const char *dropped, const char *added, Error *err)
{
    Error ignored;

    identities_refresh(identities);

    char *text = malloc((identities->text ? strlen(identities->text) : 0) + strlen(added) + 2);
    if (!text)
        return fail(err, STATUS_NO_MEMORY, "no memory for the key list");

    Status status = STATUS_OK;
    if (!copy_without(identities->text, dropped, text) && !added[0])
        status = fail(err, STATUS_NOT_FOUND, "the key list has no key or tenant \"%s\"", dropped);
    memcpy(text + strlen(text), added, strlen(added) + 1);
    if (status == STATUS_OK && identities->path)
        status = file_publish(identities->path, text, 0600, true, err);
    if (status == STATUS_OK)
        adopt(identities, text, &ignored);
    else
        free(text);
    return status;
}

Status identities_admit(Identities *identities, const char *key, const char *tenant, bool administrator, Error *err)
{
    char line[LINE_SIZE];

    if (!key_is_valid(key))
        return fail(err, STATUS_INVALID, "\"%s\" is not a public key, which is 40 characters of Z85", key);

    Status status = tenant_check_name(tenant, err);
    snprintf(line, sizeof line, "%s %s%s\n", key, tenant, administrator ? " admin" : "");
    return status == STATUS_OK ? edit(identities, key, line, err) : status;
}

Status identities_revoke(Identities *identities, const char *key_or_tenant, Error *err)
{
    return edit(identities, key_or_tenant, "", err);
}
