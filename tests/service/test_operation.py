"""Starting and watching the daemon: flags, the configuration file, the log, status and metrics."""

import json
import socket

import numpy as np
import pytest

from support import BACKEND, ON_GPU, SPARSED, Daemon, launch, require_program, run
from wire import Client, eventually, laplacian, refused


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "give an endpoint"),
        (["--listen"], "needs a value"),
        (["--lisen", "x"], "no option"),
        (["--memory-limit", "lots"], "--memory-limit takes SIZE"),
        (["--lease=-1"], "--lease takes"),
        (["--log-format", "xml"], "text|json"),
        (["--config", "absent.conf"], "absent.conf"),
        (["--listen", "http://x"], "neither ipc"),
        (["--listen", "ipc://" + "x" * 120], "107"),
    ],
)
def test_bad_flags(flags, cause):
    assert cause in run([SPARSED, *flags], status=2).stderr


def test_an_absent_gpu_is_an_error(tmp_path):
    absent = "hip" if BACKEND != "hip" else "cuda"
    done = run(launch(1 if ON_GPU else 2, SPARSED, "--listen", f"ipc://{tmp_path}/s", "--backend", absent), status=None)
    assert done.returncode and done.stderr.count("sparsed: ") == 1 and absent in done.stderr


def test_a_socket_path_is_never_stolen(daemon, tmp_path):
    assert "another daemon" in run([SPARSED, "--listen", daemon.endpoint], status=2).stderr
    with Client(daemon.endpoint) as client:
        client.call("ping")
    precious = tmp_path / "thesis"
    precious.write_text("chapter 1")
    assert "not a socket" in run([SPARSED, "--listen", f"ipc://{precious}"], status=2).stderr
    assert precious.read_text() == "chapter 1"


def test_the_configuration_file_the_json_log_and_readiness(tmp_path):
    config = tmp_path / "sparsed.conf"
    config.write_text("lease = 5\nleash = 7\n")
    assert f"{config}, line 2" in run([SPARSED, "--config", config], status=2).stderr
    config.write_text(
        f"\ufeff# a comment\r\n\nlease = 5\nmemory_limit = 1.5 GiB  # each rank\nlog-format=json\r\n"
        f'log-file = "{tmp_path}/the log"\nmetrics-file = {tmp_path}/metrics.prom\n'
    )
    name = 'a" status="ok\\ é'
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("")
        systemd.settimeout(60)
        env = {"NOTIFY_SOCKET": "@" + systemd.getsockname()[1:].decode()}
        with Daemon(1, "--lease", 9, "--config", config, env=env) as daemon, Client(daemon.endpoint) as client:
            assert systemd.recv(64) == b"READY=1"
            assert client.welcome.lease_seconds == 9 and client.status()["memory"]["limit_bytes"] >> 26 == 24
            with refused("not_found"):
                client.open(name)
            eventually((tmp_path / "metrics.prom").exists)
    lines = [json.loads(line) for line in (tmp_path / "the log").read_text().splitlines()]
    requests = [line for line in lines if line["level"] == "request"]
    assert [line["request"] for line in requests] == ["hello", "status", "open", "goodbye"]
    assert (requests[2]["object"], requests[2]["status"]) == (name, "not_found")
    assert any(f"the {BACKEND} back end" in line.get("message", "") for line in lines)


def test_status(any_daemon):
    with Client(any_daemon.endpoint) as client:
        before = client.status()
        client.call("vector_create", rows=300_000)
        status = client.status()
    assert (status["ranks"], status["backend"]) == (any_daemon.ranks, BACKEND) and status["backend_reason"]
    assert [device["rank"] for device in status["devices"]] == list(range(any_daemon.ranks))
    assert all(new["used_bytes"] > old["used_bytes"] for new, old in zip(status["devices"], before["devices"]))
    assert status["tenants"][0]["used_bytes"] >= 8 * 300_000 and status["objects"]["vectors"] >= 1


def test_promtool_accepts_the_metrics(daemon):
    with Client(daemon.endpoint) as client:
        client.solve(client.put(laplacian(5)), np.ones(5))
        text = client.call("metrics").text
    assert 'sparsed_requests_total{request="solve",status="ok"}' in text
    run([require_program("promtool"), "check", "metrics"], input=text)
