"""A connection to a daemon, and the functions that make one."""

from __future__ import annotations

import contextlib
import json
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeVar, Union

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from sparsed._address import PathLike, origin_of, write_invitation
from sparsed._arrays import Array, DType, numbers, scalar_type
from sparsed._assembly import Assembly
from sparsed._daemon import PrivateDaemon
from sparsed._device_array import DeviceArray
from sparsed._entries import coo_pattern, csr_pattern, entries_of
from sparsed._errors import InvalidError, NotFoundError
from sparsed._job import Job
from sparsed._link import Link
from sparsed._matrix import Matrix, shape_fields
from sparsed._options import Progress, Storage
from sparsed._precision import check_columns
from sparsed._records import Info, JobInfo, info_of, job_info_of
from sparsed._resident import Resident
from sparsed._schema import KINDS
from sparsed._session import Session
from sparsed._system import Solver
from sparsed._vector import Vector

if TYPE_CHECKING:
    from typing_extensions import Unpack

_Object = TypeVar("_Object", bound=Resident)
_Shape = Union[int, Sequence[int]]


def _dimensions(shape: _Shape) -> tuple[int, ...]:
    dimensions = tuple(np.atleast_1d(shape).tolist())
    if not all(isinstance(length, int) and length >= 0 for length in dimensions):
        raise InvalidError(f"{shape} is not a shape")
    return dimensions


def _buffer_type(dtype: DTypeLike) -> DType:
    return np.dtype(dtype) if np.dtype(dtype).kind == "i" else scalar_type(dtype)


class Client:
    """A connection to a daemon, from connect() or start(). Threads may share it.

    Closing it, or leaving its `with` block, ends its unnamed objects, its undetached jobs and its private daemon.
    """

    def __init__(self, session: Session) -> None:
        self._session = session

    def close(self) -> None:
        self._session.close()
        self._session.buffers.drop_spare()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        state = "closed" if self._session.link.closed else f"{self.backend}, ranks={self.ranks}"
        return f"<sparsed.Client of {self.endpoint}: {state}>"

    @property
    def endpoint(self) -> str:
        return self._session.link.address.endpoint

    @property
    def backend(self) -> str:
        """The daemon's back end: "cpu", "cuda" or "hip"."""
        return str(self._session.link.welcome.backend)

    @property
    def ranks(self) -> int:
        return int(self._session.link.welcome.ranks)

    @property
    def tenant(self) -> str:
        """Who the daemon takes this client for."""
        return str(self._session.link.welcome.tenant)

    # Making objects.

    def matrix(self, source: Any, *, dtype: DTypeLike | None = None, **storage: Unpack[Storage]) -> Matrix:
        """Sends a sparse matrix of SciPy, CuPy or PyTorch, in any format, or the nonzeros of a dense array.

        float16 becomes float32, and other types that the daemon lacks get double precision. Boolean duplicates count
        once.
        """
        return Matrix._upload(self._session, *entries_of(source), dtype, storage)

    def matrix_from_coo(
        self,
        rows: ArrayLike,
        cols: ArrayLike,
        values: ArrayLike,
        shape: Sequence[int],
        *,
        base: int = 0,
        dtype: DTypeLike | None = None,
        **storage: Unpack[Storage],
    ) -> Matrix:
        """Entries come in any order. Duplicates are summed, those with a negative index skipped, and zeros kept."""
        return Matrix._upload(self._session, shape, coo_pattern(rows, cols, base), values, dtype, storage)

    def matrix_from_csr(
        self,
        row_offsets: ArrayLike,
        cols: ArrayLike,
        values: ArrayLike,
        shape: Sequence[int],
        *,
        base: int = 0,
        dtype: DTypeLike | None = None,
        **storage: Unpack[Storage],
    ) -> Matrix:
        pattern = csr_pattern(row_offsets, cols, shape[0], base)
        return Matrix._upload(self._session, shape, pattern, values, dtype, storage)

    def assembly(self, shape: _Shape, dtype: DTypeLike = np.float64, **storage: Unpack[Storage]) -> Assembly:
        """Begins a matrix or a right-hand side of several parts. A single length means one column."""
        dimensions, held = _dimensions(shape), scalar_type(dtype)
        dimensions += (1,) * (len(dimensions) == 1)
        result = self._session.ask("assembly_create", makes=True, **shape_fields(dimensions, held, storage))
        return Assembly(self._session, result.handle, dimensions, held, owned=True)

    def vector(self, values: ArrayLike, *, dtype: DTypeLike | None = None) -> Vector:
        """Sends an array of shape (n,) or (n, k), to stay in the daemon."""
        array = numbers(values, "the vector")
        held = scalar_type(array.dtype if dtype is None else dtype)
        check_columns(array, held, "the vector")
        return Vector._holding(self._session, array, held)

    def zeros(self, shape: _Shape, dtype: DTypeLike = np.float64) -> Vector:
        return Vector._zeros(self._session, _dimensions(shape), scalar_type(dtype))

    def shared_array(self, shape: _Shape, dtype: DTypeLike = np.float64) -> Array:
        """A column-major array of zeros that a daemon on this node reads and writes in place.

        That holds for any column-major view of it that has the matrix's dtype.
        """
        return self._session.buffers.shared_array(_dimensions(shape), _buffer_type(dtype))

    def device_array(self, shape: _Shape, dtype: DTypeLike = np.float64) -> DeviceArray:
        """The same in the memory of the daemon's GPU, for torch.from_dlpack() and cupy.from_dlpack() to view."""
        return self._session.buffers.device_array(_dimensions(shape), _buffer_type(dtype))

    def batch(self) -> contextlib.AbstractContextManager[None]:
        """In this block, operations on resident objects that return no data travel together.

        They go at its end, or ahead of a call that needs an answer, and run in order up to the first that fails,
        whose exception comes from there.
        """
        return self._session.batch()

    # Names.

    def open_matrix(self, name: str) -> Matrix:
        """`name` is NAME, or OWNER/NAME for a matrix that another tenant shares."""
        return self._open(Matrix, name)

    def open_vector(self, name: str) -> Vector:
        return self._open(Vector, name)

    def open_solver(self, name: str) -> Solver:
        return self._open(Solver, name)

    def open_assembly(self, name: str) -> Assembly:
        return self._open(Assembly, name)

    def objects(self) -> list[Info]:
        """The named objects that this client may see."""
        return [info_of(info) for info in self._session.ask("list").objects]

    def __contains__(self, name: str) -> bool:
        return any(info.name == name for info in self.objects())

    def remove(self, name: str) -> None:
        """Ends the object of that name."""
        self._session.ask("remove", name=name)

    def _open(self, kind: type[_Object], name: str) -> _Object:
        handle = self._session.ask("open", name=name, kind=KINDS[kind.__name__.lower()]).handle
        return kind._of_handle(self._session, handle, owned=False)

    # Jobs.

    def job(self, id: int | str, *, progress: Progress | None = None) -> Job[Array]:
        """A job that any client of this tenant submitted, by its number or its key.

        Its result stays in the daemon until Job.forget().
        """
        number = self._number_of_key(id) if isinstance(id, str) else id
        info = job_info_of(self._session.ask("job_poll", job=number).jobs[0])
        x = np.empty((info.rows,) if info.columns == 1 else (info.rows, info.columns), info.dtype, order="F")
        job: Job[Array] = Job(self._session, info, x, progress, split=False)
        job._keep = True
        self._session.watcher.add(job)
        return job

    def jobs(self) -> list[JobInfo]:
        """The tenant's jobs. An administrator sees everyone's."""
        return [job_info_of(info) for info in self._session.ask("job_list").jobs]

    def _number_of_key(self, key: str) -> int:
        """An administrator is shown other tenants' jobs too, whose keys are their own affair."""
        for job in self._session.ask("job_list").jobs:
            if key and (job.key, job.owner) == (key, self.tenant):
                return int(job.job)
        raise NotFoundError(
            f'{self.tenant} has no job with the key "{key}"; it may have been forgotten, or have expired'
        )

    # The service.

    def ping(self) -> None:
        self._session.ask("ping")

    def status(self) -> dict[str, Any]:
        """Ranks, devices, memory, queue and tenants."""
        return dict(json.loads(self._session.ask("status").text))

    def metrics(self) -> str:
        """The daemon's metrics in Prometheus's text format."""
        return str(self._session.ask("metrics").text)

    def save(self) -> None:
        """Returns once every named object is on disk."""
        self._session.ask("save")

    def shutdown(self) -> list[dict[str, Any]]:
        """Stops the daemon, which saves first if it has a state directory. For administrators.

        Without one, gives the named objects and the detached jobs that are lost.
        """
        discarded: list[dict[str, Any]] = json.loads(self._session.ask("shutdown").text or "[]")
        return discarded

    def admit(self, public_key: str, tenant: str, *, administrator: bool = False) -> None:
        """Lets the holder of a key in, as this tenant. For administrators."""
        self._session.ask("key_admit", public_key=public_key, tenant=tenant, administrator=administrator)

    def revoke(self, key_or_tenant: str) -> None:
        """Withdraws a key, or all keys of a tenant. For administrators."""
        self._session.ask("key_revoke", key_or_tenant=key_or_tenant)

    def write_invitation(self, path: PathLike) -> None:
        """Writes a connection file without a secret, which admitted users pair with their own key file."""
        welcome = self._session.link.welcome
        if not (welcome.endpoint and welcome.public_key):
            raise InvalidError("the daemon has no TCP endpoint with keys, so there is nothing to invite to")
        write_invitation(path, welcome.endpoint, welcome.public_key)


def connect(
    endpoint: PathLike | None = None,
    *,
    timeout: float = 10,
    key_file: PathLike | None = None,
    server_key: str | None = None,
    durable: bool = False,
    scratch: bool = False,
    wait: float | None = None,
) -> Client:
    """Connects to ipc://PATH, tcp://HOST:PORT or the daemon of a connection file; by default $SPARSED_ENDPOINT.

    After `timeout` seconds without a sign of life the daemon counts as gone; a solve may take any time.

    `key_file` is your key, for an invitation, and `server_key` the daemon's, for a bare tcp:// endpoint. They default
    to $SPARSED_KEY_FILE and $SPARSED_SERVER_KEY.

    With a state directory, a call that changes a named object returns once the change is on disk. `scratch` skips that
    wait, and its objects are not opened anew after a restart. `durable` refuses a daemon without a state directory.

    A daemon that is restarting is waited for, and named objects are opened anew: for `wait` seconds, or by default for
    as long as its connection file says.
    """
    return Client(Session(Link(origin_of(endpoint, key_file, server_key, wait), timeout, durable, scratch)))


def start(
    *,
    ranks: int | None = None,
    backend: str | None = None,
    program: PathLike | None = None,
    arguments: Sequence[str] = (),
    timeout: float = 10,
) -> Client:
    """Starts a private daemon and connects to it. The daemon opens no port, and ends with the client or this process.

    With `ranks`, every matrix is spread over that many. `backend` defaults to $SPARSED_BACKEND and then "auto", and
    `program` to $SPARSED_DAEMON and then sparsed on the PATH. `arguments` are further flags for the daemon.
    """
    daemon = PrivateDaemon(ranks, backend, program, arguments)
    try:
        link = Link(origin_of(daemon.endpoint), timeout)
        client = Client(Session(link, daemon))
    except BaseException:
        daemon.stop()
        raise
    if link.welcome.warning:
        warnings.warn(f"running on the CPU, because {link.welcome.warning}", RuntimeWarning, stacklevel=2)
    return client
