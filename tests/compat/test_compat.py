"""What the first release promised still holds. Never edit v1/ to make one of these pass."""

import runpy
import shutil
import struct
from pathlib import Path

import pytest

from archive import archive_client
from conversation import replay
from support import BUILD, SPARSED, Daemon, run
from surface import SURFACES

RELEASE = Path(__file__).parent / "v1"
needs_64_bits = pytest.mark.skipif(struct.calcsize("P") != 8, reason="the recorded layouts are those of 64 bits")


def recorded(name):
    return (RELEASE / name).read_text().splitlines()


@pytest.mark.parametrize("name", sorted(SURFACES.keys() - {"c_header"}))
def test_nothing_is_removed_or_changed(name):
    assert sorted(set(recorded(f"{name}.txt")) - set(SURFACES[name]())) == []


@needs_64_bits
def test_the_header_keeps_its_layouts():
    """Only an option struct may grow, and only past its old size: old programs leave anything in its padding."""
    old, new = set(recorded("c_header.txt")), set(SURFACES["c_header"]())
    option_sizes = {line.split()[1]: int(line.split()[-1]) for line in old if line.startswith("options ")}
    assert sorted(line for line in old - new if not line.startswith("options ")) == []
    for words in (line.split() for line in new - old if line.startswith("member ")):
        assert int(words[-1]) >= option_sizes.get(words[1].partition(".")[0], 0), f"{words[1]} lies in old padding"


@needs_64_bits
def test_the_frozen_c_program(daemon):
    env = {"SPARSED_ENDPOINT": daemon.endpoint, "SPARSED_DAEMON": str(SPARSED)}
    assert run([BUILD / "tests/compat_v1"], env=env).stdout == "all is as it was\n"


def test_the_frozen_python_script(daemon, monkeypatch):
    monkeypatch.setenv("SPARSED_ENDPOINT", daemon.endpoint)
    runpy.run_path(RELEASE / "script.py", run_name="__main__")


def test_the_recorded_messages(tmp_path):
    with Daemon(2, "--state-dir", tmp_path, "--listen", "tcp://127.0.0.1:*") as daemon:
        replay(daemon.endpoint, recorded("messages.jsonl"))
        assert daemon.process.wait(30) == 0


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_state_of_format_1_saved_by_two_ranks(ranks, tmp_path):
    state = shutil.copytree(RELEASE / "state", tmp_path / "state")
    assert (state / "manifest").read_text().startswith("sparsed-state 1 ")
    with archive_client(ranks, state, tmp_path) as client:
        runpy.run_path(RELEASE / "stored.py")["check"](client)
