"""Makes the Nth allocation or file call fail on one rank, once and then persistently, during each kind of request.

The slow forms take every N on every rank. The quick ones take a few, spread over the same range.
"""

import contextlib
import itertools
import json
import os
import shutil

import numpy as np
import pytest

from faults.neighbours import neighbours
from faults.probing import (
    ALLOCATION,
    FILE_CALL,
    FOR_EVER,
    NETWORK_ALLOCATION,
    FaultyDaemon,
    ask,
    holdings,
    require_holdings,
)
from faults.scenarios import QUICK_SCENARIOS, RAMP, SCENARIOS, N, Scene, fill_state, require_same, solve, take_outcome
from service.wire import CG, Client, eventually, laplacian, message, status_of
from support import BUILD, Daemon, launch, run

RANKS = 2
GROUPS = "--min-rows-per-rank", 100
QUICK_FAULTS = int(os.environ.get("SPARSED_SWEEP_FAULTS", 4))  # of one scenario
FORMS = pytest.mark.parametrize("thorough", [False, pytest.param(True, marks=pytest.mark.slow)], ids=["some", "all"])


@pytest.fixture(scope="module")
def faulty():
    with FaultyDaemon(RANKS) as daemon:
        yield daemon


@pytest.fixture(scope="module")
def faulty_groups():
    """A matrix that stays on rank 0 sends each scene's first to rank 1, and its second to rank 0."""
    with FaultyDaemon(RANKS, *GROUPS) as daemon, Client(daemon.endpoint) as client:
        client.put(laplacian(2), "ballast")
        yield daemon


def faults(calls, thorough, persistence=FOR_EVER, quick=QUICK_FAULTS):
    """The rank, the first call and the number of calls to fail, given how many calls each rank makes."""
    every = [(rank, first) for rank, count in enumerate(calls) for first in range(1, count + 1)]
    if thorough:
        return [(*fault, count) for fault in every for count in (1, persistence)]
    some = every[len(every) // quick // 2 :: max(len(every) // quick, 1)]
    last = [(0, calls[0], persistence)] if calls[0] else []  # the reply's own memory, after the work is done
    return [(*fault, count) for fault, count in zip(some, itertools.cycle([1, persistence]))] + last


def attempt(daemon, client, scenario, kind, fault):
    """Runs a scenario under a fault, and again if it failed. Gives what came of it, and the number of calls."""
    scene = Scene(client)
    commands = scenario(scene)
    before = scene.contents()
    with daemon.failing(kind, *fault):
        reply = ask(client, *commands)
    calls = daemon.controls.calls
    if reply.status:
        assert status_of(reply) == "no_memory" and calls >= fault[1], reply.message
        require_same(scene.contents(), before)
        reply = client.request(*scenario(scene))
    if "status" in commands[0]:
        assert len(json.loads(reply.results[0].text)["devices"]) == RANKS
    return take_outcome(scene, reply), calls


def sweep(daemon, scenario, kind, thorough, kept=0):
    ranks, persistence = (1, 5) if kind == NETWORK_ALLOCATION else (daemon.ranks, FOR_EVER)
    with Client(daemon.endpoint) as client:
        clean = [attempt(daemon, client, scenario, kind, (rank, FOR_EVER, 0)) for rank in range(ranks)]
        eventually(lambda: holdings(client)[:2] == (kept, 0))
        idle = holdings(client)
        chosen = faults([calls for _, calls in clean], thorough, persistence)
        for fault in chosen:
            try:
                # After a fault, auto may solve by another method.
                require_same(attempt(daemon, client, scenario, kind, fault)[0], clean[0][0], 1e-6)
            except Exception as error:
                raise AssertionError(f"with (rank, first, count) = {fault}: {error}") from error
        require_holdings(client, idle)
        eventually(daemon.ranks_agree)
    print(len(chosen), "faults")


def test_every_kind_of_request_has_a_scenario(faulty):
    kinds = {"save", "shutdown", "goodbye", "piece"}  # these have tests of their own below
    with Client(faulty.endpoint) as client:
        for scenario in [*SCENARIOS.values(), *QUICK_SCENARIOS.values()]:
            scene = Scene(client)
            kinds.update(*scenario(scene))
            scene.clear()
    assert kinds == set(message("Command").DESCRIPTOR.fields_by_name)


@FORMS
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("name", SCENARIOS)
def test_allocations(faulty, name, thorough):
    sweep(faulty, SCENARIOS[name], ALLOCATION, thorough)


@FORMS
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("name", SCENARIOS)
def test_allocations_in_groups(faulty_groups, name, thorough):
    sweep(faulty_groups, SCENARIOS[name], ALLOCATION, thorough, kept=1)


@pytest.mark.timeout(3600)
@pytest.mark.parametrize(
    ("ranks", "names"),
    [(3, ["ship_range"]), *(pytest.param(ranks, SCENARIOS, marks=pytest.mark.slow) for ranks in range(1, 6))],
)
def test_allocations_while_other_groups_work(ranks, names):
    """A scene needs two ranks. A fault strikes whichever client's work makes that allocation."""
    with FaultyDaemon(ranks, "--min-rows-per-rank", N // 2) as daemon, Client(daemon.endpoint) as client:
        client.call("destroy", handle=client.put(laplacian(N)))  # the catalog keeps its first room
        eventually(lambda: holdings(client)[:2] == (0, 0))
        idle, count = holdings(client), 0
        with neighbours(daemon.endpoint, N // 2, has_faults=True):
            for name in names:
                expected, calls = attempt(daemon, client, SCENARIOS[name], ALLOCATION, (0, FOR_EVER, 0))
                for fault in faults([max(calls, 20)] * ranks, False):
                    require_same(attempt(daemon, client, SCENARIOS[name], ALLOCATION, fault)[0], expected, 1e-6)
                    count += 1
        require_holdings(client, idle)
        eventually(daemon.ranks_agree)
    print(count, "faults")


def test_a_solve_that_wrote_its_x_gets_its_long_report(faulty_groups):
    """Rank 0's last allocations are those for the reply to a command that ran on rank 1."""

    def scenario(scene):
        b, x = (scene.vector(np.outer(values, 1 + np.arange(1024))) for values in (RAMP, -RAMP))
        return [solve(scene.a, b={"vector": b}, x={"vector": x}, options=CG)]

    with Client(faulty_groups.endpoint) as client:
        expected, calls = attempt(faulty_groups, client, scenario, ALLOCATION, (0, FOR_EVER, 0))
        for first in range(calls - 2, calls + 1):
            found, _ = attempt(faulty_groups, client, scenario, ALLOCATION, (0, first, FOR_EVER))
            require_same(found[-1:], expected[-1:])


@FORMS
@pytest.mark.parametrize("name", [*QUICK_SCENARIOS, "multiply"])
def test_allocations_of_the_network_thread(faulty, name, thorough):
    sweep(faulty, {**SCENARIOS, **QUICK_SCENARIOS}[name], NETWORK_ALLOCATION, thorough)


def test_a_goodbye_frees_everything_without_memory(faulty):
    with Client(faulty.endpoint) as watcher:
        idle = holdings(watcher)
        for rank in range(RANKS):
            with Client(faulty.endpoint) as client:
                scene = Scene(client)
                assert scene.job and scene.assembly and scene.stale_solver
                with faulty.failing(ALLOCATION, rank, 1, FOR_EVER):
                    client.call("goodbye")
                    require_holdings(watcher, idle)


def snapshot_of(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def save_under(daemon, client, scene, kind, fault):
    """Changes two objects and saves. After a failure the old state must be there, or else the new one."""
    folder = daemon.state
    client.call("shift", matrix=scene.a, alpha={"re": 1})
    client.call("axpby", x=scene.y, y=scene.x)
    contents = scene.contents()
    with daemon.failing(kind, *fault):
        reply = ask(client, {"save": {}})
    calls = daemon.controls.calls
    if reply.status:
        assert status_of(reply) == ("io" if kind == FILE_CALL else "no_memory"), (fault, reply.message)
        require_restorable(folder, daemon.saved_ramp, client.read(scene.x, N))
        require_same(scene.contents(), contents)
        client.call("save")
    elif calls >= fault[1]:
        require_restorable(folder, client.read(scene.x, N))
    daemon.saved_ramp = client.read(scene.x, N)
    return calls


def copy_unless_deleted(source, target):
    with contextlib.suppress(FileNotFoundError):
        shutil.copy(source, target)


def require_restorable(folder, *allowed):
    """Starts a daemon on a copy of the state, and compares the ramp."""
    copy = shutil.copytree(folder, folder.with_name("copy"), copy_function=copy_unless_deleted)
    with Daemon(1, "--state-dir", copy) as daemon, Client(daemon.endpoint) as client:
        assert client.names() == ["grid", "ramp", "solver"]
        assert client.status()["state"]["unloaded"] == []
        ramp = client.read(client.open("ramp", 1), N)
        assert any(np.array_equal(ramp, expected) for expected in allowed)
    shutil.rmtree(copy)


@FORMS
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("kind", [ALLOCATION, FILE_CALL], ids=["allocations", "file_calls"])
@pytest.mark.parametrize("flags", [(), GROUPS], ids=["spread", "groups"])
def test_saving(kind, flags, thorough, tmp_path):
    with FaultyDaemon(RANKS, "--state-dir", tmp_path / "state", *flags) as daemon, Client(daemon.endpoint) as client:
        daemon.state = tmp_path / "state"
        client.scratch = True
        client.put(laplacian(2))  # so that in groups the others go to rank 1
        scene = fill_state(client)
        client.call("save")
        daemon.saved_ramp = client.read(scene.x, N)
        calls = [save_under(daemon, client, scene, kind, (rank, FOR_EVER, 0)) for rank in range(RANKS)]
        held = holdings(client)
        chosen = faults(calls, thorough, quick=max(6, QUICK_FAULTS))
        assert len(chosen) >= 6
        for fault in chosen:
            save_under(daemon, client, scene, kind, fault)
        require_restorable(daemon.state, client.read(scene.x, N))
        require_holdings(client, held)
    print(len(chosen), "faults")


def test_a_shutdown_that_cannot_save_is_refused(tmp_path):
    with FaultyDaemon(RANKS, "--state-dir", tmp_path / "state") as daemon, Client(daemon.endpoint) as client:
        client.scratch = True
        fill_state(client)
        for kind, status in ((ALLOCATION, "no_memory"), (FILE_CALL, "io")):
            with daemon.failing(kind, 0, 1, FOR_EVER):
                assert status_of(ask(client, {"shutdown": {}})) == status
    require_restorable(tmp_path / "state", RAMP)


@FORMS
def test_restoring(thorough, tmp_path):
    with Daemon(1, "--state-dir", tmp_path) as daemon, Client(daemon.endpoint) as client:
        fill_state(client)
    files = snapshot_of(tmp_path)
    report = run(launch(RANKS, BUILD / "tests/restore_sweep", tmp_path, 1 if thorough else 29)).stdout
    objects, allocations, file_calls = map(int, filter(str.isdigit, report.split()))
    assert objects == 3 and allocations > 50 and file_calls > 30
    assert snapshot_of(tmp_path) == files
    print(report)
