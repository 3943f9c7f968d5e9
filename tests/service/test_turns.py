"""Long work is paused for others, and can be cancelled. The tests judge by the order of replies and by counts."""

import concurrent.futures
import signal

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg

import sparsed
from python.problems import laplacian as grid
from service.wire import DONE, Client, eventually, laplacian, refused
from support import ON_GPU, Daemon

EVERY_POINT = "--slice", 1e-9  # so that the number of pauses depends on no clock
PRODUCT = 1


@pytest.fixture(scope="module", params=[(1, True), (3, True), (2, False)], ids=["1rank", "3ranks", "2groups"])
def service(request):
    ranks, spread = request.param
    with Daemon(ranks, spread=spread) as daemon:
        yield daemon


@pytest.fixture(scope="module")
def restless():
    with Daemon(1, *EVERY_POINT) as daemon:
        yield daemon


def start_long_product(client):
    """Dense operands of a few million entries take seconds to multiply."""
    side = 6000 if ON_GPU else 2200
    a = client.put(scipy.sparse.coo_matrix(np.ones((side, side), np.float32)))
    pauses = client.metric("pauses_total")
    request = client.send({"combine": {"formula": PRODUCT, "a": a, "b": a}})
    wait_for_pause(client, pauses)
    return a, request


def wait_for_pause(client, pauses):
    eventually(lambda: client.metric("pauses_total") > pauses)


def is_unanswered(client, request):
    client.call("ping")
    return request not in client._early


def stand_by(daemon):
    a = laplacian(50)
    with Client(daemon.endpoint) as client:
        matrix = client.put(a, "bystander")
        client.request({"scale": {"matrix": matrix, "alpha": {"re": 2}}}, {"shift": {"matrix": matrix}})
        assert np.allclose(2 * a @ client.solve(matrix, np.ones(50))[0], 1)
        assert "bystander" in client.names()
        client.call("remove", name="bystander")


def held_bytes(client):
    return client.status()["memory"]["used_bytes"]


def test_others_are_served_during_a_product_which_ends_with_its_session(service):
    with Client(service.endpoint) as watcher:
        before = held_bytes(watcher)
        with Client(service.endpoint) as heavy:
            _, request = start_long_product(heavy)
            stand_by(service)
            assert is_unanswered(heavy, request)
            heavy.call("goodbye")
            with refused("cancelled"):
                heavy.receive(request)
        eventually(lambda: held_bytes(watcher) == before)


@pytest.mark.parametrize("ranks", [1, 2])
def test_sigterm_cancels_a_product(ranks):
    with Daemon(ranks, "--stuck-seconds", 5) as daemon, Client(daemon.endpoint) as heavy:
        _, request = start_long_product(heavy)
        daemon.process.send_signal(signal.SIGTERM)
        with refused("unreachable", "stopping"):
            heavy.receive(request)
        assert daemon.process.wait(30) == 0


def test_an_object_in_use_can_be_listed_and_removed_and_a_solve_with_it_keeps_its_deadline(daemon):
    with Client(daemon.endpoint) as heavy, Client(daemon.endpoint) as other:
        a, request = start_long_product(heavy)
        other.named(a, "busy")
        (info,) = (info for info in other.call("list").objects if info.name == "busy")
        assert info.nnz == info.rows**2
        with refused("deadline", "other work was using its matrix"):
            other.solve(a, np.ones(info.rows, np.float32), deadline=0.01)
        other.call("remove", name="busy")
        stand_by(daemon)
        assert is_unanswered(heavy, request)


def test_an_iteration_of_inner_solves_gives_way_and_is_cancelled(service):
    with Client(service.endpoint) as heavy:
        a = heavy.put(laplacian(200_000))
        parameters = "sub.method=cg,sub.pc=none,sub.rtol=1e-14,sub.max_iterations=1000"
        options = {"method": "fgmres", "preconditioner": "schwarz", "parameters": parameters}
        job = heavy.submit(a, np.ones((200_000, 2)), options=options)
        wait_for_pause(heavy, heavy.metric("pauses_total") + 5)
        stand_by(service)
        heavy.call("job_cancel", job=job)
        assert heavy.poll(job, 60).state == DONE
        with refused("cancelled"):
            heavy.collect(job)


@pytest.mark.parametrize("preconditioner", ["amg", "lu", "ilu0", "schwarz"])
def test_a_set_up_that_is_stopped_anywhere_leaves_its_solver_sound(restless, preconditioner):
    matrix = grid(40)
    b = np.ones(matrix.shape[0])
    with sparsed.connect(restless.endpoint) as client:
        expected = client.matrix(matrix).solve(b, preconditioner=preconditioner)
        stopped = 0
        for deadline in 1e-4 * 1.6 ** np.arange(12):
            a = client.matrix(matrix)
            try:
                a.solve(b, preconditioner=preconditioner, deadline=deadline)
            except sparsed.DeadlineError as error:
                assert error.report.reason == "deadline"
                stopped += 1
            assert np.array_equal(a.solve(b, preconditioner=preconditioner), expected)
        assert stopped


WORK = {
    "put": lambda client, matrix, a: client.matrix(matrix),
    "update": lambda client, matrix, a: a.update(matrix.data),
    "transpose": lambda client, matrix, a: a.T @ np.ones(a.shape[0]),
    "convert": lambda client, matrix, a: a.convert(format="ell"),
    "sum": lambda client, matrix, a: a + client.matrix(matrix.T),
    "product": lambda client, matrix, a: a @ a,
    "amg": lambda client, matrix, a: a.solve(np.ones(a.shape[0]), preconditioner="amg", rtol=0.5),
}


@pytest.mark.skipif(ON_GPU, reason="a GPU's kernels are not cut")
@pytest.mark.parametrize("name", WORK)
def test_the_pauses_grow_with_the_input(restless, name):
    with sparsed.connect(restless.endpoint) as client, Client(restless.endpoint) as watcher:

        def pauses(side):
            matrix = grid(side).tocsr()
            a = client.matrix(matrix)
            before = watcher.metric("pauses_total")
            WORK[name](client, matrix, a)
            return watcher.metric("pauses_total") - before

        assert pauses(300) > 3 * pauses(20) + 10


def mixed_work(endpoint, seed):
    """Results of work on one rank and on many, with operands that cross between them, and on a matrix of all."""
    random = np.random.default_rng(seed)
    with sparsed.connect(endpoint) as client:
        common = client.open_matrix("common")
        matrix = grid(12 + 4 * seed).tocsr()
        n = matrix.shape[0]
        a, b = client.matrix(matrix), client.vector(random.standard_normal(n))
        picks = scipy.sparse.random(40, n, 0.05, random_state=seed, format="csr")
        x, job = client.zeros(n), common.submit(np.ones(common.shape[0]), preconditioner="amg")
        pending = a.submit(b, out=x, preconditioner=["amg", "lu", "ilu0", "jacobi"][seed])
        b *= 2
        twin = a.copy().scale(2)
        product = (client.matrix(picks) @ twin).to_scipy()
        pending.result()
        results = [x.read(), np.asarray(twin.T @ b), product.data, job.result(), (common + common).diagonal()]
        assert np.allclose(results[0], scipy.sparse.linalg.spsolve(matrix.tocsc(), b.read() / 2))
        assert abs(product - 2 * picks @ matrix).max() < 1e-12
        return results


@pytest.mark.parametrize("ranks, backend", [(1, None), (3, None), (2, "mock")])
def test_pauses_and_company_change_no_bit(ranks, backend):
    def results(workers, *flags):
        chosen = {"backend": backend} if backend else {}
        with Daemon(ranks, "--min-rows-per-rank", 150, *flags, spread=False, **chosen) as daemon:
            with sparsed.connect(daemon.endpoint) as client:
                client.matrix(grid(22)).name("common")
            with concurrent.futures.ThreadPoolExecutor(workers) as pool:
                return list(pool.map(mixed_work, [daemon.endpoint] * 4, range(4)))

    for alone, together in zip(results(1), results(4, "--slice", 2e-5)):
        assert all(np.array_equal(*pair) for pair in zip(alone, together))


def test_jobs_of_one_batch_keep_no_command_from_their_matrix(restless):
    """Each change is paused, and so keeps the jobs out. Only one of them then needs a turn of its own."""
    scale = scipy.sparse.diags(np.logspace(0, 5, 900))
    endless = {"rtol": 1e-300, "max_iterations": 10**9}
    with Client(restless.endpoint) as client:
        a, b = client.put((scale @ laplacian(900) @ scale).tocoo()), np.cos(np.arange(900))
        plain = {"method": "cg", "preconditioner": "none"}
        jobs = [client.submit(a, b, options=plain, tolerances=endless) for _ in range(3)]
        eventually(lambda: all(client.poll(job).iterations for job in jobs))
        for _ in range(5):
            client.call("scale", matrix=a, alpha={"re": 2})
        assert all(client.poll(job).state != DONE for job in jobs)


def test_nothing_comes_between_the_commands_of_a_request_on_its_objects(restless):
    with Client(restless.endpoint) as writer, Client(restless.endpoint) as reader:
        a, c = (writer.put(laplacian(100_000)) for _ in range(2))
        there_and_back = [{"scale": {"matrix": m, "alpha": {"re": f}}} for f in (2, 0.5) for m in (a, c)]
        norm = reader.call("norm", handle=a).numbers[0].re
        for request in [writer.send(*there_and_back * 4) for _ in range(4)]:
            while is_unanswered(writer, request):
                results = reader.request({"norm": {"handle": c}}, {"norm": {"handle": a}}).results
                assert [result.numbers[0].re for result in results] == [norm, norm]
            writer.receive(request)
