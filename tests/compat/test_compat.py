"""What each release promised still holds. Never edit its folder to make one of these pass."""

import runpy
import shutil
import struct
from pathlib import Path

import pytest

from archive import archive_client
from conversation import replay
from support import BUILD, SPARSED, Daemon, run
from surface import SURFACES

RELEASES = sorted(Path(__file__).parent.glob("v*"))
STATE_FORMATS = {"v1": 1, "v2": 2}
needs_64_bits = pytest.mark.skipif(struct.calcsize("P") != 8, reason="the recorded layouts are those of 64 bits")


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


def lines_of(path):
    return path.read_text().splitlines()


@pytest.mark.parametrize("name", sorted(SURFACES.keys() - {"c_header"}))
def test_nothing_is_removed_or_changed(name):
    promised = {line for release in RELEASES for path in release.glob(f"{name}.txt") for line in lines_of(path)}
    assert promised and sorted(promised - set(SURFACES[name]())) == []


@needs_64_bits
def test_the_header_keeps_its_layouts(release):
    """Only an option struct may grow, and only past its old size: old programs leave anything in its padding."""
    old, new = set(lines_of(release / "c_header.txt")), set(SURFACES["c_header"]())
    option_sizes = {line.split()[1]: int(line.split()[-1]) for line in old if line.startswith("options ")}
    assert sorted(line for line in old - new if not line.startswith("options ")) == []
    for words in (line.split() for line in new - old if line.startswith("member ")):
        assert int(words[-1]) >= option_sizes.get(words[1].partition(".")[0], 0), f"{words[1]} lies in old padding"


@needs_64_bits
def test_the_frozen_c_program(release, daemon):
    env = {"SPARSED_ENDPOINT": daemon.endpoint, "SPARSED_DAEMON": str(SPARSED)}
    assert run([BUILD / f"tests/compat_{release.name}"], env=env).stdout == "all is as it was\n"


def test_the_frozen_python_script(release, daemon, monkeypatch):
    monkeypatch.setenv("SPARSED_ENDPOINT", daemon.endpoint)
    runpy.run_path(release / "script.py", run_name="__main__")


def test_the_recorded_messages(release, tmp_path):
    with Daemon(2, "--state-dir", tmp_path, "--listen", "tcp://127.0.0.1:*") as daemon:
        replay(daemon.endpoint, lines_of(release / "messages.jsonl"))
        assert daemon.process.wait(30) == 0


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_state_saved_by_two_ranks(release, ranks, tmp_path):
    state = shutil.copytree(release / "state", tmp_path / "state")
    assert (state / "manifest").read_text().startswith(f"sparsed-state {STATE_FORMATS[release.name]} ")
    with archive_client(ranks, state, tmp_path) as client:
        runpy.run_path(release / "stored.py")["check"](client)
