"""Small uses of every request that the ranks run. The allocation sweeps and the fuzzers' seeds are made of them.

A scenario takes a Scene, makes what it needs through it, and gives the commands of the request under test.
"""

import contextlib
from functools import cached_property

import numpy as np
import scipy.sparse

from faults.probing import reply_arrays
from service.shipping import INDICES, ROW_OFFSETS, VALUES, filled, ship
from service.wire import Refusal, expect

SIDE = 4
N = SIDE * SIDE
RAMP = 1 + np.arange(N) / 8


def grid(side):
    line = scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (side, side))
    return scipy.sparse.kronsum(line, line).tocoo()


GRID = grid(SIDE)
CORNERS = scipy.sparse.coo_matrix(([1.0, 2.0, 3.0], ([0, N - 1, 5], [N - 1, 0, 5])), (N, N))
SHAPE = {"rows": N, "cols": N}
SADDLE = scipy.sparse.bmat([[grid(3), scipy.sparse.eye(9, 7)], [scipy.sparse.eye(7, 9), None]]).tocoo()


class Scene:
    """Objects that are made when first used, and that can all be read back and destroyed."""

    def __init__(self, client):
        self.client = client
        self.matrices, self.vectors, self.others, self.jobs = [], [], [], []

    def matrix(self, a, **storage):
        self.matrices.append(self.client.put(a, **storage))
        return self.matrices[-1]

    def vector(self, values):
        self.vectors.append(self.client.vector(values))
        return self.vectors[-1]

    def keep(self, handle):
        self.others.append(handle)
        return handle

    def upload(self, entries, **fields):
        return self.keep(self.client.call("upload_begin", entries=entries, row_type=4, col_type=4, **fields).handle)

    @cached_property
    def a(self):
        return self.matrix(GRID)

    @cached_property
    def b(self):
        return self.matrix(CORNERS)

    @cached_property
    def saddle(self):
        return self.matrix(SADDLE)

    @cached_property
    def x(self):
        return self.vector(RAMP)

    @cached_property
    def y(self):
        return self.vector(-RAMP[::-1])

    @cached_property
    def named(self):
        self.client.call("name", handle=self.a, name="grid")
        return self.a

    @cached_property
    def solver(self):
        options = {"method": "cg", "preconditioner": "ic0"}
        return self.keep(self.client.call("solver_create", matrix=self.a, options=options).handle)

    @cached_property
    def stale_solver(self):
        """One that was set up for earlier values."""
        self.client.call("solve", handle=self.solver, b={"vector": self.x})
        self.client.call("shift", matrix=self.a, alpha={"re": 1})
        return self.solver

    @cached_property
    def assembly(self):
        handle = self.keep(self.client.call("assembly_create", **SHAPE).handle)
        for part, a in enumerate([GRID, CORNERS]):
            self.client.request(*upload_commands(self.upload(a.nnz, purpose=1, target=handle, part=part), a))
        return handle

    @cached_property
    def in_parts(self):
        handle = self.matrix(GRID)
        self.client.request(*upload_commands(self.upload(CORNERS.nnz, purpose=1, target=handle, part=1), CORNERS))
        return handle

    @cached_property
    def product(self):
        self.matrices.append(self.client.call("combine", formula=1, a=self.a, b=self.b).handle)
        self.client.call("scale", matrix=self.a, alpha={"re": 3})
        return self.matrices[-1]

    @cached_property
    def job(self):
        self.jobs.append(self.client.call("solve", handle=self.a, b={"vector": self.x}, submit={}).jobs[0].job)
        self.client.call("job_poll", job=self.jobs[-1], seconds=60)
        return self.jobs[-1]

    def contents(self):
        """The entries of every matrix and vector, and products that show each matrix's stored form."""
        commands = [{"matrix_read": {"handle": a, "rows": -1}} for a in self.matrices]
        commands += [multiply(a) for a in self.matrices]
        commands += [{"vector_read": {"vector": x, "values": expect(N)}} for x in self.vectors]
        return reply_arrays(self.client, self.client.request(*commands)) if commands else []

    def clear(self):
        commands = [{"job_forget": {"job": job}} for job in self.jobs]
        commands += [{"destroy": {"handle": handle}} for handle in {*self.matrices, *self.vectors, *self.others}]
        for request in [self.client.send(command) for command in commands]:
            with contextlib.suppress(Refusal):
                self.client.receive(request)


def take_outcome(scene, reply):
    """The numbers in the last reply and in the scene, which is then cleared, with all that the request has made."""
    found = reply_arrays(scene.client, reply)
    found.append([number.re for result in reply.results for number in result.numbers])
    scene.others += [result.handle for result in reply.results if result.handle]
    found += scene.contents()
    scene.clear()
    return found


def require_same(found, expected, tolerance=0.0):
    assert len(found) == len(expected)
    for a, b in zip(found, expected):
        assert np.shape(a) == np.shape(b) and np.allclose(a, b, rtol=tolerance, atol=0), f"{a} is not {b}"


def upload_commands(upload, a):
    """What follows upload_begin for a small COO matrix."""
    return [
        {"upload_chunk": {"upload": upload, "rows": a.row.astype("i8"), "cols": a.col.astype("i8")}},
        {"upload_chunk": {"upload": upload, "values": {"array": a.data}}},
        {"upload_finish": {"handle": upload}},
    ]


def multiply(a, **fields):
    return {"multiply": {"matrix": a, "x": {"array": RAMP}, "y": {"array": expect(N)}, **fields}}


def solve(handle, **fields):
    return {"solve": {"handle": handle, "b": {"array": RAMP}, "x": {"array": expect(N)}, **fields}}


def solving(method, preconditioner, matrix="a", **options):
    return lambda s: [
        solve(getattr(s, matrix), options={"method": method, "preconditioner": preconditioner, **options})
    ]


def converting(**storage):
    return lambda s: [{"convert": {"matrix": s.a, "storage": storage}}]


def upload_csr(scene):
    a = GRID.tocsr()
    upload = scene.upload(a.nnz, shape=SHAPE, csr=True)
    chunks = [{"row_offsets": a.indptr.astype("i8")}, {"cols": a.indices.astype("i8")}, {"values": {"array": a.data}}]
    return [*({"upload_chunk": {"upload": upload, **chunk}} for chunk in chunks), {"upload_finish": {"handle": upload}}]


def upload_values(scene):
    upload = scene.upload(GRID.nnz, purpose=2, target=scene.a, add=True)
    return upload_commands(upload, GRID)[1:]


def committing(scene, target, *arrays, **fields):
    """A daemon of one rank makes no shipments, and is only asked for one."""
    handle = scene.keep(filled(scene.client, target, *arrays, **fields))
    return [{"shipment_commit": {"handle": handle}} if handle else {"shipment_open": {"target": target, **fields}}]


def ship_coo_indices(scene, commits):
    begun = scene.client.call("upload_begin", shape=SHAPE, entries=GRID.nnz, row_type=4, col_type=4)
    rows, cols = GRID.row.astype("i8"), GRID.col.astype("i8")
    fields = {"content": INDICES, "samples": rows[:: begun.sample_step or GRID.nnz]}
    if not commits:
        return [{"shipment_open": {"target": scene.keep(begun.handle), **fields}}]
    return committing(scene, scene.keep(begun.handle), rows, cols, **fields)


def shipping_csr(last):
    """The last run's commit is under test. After the values, so is the upload's finish."""

    def scenario(scene):
        a = GRID.tocsr()
        upload = scene.upload(a.nnz, shape=SHAPE, csr=True)
        runs = [(ROW_OFFSETS, a.indptr.astype("i8")), (INDICES, a.indices.astype("i8")), (VALUES, a.data)]
        for content, array in runs:
            if content == last:
                finish = [{"upload_finish": {"handle": upload}}] * (last == VALUES)
                return committing(scene, upload, array, content=content) + finish
            if not ship(scene.client, upload, array, content=content):
                break
        return upload_csr(scene)

    return scenario


def upload_entries(scene, target, **fields):
    return upload_commands(scene.upload(GRID.nnz, purpose=4, target=target, **fields), 3 * GRID.T)


def solve_with_entries(scene):
    *chunks, finish = upload_entries(scene, scene.in_parts, for_solve=True)
    return [*chunks, solve(scene.in_parts, values={"upload": finish["upload_finish"]["handle"]})]


def solving_sets(method):
    values = {"values": {"array": np.concatenate([2 * GRID.data, -GRID.data])}, "sets": 2}
    return lambda s: [solve(s.a, values=values, x={"array": expect(2 * N)}, options={"method": method, "operation": 1})]


def retry_with_key(scene):
    command = solve(scene.a, guess={"array": RAMP}, submit={"key": f"scene {scene.a}"})
    scene.jobs.append(scene.client.request(command).results[0].jobs[0].job)
    scene.client.call("job_poll", job=scene.jobs[-1], seconds=60)
    return [command]


def solving_transposed(preconditioner, matrix, **options):
    """After a solve with the matrix itself, whose set-up it borrows."""

    def scenario(scene):
        wind = scipy.sparse.diags([np.sin(np.arange(N - 1.0)) / 3], [1]).multiply(matrix != 0)
        a = scene.matrices[0] if scene.matrices else scene.matrix((matrix + wind).tocoo())
        chosen = {"preconditioner": preconditioner, **options}
        scene.client.request(solve(a, options=chosen))
        return [solve(a, options={**chosen, "operation": 1})]

    return scenario


def multiply_in_buffer(scene):
    buffer = scene.keep(scene.client.call("buffer_create", bytes=16 * N).handle)
    x, y = ({"array": {**expect(N), "buffer": buffer, "offset": offset}} for offset in (0, 8 * N))
    return [multiply(scene.a, x=x, y=y)]


SCENARIOS = {
    "buffer_create": lambda s: [{"buffer_create": {"bytes": 4096}}],
    "name": lambda s: [{"name": {"handle": s.a, "name": "grid"}}],
    "open": lambda s: s.named and [{"open": {"name": "grid"}}],
    "destroy": lambda s: [{"destroy": {"handle": s.solver}}],
    "remove": lambda s: (
        s.named and s.client.call("name", handle=s.solver, name="solver") and [{"remove": {"name": "solver"}}]
    ),
    "describe": lambda s: [{"describe": {"handle": s.a}}],
    "list": lambda s: s.named and [{"list": {}}],
    "share": lambda s: [{"share": {"matrix": s.named, "tenant": "bob"}}],
    "upload_begin": lambda s: [{"upload_begin": {"shape": SHAPE, "entries": 9, "row_type": 4, "col_type": 5}}],
    "upload_coo": lambda s: upload_commands(s.upload(GRID.nnz, shape=SHAPE), GRID),
    "upload_csr": upload_csr,
    "upload_part": lambda s: upload_commands(s.upload(CORNERS.nnz, purpose=1, target=s.a, part=1), CORNERS),
    "upload_values": upload_values,
    "upload_entries": lambda s: upload_entries(s, s.a, add=True),
    "upload_entries_of_a_part": lambda s: upload_entries(s, s.in_parts),
    "upload_vector": lambda s: upload_commands(s.upload(N, purpose=3, target=s.x), scipy.sparse.coo_matrix(-RAMP))[1:],
    "shipment_open": lambda s: ship_coo_indices(s, commits=False),
    "ship_coo_indices": lambda s: ship_coo_indices(s, commits=True),
    "ship_row_offsets": shipping_csr(ROW_OFFSETS),
    "ship_csr_values": shipping_csr(VALUES),
    "ship_vector": lambda s: committing(s, s.x, -RAMP, count=N),
    "ship_range": lambda s: committing(s, s.x, RAMP[:9], first=3, count=9),
    "ship_from_vector": lambda s: [{"vector_read": {"vector": s.x, "values": expect(N), "ship": True}}],
    "ship_from_job": lambda s: [{"job_collect": {"job": s.job, "x": {"array": expect(N)}, "ship": True}}],
    "assembly_create": lambda s: [{"assembly_create": SHAPE}],
    "assembly_commit": lambda s: [{"assembly_commit": {"assembly": s.assembly}}],
    "assembly_commit_vector": lambda s: [{"assembly_commit": {"assembly": s.assembly, "vector": True}}],
    "drop_plan": lambda s: [{"drop_plan": {"handle": s.a}}],
    "update": lambda s: [{"update": {"target": s.a, "add": True, "values": {"array": GRID.data}}}],
    "update_a_part_and_sum": lambda s: [
        {"update": {"target": s.in_parts, "part": 1, "values": {"array": CORNERS.data}}},
        {"norm": {"handle": s.in_parts}},
    ],
    "multiply": lambda s: [multiply(s.a, beta={"re": 2}, y_in=RAMP)],
    "multiply_transposed": lambda s: [multiply(s.b, operation=1, y={"vector": s.y}, beta={"re": 2})],
    "multiply_in_buffer": multiply_in_buffer,
    "transpose": lambda s: [{"combine": {"a": s.b, "operation": 1}}],
    "product": lambda s: [{"combine": {"formula": 1, "a": s.a, "b": s.b}}],
    "product_again": lambda s: [{"combine": {"formula": 1, "a": s.a, "b": s.b, "reuse": s.product}}],
    "galerkin": lambda s: [{"combine": {"formula": 2, "a": s.a, "b": s.b}}],
    "sum": lambda s: [{"combine": {"formula": 3, "a": s.a, "b": s.b, "beta": {"re": -2}}}],
    "convert_csr": converting(format=1),
    "convert_sell": converting(format=2, slice_height=4, sort_window=8),
    "convert_hll": converting(format=3),
    "convert_hyb": converting(format=5),
    "partition": converting(partition=True),
    "scale": lambda s: [{"scale": {"matrix": s.a, "left": {"vector": s.x}, "right": {"array": RAMP}}}],
    "shift": lambda s: [{"shift": {"matrix": s.b, "alpha": {"re": 2}}}],
    "zero_rows": lambda s: [{"zero_rows": {"matrix": s.a, "rows": [np.array([1, N - 1])], "diagonal": {"re": 1}}}],
    "diagonal": lambda s: [{"diagonal": {"matrix": s.a, "diagonal": {"vector": s.y}}}],
    "matrix_norm": lambda s: [{"norm": {"handle": s.a, "which": 1}}],
    "vector_norm": lambda s: [{"norm": {"handle": s.x}}],
    "matrix_read": lambda s: [{"matrix_read": {"handle": s.a, "first_row": 2, "rows": 12}}],
    "vector_create": lambda s: [{"vector_create": {"type": 2, "rows": N, "columns": 2}}],
    "vector_write": lambda s: [{"vector_write": {"vector": s.x, "first": 3, "values": RAMP[:9]}}],
    "vector_read": lambda s: [{"vector_read": {"vector": s.x, "first": 3, "values": expect(9)}}],
    "vector_fill": lambda s: [{"vector_fill": {"vector": s.x, "value": {"re": 7}}}],
    "vector_copy": lambda s: [{"vector_copy": {"x": s.x, "y": s.y}}],
    "axpby": lambda s: [{"axpby": {"alpha": {"re": 2}, "x": s.x, "y": s.y}}],
    "dot": lambda s: [{"dot": {"x": s.x, "y": s.y}}],
    "solve_auto": solving("", ""),
    "solve_cg_amg": solving("cg", "amg", parameters="amg_coarsest=4"),
    "solve_cg_chebyshev": solving("cg", "chebyshev"),
    "solve_minres_jacobi": solving("minres", "jacobi"),
    "solve_gmres_ilu0": solving("gmres", "ilu0", operation=1),
    "solve_fgmres_schur": solving("fgmres", "schur", matrix="saddle"),
    "solve_gmres_schwarz": solving("gmres", "schwarz"),
    "solve_bicg_block_jacobi": solving("bicg", "block_jacobi", block_size=2),
    "solve_bicgstab_ilut": solving("bicgstab", "ilut"),
    "solve_borrowed_amg": solving_transposed("amg", GRID, parameters="amg_coarsest=4"),
    "solve_borrowed_schur": solving_transposed("schur", SADDLE, parameters="schur=commutator"),
    "solve_borrowed_split": solving_transposed("split", GRID, block_size=2, parameters="split.0.pc=ilu0"),
    "precondition": lambda s: [
        solve(s.a, options={"method": "gmres", "preconditioner": "chebyshev", "operation": 2}, preconditioner_only=True)
    ],
    "solve_lsqr": solving("lsqr", "none"),
    "solve_direct": solving("direct", ""),
    "solve_resident": lambda s: [solve(s.solver, b={"vector": s.x}, x={"vector": s.y}, guess={"vector": s.y})],
    "solve_new_values": lambda s: [solve(s.stale_solver)],
    "solve_own_values": lambda s: [solve(s.stale_solver, values={"values": {"array": 2 * GRID.data}})],
    "solve_own_entries": solve_with_entries,
    "solve_sets": solving_sets("direct"),
    "solve_sets_alone": solving_sets("gmres"),
    "solve_retry": retry_with_key,
    "solver_create": lambda s: [{"solver_create": {"matrix": s.a, "options": {"near_null": {"vector": s.x}}}}],
    "diagnose": lambda s: [{"diagnose": {"handle": s.a}}],
    "job_collect": lambda s: [{"job_collect": {"job": s.job, "x": {"array": expect(N)}}}],
    "job_collect_resident": lambda s: [{"job_collect": {"job": s.job, "x": {"vector": s.y}}}],
    "job_forget": lambda s: [{"job_forget": {"job": s.job}}],
}

# Rank 0's network thread answers these by itself.
QUICK_SCENARIOS = {
    "hello": lambda s: [{"hello": {}}],
    "ping": lambda s: [{"ping": {}}],
    "status": lambda s: s.a and [{"status": {}}],
    "metrics": lambda s: s.a and [{"metrics": {}}],
    "job_poll": lambda s: [{"job_poll": {"job": s.job}}],
    "job_cancel": lambda s: [{"job_cancel": {"job": s.job}}],
    "job_list": lambda s: s.job and [{"job_list": {}}],
    "key_admit": lambda s: [{"key_admit": {"public_key": "0" * 40, "tenant": "bob"}}],
    "key_revoke": lambda s: (
        s.client.call("key_admit", public_key="0" * 40, tenant="bob") and [{"key_revoke": {"key_or_tenant": "bob"}}]
    ),
}


def fill_state(client):
    """Names one object of each kind that is saved."""
    scene = Scene(client)
    client.call("share", matrix=scene.named, tenant="bob")
    client.request(*SCENARIOS["upload_part"](scene))
    client.call("name", handle=scene.x, name="ramp")
    client.call("name", handle=client.request(*SCENARIOS["solver_create"](scene)).results[0].handle, name="solver")
    return scene
