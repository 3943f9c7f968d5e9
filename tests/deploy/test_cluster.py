"""The batch script on a real Slurm of one node, and the workflow under real Snakemake."""

import csv
import json
import os
import socket
import subprocess
import time

import pytest

from support import BUILD, ROOT, environment, require_program, run

pytestmark = pytest.mark.slow
PATH = f"{BUILD}/bin:{os.environ['PATH']}:/usr/sbin"

SLURM_CONF = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket,cred_expire=5
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
StateSaveLocation={folder}/controller
SlurmdSpoolDir={folder}/node
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/node.pid
NodeName={host} NodeAddr=127.0.0.1 CPUs=3
PartitionName=all Nodes=ALL Default=YES
"""


class Cluster:
    """Slurm in a network namespace of its own, where nothing else can reach it."""

    def __init__(self, folder):
        self.folder = folder
        self.namespace = f"sparsed-test-{os.getpid()}"
        self.env = {"PATH": PATH, "SLURM_CONF": str(folder / "slurm.conf")}
        self.services = []

    def inside(self, *command):
        return ["ip", "netns", "exec", self.namespace, *map(str, command)]

    def run(self, *command, status=0):
        return run(self.inside(*command), env=self.env, cwd=self.folder, status=status).stdout.strip()

    def serve(self, *command):
        with (self.folder / f"{command[0]}.log").open("w") as log:
            self.services.append(
                subprocess.Popen(self.inside(*command), env=environment(self.env), stdout=log, stderr=log)
            )

    def until(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline, "".join(path.read_text()[-2000:] for path in self.folder.glob("*.log"))
            time.sleep(0.2)

    def start(self):
        folder = self.folder
        self.run("ip", "link", "set", "lo", "up")
        for address in {"127.0.0.2", socket.gethostbyname(socket.gethostname())} - {"127.0.0.1"}:
            self.run("ip", "address", "add", address, "dev", "lo")
        (folder / "slurm.conf").write_text(SLURM_CONF.format(host=socket.gethostname().split(".")[0], folder=folder))
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")  # unused, and the one that needs no systemd
        (folder / "node").mkdir()
        (folder / "munge.key").write_bytes(os.urandom(128))
        (folder / "munge.key").chmod(0o600)
        self.serve(
            "munged",
            "--foreground",
            "--force",
            f"--socket={folder}/munge.socket",
            *(f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")),
        )
        self.until((folder / "munge.socket").exists)
        self.serve("slurmctld", "-D")
        self.serve("slurmd", "-D")
        self.until(lambda: self.run("sinfo", "--noheader", "--format=%T", status=None) == "idle")

    def stop(self):
        if len(self.services) == 3:
            self.run("scancel", "--partition=all", status=None)
            self.until(lambda: not self.run("squeue", "--noheader", status=None))
        for service in reversed(self.services):
            service.terminate()
            service.wait()


@pytest.fixture
def cluster(tmp_path):
    require_program("sbatch")
    cluster = Cluster(tmp_path)
    if run([require_program("ip"), "netns", "add", cluster.namespace], status=None).returncode:
        pytest.skip("making a network namespace needs root")
    try:
        cluster.start()
        yield cluster
    finally:
        try:
            cluster.stop()
        finally:
            run(["ip", "netns", "delete", cluster.namespace])


@pytest.mark.timeout(600)
def test_the_batch_script_saves_before_the_limit_and_restores_on_requeue(cluster, tmp_path):
    connection = tmp_path / "job/connection"

    def ctl(*arguments):
        return json.loads(cluster.run("sparsectl", *arguments, "--endpoint", connection, "--wait", 60, "--json"))

    def job_field(name):
        return cluster.run("squeue", "--noheader", "--states=all", f"--jobs={job}", f"--Format={name}")

    # Slurm looks at time limits every 30 s, and signals up to a minute early.
    overrides = "--gres=none", "--ntasks-per-node=2", "--time=3", "--signal=B:USR1@105", "--output=job.log"
    script = ROOT / "deploy/slurm/sparsed.sbatch"
    job = cluster.run("sbatch", "--parsable", *overrides, script, tmp_path / "job", "--min-rows-per-rank", 0)
    assert ctl("put", "first", "gen:jump7:12")["ranks_used"] == 2
    before = ctl("solve", "@first")

    address = connection.read_bytes()
    cluster.run("sbatch", "--wait", *overrides, "--ntasks-per-node=1", script, tmp_path / "job", status=2)
    assert connection.read_bytes() == address

    # This client has no --wait, and works without a pause across the script's requeue and then Slurm's own.
    # Each of its tasks solves, and then submits a job and collects it.
    loop = """
        until test -e done; do
            sparsectl solve @first --endpoint "$0" >/dev/null || exit 1
            job=$(sparsectl submit @first --key "task $((task += 1))" --endpoint "$0") || exit 2
            sleep 0.5
            sparsectl wait "$job" --endpoint "$0" >/dev/null || exit 3
        done"""
    finished = ctl("submit", "@first", "--key", "before the requeue")["job"]
    with subprocess.Popen(
        cluster.inside("sh", "-c", loop, connection), env=environment(cluster.env), cwd=tmp_path
    ) as user:
        try:
            cluster.until(lambda: job_field("RestartCnt") == "1" and job_field("State") == "RUNNING")
            ctl("status")
            cluster.run("scontrol", "requeue", job)
            note = tmp_path / "job/connection.stopped"
            cluster.until(lambda: note.exists() and "3600" in note.read_text())
            cluster.until(lambda: job_field("RestartCnt") == "2" and job_field("State") == "RUNNING")
        finally:
            (tmp_path / "done").touch()
    assert user.returncode == 0
    assert ctl("submit", "@first", "--key", "before the requeue")["job"] == finished
    assert ctl("wait", finished)["relative_residual"] == before["relative_residual"]
    assert ctl("solve", "@first")["relative_residual"] == before["relative_residual"] <= 1e-8

    ctl("put", "second", "gen:poisson7:4")
    cluster.run("scancel", job)
    cluster.until(lambda: job_field("State") == "CANCELLED")
    assert "3600" not in note.read_text()
    cluster.run("sbatch", *overrides, "--ntasks-per-node=1", script, tmp_path / "job")
    assert {item["name"] for item in ctl("ls")["objects"]} == {"first", "second"}


def test_the_workflow_assembles_once_and_sweeps(tmp_path):
    def sweep(sources):
        command = [require_program("snakemake"), "--cores", 2, "--snakefile", ROOT / "deploy/snakemake/Snakefile"]
        run([*command, "--config", "size=12", f"sources={sources}"], cwd=tmp_path, env={"PATH": PATH})
        with (tmp_path / "results/12/summary.csv").open() as table:
            return list(csv.DictReader(table))

    assert len(sweep(3)) == 3
    assembled = (tmp_path / "results/12/matrix.json").stat().st_mtime_ns
    rows = sweep(6)
    assert (tmp_path / "results/12/matrix.json").stat().st_mtime_ns == assembled
    assert len(rows) == 6
    assert all(float(row["relative_residual"]) <= 1e-8 for row in rows)
    assert any(row["reused"] == "all" for row in rows)
