"""Jobs: their life, fair turns, batches, leases and the values that they see."""

import contextlib
import signal
import subprocess
import threading

import numpy as np
import pytest

from support import SPARSECTL, Daemon, environment
from wire import CG, DONE, QUEUED, RUNNING, Client, SlowSystem, eventually, expect, laplacian, refused

A = laplacian(50, shift=0.1)
B = np.linspace(1, 2, 50)
X = np.linalg.solve(A.toarray(), B)


@pytest.fixture
def client(any_daemon):
    with Client(any_daemon.endpoint) as client:
        yield client


def test_short_work_and_cancel_during_a_long_solve(client, any_daemon):
    slow = SlowSystem(client)
    request = slow.send_solve()
    with Client(any_daemon.endpoint) as other:
        eventually(lambda: any(job.iterations for job in other.call("job_list").jobs if job.state == RUNNING))
        (job,) = (job for job in other.call("job_list").jobs if job.state == RUNNING)
        other.call("ping")
        assert np.allclose(other.solve(other.put(A), B)[0], X)
        eventually(lambda: other.poll(job.job).iterations > job.iterations)
        assert other.poll(job.job).relative_residual > 0 and other.status()["queue"]["running"] == 1
        other.call("job_cancel", job=job.job)
    with refused("cancelled") as failure:
        client.receive(request)
    report = failure.value.reply.results[0].report
    assert report.reason == "cancelled" and report.iterations > job.iterations

    job = slow.submit(deadline=0.05)
    with refused("deadline") as failure:
        client.collect(job)
    assert client.array(failure.value.reply.results[0]).size == slow.ROWS


def test_a_detached_job_outlives_its_client_and_a_key_runs_once(any_daemon):
    terms = {"detached": True, "key": "run 7"}
    with Client(any_daemon.endpoint) as first:
        solves = first.metric("solves_total")
        a = first.put(A)
        job, bound = first.submit(a, B, terms), first.submit(a, B)
        first.poll(bound, 60)
    with Client(any_daemon.endpoint) as second:
        assert second.submit(second.put(A), B, terms) == job
        for _ in range(2):
            assert np.allclose(second.collect(job)[0], X)
        assert second.metric("solves_total") == solves + 2 and 0 < second.poll(job).expires_in <= 86400
        with refused("not_found"):
            second.poll(bound)
        second.call("job_forget", job=job)
        again = second.submit(second.put(A), 2 * B, {"key": "run 7"})
        assert again != job and np.allclose(second.collect(again)[0], 2 * X)


def test_a_job_sees_the_values_that_it_was_accepted_with(client):
    a, b, x = client.put(A), client.vector(B), client.vector(0 * B)
    reply = client.request(
        {"solve": {"handle": a, "b": {"vector": b}, "x": {"vector": x}, "submit": {}}},
        {"update": {"target": a, "values": {"array": 5 * A.data}}},
        {"vector_fill": {"vector": b, "value": {"re": 9}}},
        {"destroy": {"handle": a}},
    )
    assert client.poll(reply.results[0].jobs[0].job, 60).state == DONE
    assert np.allclose(client.read(x, 50), X) and np.all(client.read(b, 50) == 9)


@pytest.mark.parametrize("options", [{"method": "cg", "preconditioner": "ic0"}, {"method": "direct"}, {}], ids=str)
def test_another_client_doubles_the_values(client, any_daemon, options):
    a = client.put(A)
    assert client.solve(a, B, options=options)[1].reused == "nothing"
    with Client(any_daemon.endpoint) as other:
        assert other.solve(a, B, options=options)[1].reused == "all"
        other.call("update", target=a, values={"array": 2 * A.data})
    x, report = client.solve(a, B, options=options)
    assert np.allclose(x, X / 2) and report.reused == "pattern"


def test_waiting_solves_run_as_one_and_keep_their_bits(client):
    a = client.put(laplacian(3000, shift=0.1))
    sides = np.random.default_rng(1).random((4, 3000))
    alone = [client.solve(a, b, options=CG)[0] for b in sides]
    before = client.metric("batched_solves_total")
    reply = client.request(*({"solve": {"handle": a, "b": {"array": b}, "options": CG, "submit": {}}} for b in sides))
    for result, wanted in zip(reply.results, alone):
        x, report = client.collect(result.jobs[0].job)
        assert np.array_equal(x, wanted) and report.batch_columns == 4
    assert client.metric("batched_solves_total") == before + 4


def test_a_late_solve_joins_the_running_one(client):
    slow = SlowSystem(client)
    first = slow.start()
    late = slow.submit(tolerances={"max_iterations": 3})
    with refused("not_solved") as failure:
        client.collect(late)
    report = failure.value.reply.results[0].report
    assert (report.iterations, report.batch_columns) == (3, 2) and client.poll(first).state == RUNNING


def test_waiting_multiplies_run_as_one_in_their_order(client):
    a, v = client.put(A), client.vector(B)
    sides = np.random.default_rng(2).random((6, 50))

    def send(x, y):
        return client.send({"multiply": {"matrix": a, "x": x, "y": y}})

    def product(request):
        return client.array(client.receive(request).results[0])

    out = {"array": expect(50)}
    alone = [product(send({"array": x}, out)) for x in sides]
    before = client.metric("batched_multiplies_total")
    SlowSystem(client).start()

    def batch_formed():
        client.call("vector_write", vector=v, values=B)
        requests = [send({"array": x}, out) for x in sides]
        chain = [send({"vector": v}, {"vector": v}), send({"vector": v}, out)]
        wrong, right = send({"array": B[1:]}, out), send({"array": B}, out)
        assert all(np.array_equal(product(request), wanted) for request, wanted in zip(requests, alone))
        assert np.allclose(product(chain[1]), A @ (A @ B)) and np.allclose(product(right), A @ B)
        with refused("invalid", "49 elements"):
            client.receive(wrong)
        return client.metric("batched_multiplies_total") > before

    eventually(batch_formed)


def test_the_queue_and_the_clients_are_bounded():
    with Daemon(1, "--running-jobs", 1, "--queue-limit", 3, "--max-clients", 1) as daemon:
        client = Client(daemon.endpoint)
        with refused("limit", "--max-clients"):
            Client(daemon.endpoint)
        running, a = SlowSystem(client).start(), client.put(A)
        queued = [client.submit(a, B), client.submit(a, 2 * B)]
        assert [(info.state, info.queue_position) for info in map(client.poll, queued)] == [(QUEUED, 1), (QUEUED, 2)]
        with refused("limit", "queue is full"):
            client.submit(a, B)
        client.call("job_cancel", job=queued[0])
        with refused("cancelled"):
            client.collect(queued[0])
        assert client.poll(queued[1]).queue_position == 1
        client.call("job_forget", job=running)
        assert np.allclose(client.collect(queued[1])[0], 2 * X)


@contextlib.contextmanager
def lease_renewed(daemon, client):
    over = threading.Event()

    def ping():
        twin = Client(daemon.endpoint)
        while not over.wait(0.02):
            twin.request({"ping": {}}, session=client.session)
        twin.socket.close()

    thread = threading.Thread(target=ping)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def test_leases_and_results_expire():
    with Daemon(2, "--lease", 1, "--keep-results", 0.3) as daemon, Client(daemon.endpoint) as watcher:
        dead = Client(daemon.endpoint)
        with lease_renewed(daemon, dead):
            SlowSystem(dead).start()
            dead.put(A, "kept")
            dead.begin_upload(A)
        dead.socket.close()
        eventually(lambda: watcher.status()["objects"] == {"matrices": 1, "vectors": 0, "solvers": 0})
        status = watcher.status()
        assert status["tenants"][0]["objects"] == 1 and status["queue"]["running"] == 0
        job = watcher.submit(watcher.open("kept"), B, {"detached": True})
        eventually(lambda: job not in [info.job for info in watcher.call("job_list").jobs])


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL], ids=["term", "kill"])
def test_the_daemon_stops_mid_solve_and_restarts(ending):
    with Daemon(1) as daemon:
        client = Client(daemon.endpoint)
        slow = SlowSystem(client, "slow")
        command = [SPARSECTL, "solve", "@slow", "--method", "cg", "--pc", "none", "--max-iter", "1000000000"]
        with subprocess.Popen(
            [*command, "--endpoint", daemon.endpoint], env=environment(), stderr=subprocess.PIPE, text=True
        ) as waiter:
            eventually(lambda: client.status()["queue"]["running"] == 1)
            daemon.stop(ending)
            assert waiter.wait(30) == 4 and "daemon" in waiter.stderr.read()
        daemon.start()
        with refused("stale"):
            client.call("describe", handle=slow.matrix)
        with Client(daemon.endpoint) as fresh, refused("stale"):
            fresh.call("describe", handle=slow.matrix)
