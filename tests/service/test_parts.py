"""Updates of parts, whose sum is put off: whatever comes next sees them all, and refusals change nothing."""

import numpy as np
import pytest
import scipy.sparse as sp

import sparsed
from support import Daemon

N, PARTS = 30, 4


class Parts:
    """A matrix or a vector of several parts in the daemon, beside a dense model of it."""

    def __init__(self, client, columns=N, dtype=np.float64, seed=0):
        self.random, self.shape, self.dtype = np.random.default_rng(seed), (N, columns), dtype
        self.indices = [self.random.integers(self.shape, size=(150, 2)).T for _ in range(PARTS)]
        self.values = [self.draw() for _ in range(PARTS)]
        assembly = client.assembly(self.shape, dtype=dtype)
        for part in range(PARTS):
            assembly.add(part, *self.indices[part], self.values[part])
        self.object = assembly.commit() if columns == N else assembly.commit_vector()
        self.model = self.total()

    def draw(self):
        return self.random.standard_normal(150).astype(self.dtype)

    def coo(self, part, values):
        return sp.coo_matrix((values, self.indices[part]), self.shape)

    def total(self):
        return sum(self.coo(part, values).toarray() for part, values in enumerate(self.values))

    def update(self, part, add=False, by_position=False):
        values = self.draw()
        self.object.update(self.coo(part, values).tocsr() if by_position else values, part=part, add=add)
        self.values[part] = values + add * self.values[part]
        self.model = self.model + self.coo(part, values).toarray() if add else self.total()

    def read(self):
        return self.object.to_scipy().toarray() if self.shape[1] == N else self.object.read().reshape(self.shape)

    def check(self):
        assert np.allclose(self.read(), self.model, atol=100 * np.finfo(self.dtype).eps * abs(self.model).max())


@pytest.fixture
def client(any_daemon):
    with sparsed.connect(any_daemon.endpoint) as connected:
        yield connected


@pytest.mark.parametrize(("columns", "dtype"), [(N, np.complex64), (3, np.float64)])
def test_any_mix_of_updates_and_other_changes(client, columns, dtype):
    parts, choose = Parts(client, columns, dtype), np.random.default_rng(1)
    for _ in range(80):
        step, part = choose.random(), int(choose.integers(PARTS))
        if step < 0.7:
            parts.update(part, add=step < 0.45, by_position=columns == N and choose.random() < 0.2)
        elif step < 0.8:
            with pytest.raises(sparsed.InvalidError, match="entry 149"):
                parts.object.update(np.append(parts.draw()[1:], np.nan), part=part, add=step < 0.75)
        elif step < 0.87 and columns == N:
            parts.object.scale(0.5)
            parts.model = parts.model / 2
        elif step < 0.87:
            parts.object.fill(1)
            parts.model = np.ones(parts.shape)
        else:
            parts.check()
    parts.check()


def test_a_refused_insert_keeps_what_was_added_before(client):
    parts = Parts(client)
    parts.update(1, add=True)
    with pytest.raises(sparsed.InvalidError):
        parts.object.update(np.full(150, np.inf), part=1)
    parts.check()


def test_every_update_makes_a_new_version(client):
    parts, versions = Parts(client), set()
    for part in (0, 1, 1, 2, 3, 0):
        parts.update(part)
        versions.add(parts.object.describe().value_version)
    assert len(versions) == 6


def test_inserts_give_the_bits_of_a_fresh_assembly(client):
    parts = Parts(client)
    before = parts.read()
    for part in (2, 0, 3):
        parts.object.update(parts.draw(), part=part)
    for part in (0, 3, 2):
        parts.object.update(parts.values[part], part=part)
    assert np.array_equal(parts.read(), before)


def test_a_solver_a_multiply_and_a_right_hand_side_see_the_latest_values(client):
    a, b = Parts(client), Parts(client, 1)
    solver, x = a.object.solver(method="direct"), np.arange(N, dtype=float)
    for add in (False, True):
        a.update(1, add)
        b.update(2, add)
        assert np.allclose(solver.solve(b.object).read(), np.linalg.solve(a.model, b.model).ravel())
        a.update(3, add)
        assert np.allclose(a.object @ x, a.model @ x)


@pytest.mark.parametrize(("dtype", "large"), [(np.float64, 1e308), (np.float32, 2e38)])
def test_a_sum_that_overflows_is_refused_at_once(client, dtype, large):
    assembly = client.assembly((1, 1), dtype=dtype)
    for part, value in enumerate([large, -large, large, 1]):
        assembly.add(part, [0], [0], [value])
    a = assembly.commit().update([2], part=3)
    with pytest.raises(sparsed.InvalidError, match="the sum of the values"):
        a.update([1], part=1)
    assert a.to_scipy()[0, 0] == dtype(large)


@pytest.mark.parametrize("columns", [N, 1])
def test_a_save_has_the_latest_values_and_no_effect_on_later_bits(tmp_path, columns):
    with Daemon(2, "--state-dir", tmp_path) as daemon:
        with sparsed.connect(daemon.endpoint) as client:
            saved, twin = Parts(client, columns), Parts(client, columns)
            saved.object.name("saved")
            for part in range(3):
                saved.update(part, add=True)
                twin.update(part, add=True)
                client.save()
            assert np.array_equal(saved.read(), twin.read())
            saved.update(1)
            client.save()
        daemon.stop()
        with sparsed.connect(daemon.start().endpoint) as client:
            saved.object = (client.open_matrix if columns == N else client.open_vector)("saved")
            saved.check()
