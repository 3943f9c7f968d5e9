"""Objects on groups of ranks: where they go, how they meet, and that no result depends on it."""

import numpy as np
import pytest
import scipy.sparse

from service.wire import CG, DONE, Client, eventually, expect, laplacian, refused
from support import Daemon

RANKS = 4
ROWS = 1000  # for each rank
ENDLESS = {"options": CG, "tolerances": {"rtol": 1e-300, "max_iterations": 10**9}}


@pytest.fixture(scope="module")
def grouped():
    with Daemon(RANKS, "--min-rows-per-rank", ROWS) as daemon:
        yield daemon


@pytest.fixture
def client(grouped):
    with Client(grouped.endpoint) as client:
        eventually(lambda: not any(tenant["objects"] or tenant["jobs"] for tenant in client.status()["tenants"]))
        yield client
        for name in client.names():
            client.call("remove", name=name)


def places(client, count):
    """The first rank and the number of ranks of each named object. A busy daemon gives its last figures."""
    eventually(lambda: len(client.status()["placement"]) == count)
    return {item["name"]: (item["first_rank"], item["ranks"]) for item in client.status()["placement"]}


def load(n, seed=0):
    return np.random.default_rng(seed).standard_normal(n)


def slow_matrix(client, n):
    """Plain CG needs very many iterations on it."""
    scale = scipy.sparse.diags(np.logspace(0, 5, n))
    return client.put((scale @ laplacian(n) @ scale).tocoo())


def test_a_matrix_gets_the_ranks_that_it_can_use_and_the_least_loaded(client):
    for name, n in [("a", 50), ("b", 50), ("c", 2 * ROWS), ("d", 9 * ROWS), ("e", 50), ("f", 2 * ROWS)]:
        client.put(laplacian(n), name)
    assert places(client, 6) == {"a": (0, 1), "b": (1, 1), "c": (2, 2), "d": (0, 4), "e": (0, 1), "f": (2, 2)}
    assert [device["matrices"] for device in client.status()["devices"]] == [3, 2, 3, 3]


def test_a_new_vector_goes_where_its_client_s_last_matrix_is(grouped, client):
    with Client(grouped.endpoint) as other:
        client.put(laplacian(50), "a")
        other.put(laplacian(50), "b")
        client.vector(load(50), "beside a")
        other.vector(load(50), "beside b")
        assert places(client, 4) == {"a": (0, 1), "b": (1, 1), "beside a": (0, 1), "beside b": (1, 1)}


@pytest.mark.parametrize("n", [700, 2 * ROWS + 100])
@pytest.mark.parametrize("options", [CG, {}, {"preconditioner": "amg"}], ids=["cg", "auto", "amg"])
def test_bits_do_not_depend_on_the_place(client, n, options):
    a, b, count = laplacian(n, 0.01), load(n), RANKS // max(n // ROWS, 1)
    matrices = [client.put(a, f"a{i}") for i in range(count)]
    assert len(set(places(client, count).values())) == count
    answers = [client.solve(matrix, b, options=options)[0] for matrix in matrices]
    np.testing.assert_allclose(answers[0], np.linalg.solve(a.toarray(), b), atol=1e-4)
    for x in answers[1:]:
        np.testing.assert_array_equal(x, answers[0])


def test_operands_meet(client):
    """The values of a small matrix make a vector that wants all ranks, and a tall matrix takes a short vector."""
    n = 1400
    a, tall, x = laplacian(n), scipy.sparse.random(5 * ROWS, n, 1e-3, random_state=1), load(n)
    matrices, values = [client.put(a) for _ in range(2)], client.vector(load(a.nnz, 1))
    resident, long = client.vector(x), client.vector(np.zeros(5 * ROWS))
    norm = client.call("norm", handle=values).numbers[0].re
    client.call("update", target=matrices[1], values={"vector": values})
    assert client.call("norm", handle=values).numbers[0].re == norm
    updated = scipy.sparse.coo_matrix((load(a.nnz, 1), (a.row, a.col)))
    total = client.call("combine", formula=3, a=matrices[0], b=matrices[1]).handle
    product = client.call("combine", formula=1, a=client.put(tall), b=total).handle
    client.call("multiply", matrix=product, x={"vector": resident}, y={"vector": long})
    np.testing.assert_allclose(client.read(long, 5 * ROWS), tall @ ((a + updated) @ x), atol=1e-12)
    client.call("scale", matrix=matrices[1], alpha={"re": 2})
    client.call("combine", formula=3, a=matrices[0], b=matrices[1], reuse=total)
    np.testing.assert_allclose(client.get(total), (a + 2 * updated).toarray())


def test_a_solver_follows_its_name_to_another_group(client):
    b, small, large = load(600), laplacian(600, 1), laplacian(600, 2)
    options = {"preconditioner": "amg", "near_null": {"array": np.ones(600)}}
    solver = client.call("solver_create", matrix=client.put(small, "a"), options=options).handle
    before = places(client, 1)
    client.put(large, "a")
    eventually(lambda: places(client, 1) != before)
    assert client.call("describe", handle=solver).objects[0].rows == 600
    np.testing.assert_allclose(large @ client.solve(solver, b)[0], b, atol=1e-6)


def test_a_job_writes_an_output_that_was_used_elsewhere_meanwhile(client):
    n = 900
    slow, other, x = slow_matrix(client, n), client.put(laplacian(n)), client.vector(np.zeros(n))
    job = client.submit(slow, load(n), best={"vector": x}, **ENDLESS)
    eventually(lambda: client.poll(job).iterations > 0)
    client.call("multiply", matrix=other, x={"array": load(n)}, y={"vector": x})
    assert client.read(x, n).any()
    client.call("job_cancel", job=job)
    assert client.poll(job, 60).state == DONE
    with refused("cancelled") as refusal:
        client.call("job_collect", job=job, x={"array": expect(n)})
    best = client.array(refusal.value.reply.results[0])
    np.testing.assert_array_equal(client.read(x, n), best)


def test_nothing_comes_between_the_commands_of_a_request(grouped, client):
    """Two clients each scale two matrices on different ranks, and read their norms."""
    matrices = [client.put(scipy.sparse.eye(4).tocoo()) for _ in range(2)]
    scalings = [{"scale": {"matrix": matrix, "alpha": {"re": 2}}} for matrix in matrices]
    norms = [{"norm": {"handle": matrix}} for matrix in matrices]
    with Client(grouped.endpoint) as other:
        sent = [(who, who.send(*scalings[::way], *norms)) for _ in range(20) for who, way in ((client, 1), (other, -1))]
        seen = [[result.numbers[0].re for result in who.receive(request).results[2:]] for who, request in sent]
    assert sorted(seen) == [[2.0**power] * 2 for power in range(2, 42)]


def test_multiplies_in_flight_together_reach_another_rank(client):
    a = laplacian(300)
    matrix = [client.put(a) for _ in range(2)][1]
    commands = [{"matrix": matrix, "x": {"array": load(300, seed)}, "y": {"array": expect(300)}} for seed in range(40)]
    commands[7]["x"] = {"array": load(299)}
    for seed, request in enumerate([client.send({"multiply": command}) for command in commands]):
        if seed == 7:
            with refused("invalid", "299 elements"):
                client.receive(request)
        else:
            np.testing.assert_allclose(
                client.array(client.receive(request).results[0]), a @ load(300, seed), atol=1e-12
            )


def test_a_retry_finds_its_job_on_another_group(client):
    a, b = laplacian(500, 0.1), load(500)
    job = client.submit(client.put(a), b, {"key": "once"})
    assert client.submit(client.put(a), b, {"key": "once"}) == job
    with refused("invalid", "another matrix"):
        client.submit(client.put(laplacian(500, 0.2)), b, {"key": "once"})
    np.testing.assert_allclose(a @ client.collect(job)[0], b, atol=1e-6)


def test_a_job_on_all_ranks_gets_turns_among_jobs_on_one(client):
    sizes = [900] * RANKS + [RANKS * ROWS]
    matrices = [slow_matrix(client, n) for n in sizes]
    jobs = [client.submit(matrix, load(n), **ENDLESS) for matrix, n in zip(matrices, sizes)]
    for _ in range(2):
        before = [client.poll(job).iterations for job in jobs]
        eventually(lambda before=before: all(client.poll(job).iterations > was for job, was in zip(jobs, before)))
    assert all(client.poll(job).state != DONE for job in jobs)
    eventually(lambda: all(device["jobs"] == 2 and device["busy_seconds"] > 0 for device in client.status()["devices"]))


def test_a_sweep_spreads_over_copies_which_end_with_the_next_change(client):
    n = 900
    matrix, b = slow_matrix(client, n), load(n)
    terms = {"options": {"method": "direct"}}
    alone = client.solve(matrix, b, **terms)[0]
    jobs = [client.submit(matrix, b, **ENDLESS) for _ in range(3 + RANKS)]
    eventually(lambda: [device["copies"] for device in client.status()["devices"]] == [0, 1, 1, 1])
    np.testing.assert_array_equal(client.solve(matrix, b, **terms)[0], alone)
    client.call("scale", matrix=matrix, alpha={"re": 2})
    eventually(lambda: [device["matrices"] for device in client.status()["devices"]] == [1, 0, 0, 0])
    np.testing.assert_allclose(client.solve(matrix, b, **terms)[0], alone / 2, rtol=1e-5)
    assert all(client.poll(job).state != DONE for job in jobs)


def test_memory_decides_and_other_groups_make_way():
    """Each of the first two vectors takes most of a rank's budget. The last needs that of a set-up on one rank."""
    with (
        Daemon(2, "--min-rows-per-rank", 200_000, "--memory-limit", "24M") as daemon,
        Client(daemon.endpoint) as client,
    ):
        client.put(laplacian(10))
        vectors = [client.call("vector_create", rows=300_000, columns=7).handle for _ in range(2)]
        eventually(lambda: [device["vectors"] for device in client.status()["devices"]] == [1, 1])
        for vector in vectors:
            client.call("destroy", handle=vector)
        client.solve(client.put(laplacian(20_000, 0.1)), np.ones(20_000), options={"preconditioner": "amg"})
        eventually(lambda: client.status()["memory"]["cached_bytes"] > 0)
        status = client.status()
        free = min(device["limit_bytes"] - device["used_bytes"] for device in status["devices"])
        client.call("vector_create", rows=2 * (free + status["memory"]["cached_bytes"] // 2) // 8)
        eventually(lambda: client.status()["memory"]["cached_bytes"] == 0)
