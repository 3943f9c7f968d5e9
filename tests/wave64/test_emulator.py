"""The emulator notices what a GPU would get wrong, and a real daemon runs on it."""

import signal

import numpy as np
import pytest
import scipy.io
import scipy.sparse

from support import BUILD, run
from wave64.emulated import MODULES, emulated, needs_emulator

pytestmark = needs_emulator


def probe(name, **machine):
    return run([MODULES / "probes", name], env=emulated(**machine), status=None)


@pytest.mark.parametrize(
    ("name", "lanes", "total"),
    [
        ("largest_block", 64, 3 * 1024),
        ("ragged_block", 64, 2 * 70),
        ("three_dimensions", 64, 1 * 12 + 300 * 8 + 60000 * 6),
        ("voters", 64, 64),
        ("voters", 32, 32),
        ("diverge_and_join", 64, 128 * 16),
        ("diverge_and_join", 32, 128 * 16),
        ("barrier", 64, 1),
    ],
)
def test_right_kernels(name, lanes, total):
    assert probe(name, lanes=lanes).stdout.splitlines() == [f"no error: {total}"] * 2


def test_a_missing_barrier_reads_unwritten_memory():
    assert f"no error: {2**32 - 1}" in probe("missing_barrier").stdout.splitlines()


@pytest.mark.parametrize("name", ["too_many_threads", "too_much_shared", "too_wide", "too_high", "no_blocks"])
def test_launches_past_a_limit_are_refused(name):
    assert probe(name).stdout.splitlines() == ["invalid configuration argument: 0"] * 2


@pytest.mark.parametrize(
    ("name", "words"), [("shuffle_from_absent", "a lane that takes no part"), ("skip_vote", "skips a vote")]
)
def test_lanes_that_stay_away_end_the_process(name, words):
    done = probe(name)
    assert done.returncode == -signal.SIGABRT
    assert words in done.stderr


@pytest.mark.parametrize(("lanes", "verdict"), [(32, "ok"), (64, "FAILED")])
def test_a_planted_assumption_of_32_lanes_fails_only_on_64(lanes, verdict):
    env = {**emulated(lanes=lanes), "SPARSED_MODULE_DIR": str(MODULES / "planted")}
    done = run([BUILD / "tests" / "amg_test", "singular_neumann"], env=env, status=int(verdict != "ok"))
    assert done.stdout.split()[0] == verdict


@pytest.mark.parametrize("pc", ["amg", "ilu0"])
def test_a_daemon_solves_on_it(any_daemon, tmp_path, pc):
    line = scipy.sparse.diags([-1.0, 2.1, -0.9], [-1, 0, 1], shape=(50, 50))
    a, x = scipy.sparse.kronsum(line, line), np.cos(np.arange(2500))
    scipy.io.mmwrite(tmp_path / "a.mtx", a)
    np.save(tmp_path / "b.npy", a @ x)
    any_daemon.ctl("solve", tmp_path / "a.mtx", "--rhs", tmp_path / "b.npy", "--pc", pc, "--out", tmp_path / "x.npy")
    assert "an emulator of 64 lanes" in any_daemon.log()
    assert np.abs(np.load(tmp_path / "x.npy").ravel() - x).max() < 1e-5
