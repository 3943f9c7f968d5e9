/* Reads a vector as PETSc's VecView() prints it, in the default form or in that for MATLAB. */
#include "client/cli/files/formats/formats.h"

static bool starts(const Source *source)
{
    return matches(source->window, "^[[:space:]]*%?Vec(tor)?( |\u00a0)Object:");
}

static Status read_value(Source *source, Span line, Array *out, bool *is_complex)
{
    Number value = {0, 0};

    if (span_has(line, "i") && scan_complex(line, '.', &value) == line.end) {
        *is_complex = true;
        if (source_check_number(source, line, true, value))
            return STATUS_INVALID;
    } else if (source_real(source, line, &value.re)) {
        return STATUS_INVALID;
    }
    out->rows++;
    return source_add_entry(source, out, 0, 0, value);
}

static Status read_file(Source *source, Contents *out)
{
    Array *vector = &out->array;
    bool is_complex = false, is_open = false;
    int objects = 0;
    Span line;
    Status status;

    *vector = (Array){.cols = 1, .is_dense = true, .is_complex = true};
    while ((status = source_line(source, "#", &line)) == STATUS_OK && span_length(line = trim(line))) {
        bool is_text = !is_digit(*line.begin) && *line.begin != '-';

        if (is_text && matches(line, "^%?Vec(tor)? Object:")) {
            if (objects++)
                return refuse(source, "a second vector starts here; print each to a file of its own");
        } else if (is_text && matches(line, "^[[:alnum:]_]+ = \\[$|^];$")) {
            is_open = *line.begin != ']';
        } else if (!(is_text && matches(line, "^%? *type: |^Process \\[[0-9]+]$"))
                   && read_value(source, line, vector, &is_complex)) {
            return source->err->status;
        }
    }
    if (status == STATUS_OK && (is_open || !vector->count))
        return refuse(source, "the file ends before the vector does");
    vector->is_complex = is_complex;
    for (int64_t i = 0; i < vector->count && !is_complex; i++)
        vector->values[i] = vector->values[2 * i];
    return status == STATUS_OK ? source_check_marks(source) : status;
}

const FileFormat petsc_text_format = {"PETSc text", starts, read_file, false};
