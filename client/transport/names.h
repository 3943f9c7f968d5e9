/* The named objects that a client has opened or named, so that their handles outlast a restart of the daemon. */
#ifndef CLIENT_TRANSPORT_NAMES_H
#define CLIENT_TRANSPORT_NAMES_H

#include "client/sparsed.h"
#include "rpc/wire.h"

/* A list. An object has an entry for each handle that the caller may hold. */
typedef struct KnownName {
    struct KnownName *next;
    uint64_t held;          /* by the caller */
    sparsed_handle present; /* in the last run in which it was found */
    char name[];
} KnownName;

/* `name` now stands for this object, and for no other. Without memory, the handle just ends with the daemon's run. */
void names_learn(KnownName **names, const char *name, sparsed_handle object);
/* Those of this name, or with NULL those of this object. */
void names_forget(KnownName **names, const char *name, uint64_t id);
void names_free(KnownName **names);

/* The object's id in this run of the daemon, or zero. */
uint64_t names_present_id(const KnownName *names, uint64_t held, uint64_t instance);
/* Does that to every known handle in a command. */
void names_translate(const KnownName *names, ProtobufCMessage *message, uint64_t instance);

#endif
