"""Records what a release promises: `PYTHONPATH=tests:client/python python tests/compat/record.py FOLDER`.

The folder's stored.py makes the saved state. A recording that has been released is never made again.
"""

import runpy
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import zmq

from archive import archive_client
from conversation import Wire
from sparsed._arrays import TYPE_NUMBERS
from sparsed._schema import Reply, Request
from support import Daemon
from surface import SURFACES

F64, C128, I64, I32 = 0, 2, 4, 5
ROWS, COLS = np.array([0, 0, 1, 1, 1, 2, 2], "i4"), np.array([0, 1, 0, 1, 2, 1, 2], "i8")
VALUES, B = np.array([4.0, -1, -2, 5, -1, -1, 3]), np.array([1.0, 2, 3])
SHAPE, TIGHT = {"rows": 3, "cols": 3}, {"rtol": 1e-13}
# These follow tickets and endpoints that a replay cannot foresee, so only their schema is recorded.
SHIPPING = {"shipment_open", "shipment_commit", "piece"}


def room(count, kind=F64):
    return {"array": {"type": kind, "count": count}}


class Speaker:
    """An array among a command's fields becomes a frame."""

    def __init__(self, wire):
        self.wire = wire
        self.unsaid = {field.name for field in Request().commands.add().DESCRIPTOR.fields} - SHIPPING
        self.instance = 0
        self.instance = self.request({"hello": {}}).instance

    def request(self, *commands, status=0, **envelope):
        frames = []

        def framed(value):
            if isinstance(value, np.ndarray):
                frames.append(value.tobytes(order="F"))
                return {"type": TYPE_NUMBERS[value.dtype], "count": value.size, "frame": len(frames) - 1}
            if isinstance(value, dict):
                return {key: framed(member) for key, member in value.items()}
            return [framed(member) for member in value] if isinstance(value, list) else value

        envelope = {"version": 1, "id": len(self.wire.lines) + 1, "session": 7, "instance": self.instance, **envelope}
        header = Request(commands=framed(list(commands)), **envelope).SerializeToString()
        reply = Reply.FromString(self.wire.exchange([header, *frames])[0])
        assert reply.status == status, (commands, reply.message)
        self.unsaid -= {name for command in commands for name in command}
        return reply

    def __call__(self, command, /, status=0, **fields):
        return next(iter(self.request({command: fields}, status=status).results), None)

    def upload(self, chunks, **begin):
        upload = self("upload_begin", row_type=I32, col_type=I64, **begin).handle
        commands = [{"upload_chunk": {"upload": upload, **chunk}} for chunk in chunks]
        return self.request(*commands, {"upload_finish": {"handle": upload}}).results[-1].handle

    def show(self, matrix):
        self("describe", handle=matrix)
        self("matrix_read", handle=matrix, rows=-1)


def assemble(say):
    coo = [
        {"rows": ROWS, "cols": COLS},
        {"values": {"array": VALUES[:4]}},
        {"first": 4, "values": {"array": VALUES[4:]}},
    ]
    a = say.upload(coo, shape=SHAPE, entries=7, fingerprint=5)
    say("update", target=a, values={"array": VALUES}, fingerprint=6, status=1)
    csr = [{"row_offsets": np.array([1, 3, 6, 8], "i4")}, {"cols": COLS + 1}, {"values": {"array": VALUES * (1 + 2j)}}]
    z = say.upload(csr, shape={**SHAPE, "type": C128, "storage": {"format": 2}}, entries=7, csr=True, index_base=1)
    say("multiply", matrix=z, operation=2, x={"array": B * 1j}, y=room(3, C128))

    parts = say("assembly_create", **SHAPE).handle
    for part in (3, 8):
        say.upload(coo, purpose=1, target=parts, part=part, entries=7)
    say("assembly_commit", assembly=parts)
    say("update", target=parts, part=8, values={"array": 2 * VALUES})
    say.upload(coo[1:], purpose=2, target=parts, part=3, entries=7, add=True)
    say("drop_plan", handle=parts)
    say.show(parts)

    load = say("assembly_create", rows=3, cols=1).handle
    say.upload([{"rows": ROWS}, *coo[1:]], purpose=1, target=load, entries=7, first_column=True)
    say("assembly_commit", assembly=load, vector=True)
    say("vector_read", vector=load, values=room(3)["array"])
    return a


def operate(say, a):
    say("multiply", matrix=a, x={"array": B}, y=room(3), y_in=B, alpha={"re": 2}, beta={"re": -1})
    for formula in range(4):
        c = say("combine", formula=formula, a=a, **({"b": a} if formula else {"operation": 1})).handle
        say.show(c)
    say("combine", formula=3, a=a, b=a, alpha={"re": 2}, beta={"re": 3}, reuse=c)
    say.request(
        {"convert": {"matrix": c, "storage": {"format": 3, "slice_height": 2}}},
        {"scale": {"matrix": c, "alpha": {"re": 2}, "left": {"array": B}, "right": {"array": -B}}},
        {"shift": {"matrix": c, "alpha": {"re": 0.5}}},
        {"zero_rows": {"matrix": c, "rows": [ROWS[:1]], "diagonal": {"re": 9}}},
        {"diagonal": {"matrix": c, "diagonal": room(3)}},
        {"matrix_read": {"handle": c, "first_row": 1, "rows": 2}},
        *({"norm": {"handle": c, "which": which}} for which in range(3)),
    )
    x = say("vector_create", rows=3, columns=2).handle
    y = say.upload([{"values": {"array": np.c_[B, B]}}], purpose=3, shape={"rows": 3, "cols": 2}, entries=6)
    say("dot", x=y, y=y)
    say.request(
        {"vector_fill": {"vector": x, "value": {"re": 1}}},
        {"vector_write": {"vector": x, "first": 2, "values": B}},
        {"vector_copy": {"x": x, "y": y}},
        {"multiply": {"matrix": a, "x": {"vector": x}, "y": {"vector": y}, "beta": {"re": 1}}},
        {"axpby": {"alpha": {"re": 2}, "x": x, "y": y}},
        {"dot": {"x": x, "y": y}},
        {"norm": {"handle": y}},
        {"vector_read": {"vector": y, "first": 1, "values": room(4)["array"]}},
    )


def solve(say, a):
    say("diagnose", handle=a)
    say("solve", handle=a, b={"array": np.c_[B, -B]}, x=room(6), tolerances=TIGHT)
    say(
        "solve",
        handle=a,
        b={"array": B},
        options={"method": "gmres", "preconditioner": "none"},
        tolerances={"max_iterations": 1},
        x=room(3),
        status=7,
    )
    options = {"method": "gmres", "preconditioner": "jacobi", "parameters": "restart=5", "operation": 1}
    solver = say("solver_create", matrix=a, options=options, tolerances=TIGHT).handle
    submit = {"detached": True, "key": "once"}
    job = say("solve", handle=solver, b={"array": B}, guess={"array": B}, deadline=600, submit=submit).jobs[0].job
    say("job_poll", job=job, seconds=60)
    say("job_list")
    say("job_cancel", job=job)
    say("job_collect", job=job, x=room(2))
    say("job_collect", job=job, first=2, x=room(1))
    say("job_forget", job=job)
    say("job_poll", job=job, status=2)


def solve_with_values(say, a):
    twice, exact = {"values": {"array": 2 * VALUES}}, {"preconditioner": "lu"}
    sets = {"values": {"array": np.c_[VALUES, -VALUES]}, "sets": 2}
    say("solve", handle=a, b={"array": B}, x=room(3), values=twice, tolerances=TIGHT, tag=9)
    say("solve", handle=a, b={"array": B}, x=room(6), values=sets, tolerances=TIGHT)
    say("solve", handle=a, b={"array": B}, x=room(3), options=exact, preconditioner_only=True)
    split = {"preconditioner": "split", "fields": {"array": np.array([0.0, 1, 0])}}
    say("solve", handle=a, b={"array": B}, x=room(3), options=split, tolerances=TIGHT)
    reversed_entries = [{"rows": ROWS[::-1], "cols": COLS[::-1]}, {"values": {"array": 3 * VALUES[::-1]}}]
    say.upload(reversed_entries, purpose=4, target=a, entries=7)
    say.request({"scale": {"matrix": a, "alpha": {"re": 2}}}, scratch=True)
    say.show(a)


def administer(say, a):
    say.request({"name": {"handle": a, "name": "a"}}, {"share": {"matrix": a, "tenant": "*"}}, durable=True)
    say.request({"open": {"name": "a"}}, {"list": {}}, {"open": {"name": "b"}}, {"remove": {"name": "a"}}, status=2)
    say("multiply", matrix=a, x={"array": B[:2]}, y=room(3), status=1)
    say.request({"ping": {}}, instance=1, status=3)
    say("key_admit", public_key=zmq.curve_keypair()[0].decode(), tenant="guest")
    say("key_revoke", key_or_tenant="guest")
    say("destroy", handle=say("buffer_create", bytes=64).handle)
    say("remove", name="a")
    for command in ("ping", "status", "metrics", "save", "goodbye", "shutdown"):
        say(command)


def record_messages(scratch):
    with Daemon(1, "--state-dir", scratch, "--listen", "tcp://127.0.0.1:*") as daemon, Wire(daemon.endpoint) as wire:
        say = Speaker(wire)
        a = assemble(say)
        for chapter in (operate, solve, solve_with_values, administer):
            chapter(say, a)
        assert not say.unsaid, f"these commands are not recorded: {say.unsaid}"
        daemon.process.wait(30)
        return wire.lines


def record_state(folder, scratch):
    """Keeps the objects and jobs as a crash would leave them, and none of the daemon's keys."""
    steps, state = runpy.run_path(folder / "stored.py"), scratch / "state"
    with archive_client(2, state, scratch / "first") as client:
        steps["store"](client)
    with archive_client(2, state, scratch / "second") as client:
        steps["amend"](client)
        shutil.copytree(state / "data", folder / "state/data")
        for path in [state / "manifest", *state.glob("journal.*")]:
            shutil.copy(path, folder / "state")


def main(folder):
    with tempfile.TemporaryDirectory() as scratch:
        record_state(folder, Path(scratch))
        texts = {f"{name}.txt": sorted(set(surface())) for name, surface in SURFACES.items()}
        texts["messages.jsonl"] = record_messages(Path(scratch, "messages"))
    for name, lines in texts.items():
        (folder / name).write_text("".join(f"{line}\n" for line in lines))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
