/* Walks a command by its descriptors, so that a new field needs no code here unless it is an output. */
#include "daemon/handlers/cargo.h"

#include <string.h>

static bool is_output(const ProtobufCMessageDescriptor *message, const char *field)
{
    static const struct {
        const ProtobufCMessageDescriptor *message;
        const char *field;
    } outputs[] = {
        {&sparsed__multiply__descriptor, "y"},         {&sparsed__diagonal__descriptor, "diagonal"},
        {&sparsed__vector_read__descriptor, "values"}, {&sparsed__solve__descriptor, "x"},
        {&sparsed__solve__descriptor, "best"},         {&sparsed__job_collect__descriptor, "x"},
    };

    for (size_t i = 0; i < COUNT_OF(outputs); i++)
        if (outputs[i].message == message && !strcmp(outputs[i].field, field))
            return true;
    return false;
}

static bool add_message(Cargo *cargo, const ProtobufCMessage *message, bool resumes);

static bool add_value(Cargo *cargo, const ProtobufCMessage *value, CargoArray role, bool resumes)
{
    const Sparsed__Operand *operand = (const Sparsed__Operand *)value;

    if (value->descriptor != &sparsed__array__descriptor && value->descriptor != &sparsed__operand__descriptor)
        return add_message(cargo, value, resumes);
    if (resumes && !role.is_output)
        return true;
    if (value->descriptor == &sparsed__array__descriptor) {
        role.array = (const Sparsed__Array *)value;
    } else if (operand->place_case == SPARSED__OPERAND__PLACE_ARRAY) {
        role.array = operand->array;
    } else if (operand->place_case == SPARSED__OPERAND__PLACE_VECTOR) {
        if (cargo->vector_count == CARGO_VECTORS)
            return false;
        cargo->vectors[cargo->vector_count++] = (CargoVector){operand->vector, role.is_output};
    }
    if (role.array && cargo->array_count == CARGO_ARRAYS)
        return false;
    if (role.array)
        cargo->arrays[cargo->array_count++] = role;
    return true;
}

static bool add_message(Cargo *cargo, const ProtobufCMessage *message, bool resumes)
{
    const ProtobufCMessageDescriptor *descriptor = message->descriptor;
    bool fits = true;

    for (const ProtobufCFieldDescriptor *field = descriptor->fields; field < descriptor->fields + descriptor->n_fields;
         field++) {
        const void *value = (const char *)message + field->offset;
        const void *quantifier = (const char *)message + field->quantifier_offset;
        bool repeats = field->label == PROTOBUF_C_LABEL_REPEATED;

        if (field->type != PROTOBUF_C_TYPE_MESSAGE
            || (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF && *(const uint32_t *)quantifier != field->id))
            continue;

        ProtobufCMessage *const *values = repeats ? *(ProtobufCMessage * *const *)value : value;
        CargoArray role = {.field = field->name, .is_output = is_output(descriptor, field->name)};
        for (size_t i = 0; fits && i < (repeats ? *(const size_t *)quantifier : 1); i++)
            fits = !values[i] || add_value(cargo, values[i], role, resumes);
    }
    return fits;
}

bool cargo_list(Cargo *cargo, const Sparsed__Command *command, bool resumes)
{
    cargo->array_count = cargo->vector_count = 0;
    return add_message(cargo, &command->base, resumes);
}

CargoArray *cargo_find(Cargo *cargo, const Sparsed__Array *array)
{
    CargoArray *found = cargo->arrays;

    while (found->array != array)
        found++;
    return found;
}

void cargo_from_device(Device *device, const CargoArray *item)
{
    if (item->on_device)
        device_download(device, item->data, item->on_device, item->size);
}

void cargo_to_device(Device *device, const CargoArray *item)
{
    if (!item->on_device)
        return;
    device_upload(device, item->on_device, item->data, item->size);
    device_wait(device);
}
