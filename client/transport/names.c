/* Handles of different runs differ, so an id alone finds its entry. */
#include "client/transport/names.h"

#include <stdlib.h>
#include <string.h>

static void drop(KnownName **link)
{
    KnownName *known = *link;

    *link = known->next;
    free(known);
}

static KnownName *entry_new(const char *name, uint64_t held, sparsed_handle present, KnownName *next)
{
    KnownName *known = malloc(sizeof *known + strlen(name) + 1);

    if (known) {
        *known = (KnownName){next, held, present};
        memcpy(known->name, name, strlen(name) + 1);
    }
    return known;
}

void names_learn(KnownName **names, const char *name, sparsed_handle object)
{
    bool is_known = false;

    for (KnownName **link = names; *link;) {
        KnownName *known = *link;
        bool has_name = !strcmp(known->name, name), is_same = known->present.id == object.id;

        if (has_name && known->present.instance != object.instance) {
            known->present = object;
        } else if (has_name != is_same) {
            KnownName *renamed = is_same ? entry_new(name, known->held, object, known->next) : NULL;

            known->next = renamed ? renamed : known->next;
            drop(link);
            continue;
        }
        is_known |= known->held == object.id;
        link = &known->next;
    }

    KnownName *added = is_known ? NULL : entry_new(name, object.id, object, *names);
    *names = added ? added : *names;
}

void names_forget(KnownName **names, const char *name, uint64_t id)
{
    while (*names)
        if (name ? !strcmp((*names)->name, name) : (*names)->present.id == id)
            drop(names);
        else
            names = &(*names)->next;
}

void names_free(KnownName **names)
{
    while (*names)
        drop(names);
}

uint64_t names_present_id(const KnownName *names, uint64_t held, uint64_t instance)
{
    while (names && (names->held != held || names->present.instance != instance))
        names = names->next;
    return names ? names->present.id : 0;
}

/* The fixed64 fields are the handles, and random numbers that are no known handle. No repeated field has a named one.
 */
void names_translate(const KnownName *names, ProtobufCMessage *message, uint64_t instance)
{
    for (unsigned i = 0; message && i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        void *value = (char *)message + field->offset;

        if (field->label == PROTOBUF_C_LABEL_REPEATED
            || (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF
                && *(const uint32_t *)((char *)message + field->quantifier_offset) != field->id))
            continue;

        uint64_t id =
            field->type == PROTOBUF_C_TYPE_FIXED64 ? names_present_id(names, *(uint64_t *)value, instance) : 0;
        if (id)
            *(uint64_t *)value = id;
        else if (field->type == PROTOBUF_C_TYPE_MESSAGE)
            names_translate(names, *(ProtobufCMessage **)value, instance);
    }
}
