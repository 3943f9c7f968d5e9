"""libsparsed against real daemons: its C tests, its examples, its exports and its benchmark."""

import re
import subprocess

import pytest

from support import BUILD, ROOT, SPARSECTL, SPARSED, Daemon, environment, require_program, run
from wire import eventually

PRIVATE = {"SPARSED_DAEMON": str(SPARSED)}


def test_the_c_api(any_daemon):
    run([BUILD / "tests" / "api_test", any_daemon.endpoint])


def test_the_c_api_on_memory_that_the_host_cannot_touch():
    with Daemon(2, backend="mock") as daemon:
        run([BUILD / "tests" / "api_test", daemon.endpoint])


def test_the_c_api_where_objects_lie_on_different_ranks():
    with Daemon(3, backend="mock", spread=False) as daemon:
        run([BUILD / "tests" / "api_test", daemon.endpoint])


def test_connections_and_private_daemons(tmp_path):
    run([BUILD / "tests" / "api_test", "--private"], env={**PRIVATE, "TMPDIR": str(tmp_path)}, cwd=tmp_path)
    assert not list(tmp_path.glob("sparsed-*"))


def test_a_private_daemon_ends_with_its_killed_client(tmp_path):
    command = [SPARSECTL, "solve", "gen:jump7:64", "--method", "cg", "--pc", "none", "--max-iter", "1000000"]
    with subprocess.Popen(command, env=environment({"TMPDIR": str(tmp_path)})) as client:
        eventually(lambda: list(tmp_path.glob("sparsed-*/connection")))
        client.kill()
    eventually(lambda: not list(tmp_path.glob("sparsed-*")))


def test_the_finite_element_example():
    first, second = run([BUILD / "examples" / "heat"], env=PRIVATE).stdout.splitlines()
    assert first.startswith("centre 0.0736") and "reused: pattern" in second


@pytest.mark.parametrize(("library", "flag"), [("libsparsed.so", "-D"), ("libsparsed.a", "-g")])
def test_only_the_api_is_exported(library, flag):
    if not (BUILD / "lib" / library).exists() and not (BUILD / "obj").exists():
        pytest.skip("this build was copied without its static library")
    listing = run([require_program("nm"), flag, "--defined-only", BUILD / "lib" / library]).stdout
    exported = {name for name in re.findall(r"^\w+ [A-Z] (\w+)$", listing, re.M) if not name.startswith("_")}
    assert exported == set(re.findall(r"^SPARSED_API [^(]*?(\w+)\(", (ROOT / "client/sparsed.h").read_text(), re.M))


def test_the_header_compiles_as_cpp():
    run(
        [require_program("g++"), "-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only", ROOT / "client/sparsed.h"]
    )


def test_64_clients_get_right_replies_and_the_benchmark_runs():
    assert "came back right" in run([BUILD / "bin" / "service-bench", "--quick", "--ranks", 2]).stdout
