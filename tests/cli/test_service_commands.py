"""Jobs, terminals, keys and the daemon's own commands, through sparsectl."""

import json
import os
import pty
import select
import signal
import socket
import subprocess

import numpy as np

from support import SPARSECTL, Daemon, environment, sparsectl

# Converges so slowly that it runs until it is stopped.
ENDLESS = "gen:jump7:40", "--method", "gmres", "--pc", "none", "--param", "restart=2", "--max-iter", 10**9


def test_another_command_collects_a_job(any_daemon, tmp_path):
    job = any_daemon.ctl("submit", "gen:poisson7:5", "--key", "cli-job").stdout.strip()
    assert any_daemon.json("submit", "gen:poisson7:5", "--key", "cli-job")["job"] == job
    assert job in any_daemon.ctl("jobs").stdout
    assert any_daemon.json("wait", job, "--out", tmp_path / "later.npy")["converged"]
    any_daemon.ctl("solve", "gen:poisson7:5", "--out", tmp_path / "now.npy")
    assert np.array_equal(np.load(tmp_path / "later.npy"), np.load(tmp_path / "now.npy"))
    any_daemon.ctl("wait", "cli-job", "--forget")
    assert job not in [item["job"] for item in any_daemon.json("jobs")["jobs"]]


def test_cancel_and_deadline(daemon):
    job = daemon.json("submit", *ENDLESS)["job"]
    daemon.ctl("cancel", job)
    assert daemon.json("wait", job, "--forget", status=3)["status"] == "cancelled"
    assert daemon.json("solve", *ENDLESS, "--deadline", 0.05, status=3)["status"] == "deadline"


def test_a_terminal_shows_progress_and_ctrl_c_cancels(daemon, tmp_path):
    screen, terminal = pty.openpty()
    command = [str(word) for word in (SPARSECTL, "solve", *ENDLESS, "--best", tmp_path / "x.npy")]
    env = environment({"SPARSED_ENDPOINT": daemon.endpoint})
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=terminal) as process:
        shown = b""
        while b"residual" not in shown and select.select([screen], [], [], 30)[0]:
            shown += os.read(screen, 1024)
        process.send_signal(signal.SIGINT)
        output = process.communicate()[0]
    os.close(screen)
    os.close(terminal)
    assert b"\riteration " in shown
    assert process.returncode == 3
    assert b"cancelled" in output
    assert np.load(tmp_path / "x.npy").shape == (40**3,)
    assert all(job["state"] == "done" for job in daemon.json("jobs")["jobs"])


def test_status_and_metrics(any_daemon):
    assert any_daemon.json("status")["backend"] == any_daemon.backend
    assert f"backend: {any_daemon.backend}" in any_daemon.ctl("status").stdout
    assert "# TYPE sparsed_" in any_daemon.ctl("metrics").stdout


def test_keys_sharing_saving_and_shutdown(tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        endpoint = f"tcp://127.0.0.1:{probe.getsockname()[1]}"
    owner_file, invitation, key_file = (tmp_path / name for name in ("owner", "invitation", "key"))
    flags = "--connection-file", owner_file, "--keys", tmp_path / "keys", "--state-dir", tmp_path / "state"

    def owner(*arguments):
        return sparsectl(*arguments, "--endpoint", owner_file)

    def guest(*arguments, status=0):
        return sparsectl(*arguments, "--endpoint", invitation, "--key-file", key_file, "--timeout", 2, status=status)

    with Daemon(1, *flags, listen=endpoint) as daemon:
        key = sparsectl("keygen", key_file).stdout.strip()
        owner("invite", invitation)
        guest("ls", status=4)
        sparsectl("admit", "--endpoint", owner_file, "--", "guest", key)
        shared = "@{owner}/{name}".format(**json.loads(owner("put", "k", "gen:poisson7:3", "--json").stdout))
        guest("solve", shared, status=2)
        owner("share", "k", "guest")
        guest("solve", shared)
        owner("share", "k", "guest", "--withdraw")
        guest("solve", shared, status=2)
        guest("shutdown", status=4)
        owner("revoke", "guest")
        guest("ls", status=4)
        owner("save")
        assert any((tmp_path / "state").iterdir())
        owner("shutdown")
        assert daemon.process.wait(30) == 0
