"""What the daemon does without the newer parts of glibc."""

import os
import re

from support import BUILD, SPARSED, require_program, run, sparsectl

# These exist in glibc 2.28 too. Later releases only gave them new versions, or moved them out of other libraries.
RENEWED = (
    r"__libc_start_main|__isoc23_\w+|dl(open|sym|error|close)|pthread_\w+|sem_\w+|[fl]?stat(at)?"
    r"|(exp|log)(2|10)?f?|powf?|hypotf?|fmodf?"
)


def test_nothing_is_called_that_glibc_2_28_lacks():
    programs = [*BUILD.glob("bin/sparse*"), BUILD / "lib/libsparsed.so"]
    imports = re.findall(r"(\w+)@GLIBC_2\.(\d+)", run([require_program("nm"), "-Du", *programs]).stdout)
    assert imports
    assert {name for name, minor in imports if int(minor) > 28 and not re.fullmatch(RENEWED, name)} == set()


def test_a_helper_inherits_none_of_the_daemon_s_files(tmp_path):
    helper = tmp_path / "helper"
    helper.write_text(f"#!/bin/sh\n/bin/ls -l /proc/self/fd >{tmp_path}/files\nexec {SPARSED}-lu\n")
    helper.chmod(0o755)
    with (tmp_path / "private").open("w") as private:
        solve = ("solve", "gen:poisson7:4", "--pc", "superlu", "--backend", "cpu")
        sparsectl(*solve, env={"SPARSED_LU_HELPER": os.fspath(helper)}, pass_fds=[private.fileno()])
    files = (tmp_path / "files").read_text()
    assert "socket:" in files and str(tmp_path / "private") not in files
