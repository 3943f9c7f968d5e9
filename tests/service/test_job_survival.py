"""Detached jobs come back after a stop or a crash, and kept results make way."""

import numpy as np
import pytest
import scipy.sparse.linalg

from faults.probing import file_sizes, kill_daemon
from support import Daemon
from wire import CG, DONE, Client, SlowSystem, eventually, expect, laplacian, refused

MIB = 1 << 20
A = laplacian(300, shift=0.01)
B = np.linspace(1, 2, 300)
DETACHED = {"detached": True}


def solution(a, b):
    return scipy.sparse.linalg.spsolve(a.tocsc(), b)


def job_numbers(client):
    return [info.job for info in client.call("job_list").jobs]


def hold_up_the_queue(client):
    """With --running-jobs 1, later jobs then stay queued."""
    return SlowSystem(client).start(submit=DETACHED)


@pytest.mark.parametrize(("before", "after", "end"), [(1, 3, Daemon.stop), (3, 2, kill_daemon)], ids=["stop", "kill"])
def test_detached_jobs_come_back(tmp_path, before, after, end):
    flags = "--state-dir", tmp_path, "--running-jobs", 1
    block, sets = np.stack([B, B**2], 1), np.stack([2 * A.data, 4 * A.data], 1)
    with Daemon(before, *flags) as daemon:
        client = Client(daemon.endpoint)
        a, unnamed = client.put(A, "a"), client.put(3 * A)
        finished = client.submit(a, block, {**DETACHED, "key": "finished"})
        x, report = client.collect(finished)
        failed = client.submit(a, B, DETACHED, options=CG, tolerances={"max_iterations": 2})
        in_place = client.vector(B, "in place")
        terms = {"submit": {**DETACHED, "key": "in place"}, "x": {"vector": in_place}}
        overwriting = client.submit(a, in_place, **terms)
        forgotten, attached = client.submit(a, B, DETACHED), client.submit(a, B)
        assert all(client.poll(job, 60).state == DONE for job in (failed, overwriting, forgotten, attached))
        client.call("job_collect", job=overwriting)
        client.call("job_forget", job=forgotten)

        endless = hold_up_the_queue(client)
        queued = client.submit(a, B, {**DETACHED, "key": "queued"}, options={"method": "gmres"})
        on_unnamed = client.submit(unnamed, B, DETACHED, guess={"array": B})
        with_sets = client.submit(a, B, DETACHED, values={"values": {"array": sets}, "sets": 2})
        output = client.vector(0 * B)
        to_output = client.submit(a, 5 * B, DETACHED, x={"vector": output})
        client.named(output, "output")
        client.call("shift", matrix=a, alpha={"re": 1})
        client.put(A, "as it was")
        assert client.poll(queued).state != DONE
        end(daemon)

    with Daemon(after, *flags) as daemon, Client(daemon.endpoint) as client:
        assert job_numbers(client) == [finished, failed, overwriting, endless, queued, on_unnamed, with_sets, to_output]
        again, same_report = client.collect(finished)
        assert np.array_equal(again, x) and same_report == report
        with refused("not_solved"):
            client.collect(failed)
        assert client.poll(failed).iterations == 2

        a = client.open("as it was")
        assert client.submit(a, block, {**DETACHED, "key": "finished"}) == finished
        assert client.submit(a, B, {**DETACHED, "key": "queued"}, options={"method": "gmres"}) == queued
        with refused("invalid", "another right-hand side"):
            client.submit(a, 2 * block, {**DETACHED, "key": "finished"})
        in_place = client.open("in place", 1)
        assert client.submit(a, in_place, **{**terms, "x": {"vector": in_place}}) == overwriting
        assert np.allclose(client.read(in_place, 300), solution(A, B))
        resident = client.vector(0 * block)
        client.call("job_collect", job=finished, x={"vector": resident})
        assert np.array_equal(client.read(resident, 600), x)

        eventually(lambda: client.poll(endless).iterations > 0)
        client.call("job_forget", job=endless)
        x, report = client.collect(queued)
        assert np.allclose(x, solution(A, B)) and report.method == "gmres"
        assert np.allclose(client.collect(on_unnamed)[0], solution(3 * A, B))
        assert np.allclose(client.collect(with_sets)[0], np.concatenate([solution(k * A, B) for k in (2, 4)]))
        assert client.poll(to_output, 60).state == DONE
        assert np.allclose(client.read(client.open("output", 1), 300), solution(A, 5 * B))
        assert client.submit(a, B) > to_output

        for job in job_numbers(client):
            client.call("job_forget", job=job)
        for name in client.names():
            client.call("remove", name=name)
        eventually(lambda: not list((tmp_path / "data").iterdir()))


def test_jobs_share_their_matrix_on_disk_and_after_a_restart(tmp_path):
    a, flags = laplacian(100_000, shift=1), ("--state-dir", tmp_path, "--running-jobs", 1)

    def on_disk():
        return sum(file_sizes(tmp_path / "data").values())

    def in_memory():
        return client.status()["memory"]["used_bytes"]

    with Daemon(1, *flags) as daemon:
        client = Client(daemon.endpoint)
        matrix, b = client.put(a, "a"), client.vector(np.ones(100_000), "b")
        endless = hold_up_the_queue(client)
        before = on_disk()
        jobs = [client.submit(matrix, b, DETACHED) for _ in range(20)]
        assert on_disk() == before
        used = in_memory()
        kill_daemon(daemon)
        client = Client(daemon.start().endpoint)
        assert client.names() == ["a", "b"] and in_memory() <= used
        client.call("job_forget", job=endless)
        assert all(np.allclose(a @ client.collect(job)[0], 1) for job in jobs)


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("submit", [DETACHED, {}], ids=["detached", "attached"])
def test_kept_results_move_to_disk(tmp_path, ranks, submit):
    rows = MIB // 4
    flags = "--state-dir", tmp_path, "--memory-limit", 60 * MIB // ranks
    with Daemon(ranks, *flags, backend="cpu") as daemon, Client(daemon.endpoint) as client:
        a = client.put(scipy.sparse.identity(rows, format="coo"))
        b, jobs = client.call("vector_create", rows=rows).handle, []
        for i in range(32):
            client.call("vector_fill", vector=b, value={"re": i})
            jobs.append(client.submit(a, b, submit, options=CG))
            assert client.poll(jobs[-1], 60).status == 0
        with refused("no_memory"):
            for _ in range(200):
                client.call("vector_create", rows=rows // 4)
        for i, job in enumerate(jobs):
            result = client.call("job_collect", job=job, first=rows - 1000, x={"array": expect(1000)})
            assert np.allclose(client.array(result), i)
        kill_daemon(daemon)
        assert job_numbers(Client(daemon.start().endpoint)) == (jobs if submit else [])


def test_a_job_with_a_damaged_file_fails_by_name_and_is_tried_again(tmp_path):
    with Daemon(1, "--state-dir", tmp_path, "--running-jobs", 1) as daemon:
        client = Client(daemon.endpoint)
        a, endless = client.put(A, "a"), hold_up_the_queue(client)
        before = set((tmp_path / "data").iterdir())
        job = client.submit(a, B, DETACHED)
        (b_file,) = set((tmp_path / "data").iterdir()) - before
        daemon.stop()
        whole = b_file.read_bytes()
        b_file.write_bytes(whole[:-1])
        client = Client(daemon.start().endpoint)
        client.call("job_forget", job=endless)
        with refused("io", f"job {job} could not be restored: {b_file} is damaged"):
            client.call("job_collect", job=job)
        daemon.stop()
        b_file.write_bytes(whole)
        client = Client(daemon.start().endpoint)
        client.names()
        assert np.allclose(client.collect(job)[0], solution(A, B))
