"""Seeded random requests from several clients, checked against dense arrays, with restarts on other rank counts.

Values are small whole numbers, so every result is exact. Operands are drawn blindly: where the model finds that their
shapes do not fit, the daemon must refuse, and change nothing.
"""

import contextlib
import random
import signal
from dataclasses import dataclass, field

import numpy as np
import pytest
import scipy.sparse

from faults.neighbours import neighbours
from faults.probing import has_ended, rank_processes
from faults.scenarios import upload_commands
from service.shipping import ShippingClient
from service.wire import Client, eventually, expect, refused
from support import Daemon

SIZES = [0, 1, 5, 5, 5, 5, 9, 13]
NAMES = ["a", "b", "c", "d", "é"]
LARGEST = 30_000  # sum of magnitudes of an operand, so that results stay exact
STEPS = 150


@dataclass(eq=False)
class Thing:
    """A matrix, or if `values` has one dimension, a vector."""

    handle: int
    values: np.ndarray
    client: int
    name: str = ""
    parts: list = field(default_factory=list)  # the latest entries of each, while it has a plan
    fixed: object = 0  # what an update leaves alone
    claims: dict = field(default_factory=dict)  # by session and part, until it solves: whether its update still stands


class World:
    def __init__(self, seed):
        self.chance, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.things, self.clients = [], []

    def connect(self, endpoint):
        self.endpoint, self.clients = endpoint, [kind(endpoint) for kind in (Client, Client, ShippingClient)]
        self.client = self.clients[0]
        old_handles = [thing.handle for thing in self.things]
        self.things = [thing for thing in self.things if thing.name]
        for thing in self.things:
            thing.handle = self.client.open(thing.name, 2 - thing.values.ndim)
        for handle in old_handles:
            with refused("stale"):
                self.client.call("describe", handle=handle)
        self.check_all()

    def check(self, thing):
        if thing.values.ndim == 1:
            np.testing.assert_array_equal(self.client.read(thing.handle, thing.values.size), thing.values)
        else:
            np.testing.assert_array_equal(self.client.get(thing.handle), thing.values)

    def check_all(self):
        assert self.client.names() == sorted(thing.name for thing in self.things if thing.name)
        for thing in self.things:
            self.check(thing)

    def small(self, count):
        return self.numbers.integers(-3, 4, count).astype(float)

    def entries(self, shape):
        count = self.chance.randrange(3 * max(shape)) if min(shape) else 0
        rows, cols = (self.numbers.integers(0, max(size, 1), count) for size in shape)
        return scipy.sparse.coo_matrix((self.small(count), (rows, cols)), shape)

    def storage(self):
        return {"format": self.chance.randrange(6)}

    def add(self, handle, values, **fields):
        self.things.append(Thing(handle, values, self.clients.index(self.client), **fields))
        return self.things[-1]

    def pick(self, dimensions):
        usable = [t for t in self.things if t.values.ndim == dimensions and np.abs(t.values).sum() < LARGEST]
        if usable:
            return self.chance.choice(usable)
        return self.new_vector() if dimensions == 1 else self.new_matrix()

    def refusal(self, command, /, **fields):
        with refused("invalid"):
            self.client.call(command, **fields)

    def change(self, thing, compute, command, /, **fields):
        """`compute` gives the new values, or None where the command must be refused."""
        if compute is None:
            self.refusal(command, **fields)
        else:
            self.client.call(command, **fields)
            thing.values = compute()
        self.check(thing)

    def forget(self, condition):
        gone, self.things = [t for t in self.things if condition(t)], [t for t in self.things if not condition(t)]
        return gone

    def new_matrix(self):
        rows = self.chance.choice(SIZES)
        a = self.entries((rows, self.chance.choice([rows, self.chance.choice(SIZES)])))
        return self.add(self.client.put(a, **self.storage()), a.toarray(), parts=[a])

    def new_vector(self):
        values = self.small(self.chance.choice(SIZES))
        return self.add(self.client.vector(values), values)

    def update(self):
        a = self.pick(2)
        if not a.parts:
            self.refusal("update", target=a.handle, values={"array": self.small(3)})
            return
        number, adding = self.chance.randrange(len(a.parts)), self.chance.random() < 0.5
        given = a.parts[number].copy()
        given.data = self.small(given.nnz)
        a.parts[number].data = given.data + adding * a.parts[number].data
        values = a.values + given.toarray() if adding else a.fixed + sum(part.toarray() for part in a.parts)
        self.change(a, lambda: values, "update", target=a.handle, part=number, add=adding, values={"array": given.data})
        own = self.client.session, number
        a.claims = {key: stands and (adding or key[1] != number) for key, stands in a.claims.items()}
        a.claims[own] = a.claims.get(own, True) or not adding

    def extend(self):
        """Only where the matrix is still the sum of its parts, or has none."""
        a = self.pick(2)
        if a.parts and not np.array_equal(a.values, a.fixed + sum(part.toarray() for part in a.parts)):
            return
        part = self.entries(a.values.shape)
        terms = {"purpose": 1, "target": a.handle, "part": len(a.parts), "row_type": 4, "col_type": 4}
        self.client.request(*upload_commands(self.client.call("upload_begin", entries=part.nnz, **terms).handle, part))
        a.fixed = a.fixed if a.parts else a.values
        a.parts.append(part)
        a.values = a.values + part.toarray()
        self.check(a)

    def drop_plan(self):
        a = self.pick(2)
        self.client.call("drop_plan", handle=a.handle)
        a.parts = []

    def convert(self):
        a = self.pick(2)
        self.change(a, lambda: a.values, "convert", matrix=a.handle, storage=self.storage())

    def scale(self):
        a, left = self.pick(2), self.pick(1)
        compute = (lambda: left.values[:, None] * a.values) if len(left.values) == len(a.values) else None
        self.change(a, compute, "scale", matrix=a.handle, left={"vector": left.handle})

    def shift(self):
        a = self.pick(2)
        compute = (lambda: a.values + 2 * np.eye(len(a.values))) if len(a.values) == len(a.values.T) else None
        self.change(a, compute, "shift", matrix=a.handle, alpha={"re": 2})

    def zero_rows(self):
        a, row = self.pick(2), self.chance.randrange(6)
        compute = (lambda: a.values * (np.arange(len(a.values)) != row)[:, None]) if row < len(a.values) else None
        self.change(a, compute, "zero_rows", matrix=a.handle, rows=[np.array([row])])

    def combine(self):
        a, b = self.pick(2), self.pick(2)
        fields, fits, compute = self.chance.choice(
            [
                ({"operation": 1}, True, lambda: a.values.T),
                ({"formula": 1, "b": b.handle}, len(a.values.T) == len(b.values), lambda: a.values @ b.values),
                ({"formula": 3, "b": b.handle}, a.values.shape == b.values.shape, lambda: a.values + b.values),
            ]
        )
        if fits:
            self.check(self.add(self.client.call("combine", a=a.handle, **fields).handle, compute()))
        else:
            self.refusal("combine", a=a.handle, **fields)

    def multiply(self):
        a, x, y, transposed = self.pick(2), self.pick(1), self.pick(1), self.chance.randrange(2)
        values = a.values.T if transposed else a.values
        compute = (lambda: values @ x.values - y.values) if values.shape == (y.values.size, x.values.size) else None
        operands = {"x": {"vector": x.handle}, "y": {"vector": y.handle}, "beta": {"re": -1}}
        self.change(y, compute, "multiply", matrix=a.handle, operation=transposed, **operands)

    def axpby(self):
        x, y = self.pick(1), self.pick(1)
        compute = (lambda: 2 * x.values + y.values) if x.values.size == y.values.size else None
        self.change(y, compute, "axpby", alpha={"re": 2}, x=x.handle, y=y.handle)

    def write(self):
        x, first, values = self.pick(1), self.chance.randrange(4), self.small(2)
        fits = first + 2 <= x.values.size
        with contextlib.nullcontext() if fits else refused("invalid"):
            self.client.write(x.handle, values, first)
            x.values = np.concatenate([x.values[:first], values, x.values[first + 2 :]])
        self.check(x)

    def solve(self):
        """Cached set-ups must follow every change of the matrix."""
        a = self.pick(2)
        if 0 < len(a.values) == len(a.values.T) and np.linalg.cond(a.values) < 1e4:
            b = np.ones(len(a.values))
            standing = [a.claims.pop(key) for key in list(a.claims) if key[0] == self.client.session]
            if not all(standing):
                with refused("invalid", "another client has replaced"):
                    self.client.solve(a.handle, b)
            assert np.linalg.norm(a.values @ self.client.solve(a.handle, b)[0] - b) <= 1.01e-8 * np.linalg.norm(b)

    def name(self):
        thing, name = self.pick(self.chance.choice([1, 2, 2])), self.chance.choice(NAMES)
        if any(other.name == name and other.values.ndim != thing.values.ndim for other in self.things):
            self.refusal("name", handle=thing.handle, name=name)
            return
        self.client.call("name", handle=thing.handle, name=name)
        replaced = self.forget(lambda other: other.name == name and other is not thing)
        self.require_gone(replaced)
        thing.claims |= {key: False for old in replaced for key in old.claims if key[0] != self.client.session}
        thing.name = name

    def destroy(self):
        thing = self.pick(self.chance.choice([1, 2]))
        if thing.name:
            self.client.call("remove", name=thing.name)
        else:
            self.client.call("destroy", handle=thing.handle)
        self.require_gone(self.forget(lambda other: other is thing))

    def leave(self):
        index = self.clients.index(self.client)
        self.client.call("goodbye")
        self.client.socket.close()
        self.client = self.clients[index] = type(self.client)(self.endpoint)
        self.require_gone(self.forget(lambda thing: thing.client == index and not thing.name))

    def require_gone(self, things):
        for thing in things:
            with refused("not_found"):
                self.client.call("vector_read", vector=thing.handle, values=expect(0))

    def save(self):
        self.client.call("save")

    def step(self):
        often = [self.update, self.multiply, self.name, self.solve, self.shift]
        usual = [self.new_matrix, self.new_vector, self.extend, self.convert, self.scale, self.zero_rows, self.combine]
        rare = [self.drop_plan, self.leave, self.save, self.check_all]
        self.client = self.chance.choice(self.clients)
        self.chance.choice(6 * often + 3 * [*usual, self.axpby, self.write, self.destroy] + rare)()


@pytest.mark.parametrize("min_rows", [0, 4], ids=["spread", "groups"])
@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 13))])
def test_the_daemon_follows_the_model(seed, min_rows, tmp_path):
    """A stop saves everything. A kill goes back to the last save.

    In groups, the sizes need 1, 2 and 4 ranks, and other groups work meanwhile.
    """
    world = World(seed)
    for ranks in world.chance.sample([1, 2, 3, 4, 5] if min_rows else [1, 2, 3, 5], 5 if min_rows else 4):
        flags = "--save-interval", 0, "--lease", 3600, "--min-rows-per-rank", min_rows, "--shipment-size", 1
        with Daemon(ranks, "--state-dir", tmp_path, *flags) as daemon:
            world.connect(daemon.endpoint)
            with (
                neighbours(daemon.endpoint, min_rows) if min_rows and (seed or ranks == 3) else contextlib.nullcontext()
            ):
                for _ in range(STEPS):
                    world.step()
            world.check_all()
            for client in world.clients:
                client.socket.close()
            if world.chance.random() < 0.4:
                processes = rank_processes(daemon)
                daemon.stop(signal.SIGKILL)
                eventually(lambda processes=processes: all(map(has_ended, processes)))
