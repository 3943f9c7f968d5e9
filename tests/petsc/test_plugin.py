"""Programs that know nothing of sparsed, run with PETSc's own solvers and then through the plug-in.

`make test-petsc` and `make test-fenics` install what these need, and name it in PETSC_ENV and FENICS_ENV.
"""

import json
import os
import re
from pathlib import Path

import numpy as np
import pytest

from support import BACKEND, BUILD, ROOT, run

RANKS = pytest.mark.parametrize("ranks", [1, 3])
OWN = "-cg_ksp_type cg -cg_ksp_norm_type unpreconditioned"
OURS = " ".join(
    [
        *(f"-{prefix}ksp_type sparsed" for prefix in ("", "cg_", "multigrid_", "blocks_", "wrong_", "outer_ksp_")),
        "-cg_sparsed_method cg -cg_sparsed_pc jacobi -cg_sparsed_stop residual",
        "-multigrid_sparsed_pc amg -multigrid_sparsed_param amg_cycle=v -blocks_sparsed_pc block_jacobi",
        "-wrong_sparsed_colour green -outer_ksp_type fgmres -outer_pc_type ksp",
    ]
)


class Installation:
    """A conda environment with PETSc, and the plug-in built for it."""

    def __init__(self, variable, folder):
        if not os.environ.get(variable):
            pytest.skip(f"{variable} is not set; run make test-petsc or make test-fenics")
        self.prefix, self.folder = Path(os.environ[variable]).resolve(), folder
        self.plugin, self.python = folder / "lib/libsparsed-petsc.so", self.prefix / "bin/python"
        self.plugin.parent.mkdir()
        (folder / "bin").symlink_to(BUILD / "bin")
        self.make("petsc-plugin", f"PETSC_PLUGIN={self.plugin}")

    def make(self, *arguments):
        build = BUILD.relative_to(ROOT) if BUILD.is_relative_to(ROOT) else BUILD
        run(
            ["make", "-C", ROOT, f"BUILD={build}", f"PETSC_DIR={self.prefix}", "WERROR=1", *arguments],
            env={"MAKEFLAGS": ""},
        )

    def run(self, ranks, command, options="", plugin=True, **more):
        env = {
            "PETSC_OPTIONS": f"-dll_append {self.plugin} {options}" if plugin else options,
            "PATH": f"{self.prefix}/bin:{os.environ['PATH']}",
            "TMPDIR": str(self.folder),
            "XDG_CACHE_HOME": str(self.prefix / "cache"),
            "OMP_NUM_THREADS": "1",
        }
        launcher = [self.prefix / "bin/mpiexec", "-n", ranks] if ranks > 1 else []
        return run([*launcher, *command], env=env, cwd=self.folder, **more)


@pytest.fixture(scope="module")
def petsc(tmp_path_factory):
    return Installation("PETSC_ENV", tmp_path_factory.mktemp("petsc"))


@pytest.fixture(scope="module")
def rod(petsc):
    petsc.make("petsc-example", f"PETSC_EXAMPLE={petsc.folder}/rod")
    return petsc.folder / "rod"


@pytest.fixture(scope="module")
def theirs(petsc):
    command = [petsc.python, Path(__file__).with_name("program.py")]
    return json.loads(petsc.run(1, command, OWN, plugin=False).stdout)


@pytest.fixture(scope="module", params=[(1, 3), (3, 2)], ids=["1on3", "3on2"])
def ours(request, petsc, shared_daemon):
    ranks, daemon_ranks = request.param
    options = f"{OURS} -sparsed_endpoint {shared_daemon(daemon_ranks).endpoint}"
    return json.loads(petsc.run(ranks, [petsc.python, Path(__file__).with_name("program.py")], options).stdout)


def close(one, other, tolerance=1e-8):
    return np.linalg.norm(np.subtract(one["x"], other["x"])) <= tolerance * np.linalg.norm(other["x"])


@pytest.mark.parametrize(
    "case", ["changes", "kinds", "null_spaces", "near_null", "blocks", "direct", "newton", "reuse"]
)
def test_the_answers_are_petscs(ours, theirs, case):
    for one, other in zip(ours[case], theirs[case], strict=True):
        assert f"on {BACKEND}" in one["view"] and "sparsed" not in other["view"]
        assert one["reason"] > 0 and other["reason"] > 0 and close(one, other, 1e-11 if case == "direct" else 1e-8)


def test_only_what_has_changed_is_sent(ours):
    sent = [re.search(r"sent (\d+) patterns, and (\d+)", one["view"]).groups() for one in ours["changes"]]
    assert ["".join(counts) for counts in sent] == ["10", "10", "10", "11", "12", "22"]
    assert "reused all" in ours["changes"][1]["view"] and "reused all" in ours["null_spaces"][1]["view"]
    assert "reused pattern" in ours["newton"][0]["view"] and "reused old_preconditioner" in ours["reuse"][0]["view"]


def test_a_change_that_petsc_does_not_announce_is_found(ours):
    before, after = ours["nest"]
    assert before["error"] < 1e-9 and after["error"] < 1e-9 and not close(before, after, 0.1)


def test_the_block_size_and_the_near_null_space_arrive(ours):
    assert ours["blocks"][0]["iterations"] == 1
    without, given = ours["near_null"]
    assert "amg" in given["view"] and given["history"] != without["history"]


def test_solves_stop_where_petscs_do_and_say_why(ours, theirs):
    assert [one["reason"] for one in ours["stops"]] == [2, -3, 3, 2, -9, -9]
    for one, other in zip(ours["stops"][:4], theirs["stops"]):
        assert (one["reason"], one["iterations"]) == (other["reason"], other["iterations"])
        assert one["history"] == pytest.approx(other["history"], rel=1e-5) and close(one, other)
        assert one["residual"] == pytest.approx(other["residual"], rel=1e-5)


def test_refusals_name_the_way_out(ours, theirs):
    matrix_free, wrong, preconditioned = ours["refusals"]
    assert "-pc_type ksp -ksp_ksp_type sparsed" in matrix_free["error"] and "colour" in wrong["error"]
    assert close(preconditioned, theirs["refusals"][0]) and "last solve" in preconditioned["view"]


def norms(done):
    return [float(norm) for norm in re.findall(r"^step \d: norm (\S+)", done.stdout, re.M)]


@RANKS
def test_a_c_program_with_a_private_daemon(petsc, rod, ranks):
    done = petsc.run(ranks, [rod], "-ksp_type sparsed -ksp_view -malloc_dump")
    assert len(norms(done)) == 3 and norms(done) == pytest.approx(norms(petsc.run(1, [rod], plugin=False)), rel=1e-9)
    assert "sent 1 patterns, and 2 times only values" in done.stdout and "client/petsc" not in done.stdout + done.stderr
    assert not list(petsc.folder.glob("sparsed-*"))


def test_failures_are_errors_of_petsc(petsc, rod):
    done = petsc.run(1, [rod], f"-ksp_type sparsed -sparsed_endpoint {petsc.folder}/absent", status=None)
    assert done.returncode and "sparsed: " in done.stderr and "absent" in done.stderr
    done = petsc.run(1, [rod], "-ksp_type sparsed -ksp_rtol 1e-30", status=None)
    assert done.returncode and "stagnated" in done.stderr


@pytest.fixture(scope="module")
def fenics(tmp_path_factory):
    return Installation("FENICS_ENV", tmp_path_factory.mktemp("fenics"))


@RANKS
def test_the_elasticity_demo_of_fenicsx(fenics, ranks):
    """It comes with the package, and names CG and GAMG in its own code."""
    (demo,) = fenics.prefix.glob("etc/conda/test-files/fenics-dolfinx/*/python/demo/demo_elasticity.py")
    own = fenics.run(ranks, [fenics.python, demo], plugin=False).stdout
    through = fenics.run(ranks, [fenics.python, demo], "-sparsed_replace cg").stdout
    expected, found = (float(re.search(r"Solution vector norm: (\S+)", text)[1]) for text in (own, through))
    assert "last solve" in through and found == pytest.approx(expected, rel=1e-6)
