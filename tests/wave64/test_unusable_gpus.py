"""A GPU that is there and cannot be used is named, with the way out; so is a limit of its library."""

import pytest

import sparsed
from deploy.sites import amd_node, site
from support import BUILD, ROOT, SPARSED, Daemon, run, sparsectl
from wave64.emulated import emulated, needs_emulator

pytestmark = needs_emulator
MI250, MI300 = amd_node(90010, 90010), amd_node(90402, 90402)
REBUILD = "run make GPU=hip HIP_TARGETS='gfx942'"
NO_MODULES = {"SPARSED_MODULE_DIR": "/nonexistent"}
FAULTS = {
    "other targets": (MI300, {}, ["AMD GPU gfx942 cannot", "only for gfx90a", REBUILD]),
    "no module": (MI300, NO_MODULES, ["AMD GPU gfx942 cannot", "was not built", REBUILD]),
    "only the runtime knows": (amd_node(), emulated(architecture="gfx942"), ["AMD GPU gfx942 cannot", REBUILD]),
    "no permission": (MI250, {"SITE_DENIED": "/dev/kfd"}, ["AMD GPU gfx90a cannot", "group that owns it"]),
    "a container": (dict(list(MI250.items())[1:]), {}, ["AMD GPU gfx90a cannot", "pass it /dev/kfd"]),
    "hidden": (MI250, emulated(gpus=""), ["AMD GPU gfx90a cannot", "ROCR_VISIBLE_DEVICES"]),
    "nvidia": ({"/dev/nvidiactl": ""}, NO_MODULES, ["NVIDIA GPU cannot", "run make GPU=cuda"]),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_the_log_the_status_and_the_command_say_so(tmp_path, fault):
    files, settings, words = FAULTS[fault]
    env = {**site(tmp_path, files), **settings}
    with Daemon(1, "--log-level", "error", backend="auto", env=env) as daemon:
        status = daemon.json("status")
        texts = [status["backend_reason"], daemon.log()]
    texts.append(sparsectl("solve", "gen:poisson7:3", "--backend", "auto", env=env).stderr)
    assert status["backend"] == "cpu"
    assert all(word in text for word in words for text in texts), texts


def test_asking_for_it_is_an_error_with_the_way_out(tmp_path):
    assert REBUILD in sparsectl("status", "--backend", "hip", env=site(tmp_path, MI300), status=2).stderr


def test_python_warns(tmp_path, monkeypatch):
    for name, value in site(tmp_path, MI300).items():
        monkeypatch.setenv(name, value)
    with pytest.warns(RuntimeWarning, match=REBUILD), sparsed.start(backend="auto", program=SPARSED) as client:
        assert client.backend == "cpu"


@pytest.mark.parametrize(
    ("files", "asked", "backend"),
    [({}, "auto", "cpu"), (MI250, "auto", "hip"), (amd_node(100306, 90010), "auto", "hip"), (MI300, "cpu", "cpu")],
)
def test_otherwise_nothing_is_said(tmp_path, files, asked, backend):
    done = sparsectl("status", "--json", "--backend", asked, env=site(tmp_path, files))
    assert f'"{backend}"' in done.stdout and done.stderr == ""


def test_factors_past_the_library_s_limit_are_refused_with_ways_out_that_work():
    with Daemon(1, env=emulated(factor_rows=215)) as one, Daemon(2, env=emulated(factor_rows=108)) as two:
        solve = ("solve", "gen:poisson7:6", "--pc", "ilu0")
        assert "an exact ILU(0) on this GPU takes at most 215 rows" in one.ctl(*solve, status=None).stderr
        assert "set triangular_sweeps" in one.ctl(*solve, "--param", "factor_sweeps=3", status=None).stderr
        assert one.json(*solve, "--param", "factor_sweeps=3,triangular_sweeps=2")["converged"]
        assert one.json("solve", "gen:poisson7:6")["converged"]
        assert two.json(*solve)["converged"]


@pytest.mark.parametrize(
    ("machine", "last"), [({}, "5 passed, 0 failed"), ({"architecture": "gfx942"}, "0 passed, 1 failed")]
)
def test_the_report(machine, last):
    command = [ROOT / "tests/rocm/report", BUILD, BUILD / "tests/partition_test"]
    done = run(command, env={**emulated(**machine), "SPARSED_REPORT_SIZE": "6"}, cwd=ROOT, status=int(bool(machine)))
    assert done.stdout.splitlines()[-1] == last
    assert (REBUILD if machine else "(gfx90a) at 0000:00:00.0") in done.stdout
