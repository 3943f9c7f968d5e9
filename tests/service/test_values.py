"""Whose values a solve uses, updates by position, job keys, and what a failure or a name may replace."""

import mmap
import os
import socket

import numpy as np
import pytest
import scipy.sparse

from support import Daemon
from wire import CG, DONE, Client, SlowSystem, expect, laplacian, refused

N = 40
A = laplacian(N, shift=0.5)
B = np.linspace(1, 2, N)
CORNERS = scipy.sparse.coo_matrix(([0.1, 0.2, 0.3, 0.4], ([0, N - 1, 5, 5], [N - 1, 0, 5, 5])), (N, N))
VALUES, ENTRIES = 2, 4  # purposes of an upload
HOPELESS = {"options": CG, "tolerances": {"max_iterations": 2}}


@pytest.fixture
def client(any_daemon):
    with Client(any_daemon.endpoint) as client:
        yield client
        for name in client.names():
            if name.startswith("values-"):
                client.call("remove", name=name)


@pytest.fixture
def other(any_daemon):
    with Client(any_daemon.endpoint) as other:
        yield other


def varied(a, seed):
    """Other values on the same entries, which are no multiple of the present ones."""
    factors = np.random.default_rng(seed).uniform(1, 2, a.nnz)
    data = np.where(a.row == a.col, a.data * factors, a.data / factors)
    return scipy.sparse.coo_matrix((data, (a.row, a.col)), a.shape)


def shuffled(a, seed=0):
    order = np.random.default_rng(seed).permutation(a.nnz)
    return scipy.sparse.coo_matrix((a.data[order], (a.row[order], a.col[order])), a.shape)


def solves(x, a, b=B):
    return np.allclose(x, np.linalg.solve(a.toarray(), b), rtol=1e-6, atol=0)


def own(a, **fields):
    return {"values": {"array": a.data}, **fields}


def send_entries(client, a, purpose, base=0, **fields):
    """An upload that lacks only its finish."""
    upload = client.call(
        "upload_begin", purpose=purpose, entries=a.nnz, row_type=4, col_type=5, index_base=base, **fields
    ).handle
    if purpose != VALUES:
        client.call("upload_chunk", upload=upload, rows=a.row.astype("i8") + base, cols=a.col.astype("i4") + base)
    client.call("upload_chunk", upload=upload, values={"array": a.data})
    return upload


def update_by_position(client, target, a, **fields):
    client.call("upload_finish", handle=send_entries(client, a, ENTRIES, target=target, **fields))


def put_in_parts(client, name=None):
    matrix = client.put(A, name)
    client.call("upload_finish", handle=send_entries(client, CORNERS, 1, target=matrix, part=1))
    return matrix


def in_buffer(client, values):
    result = client.call("buffer_create", bytes=values.nbytes)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as exchange:
        exchange.bind("")
        exchange.sendto(result.ticket, "\0" + client.welcome.buffer_socket)
        (file,) = socket.recv_fds(exchange, 1, 1)[1]
    with mmap.mmap(file, values.nbytes) as memory:
        memory[:] = values.tobytes()
    os.close(file)
    return {**expect(values.size), "buffer": result.handle}


MEANS = {
    "frame": lambda client, system, a: own(a),
    "buffer": lambda client, system, a: {"values": {"array": in_buffer(client, a.data)}},
    "vector": lambda client, system, a: {"values": {"vector": client.vector(a.data)}},
    "upload": lambda client, system, a: {"upload": send_entries(client, a, VALUES, target=system, for_solve=True)},
    "entries": lambda client, system, a: {
        "upload": send_entries(client, shuffled(a), ENTRIES, target=system, for_solve=True)
    },
}


@pytest.mark.parametrize("means", MEANS)
def test_a_solve_with_its_own_values_changes_nothing(client, means):
    options = {"method": "gmres", "preconditioner": "ilu0"}
    matrix = client.put(A)
    solver = client.call("solver_create", matrix=matrix, options=options).handle
    before = client.call("describe", handle=matrix)
    for seed, (system, terms) in enumerate([(matrix, {"options": options}), (solver, {})]):
        plain, mine = client.solve(system, B, **terms)[0], varied(A, seed)
        values = MEANS[means](client, system, mine)
        x, report = client.solve(system, B, values=values, **terms)
        assert solves(x, mine) and report.reused == "pattern"
        assert np.array_equal(client.collect(client.submit(system, B, values=values, **terms))[0], x)
        assert np.array_equal(client.solve(system, B, **terms)[0], plain)
    assert client.call("describe", handle=matrix) == before and np.array_equal(client.get(matrix), A.toarray())


def test_workers_on_one_matrix_each_get_their_own_answer(client, other, any_daemon):
    client.put(A, "values-common")
    with Client(any_daemon.endpoint) as third:
        workers = [(worker, varied(A, seed)) for seed, worker in enumerate([client, other, third] * 4)]
        command = {"handle": other.open("values-common"), "b": {"array": B}, "x": {"array": expect(N)}}
        requests = [worker.send({"solve": {**command, "values": own(mine)}}) for worker, mine in workers]
        for (worker, mine), request in zip(workers, requests):
            assert solves(worker.array(worker.receive(request).results[0]), mine)


@pytest.mark.parametrize(
    "change",
    [
        {"convert": {"storage": {"format": 2, "slice_height": 4, "sort_window": 8}}},
        {"convert": {"storage": {"partition": True}}},
        {"shift": {"alpha": {"re": 3}}},
        {"zero_rows": {"rows": [np.array([1, N - 1])], "diagonal": {"re": 1}}},
    ],
    ids=["sell", "partition", "shift", "zero_rows"],
)
@pytest.mark.parametrize("in_parts", [False, True], ids=["whole", "parts"])
def test_own_values_give_what_an_update_would(client, change, in_parts):
    matrix, mine = put_in_parts(client) if in_parts else client.put(A), varied(A, 1)
    ((command, fields),) = change.items()
    client.call(command, matrix=matrix, **fields)
    before, wanted = client.get(matrix), mine + CORNERS if in_parts else mine
    for means in ("frame", "entries"):
        assert solves(client.solve(matrix, B, values=MEANS[means](client, matrix, mine))[0], wanted)
    assert np.array_equal(client.get(matrix), before)
    if in_parts:
        assert solves(client.solve(matrix, B, values=own(2 * CORNERS, part=1))[0], A + 2 * CORNERS)
        client.call("update", target=matrix, part=1, values={"array": CORNERS.data})
        assert np.allclose(client.get(matrix), (A + CORNERS).toarray())
    client.call("update", target=matrix, values={"array": mine.data})
    assert np.allclose(client.get(matrix), wanted.toarray())


def test_a_restored_matrix_takes_own_values_and_entries(tmp_path):
    mine = varied(A, 2)
    with Daemon(1, "--state-dir", tmp_path) as daemon, Client(daemon.endpoint) as client:
        client.put(A, "whole")
        update_by_position(client, put_in_parts(client, "parts"), shuffled(3 * CORNERS), part=1)
    with Daemon(3, "--state-dir", tmp_path) as daemon, Client(daemon.endpoint) as client:
        for name, rest in [("whole", 0 * CORNERS), ("parts", 3 * CORNERS)]:
            matrix = client.open(name)
            assert solves(client.solve(matrix, B, values=own(mine))[0], mine + rest)
            assert solves(client.solve(matrix, B)[0], A + rest) and not client.status()["state"]["unsaved"]
        update_by_position(client, matrix, shuffled(mine))
        assert np.allclose(client.get(matrix), (mine + rest).toarray())


def test_wrong_own_values_are_refused(client):
    matrix = client.call(
        "upload_finish", handle=send_entries(client, A, 0, shape={"rows": N, "cols": N}, fingerprint=5)
    )
    matrix, poisoned = matrix.handle, A.data.copy()
    poisoned[7] = np.nan
    for_another = send_entries(client, A, VALUES, target=client.put(A), for_solve=True)
    unfinished = client.call("upload_begin", purpose=VALUES, target=matrix, entries=A.nnz, for_solve=True).handle
    for values, cause in [
        ({}, "missing"),
        ({"values": {"array": A.data[1:]}}, f"{A.nnz} entries"),
        ({"values": {"array": A.data.astype("f4")}}, "f32"),
        ({"values": {"array": poisoned}}, "entry 7"),
        (own(A, fingerprint=6), "another order"),
        (own(A, upload=for_another), "not both"),
        ({"upload": for_another}, "this matrix"),
        ({"upload": unfinished}, "only 0 of"),
        ({"upload": send_entries(client, CORNERS, ENTRIES, target=matrix, for_solve=True)}, "outside the pattern"),
    ]:
        with refused("invalid", cause):
            client.solve(matrix, B, values=values)
    with refused("not_found", "no part 3"):
        client.solve(matrix, B, values=own(A, part=3))
    with refused("invalid", "give it to the solve"):
        client.call("upload_finish", handle=for_another)
    with refused("invalid", "replace a part's"):
        client.call("upload_begin", purpose=VALUES, target=matrix, entries=A.nnz, for_solve=True, add=True)
    solver = client.call("solver_create", matrix=matrix).handle
    assert client.call("describe", handle=solver).objects[0].fingerprint == 5


@pytest.mark.parametrize("dtype", ["f8", "f4", "c16", "c8"])
@pytest.mark.parametrize("seed", range(3))
def test_updates_by_position(client, other, dtype, seed):
    """Random patterns with duplicates, and subsets of them in any order, against dense sums."""
    chance = np.random.default_rng(seed)
    shape = tuple(chance.integers(2, 50, 2))

    def entries(rows, cols):
        data = chance.integers(-9, 10, len(rows)) * (1 + 2j if dtype[0] == "c" else 1)
        return scipy.sparse.coo_matrix((data.astype(dtype), (rows, cols)), shape)

    def some_of(a):
        chosen = chance.integers(0, a.nnz, chance.integers(0, 2 * a.nnz))
        return entries(a.row[chosen], a.col[chosen])

    patterns = [entries(*(chance.integers(0, size, 200) for size in shape)) for _ in range(2)]
    matrix, parts = client.put(patterns[0], format=2 * seed), [patterns[0].toarray()]
    for step in range(12):
        if step == 5:
            client.call("upload_finish", handle=send_entries(client, patterns[1], 1, target=matrix, part=1))
            parts.append(patterns[1].toarray())
        part, add, by_position = step % len(parts), step % 3 == 1, step % 5 != 3
        new = some_of(patterns[part]) if by_position else entries(patterns[part].row, patterns[part].col)
        if by_position:
            update_by_position(other, matrix, new, part=part, add=add, base=step % 2)
        else:
            other.call("update", target=matrix, part=part, add=add, values={"array": new.data})
        parts[part] = add * parts[part] + new.toarray()
        assert np.array_equal(client.get(matrix), sum(parts))


def test_entries_outside_the_pattern_are_refused_by_name(client):
    whole, parts = client.put(A), put_in_parts(client)
    stray = scipy.sparse.coo_matrix(([1.0, 2.0], ([3, N - 2], [3, 1])), (N, N))
    for matrix, whose in [(whole, "the matrix"), (parts, "part 0")]:
        before = client.get(matrix)
        with refused("invalid", f"row {N - 1}, column 2 .counted from 1. is outside the pattern of {whose}"):
            update_by_position(client, matrix, stray, base=1)
        with refused("invalid", "NaN"):
            update_by_position(client, matrix, A * np.nan)
        with refused("not_found", "no part 7"):
            update_by_position(client, matrix, A, part=7)
        with refused("invalid", f"3 x 3, but the matrix is {N} x {N}"):
            update_by_position(client, matrix, laplacian(3), shape={"rows": 3, "cols": 3})
        assert np.array_equal(client.get(matrix), before)
    stray.data[1] = 0
    update_by_position(client, whole, stray)
    assert np.array_equal(client.get(whole), stray.toarray())
    assert client.call("describe", handle=whole).objects[0].nnz == A.nnz


def test_a_matrix_without_a_plan_takes_entries_in_csr_form(client):
    a = client.put(A)
    square, new = client.call("combine", formula=1, a=a, b=a).handle, varied(A, 3).tocsr()
    upload = client.call(
        "upload_begin", purpose=ENTRIES, target=square, entries=new.nnz, csr=True, row_type=5, col_type=5
    )
    for chunk in [{"row_offsets": new.indptr}, {"cols": new.indices}, {"values": {"array": new.data}}]:
        client.call("upload_chunk", upload=upload.handle, **chunk)
    client.call("upload_finish", handle=upload.handle)
    assert np.array_equal(client.get(square), new.toarray()) and solves(client.solve(square, B)[0], new)


def update(client, matrix, a, **fields):
    client.call("update", target=matrix, values={"array": a.data}, **fields)


REPLACEMENTS = {
    "update": update,
    "upload": lambda client, matrix, a: client.call(
        "upload_finish", handle=send_entries(client, a, VALUES, target=matrix)
    ),
    "entries": update_by_position,
    "combine": lambda client, matrix, a: client.call("combine", a=client.put(a), reuse=matrix),
    "name": lambda client, matrix, a: client.put(a, "values-contested"),
}


@pytest.mark.parametrize("way", REPLACEMENTS)
def test_the_first_solve_after_a_lost_update_is_refused(client, other, way):
    matrix, mine, theirs = client.put(A, "values-contested"), varied(A, 4), varied(A, 5)
    solver = client.call("solver_create", matrix=matrix).handle
    update(client, matrix, mine)
    REPLACEMENTS[way](other, matrix, theirs)
    assert solves(other.solve(solver, B)[0], theirs)
    with refused("invalid", "another client has replaced.*values-contested.*values="):
        client.submit(solver, B)
    assert solves(client.solve(solver, B)[0], theirs)


def test_updates_that_cost_nobody_an_answer_are_not_refused(client, other):
    matrix, mine, theirs = put_in_parts(client), varied(A, 4), varied(A, 5)
    update(client, matrix, mine)
    update(other, matrix, 2 * CORNERS, part=1)
    update(other, matrix, A, add=True)
    assert solves(client.solve(matrix, B)[0], mine + A + 2 * CORNERS)
    update(other, matrix, theirs)
    assert solves(client.solve(matrix, B)[0], theirs + 2 * CORNERS), "only the first solve has a claim"

    update(client, matrix, mine)
    assert solves(other.solve(matrix, B, values=own(theirs))[0], theirs + 2 * CORNERS)
    update(other, matrix, theirs)
    assert solves(other.solve(matrix, B)[0], theirs + 2 * CORNERS), "a new update renews a lost claim"
    with refused("invalid", "part 0"):
        client.solve(matrix, B, values=own(CORNERS, part=1))


def test_a_key_is_refused_for_other_inputs_and_kept_for_a_retry(client, other):
    key = {"key": "values-case 7"}
    terms = {"options": {"method": "gmres"}, "tolerances": {"rtol": 1e-10}, "guess": {"array": B}}
    matrix, mine = client.put(A), varied(A, 6)
    job = client.submit(matrix, B, key, **terms)
    nudged = scipy.sparse.coo_matrix((np.append(A.data[:-1], np.nextafter(A.data[-1], 9)), (A.row, A.col)))
    for system, b, changes, cause in [
        (client.put(nudged), B, {}, "another matrix"),
        (matrix, B, {"values": own(mine)}, "other values"),
        (matrix, B[::-1], {}, "right-hand side"),
        (matrix, np.append(B, 0 * B), {"guess": {"array": np.append(B, 0 * B)}}, "right-hand side"),
        (matrix, B, {"guess": {"array": 2 * B}}, "guess"),
        (matrix, B, {"guess": None}, "guess"),
        (matrix, B, {"options": {"method": "bicgstab"}}, "options"),
        (matrix, B, {"options": {"method": "gmres", "operation": 1}}, "options"),
        (matrix, B, {"options": {"method": "gmres", "parameters": "restart=5"}}, "options"),
        (matrix, B, {"options": {"method": "gmres", "near_null": {"array": B}}}, "options"),
        (matrix, B, {"tolerances": {"rtol": 1e-9}}, "tolerances"),
    ]:
        with refused("invalid", f'the key "values-case 7" belongs to job {job}.*{cause}'):
            client.submit(system, b, key, **terms | changes)

    solver = other.call("solver_create", matrix=other.put(shuffled(A), format=2), options=terms["options"]).handle
    assert other.submit(solver, other.vector(B), key, **terms | {"options": None}, deadline=600) == job
    update(client, matrix, mine)
    with refused("invalid", "other values"):
        client.submit(matrix, B, key, **terms)
    assert client.submit(matrix, B, key, values=own(A), **terms) == job and solves(client.collect(job)[0], A)


def test_a_retry_gets_the_solution_in_its_own_vector(client):
    matrix, x, later, key = client.put(A), client.vector(B), client.vector(B), {"key": "values-in place"}
    in_place = {"x": {"vector": x}, "guess": {"vector": x}}
    job = client.submit(matrix, B, key, **in_place)
    assert client.poll(job, 60).state == DONE and client.submit(matrix, B, key, **in_place) == job
    assert client.submit(matrix, B, key, x={"vector": later}, guess={"array": B}) == job
    assert solves(client.read(x, N), A) and solves(client.read(later, N), A)

    slow = SlowSystem(client)
    first, second = ({"vector": client.call("vector_create", rows=slow.ROWS).handle} for _ in range(2))
    job = slow.submit(submit={"key": "values-slow"}, x=first)
    with refused("invalid", "still to write another"):
        slow.submit(submit={"key": "values-slow"}, x=second)
    client.call("destroy", handle=first["vector"])
    assert slow.submit(submit={"key": "values-slow"}, x=second) == job


def test_a_failed_solve_leaves_a_resident_x_alone(client):
    matrix, x, best = client.put(A), client.vector(B, "values-x"), client.vector(B)
    with refused("not_solved") as failure:
        client.solve(matrix, B, **HOPELESS)
    iterate = client.array(failure.value.reply.results[0])
    terms = {"handle": matrix, "b": {"array": B}, "x": {"vector": x}, **HOPELESS}
    with refused("not_solved"):
        client.call("solve", **terms)
    with refused("not_solved") as failure:
        client.call("solve", best={"array": expect(N)}, **terms)
    assert np.array_equal(client.array(failure.value.reply.results[0]), iterate)

    for submit in (None, {}):
        client.call("vector_fill", vector=best)
        with refused("not_solved"):
            client.collect(client.call("solve", best={"vector": best}, submit=submit, **terms).jobs[0].job)
        assert np.array_equal(client.read(best, N), iterate)
    job = client.call("solve", submit={}, **terms).jobs[0].job
    with refused("not_solved") as failure:
        client.collect(job)
    assert np.array_equal(client.array(failure.value.reply.results[0]), iterate)
    with refused("not_solved"):
        client.call("job_collect", job=job, x={"vector": x})
    assert np.array_equal(client.read(x, N), B)

    with refused("not_solved"):
        client.call("job_collect", job=job, x={"vector": x}, best=True)
    assert np.array_equal(client.read(x, N), iterate)
    client.call("solve", handle=matrix, b={"array": B}, x={"vector": x}, best={"vector": best})
    assert solves(client.read(x, N), A) and np.array_equal(client.read(best, N), iterate)


def test_a_cancelled_or_late_job_leaves_a_resident_x_alone(client):
    slow = SlowSystem(client)
    x = client.call("vector_create", rows=slow.ROWS).handle
    cancelled, late = slow.start(x={"vector": x}), slow.submit(x={"vector": x}, deadline=0.05)
    client.call("job_cancel", job=cancelled)
    for job, status in [(cancelled, "cancelled"), (late, "deadline")]:
        with refused(status) as failure:
            client.collect(job)
        assert client.array(failure.value.reply.results[0]).size == slow.ROWS
    assert client.call("norm", handle=x).numbers[0].re == 0


def test_a_name_never_passes_to_another_kind(client):
    matrix, vector = client.put(A, "values-k"), client.vector(B, "values-x")
    client.named(client.call("solver_create", matrix=matrix).handle, "values-solver")
    new = {
        "values-k": client.put(2 * A),
        "values-x": client.vector(2 * B),
        "values-solver": client.call("solver_create", matrix=matrix).handle,
    }
    for name in new:
        for handle in set(new.values()) - {new[name]}:
            with refused("invalid"):
                client.named(handle, name)
    square, column = (client.call("assembly_create", rows=N, cols=cols).handle for cols in (N, 1))
    for handle, name in [(new["values-x"], "values-k"), (column, "values-k"), (square, "values-x")]:
        with refused("invalid", f'"{name}" is a .*does not replace'):
            client.named(handle, name)
    assert (client.open("values-k"), client.open("values-x", 1)) == (matrix, vector)
    for name, handle in [*reversed(new.items()), ("values-k", square), ("values-x", column)]:
        client.named(handle, name)


@pytest.mark.parametrize("size", [1e-50, 1e50])
def test_a_scalar_that_the_type_cannot_hold_is_refused(client, size):
    matrix, x, scalar = client.put(A.astype("f4")), client.vector(B.astype("f4")), {"re": size}
    for command, fields in [
        ("scale", {"matrix": matrix, "alpha": scalar}),
        ("shift", {"matrix": matrix, "alpha": scalar}),
        ("zero_rows", {"matrix": matrix, "rows": [np.array([1])], "diagonal": scalar}),
        ("combine", {"formula": 3, "a": matrix, "b": matrix, "beta": scalar}),
        ("multiply", {"matrix": matrix, "x": {"vector": x}, "y": {"vector": x}, "alpha": scalar}),
        ("vector_fill", {"vector": x, "value": scalar}),
        ("axpby", {"x": x, "y": x, "alpha": scalar}),
    ]:
        with refused("invalid", "too (small|large) for f32"):
            client.call(command, **fields)
    assert np.array_equal(client.get(matrix), A.toarray()) and np.allclose(client.read(x, N, "f4"), B)
