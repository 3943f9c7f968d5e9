/* The operations of an assembly. */
#include "daemon/objects/assembly.h"

void describe_plan(const Assembly *assembly, Sparsed__ObjectInfo *info)
{
    if (!assembly)
        return;

    AssemblyInfo plan = assembly_info(assembly);
    info->type = (Sparsed__Type)plan.type;
    info->rows = plan.rows;
    info->cols = plan.columns;
    info->parts = plan.parts;
    info->entries = plan.entries;
    info->sent_entries = plan.sent_entries;
    info->plan_bytes = plan.bytes;
    info->bytes += plan.bytes;
}

static void describe(const Object *object, Sparsed__ObjectInfo *info)
{
    describe_plan(as_assembly(object)->assembly, info);
}

static void release(Object *object)
{
    assembly_destroy(as_assembly(object)->assembly);
}

static void summarise(const Object *object, Summary *summary)
{
    AssemblyInfo parts = assembly_info(as_assembly(object)->assembly);

    summary->rows = parts.rows;
    summary->columns = parts.columns;
    summary->bytes = parts.bytes;
}

const ObjectType ASSEMBLY_OBJECT = {
    .kind = OBJECT_ASSEMBLY,
    .size = sizeof(AssemblyObject),
    .description = "an assembly",
    .release = release,
    .describe = describe,
    .summarise = summarise,
};
