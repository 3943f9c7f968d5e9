"""One state directory, seen from two nodes whose locks may not reach each other."""

import signal

import pytest

from sites import site
from support import SPARSED, Daemon, run


def node(tmp_path, name, mount, **settings):
    mounts = f"/dev/a / ext4 rw 0 0\nserver:/ {tmp_path} {mount} 0 0\n/dev/b {tmp_path}/sta ext4 rw 0 0\n"
    return site(tmp_path, {"/proc/self/mounts": mounts}, node=name, **settings)


def daemon_on(tmp_path, env):
    return Daemon(1, "--state-dir", tmp_path / "state", backend="cpu", env=env)


def refusal(tmp_path, env):
    command = [SPARSED, "--backend", "cpu", "--listen", f"ipc://{tmp_path}/s", "--state-dir", tmp_path / "state"]
    return run(command, env=env, status=2, timeout=20).stderr


@pytest.mark.parametrize(
    ("mount", "flock"),
    [
        ("lustre rw,localflock", "alone"),
        ("lustre rw,noflock", "absent"),
        ("nfs rw,nolock", "alone"),
        ("nfs4 rw,local_lock=flock", "alone"),
        ("nfs rw,local_lock=none", "absent"),
        ("gpfs rw", "alone"),
    ],
)
def test_a_second_node_is_kept_out(tmp_path, mount, flock):
    second = node(tmp_path, "n2", mount, flock=flock)
    with daemon_on(tmp_path, node(tmp_path, "n1", mount, flock=flock)) as first:
        first.ctl("put", "kept", "gen:poisson7:3")
        for _ in range(2):
            assert "another daemon, on n1, has claimed" in refusal(tmp_path, second)
    with daemon_on(tmp_path, second) as later:
        assert [item["name"] for item in later.json("ls")["objects"]] == ["kept"]


def crash(tmp_path, env):
    with daemon_on(tmp_path, env) as daemon:
        daemon.stop(signal.SIGKILL)


def test_after_a_crash_only_the_same_node_knows_that_the_claim_is_void(tmp_path):
    crash(tmp_path, node(tmp_path, "n1", "gpfs rw"))
    crash(tmp_path, node(tmp_path, "n1", "gpfs rw"))
    assert f"remove {tmp_path}/state/claim" in refusal(tmp_path, node(tmp_path, "n2", "gpfs rw"))
    (tmp_path / "state/claim").unlink()
    crash(tmp_path, node(tmp_path, "n2", "gpfs rw"))


@pytest.mark.parametrize("mount", ["lustre rw,flock", "nfs4 rw,local_lock=none", "xfs rw"])
def test_where_locks_are_shared_any_node_takes_over_after_a_crash(tmp_path, mount):
    crash(tmp_path, node(tmp_path, "n1", mount))
    with daemon_on(tmp_path, node(tmp_path, "n2", mount)):
        assert "another daemon is using" in refusal(tmp_path, node(tmp_path, "n1", mount))
