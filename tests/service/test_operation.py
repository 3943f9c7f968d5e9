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
        (["stray", "--listen", "x"], 'no option "stray"'),
        (["--key", "x"], 'no option "--key"'),
        (["--insecure-loopback=perhaps"], "true or false"),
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


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"lease = 5\n\n  # why\nlease = soon\nleash = 1", 'line 4: lease takes SECONDS, not "soon"'),
        (b"log-file =  # none\n", "line 1: log-file takes FILE"),
        (b"lease 5\n", "write NAME = VALUE"),
        (b"quota = ada = 4G\n", "quota takes [TENANT=]SIZE"),
        (b'quota = "ada=4G # why"\n', "quote is not closed"),
        ("state-dir =\u00a0here\n".encode(), "no-break space"),
        (b"# why\rlease = 5\r", "CR alone"),
        (b"[daemon]\nlease = 5\n", "line 1: settings belong to no section"),
        ("lease = 5\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_bad_configuration_files(saved, text, cause):
    assert cause in run([SPARSED, "--config", saved(text, "sparsed.conf")], status=2).stderr


def test_every_form_of_a_line_in_the_configuration_file(tmp_path):
    folder = tmp_path / ("a ; b=c#d:" + "e" * 200)
    config = tmp_path / "sparsed.conf"
    config.write_text(
        f"# {'long ' * 900}\nquota = 8G\n\tquota = ada=40G   # the large model\n  lease\t=\t7 \n"
        f"insecure-loopback  # a switch alone\nstate_dir = {folder}\nquota=1M\nlisten = http://overridden"
    )
    with (
        Daemon(1, f"--config={config}", "--listen", "tcp://127.0.0.1:*") as daemon,
        Client(daemon.endpoint) as client,
    ):
        client.call("list")
        status = client.status()
        assert (client.welcome.lease_seconds, client.welcome.public_key) == (7, "")
        assert (status["state"]["directory"], status["tenants"][0]["quota_bytes"]) == (str(folder), 1 << 20)


def test_what_a_client_chose_stays_quoted_in_the_text_log(daemon):
    with Client(daemon.endpoint) as client, refused("not_found"):
        client.open('a" status="ok\\ é')
    eventually(lambda: ' object="a\\" status=\\"ok\\\\ é" status="not_found" seconds=0.' in daemon.log())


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
