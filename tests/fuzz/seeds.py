"""Makes the seeds of each fuzzer. Those of requests and of saved state are recorded from a real daemon."""

import bz2
import gzip
import io
import json
import lzma
import re
import struct
import tarfile
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse

from faults.scenarios import QUICK_SCENARIOS, SCENARIOS, Scene, fill_state, multiply, solve
from service.wire import Client, SlowSystem, expect, laplacian, message
from support import ROOT, SPARSED, Daemon, run

MATRIX, VECTOR, GUESS, VALUES = (bytes([role]) for role in range(4))
OTHER_TENANT, QUEUED = 3, 5
JOURNAL, SECOND_PIECE = 2, 3


def chunk(tag, body):
    return struct.pack("<BH", tag, len(body)) + body


def conversation(tag, header, frames):
    return chunk(tag, header.SerializeToString()) + b"".join(chunk(0, bytes(frame)) for frame in frames)


class Recorder(Client):
    """Writes its requests down as a fresh daemon would need them, whose handles and jobs count from 1."""

    def __init__(self, endpoint):
        self.tape, self.tag, self.handles, self.jobs = b"", 1, 0, 0
        super().__init__(endpoint)
        self.jobs = Scene(self).job
        self.handles = self.call("vector_create").handle
        self.tape = b""

    def renumber(self, part):
        for field, value in part.ListFields():
            if field.type == field.TYPE_FIXED64 or field.name == "job":
                setattr(part, field.name, max(value - (self.jobs if field.name == "job" else self.handles), 0))
            elif field.type == field.TYPE_MESSAGE:
                for member in [value] if hasattr(value, "ListFields") else value:
                    self.renumber(member)

    def send(self, *commands):
        frames = []
        copy = message("Request")(version=1, session=self.tag, commands=self._framed(list(commands), frames))
        for command in copy.commands:
            self.renumber(command)
        self.tape += conversation(self.tag, copy, frames)
        return super().send(*commands)


def shared_work(scene):
    """Multiplies and solves of two tenants that wait together, and so run as batches."""
    scene.client.call("share", matrix=scene.named, tenant="*")
    for command in (multiply(scene.a), solve(scene.a, submit={"key": "once"})):
        for scene.client.tag in (QUEUED, QUEUED | OTHER_TENANT, 1):
            scene.client.request(command)
    return [{"goodbye": {}}]


def request_seeds():
    with Daemon(backend="cpu") as daemon:
        for scenario in [*SCENARIOS.values(), *QUICK_SCENARIOS.values(), shared_work]:
            with Recorder(daemon.endpoint) as client:
                client.request(*scenario(Scene(client)))
                yield client.tape


def manifest_chunk(version, entries):
    return chunk(1, f'sparsed-state {version} {0:016x}\n{{"journal":1,"objects":{entries}}}'.encode())


def journal_item(series, piece, body):
    return struct.pack("<3Q", series, piece, len(body)) + body + bytes(-len(body) % 8)


def state_seeds(folder):
    """Series are renumbered from 1, and checksums are zero, as snapshot_fuzzer.c expects."""
    heading, _, body = (folder / "manifest").read_text().partition("\n")
    version, entries = int(heading.split()[1]), json.loads(body)["objects"]
    for entry in entries:
        matrices = [
            other for other in entries if entry["kind"] == "solver" and other.get("name") == entry["matrix_name"]
        ]
        text, chunks, items = json.dumps([*matrices, entry], separators=(",", ":")), b"", b""
        for number, series in enumerate(dict.fromkeys(re.findall(r'"series":"(\w+)"', text)), 1):
            text = text.replace(series, f"{number:016x}")
            for piece, tag in enumerate([0, SECOND_PIECE]):
                path = folder / "data" / f"{series}.{piece}"
                data = path.read_bytes()[:-8] + bytes(8) if path.exists() else b""
                chunks += chunk(tag, data)
                items += journal_item(number, piece, data)
        yield manifest_chunk(version, text) + chunks
        if version > 1:
            items += journal_item(0, 0, text.encode())
            record = b"sparsed-record \n" + struct.pack("<3Q", len(items), 0, 0) + items
            yield manifest_chunk(version, "[]") + chunk(JOURNAL, record)


def snapshot_seeds():
    with tempfile.TemporaryDirectory() as folder:
        with Daemon(1, "--state-dir", folder, "--running-jobs", 1, backend="cpu") as daemon:
            client, a, b = Client(daemon.endpoint), laplacian(6), np.ones(6)
            fill_state(client)
            matrix = client.put(a, "claimed")
            client.call("update", target=matrix, values={"array": a.data})
            client.collect(client.submit(matrix, b, {"detached": True, "key": "finished"}))
            SlowSystem(client).start()
            client.submit(matrix, b, {"detached": True}, guess={"array": b})
            sets = {"values": {"array": np.stack([a.data, 2 * a.data], 1)}, "sets": 2}
            client.submit(matrix, b, {"detached": True}, values=sets)
        client.socket.close()
        yield from state_seeds(Path(folder))
    yield from state_seeds(ROOT / "tests/compat/v1/state")


def reply_seeds():
    """For each call of reply_fuzzer.c, replies with which it succeeds."""
    values = [np.ones(3)]
    array = {"arrays": [expect(3)]}
    job = {"jobs": [{"job": 1, "state": 2, "rows": 3, "columns": 1, "owner": "ada", "key": "once"}]}
    column = {"converged": True, "reason": "converged", "history": [1, 0.5], "history_iterations": [0, 1]}
    report = {"converged": True, "method": "cg", "details": "{}", "columns": [column], "attempts": [{"method": "cg"}]}
    solved = ({**array, **job, "report": report}, values)
    objects = {"objects": [{"handle": 1, "name": "a", "owner": "ada", "rows": 3, "cols": 3}]}
    handle, nothing, number = ({"handle": 1}, []), ({}, []), ({"numbers": [{"re": 1}]}, [])
    entries = {
        "rows": {"rows": 3, "cols": 3, "entries": 6},
        "arrays": [{**expect(3, dtype), "frame": i} for i, dtype in enumerate(["i8", "i8", "f8"])],
    }
    entry_frames = [np.arange(3), np.arange(3), *values]
    calls = [
        [(array, values)],
        [solved],
        [(job, []), (job, []), solved],
        [handle, nothing, nothing, handle],
        [(objects, []), (job, []), ({"text": "{}"}, []), (objects, [])],
        [handle, nothing, handle, number, number, (array, values)],
        [({**entries, "handle": 2}, entry_frames), (entries, entry_frames)],
    ]
    limits = {"frame_bytes": 1 << 22, "message_bytes": 1 << 24, "frames": 64, "commands": 64, "lease_seconds": 30}
    for tag, results in enumerate(calls, 1):
        replies = [({"welcome": {"backend": "cpu", "ranks": 1, **limits}}, []), *results, nothing]
        yield b"".join(
            conversation(tag, message("Reply")(version=1, instance=7, results=[result]), frames)
            for result, frames in replies
        )


def config_seeds():
    values = {"N": "12", "SECONDS": "1.5", "SIZE": "2GiB", "[TENANT=]SIZE": "ada=1.5 M", "MODE": "0660", "PID": "1"}
    settings = re.findall(r"^  --([a-z-]+) (\S*)", run([SPARSED, "--help"]).stdout, re.MULTILINE)
    pairs = [(name, values.get(kind, kind.split("|")[0])) for name, kind in settings if name != "config"]
    yield "".join(f"{name} = {value} # why\r\n" for name, value in pairs).encode()
    yield "".join(f"--{name}\n{value}\n" if value else f"--{name}\n" for name, value in pairs).strip().encode()
    yield b'\xef\xbb\xbf# a comment\nstate_dir "a b"\nquota 1k\n'
    yield b"--listen=ipc://a\n--insecure-loopback=no\n-h"


def matrix_market_seeds():
    for kind, body in {
        "coordinate real general": "% note\n3 3 3\n1 1 1.5\n2 3 -2D+02\n3 1 .25e-3\n",
        "coordinate integer symmetric": "3 3 2\r\n1 1 4\r\n3 2 -1\r\n",
        "coordinate complex hermitian": "3 3 2\n1 1 2 0\n\n2 1 1 -1\n",
        "coordinate pattern general": "3 1 2\n1 1\n3 1\n",
        "coordinate real skew-symmetric": "3 3 1\n3 1 12345678901234567890.5\n",
        "array real general": "3 2\n1\n2\n3\n4\n5\n6\n",
        "array complex symmetric": "2 2\n1 0\n2 1\n3 0\n",
    }.items():
        text = f"%%MatrixMarket matrix {kind}\n{body}"
        yield from (role + text.encode() for role in (MATRIX, VECTOR, VALUES))
    yield MATRIX + text.encode("utf-16")


def petsc_seeds():
    for index in (">i4", ">i8"):
        for scalar in (">f8", ">f4", ">c16"):
            values = np.array([1.5, -2.25, 3.125], scalar).tobytes()
            vector = np.array([1211214, 3], index).tobytes() + values
            matrix = np.array([1211216, 3, 3, 3, 1, 1, 1, 0, 1, 2], index).tobytes() + values
            dense = np.array([1211216, 3, 1, -1], index).tobytes() + values
            yield from (MATRIX + matrix + vector, VECTOR + matrix + vector, GUESS + vector * 2, VALUES + dense)


def npy_seeds():
    for dtype in ("<f8", ">f4", "<c16", "<i4", "u1", "?"):
        for array in (np.arange(3), np.eye(3, 2), np.eye(3, 2, order="F")):
            file = io.BytesIO()
            np.save(file, array.astype(dtype))
            yield (VECTOR if array.ndim == 1 else VALUES) + file.getvalue()


def table_seeds():
    tables = [
        "1\n2\n3\n",
        "a,b\n1,2\n3,4\n5,6\n",
        'a;"b"\r\n1,5;2\r\n3;4,25\r\n5;6\r\n',
        "# x\n1 2 3",
        "1+2j\n(3-1j)\n4i\n",
        "A title\nnode\tre\tim\tRemarks\n2\t1.5\t2\tok\n1\t3\t4\n3\t5\t6 # last\n",
        '"x"\n"1" (1.5, 2)\n"2" (3,4)\n"3" (5,6)\n',
    ]
    for text in tables:
        yield from (options + text.encode() for options in (VECTOR, VALUES, b"\x09", b"\x21", b"\x31"))


def other_text_seeds():
    """Harwell-Boeing, hypre, AMGX, PETSc's printed vectors and triplets."""
    boeing = "Title\n 9 1 1 1 1\n{} 3 3 3 0\n(4I2) (3I1) (1P,3D8.2) (3(1X,F3.0))\n{}\n 1 2 3 4\n123\n"
    values = "0.40D+01-.15D+010.30D 01\n"
    for text in (
        boeing.format("RSA", "FGN 1 0") + values + "  1.  2.  3.\n" * 2,
        boeing.format("CUA", "MNN 1 1") + values * 2 + " 1 2\n2\n  1.  2.\n",
        "%%MatrixMarket matrix coordinate real general\n%%AMGX 1 1 diagonal rhs\n3 3 1\n2 1 4\n1 2 3\n3\n4\n5\n6\n",
    ):
        yield from (role + text.encode() for role in (MATRIX, VECTOR))
    for text in ("0 1 0 1\n0 0 1.5\n1 2 2\n2 2 2 2\n2 2 3\n", "0 0 1.5\n1 2 3\n", "row,column,re,im\n1,1,2,3\n"):
        yield from (role + text.encode() for role in (MATRIX, VALUES))
    yield VECTOR + b"0 1\n0 1.5\n1 2\n2 2\n2 3\n"
    yield VECTOR + b"Vec Object: 1 MPI process\n  type: mpi\nProcess [0]\n1.\n2. + 3. i\n4.\n"


def npz_seeds():
    """As tar archives too: those have no checksum on their data, so that a change gets as far as the arrays."""
    matrix = scipy.sparse.coo_array(np.eye(4) + np.eye(4, k=2))
    for stored in (*map(matrix.asformat, ("csr", "csc", "coo", "dia")), matrix.tobsr((2, 2)), matrix != 0, None):
        npz, plain = io.BytesIO(), io.BytesIO()
        np.savez(npz, A=np.eye(3), b=np.ones(3)) if stored is None else scipy.sparse.save_npz(npz, stored)
        with zipfile.ZipFile(npz) as members, tarfile.open(fileobj=plain, mode="w") as tar:
            for name in members.namelist():
                member = tarfile.TarInfo(name)
                member.size = members.getinfo(name).file_size
                tar.addfile(member, members.open(name))
        yield from (MATRIX + npz.getvalue(), MATRIX + plain.getvalue()[:7680])


def matlab_seeds():
    for is_packed in (False, True):
        file = io.BytesIO()
        scipy.io.savemat(file, {"A": scipy.sparse.identity(3, format="csc"), "b": np.ones(3)}, do_compression=is_packed)
        yield MATRIX + b"MATLAB 5.0 MAT-file".ljust(116) + file.getvalue()[116:]  # without the date


def compressed_seeds():
    text = next(matrix_market_seeds())[1:]
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w", format=tarfile.USTAR_FORMAT) as tar:
        for name in ("a/a_b.mtx", "a/a.mtx"):
            member = tarfile.TarInfo(name)
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text))
    zstd = b"\x28\xb5\x2f\xfd\x20" + bytes([len(text)]) + (len(text) << 3 | 1).to_bytes(3, "little") + text
    for plain in (text, archive.getvalue()[:3072]):
        for packed in (plain, gzip.compress(plain, mtime=0), bz2.compress(plain), lzma.compress(plain, preset=0)):
            yield from (MATRIX + packed, VECTOR + packed)
    yield MATRIX + zstd


# Each target's program and seeds.
TARGETS = {
    "request": ("request_fuzzer", request_seeds),
    "snapshot": ("snapshot_fuzzer", snapshot_seeds),
    "reply": ("reply_fuzzer", reply_seeds),
    "config": ("config_fuzzer", config_seeds),
    "matrix_market": ("file_fuzzer", matrix_market_seeds),
    "petsc": ("file_fuzzer", petsc_seeds),
    "matlab": ("file_fuzzer", matlab_seeds),
    "npy": ("file_fuzzer", npy_seeds),
    "table": ("file_fuzzer", table_seeds),
    "other_text": ("file_fuzzer", other_text_seeds),
    "npz": ("file_fuzzer", npz_seeds),
    "compressed": ("file_fuzzer", compressed_seeds),
}
