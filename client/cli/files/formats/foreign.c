/* Names the formats that are known but not read, each with a way to convert it. */
#include "client/cli/files/formats/formats.h"

#define LINE "(^|[\r\n])"
#define SAVE_IN_PYTHON "write it with scipy.sparse.save_npz() or numpy.save()"

typedef struct {
    const char *sign, *name, *way_out;
} ForeignFormat;

/* By their first bytes. */
static const ForeignFormat BINARY[] = {
    {"\x89HDF", "HDF5", "open it with h5py, and " SAVE_IN_PYTHON},
    {"CDF\x01", "NetCDF", "open it with netCDF4, and " SAVE_IN_PYTHON},
    {"CDF\x02", "NetCDF", "open it with netCDF4, and " SAVE_IN_PYTHON},
    {"PAR1", "Parquet", "convert it with pandas.read_parquet(...).to_csv(...)"},
    {"ARROW1", "an Arrow file", "convert it with pandas.read_feather(...).to_csv(...)"},
    {"\xd0\xcf\x11\xe0", "an Excel workbook", "save the sheet as CSV"},
    {"\x80\x02", "a Python pickle", "load it, and " SAVE_IN_PYTHON},
    {"\x80\x03", "a Python pickle", "load it, and " SAVE_IN_PYTHON},
    {"\x80\x04", "a Python pickle", "load it, and " SAVE_IN_PYTHON},
    {"\x80\x05", "a Python pickle", "load it, and " SAVE_IN_PYTHON},
    {"RDX", "R's saved data", "write it with Matrix::writeMM() or write.csv()"},
    {"Octave-1-", "Octave's binary format", "write it with save -v7"},
    {"%%NVAMGBinary", "AMGX's binary format", "write it with matrix_writer=matrixmarket"},
    {"7z\xbc\xaf", "a 7-Zip archive", "unpack it"},
    {"Rar!", "a RAR archive", "unpack it"},
};

/* By the list of an archive's members. */
static const ForeignFormat ARCHIVES[] = {
    {"\\[Content_Types]\\.xml|(^|, )(xl|docProps)/|^mimetype,", "a spreadsheet", "save the sheet as CSV"},
    {"/data\\.pkl", "PyTorch's format", "load it, and " SAVE_IN_PYTHON},
};

/* By a pattern in the first lines. */
static const ForeignFormat TEXT[] = {
    {"^( *-?[0-9]+ *,){4} *-?[0-9]*\\.[0-9]+E[-+][0-9]+ *[\r\n]+( *-?[0-9]+ *,){4}",
     "Abaqus's matrix input format, by node and degree of freedom",
     "write it with *MATRIX OUTPUT, FORMAT=COORDINATE, which gives triplets"},
    {"^[[:space:]]*%?Mat(rix)? Object:", "a matrix as PETSc prints it, rounded",
     "write it with -ksp_view_mat binary:FILE"},
    {LINE "# type: (sparse|diagonal|permutation|(double_)?range|(scalar )?struct|cell)|# name: .*# name: |# ndims: ",
     "Octave's text format", "write it with save -v7"},
    {LINE " *\\([0-9]+, ?[0-9]+\\)[ \t]+(-> )?-?[0-9]", "a sparse matrix as MATLAB, Octave or SciPy displays it",
     "save it as .mat or .npz"},
    {LINE "DMIG[ ,*]", "Nastran's DMIG", "read it with pyNastran, and " SAVE_IN_PYTHON},
    {LINE "(rhs|sln|est)[lrs][sde] .*[\r\n] *\\(", "a Rutherford-Boeing file of vectors",
     "write them as Matrix Market, or as columns of text"},
    {LINE "FoamFile", "an OpenFOAM file", "write its values as a column of text"},
    {"^[[:space:]]*\\{[[:space:]]*\"", "JSON", "load it, and " SAVE_IN_PYTHON},
    {"^[[:space:]]*\\{\\\\rtf", "rich text", "save it as plain text"},
    {"^version https://git-lfs", "a Git LFS pointer", "fetch the file with git lfs pull"},
    {"\x1b\\[[0-9;]*m", "a terminal's output, with colour codes", "have the program write to a file"},
    {"^[[:space:]]*```", "in a Markdown code fence", "remove the lines with ```"},
    {"[\r\n][ \t\"]*%+MatrixMarket|^\"%+MatrixMarket", "Matrix Market with something before its banner",
     "make the banner come first"},
};

static Status refuse_as(const Source *source, const ForeignFormat *format)
{
    return refuse(source, "this is %s, which is not read; %s", format->name, format->way_out);
}

Status refuse_foreign(const Source *source)
{
    static const ForeignFormat r_object = {"", "R's saved data", "write it with Matrix::writeMM() or write.csv()"};
    static const ForeignFormat wide_text = {"", "binary, or UTF-16 or UTF-32 without a byte-order mark",
                                            "convert text as in 'iconv -f UTF-16LE -t UTF-8'"};
    Span head = source->window;

    for (size_t i = 0; i < COUNT_OF(BINARY); i++)
        if (!strncmp(head.begin, BINARY[i].sign, strlen(BINARY[i].sign)))
            return refuse_as(source, &BINARY[i]);
    for (size_t i = 0; i < COUNT_OF(ARCHIVES) && !source->member; i++)
        if (matches(span_of(source->passed), ARCHIVES[i].sign))
            return refuse_as(source, &ARCHIVES[i]);
    if (span_length(head) >= 4 && memchr(head.begin, '\0', 4))
        return refuse_as(source, memcmp(head.begin, "X\n\0", 3) != 0 ? &wide_text : &r_object);
    for (size_t i = 0; i < COUNT_OF(TEXT); i++)
        if (matches(head, TEXT[i].sign))
            return refuse_as(source, &TEXT[i]);
    return STATUS_OK;
}
