"""Matrix Market files, from the public set and as people save them."""

import bz2
import csv
import gzip
import io
import lzma
import re
import tarfile
import zipfile
from decimal import Decimal

import numpy as np
import pytest
import scipy.io

from reading import DUMP_FILE, parse, read, refusal
from support import data_path, require_program, run

BANNER = "%%MatrixMarket matrix coordinate real general\n"
CLEAN = BANNER + "% a comment\n3 3 4\n1 1 150.0\n2 1 -0.25\n2 3 4.5\n3 3 0.001\n"
VALUES = [[150, 0, 0], [-0.25, 0, 4.5], [0, 0, 0.001]]


def public_files(*classes):
    with data_path("matrix-market", "expected.tsv").open() as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["class"] in classes]
    assert rows
    return [(data_path("matrix-market", row["file"]), row) for row in rows]


def check_listed(matrix, row):
    matrix.sum_duplicates()
    assert (*matrix.shape, matrix.nnz) == (int(row["rows"]), int(row["cols"]), int(row["nnz"])), row["file"]
    assert abs(matrix.sum() - complex(row["sum"])) <= 1e-12 * abs(matrix).sum(), row["file"]


def test_valid_public_files_read_right():
    for path, row in public_files("valid"):
        matrix = read(path).entries
        check_listed(matrix, row)
        if row["scipy_1.18.1"] == "same" and matrix.nnz:
            reference = scipy.io.mmread(path)
            assert np.array_equal(matrix.toarray(), scipy.sparse.coo_array(reference).toarray()), path


def test_invalid_public_files_are_refused_at_a_line():
    for path, row in public_files("invalid"):
        line = re.match(rf"{re.escape(str(path))}:(\d+): \S", refusal(path))
        listed = re.search(r"Line (\d+)", row["sum"])
        assert line, path
        if listed and "truncated_header" not in path.name:
            assert line[1] == listed[1], path


def test_doubtful_public_files_are_read_as_listed_or_refused():
    for path, row in public_files("either"):
        done = run([DUMP_FILE, "matrix", path], status=None)
        if done.returncode == 0:
            check_listed(parse(done.stdout).entries, row)
        else:
            assert done.returncode == 2 and re.search("finite|too large|too small|diagonal", done.stderr), done.stderr


VARIATIONS = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no-final-newline": CLEAN.rstrip(),
    "dos-end-of-file": CLEAN + "\x1a",
    "blank-lines": "\n" + CLEAN.replace("\n", "\n \t\n"),
    "tabs": CLEAN.replace(" ", "\t"),
    "padding": CLEAN.replace(" ", "   ").replace("\n", "  \n  "),
    "upper-case": CLEAN.upper(),
    "lower-case": CLEAN.lower(),
    "comments-anywhere": CLEAN.replace("4.5\n", "4.5 % note\n% more\n"),
    "fortran": CLEAN.replace("150.0", "1.5D+02").replace("-0.25", "-.25d0").replace("0.001", "0.1-002"),
    "plus-signs": CLEAN.replace("150.0", "+1.5e+2"),
    "decimal-commas": CLEAN.replace(".", ","),
    "comma-separated": BANNER + "3,3,4\n1,1,150.0\n2, 1, -0.25\n2,3,4.5\n3,3,0.001\n",
    "real-indices": CLEAN.replace("2 3 ", "2.000000e+00 3.0 "),
    "typographic": CLEAN.replace("-0", "\u22120").replace("2 3", "2\u00a03"),
    "latin-1-comment": CLEAN.replace("a comment", "Müller").encode("latin-1"),
    "long-comment": CLEAN.replace("a comment", "x" * 300_000),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-32")},
    **{name: ("\ufeff" + CLEAN).encode(name) for name in ("utf-16-be", "utf-32-be")},
    "saved-by-a-spreadsheet": CLEAN.replace(" ", ";").replace("\n", ";;\n"),
    "gzip": gzip.compress(CLEAN.encode()),
    "gzip-in-two": gzip.compress(CLEAN[:60].encode()) + gzip.compress(CLEAN[60:].encode()),
    "gzip-twice": gzip.compress(gzip.compress(CLEAN.encode())),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("name", VARIATIONS)
def test_an_ordinary_file_reads_as_the_clean_one(saved, name):
    assert read(saved(VARIATIONS[name])).dense.tolist() == VALUES


def test_zstd(saved):
    path = saved(CLEAN)
    run([require_program("zstd"), "-q", path])
    assert read(f"{path}.zst").dense.tolist() == VALUES


def test_a_locale_with_decimal_commas_changes_nothing(saved, tmp_path):
    if run([require_program("localedef"), "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "de"], status=None).returncode:
        pytest.skip("the locale sources are not installed")
    path = saved(CLEAN.replace("4.5", "4.500000000000000000000000000001"))
    env = {"LOCPATH": str(tmp_path), "LC_ALL": "de", "LSAN_OPTIONS": "detect_leaks=0"}  # glibc leaks its LOCPATH
    done = run([DUMP_FILE, "matrix", path], env=env)
    assert parse(done.stdout).dense.tolist() == VALUES


SYMMETRIC = BANNER.replace("general", "symmetric")
REFUSALS = {
    "zero-based": (BANNER + "2 2 2\n1 1 1\n0 1 1\n", ":4: .*seem to start at 0"),
    "beyond": (BANNER + "2 2 1\n1 3 1\n", ":3: the column index 3 is outside 1 to 2"),
    "nan": (CLEAN.replace("4.5", "NaN"), ":6: .*not finite"),
    "overflow": (CLEAN.replace("4.5", "1e999"), ":6: .*too large"),
    "underflow": (CLEAN.replace("4.5", "1e-400"), ":6: .*too small"),
    "fortran-underflow": (CLEAN.replace("4.5", "-0.1-400"), ":6: .*too small"),
    "underflow-in-full": (CLEAN.replace("4.5", "0." + "0" * 400 + "1"), ":6: .*too small"),
    "no-byte-order-mark": (CLEAN.encode("utf-16-le"), "without a byte-order mark.*iconv"),
    "no-banner": (CLEAN.removeprefix(BANNER), ":2: .*banner is missing"),
    "title-above-the-banner": ("Stiffness\n" + CLEAN, "banner come first"),
    "run-together": (CLEAN.replace("2 1 -0.25", "2 1-0.25"), ":5: "),
    "extra-number": (CLEAN.replace("4.5", "4.5 1"), ":6: .*has 4"),
    "too-few": (CLEAN.replace("3 3 4", "3 3 5"), "ends after 4 of the 5"),
    "too-many": (CLEAN.replace("3 3 4", "3 3 3"), ":7: .*more entries"),
    "huge-claim": (BANNER + "1000000000000 1000000000000 1000000000000\n1 1 1\n", "ends after 1 of"),
    "both-triangles": (SYMMETRIC + "2 2 2\n2 1 5\n1 2 5\n", ":4: .*mirror image"),
    "thousands": (BANNER + "1 1 1\n1 1 1,234\n", ":3: .*--decimal comma"),
    "mixed-marks": (CLEAN.replace("4.5", "4,5"), ":6: .*one way"),
    "fraction-in-integer": (CLEAN.replace("real", "integer"), ":5: .*integer"),
    "empty": ("", "empty"),
    "web-page": ("<!DOCTYPE html>\n<title>404</title>", ":1: .*banner.*DOCTYPE"),
    "cut-gzip": (gzip.compress(CLEAN.encode())[:-9], "ends too early"),
    "altered-gzip": (gzip.compress(CLEAN.encode(), 0).replace(b"4.5", b"4.6"), "damaged"),
    "cut-xz": (lzma.compress(CLEAN.encode())[:-20], "damaged or cut short"),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_a_wrong_file_is_refused_with_its_cause(saved, name):
    content, cause = REFUSALS[name]
    assert re.search(cause, refusal(saved(content)))


def test_either_triangle_may_be_listed(saved):
    matrix = read(saved(SYMMETRIC + "3 3 2\n1 2 5\n3 1 7\n")).dense
    assert matrix.tolist() == [[0, 5, 7], [5, 0, 0], [7, 0, 0]]


def test_the_decompressed_size_is_limited(saved):
    assert "limit of 100000 bytes" in refusal(saved(gzip.compress((CLEAN + "\n" * 10**6).encode())), limit=10**5)


@pytest.mark.parametrize("encoding", ["ascii", "utf-16"])
def test_lines_are_counted_across_blocks(saved, encoding):
    text = BANNER + "9 9 40001\n" + "1 2 3.5\n" * 40000 + "1 2 x\n"
    assert ":40003: " in refusal(saved(text.replace("\n", "\r\n").encode(encoding)))


def test_numbers_are_rounded_correctly(saved):
    random = np.random.default_rng(1)
    numbers = random.integers(0, 0x7FE << 52, 6000, dtype=np.int64).view(float).tolist()
    numbers += random.normal(size=6000).tolist()
    words = [f"{number:.{random.integers(0, 22)}e}" for number in numbers] + [repr(number) for number in numbers]
    middles = [(Decimal(number) + Decimal(np.nextafter(number, 2))) / 2 for number in numbers[-3000:]]
    words += [f"{middle:.18e}" for middle in middles] + [f"{middle:.25f}" for middle in middles]
    words += [
        "9007199254740993",
        "9007199254740993.0",
        "1.7976931348623157e308",
        "5e-324",
        "0e-400",
        "-0.000",
        "1.99999999999999999",
    ]
    text = f"%%MatrixMarket matrix array real general\n{len(words)} 1\n" + "\n".join(words)
    assert read(saved(text)).entries.data.tolist() == [float(word) for word in words]


def archive_of(members):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for name, text in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return data.getvalue()


def test_a_collection_archive_gives_its_matrix_and_right_hand_side(saved):
    column = "%%MatrixMarket matrix array real general\n3 1\n7\n8\n9\n"
    path = saved(archive_of({"m/m_coord.mtx": column.replace("7", "1"), "m/m.mtx": CLEAN, "m/m_b.mtx": column}))
    assert read(path).dense.tolist() == VALUES
    assert read(path).has_rhs
    assert read(path, "vector").dense.tolist() == [[7], [8], [9]]
    assert "no vector" in refusal(saved(archive_of({"m/m.mtx": CLEAN})), "vector")


def test_other_archives_must_leave_no_doubt(saved, tmp_path):
    assert read(saved(archive_of({"README": "x", "._b.mtx": "x", "b.mtx": CLEAN}))).dense.tolist() == VALUES
    assert "a.mtx, b.mtx" in refusal(saved(archive_of({"a.mtx": CLEAN, "b.mtx": CLEAN})))
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.mtx", CLEAN)
    assert read(tmp_path / "a.zip").dense.tolist() == VALUES


def test_pipes_folders_and_missing_files(tmp_path):
    assert parse(run([DUMP_FILE, "matrix", "-"], input=CLEAN).stdout).dense.tolist() == VALUES
    assert "directory" in refusal(tmp_path)
    assert "No such file" in refusal(tmp_path / "missing")
