/* Makes matrices and right-hand sides from entries, at once or in parts. */
#include "client/api/operands.h"
#include "client/calls/upload.h"

static sparsed_status matrix_from(sparsed_client *client, const sparsed_pattern *theirs, bool csr, sparsed_array values,
                                  sparsed_matrix *a)
{
    Sparsed__UploadBegin begin = SPARSED__UPLOAD_BEGIN__INIT;
    sparsed_pattern pattern;
    Call call;

    call_begin_alone(&call, client, "making a matrix");
    call_require(&call, theirs, "the pattern");
    call_require(&call, a, "the place for the matrix");
    call_options(&call, theirs, OWN_OPTIONS(pattern));
    values = measure_values(&call, values);
    check_pattern(&call, &pattern, csr, true, values.count);

    Sparsed__Shape shape = shape_of(&call, values.type, pattern.rows, pattern.cols, pattern.storage);
    begin.shape = &shape;
    begin.csr = csr;
    return upload(&call, &begin, &pattern, values, sink_handle((sparsed_handle *)a));
}

sparsed_status sparsed_matrix_from_coo(sparsed_client *client, const sparsed_pattern *pattern, sparsed_array values,
                                       sparsed_matrix *a)
{
    return matrix_from(client, pattern, false, values, a);
}

sparsed_status sparsed_matrix_from_csr(sparsed_client *client, const sparsed_pattern *pattern, sparsed_array values,
                                       sparsed_matrix *a)
{
    return matrix_from(client, pattern, true, values, a);
}

static sparsed_status add_part(sparsed_client *client, sparsed_handle target, bool needs_cols, int32_t part,
                               const sparsed_pattern *theirs, sparsed_array values)
{
    Sparsed__UploadBegin begin = SPARSED__UPLOAD_BEGIN__INIT;
    sparsed_pattern pattern;
    Call call;

    call_begin_alone(&call, client, "adding a part");
    call_require(&call, theirs, "the pattern");
    call_options(&call, theirs, OWN_OPTIONS(pattern));
    values = measure_values(&call, values);
    check_pattern(&call, &pattern, false, needs_cols, values.count);
    begin.purpose = PURPOSE(PART);
    begin.target = call_handle(&call, target);
    begin.part = part;
    return upload(&call, &begin, &pattern, values, NO_SINK);
}

sparsed_status sparsed_matrix_extend(sparsed_client *client, sparsed_matrix a, int32_t part,
                                     const sparsed_pattern *pattern, sparsed_array values)
{
    return add_part(client, a.handle, true, part, pattern, values);
}

sparsed_status sparsed_assembly_add(sparsed_client *client, sparsed_assembly assembly, int32_t part,
                                    const sparsed_pattern *pattern, sparsed_array values)
{
    return add_part(client, assembly.handle, false, part, pattern, values);
}

sparsed_status sparsed_matrix_drop_plan(sparsed_client *client, sparsed_matrix a)
{
    return call_target(client, KIND(DROP_PLAN), a.handle, NO_SINK);
}

sparsed_status sparsed_assembly_new(sparsed_client *client, sparsed_type type, int64_t rows, int64_t cols,
                                    const sparsed_storage *storage, sparsed_assembly *assembly)
{
    Call call;

    call_begin(&call, client);
    call_require(&call, assembly, "the place for the assembly");

    Sparsed__Shape shape = shape_of(&call, type, rows, cols, storage);
    return call_finish(&call, KIND(ASSEMBLY_CREATE), &shape, sink_handle((sparsed_handle *)assembly));
}

static sparsed_status commit(sparsed_client *client, sparsed_assembly assembly, bool vector, void *typed_handle)
{
    Sparsed__AssemblyCommit command = SPARSED__ASSEMBLY_COMMIT__INIT;
    Call call;

    call_begin(&call, client);
    call_require(&call, typed_handle, "the place for the result");
    command.assembly = call_handle(&call, assembly.handle);
    command.vector = vector;
    return call_finish(&call, KIND(ASSEMBLY_COMMIT), &command, sink_handle(typed_handle));
}

sparsed_status sparsed_assembly_commit(sparsed_client *client, sparsed_assembly assembly, sparsed_matrix *a)
{
    return commit(client, assembly, false, a);
}

sparsed_status sparsed_assembly_commit_vector(sparsed_client *client, sparsed_assembly assembly, sparsed_vector *v)
{
    return commit(client, assembly, true, v);
}
