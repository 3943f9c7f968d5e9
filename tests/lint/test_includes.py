"""The check of includes finds each kind of fault that it is there for."""

import sys

import pytest

from lint import includes, layers
from support import ROOT, run

CLEAN = {
    "daemon/low/a.h": "",
    "daemon/low/a.c": '#include "daemon/low/a.h"\n#include <stdio.h>',
    "daemon/high/one/b.h": '#include "daemon/low/a.h"',
    "daemon/high/two/c.c": '#include "daemon/high/one/b.h"\n#include "dist/d.h"',
    "daemon/main.c": '#include "daemon/high/one/b.h"',
}


@pytest.fixture(autouse=True)
def table(monkeypatch):
    monkeypatch.setattr(layers, "LAYERS", {"daemon/": ("low", "high", "main"), "daemon/high/": ("one", "two")})


def test_sources_in_their_layers_pass():
    assert includes.faults(CLEAN) == []


@pytest.mark.parametrize(
    ("sources", "fault"),
    [
        ({"daemon/low/e.c": '\n #  include "daemon/high/one/b.h"'}, "e.c:2: daemon/low lies below daemon/high"),
        ({"daemon/high/one/b.c": '#include "daemon/high/two/c.h"'}, "daemon/high/one lies below daemon/high/two"),
        ({"daemon/loose.c": ""}, "loose is none of the layers of daemon/"),
        ({"daemon/high/three/f.c": ""}, "three is none of the layers of daemon/high/"),
        ({"dist/d.c": '#include "daemon/low/a.h"'}, "dist/ may not include daemon/low/a.h"),
        ({"daemon/low/e.c": '#include "../high/one/b.h"'}, "may not include ../high"),
        ({"daemon/low/e.c": "#include <mpi.h>"}, "only dist/ and client/mpi/ may include mpi.h"),
        ({"rpc/x/a.c": '#include "rpc/y/b.h"', "rpc/y/c.c": '#include "rpc/x/d.h"'}, "rpc/ has a cycle"),
        (
            {f"rpc/x/{own}.c": f'#include "rpc/x/{used}.h"' for own, used in ["ab", "bc", "ca"]},
            "rpc/x/c.c:1 includes rpc/x/a.h",
        ),
    ],
)
def test_a_fault_is_named(sources, fault):
    assert fault in "\n".join(includes.faults(CLEAN | sources))


def test_a_fault_fails_the_command(tmp_path):
    (tmp_path / "rpc").mkdir()
    (tmp_path / "rpc" / "a.c").write_text('#include "dist/d.h"\n')
    done = run(
        [sys.executable, "-m", "lint.includes", "rpc/a.c"],
        cwd=tmp_path,
        env={"PYTHONPATH": str(ROOT / "tests")},
        status=1,
    )
    assert done.stdout == "rpc/a.c:1: rpc/ may not include dist/d.h\n"
