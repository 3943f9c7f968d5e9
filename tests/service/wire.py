"""A bare client of the protocol, which sends whatever a test tells it to, right or wrong."""

import functools
import json
import secrets
import time
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
import zmq
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from support import BUILD

TYPES = [np.dtype(name) for name in ("<f8", "<f4", "<c16", "<c8", "<i8", "<i4")]
CHUNK = 1 << 18
CG = {"method": "cg", "preconditioner": "none"}
QUEUED, RUNNING, DONE = range(3)


@functools.cache
def schema():
    pool = descriptor_pool.DescriptorPool()
    pool.Add(descriptor_pb2.FileDescriptorSet.FromString((BUILD / "tests" / "sparsed.desc").read_bytes()).file[0])
    return pool


@functools.cache
def message(name):
    return message_factory.GetMessageClass(schema().FindMessageTypeByName(f"sparsed.{name}"))


def status_of(reply):
    return reply.DESCRIPTOR.fields_by_name["status"].enum_type.values_by_number[reply.status].name[7:].lower()


class Refusal(Exception):
    def __init__(self, reply):
        super().__init__(f"{status_of(reply)}: {reply.message}")
        self.reply = reply


def refused(status, text=""):
    """Expects a refusal with this status, whose message matches the text."""
    return pytest.raises(Refusal, match=f"^{status}: .*{text}")


def expect(count, dtype=float):
    """An output array."""
    return {"type": TYPES.index(np.dtype(dtype)), "count": count}


def laplacian(n, shift=0.0):
    return scipy.sparse.diags([-1.0, 2.0 + shift, -1.0], [-1, 0, 1], (n, n)).tocoo()


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)


class Client:
    """`where` is an endpoint, a connection file or its fields. A NumPy array in a command becomes a frame."""

    def __init__(self, where, keys=None, hello=True, backlog=1000):
        address = where
        if not isinstance(where, dict):
            address = {"endpoint": where} if "://" in str(where) else json.loads(Path(where).read_text())
        self.socket = zmq.Context.instance().socket(zmq.DEALER)
        self.socket.linger = 0
        self.socket.rcvhwm = backlog
        self.socket.rcvtimeo = 120_000
        if "server_key" in address:
            public, secret = self.keys = keys or (address["public_key"].encode(), address["secret_key"].encode())
            self.socket.curve_serverkey = address["server_key"].encode()
            self.socket.curve_publickey = public
            self.socket.curve_secretkey = secret
        self.socket.connect(address["endpoint"])
        self.session = secrets.randbits(63) + 1
        self.instance = self.last_id = 0
        self.scratch = False
        self.frames = []
        self._early = {}
        if hello:
            reply = self.request({"hello": {}})
            self.instance, self.welcome = reply.instance, reply.results[0].welcome

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if not self.socket.closed:
            self.send({"goodbye": {}})
            self.socket.poll(200)
            self.socket.close()

    def _framed(self, value, frames):
        if isinstance(value, np.ndarray):
            frames.append(value.tobytes(order="F"))
            return {**expect(value.size, value.dtype), "frame": len(frames) - 1}
        if isinstance(value, dict):
            return {key: self._framed(member, frames) for key, member in value.items()}
        return [self._framed(member, frames) for member in value] if isinstance(value, list) else value

    def send(self, *commands, frames=(), **envelope):
        frames = list(frames)
        self.last_id += 1
        fields = {"version": 1, "id": self.last_id, "instance": self.instance, "session": self.session}
        fields |= {"scratch": self.scratch, "commands": self._framed(list(commands), frames), **envelope}
        self.socket.send_multipart([message("Request")(**fields).SerializeToString(), *frames])
        return self.last_id

    def receive(self, request_id):
        while request_id not in self._early:
            header, *frames = self.socket.recv_multipart()
            reply = message("Reply").FromString(header)
            self._early[reply.id] = reply, frames
        reply, self.frames = self._early.pop(request_id)
        if reply.status:
            raise Refusal(reply)
        return reply

    def request(self, *commands, **envelope):
        return self.receive(self.send(*commands, **envelope))

    def call(self, command, /, **fields):
        return self.request({command: fields}).results[0]

    def array(self, result, index=0):
        """An array of the last reply."""
        array = result.arrays[index]
        return np.frombuffer(self.frames[array.frame], TYPES[array.type], array.count)

    def begin_upload(self, a, **storage):
        shape = {"type": TYPES.index(a.dtype), "rows": a.shape[0], "cols": a.shape[1], "storage": storage}
        return self.call("upload_begin", shape=shape, entries=a.nnz, row_type=5, col_type=5).handle

    def finish_upload(self, upload, a):
        for first in range(0, a.nnz, CHUNK):
            rows, cols = (indices[first : first + CHUNK].astype("i4") for indices in (a.row, a.col))
            self.call("upload_chunk", upload=upload, first=first, rows=rows, cols=cols)
        for first in range(0, a.nnz, CHUNK):
            self.call("upload_chunk", upload=upload, first=first, values={"array": a.data[first : first + CHUNK]})
        return self.call("upload_finish", handle=upload).handle

    def named(self, handle, name):
        if name:
            self.call("name", handle=handle, name=name)
        return handle

    def put(self, a, name=None, **storage):
        return self.named(self.finish_upload(self.begin_upload(a, **storage), a), name)

    def open(self, name, kind=0):
        return self.call("open", name=name, kind=kind).handle

    def names(self):
        return sorted(info.name for info in self.call("list").objects)

    def get(self, matrix):
        result = self.call("matrix_read", handle=matrix, rows=-1)
        assert not result.handle
        rows, cols, values = (self.array(result, index) for index in range(3))
        return scipy.sparse.coo_matrix((values, (rows, cols)), (result.rows.rows, result.rows.cols)).toarray()

    def vector(self, values, name=None):
        columns = values.shape[1] if values.ndim > 1 else 1
        handle = self.call("vector_create", type=TYPES.index(values.dtype), rows=len(values), columns=columns).handle
        self.write(handle, values)
        return self.named(handle, name)

    def write(self, vector, values, first=0):
        self.call("vector_write", vector=vector, first=first, values=values)

    def read(self, vector, count, dtype=float):
        return self.array(self.call("vector_read", vector=vector, values=expect(count, dtype)))

    def solve(self, handle, b, **fields):
        result = self.call("solve", handle=handle, b={"array": b}, x={"array": expect(b.size, b.dtype)}, **fields)
        return self.array(result), result.report

    def submit(self, handle, b, submit=(), **fields):
        b = {"array": b} if isinstance(b, np.ndarray) else {"vector": b}
        return self.call("solve", handle=handle, b=b, submit=dict(submit), **fields).jobs[0].job

    def poll(self, job, seconds=0):
        return self.call("job_poll", job=job, seconds=seconds).jobs[0]

    def collect(self, job):
        info = self.poll(job, 60)
        result = self.call("job_collect", job=job, x={"array": expect(info.rows * info.columns)})
        return self.array(result), result.report

    def status(self):
        return json.loads(self.call("status").text)

    def metric(self, name):
        lines = self.call("metrics").text.splitlines()
        return next(float(line.split()[-1]) for line in lines if line.startswith(f"sparsed_{name} "))


class SlowSystem:
    """A system on which plain CG needs a quarter of a million iterations, so that a test can act meanwhile."""

    ROWS = 500_000

    def __init__(self, client, name=None):
        self.client = client
        self.matrix = client.put(laplacian(self.ROWS), name)
        self.b = client.call("vector_create", rows=self.ROWS).handle
        client.call("vector_fill", vector=self.b, value={"re": 1})
        self.terms = {"options": CG, "tolerances": {"max_iterations": 10**9}}

    def submit(self, **fields):
        return self.client.submit(self.matrix, self.b, **{**self.terms, **fields})

    def start(self, **fields):
        job = self.submit(**fields)
        eventually(lambda: self.client.poll(job).iterations > 0)
        return job

    def send_solve(self):
        return self.client.send({"solve": {"handle": self.matrix, "b": {"vector": self.b}, **self.terms}})
