"""Goes up to each limit of docs/limits.md, with the number that the page gives, and then past it."""

import contextlib
import re
import resource

import numpy as np
import pytest
import zmq

from faults.probing import peak_resident_bytes
from service.shipping import ShippingClient, at_rank
from service.wire import CG, Client, Refusal, SlowSystem, eventually, expect, laplacian, refused
from support import ROOT, SPARSECTL, SPARSED, Daemon, run

ROWS = dict(re.findall(r"^\| (?!What|---)(.*?) \| (.*?) \|", (ROOT / "docs/limits.md").read_text(), re.MULTILINE))
TESTED_ELSEWHERE = {
    "Memory of each rank and tenant": "service/test_fairness.py",
    "Direct solves": "dist/solve_cases_test.c",
    "Exact ILU(0)": "wave64/test_unusable_gpus.py",
    "A rank's wait": "faults/test_crashes.py",
    "A decompressed file": "cli/test_matrix_market.py",
}
UNITS = {"": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}
A, B = laplacian(2), np.ones(2)
MEMORY_CAP = 64 * 2**20


def stated(row):
    """The numbers of the row that starts so."""
    (text,) = (text for name, text in ROWS.items() if name.startswith(row))
    return [int(digits.replace(",", "")) * UNITS[unit] for digits, unit in re.findall(r"(\d[\d,]*) ?(.iB)?", text)]


LIMITS = {
    "local": "Rows, columns, nonzeros",
    "columns": "Columns of a vector",
    "name": "An object's name",
    "tenant": "A tenant's name",
    "text": "Solver parameters",
    "tenants": "Tenants in one run",
    "clients": "Clients of one tenant",
    "objects": "Objects of one tenant",
    "buffers": "Shared buffers",
    "readers": "Tenants that one matrix",
    "unfinished": "Unfinished jobs",
    "running": "Of those, running",
    "finished": "Finished jobs",
    "listed": "Jobs in one listing",
    "lease": "A client's silence",
    "header": "A request's header",
    "reply": "A reply's header",
    "frame": "One frame",
    "arrays": "Arrays of one request",
    "commands": "Commands in one request",
    "zeroed": "Rows zeroed",
    "requests": "Requests under way",
    "window": "Bytes in unanswered requests",
    "unread": "Unread replies",
    "path": "The path of an ipc socket",
}


def limit(key, index=0):
    return stated(LIMITS[key])[index]


def test_every_row_has_a_test():
    assert all(row.startswith((*LIMITS.values(), *TESTED_ELSEWHERE)) for row in ROWS)
    assert len(ROWS) == len(LIMITS) + len(TESTED_ELSEWHERE)
    assert all((ROOT / "tests" / file).exists() for file in TESTED_ELSEWHERE.values())


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    connection = tmp_path_factory.mktemp("limits") / "connection"
    with Daemon(1, "--listen", "tcp://127.0.0.1:*", "--connection-file", connection, "--log-level", "error") as daemon:
        daemon.connection = connection
        eventually(connection.exists)
        yield daemon


@pytest.fixture
def client(service):
    """Whatever the test has done, the daemon must then still solve."""
    with Client(service.endpoint) as client:
        yield client
    with Client(service.endpoint) as other:
        assert np.allclose(other.solve(other.put(A), B)[0], 1)


def repeat(client, command, count):
    """Gives the results. A function makes the command from its number."""
    commands = [command(i) if callable(command) else command for i in range(count)]
    return [r for first in range(0, count, 32) for r in client.request(*commands[first : first + 32]).results]


def tenant_client(service, owner, name):
    keys = zmq.curve_keypair()
    owner.call("key_admit", public_key=keys[0].decode(), tenant=name)
    return Client(service.connection, keys)


def peak_resident(process):
    with open(f"/proc/{process.pid}/status") as status:
        return int(re.search(r"VmHWM:\s*(\d+)", status.read())[1]) * 1024


@pytest.mark.parametrize("huge", [2**31, 10**12, 2**63 - 1])
def test_huge_shapes_are_refused_before_anything_is_allocated(service, client, huge):
    before = peak_resident(service.process), client.status()["devices"][0]["peak_bytes"]
    indices = {"row_type": 4, "col_type": 4}
    for command in [
        {"upload_begin": {"shape": {"rows": huge, "cols": 1}, **indices}},
        {"upload_begin": {"shape": {"rows": 1, "cols": huge}, **indices}},
        {"upload_begin": {"shape": {"rows": huge, "cols": huge}, "csr": True, **indices}},
        {"upload_begin": {"shape": {"rows": 1, "cols": 1}, "entries": huge, **indices}},
        {"upload_begin": {"shape": {"rows": huge, "cols": 1}, "entries": huge, "purpose": 3}},
        {"assembly_create": {"rows": huge, "cols": huge}},
        {"vector_create": {"rows": huge}},
    ]:
        with refused("limit", "rank"):
            client.request(command)
    with refused("no_memory"):
        client.call("buffer_create", bytes=max(huge, 10**15))
    assert peak_resident(service.process) < before[0] + MEMORY_CAP
    assert client.status()["devices"][0]["peak_bytes"] < before[1] + 2**20


def test_the_largest_local_size_is_only_a_matter_of_memory():
    with Daemon(1, "--memory-limit", "16M") as daemon, Client(daemon.endpoint) as client:
        before = peak_resident(daemon.process)
        with refused("no_memory", "GiB"):
            client.call("vector_create", rows=limit("local"))
        with refused("limit", "rank"):
            client.call("vector_create", rows=limit("local") + 1)
        for rows, cols in ((limit("local"), 1), (1, limit("local"))):
            with contextlib.suppress(Refusal):
                upload = client.call("upload_begin", shape={"rows": rows, "cols": cols}, row_type=4, col_type=4)
                client.call("diagnose", handle=client.call("upload_finish", handle=upload.handle).handle)
        assert peak_resident(daemon.process) < before + MEMORY_CAP


@pytest.mark.parametrize(
    ("arguments", "body"),
    [
        (["info"], "coordinate real general\n1000000000000 1000000000000 1\n1 1 1\n"),
        (["solve"], "coordinate real general\n1000000000000 1000000000000 1\n1 1 1\n"),
        (["info"], "coordinate real general\n3 3 1000000000000\n1 1 1\n"),
        (["info"], "array real general\n1000000000000 1\n1\n"),
        (["solve", "gen:poisson7:1", "--rhs"], "coordinate real general\n1000000000000 1 1\n1 1 1\n"),
        (["solve", "gen:poisson7:1", "--rhs"], "coordinate real general\n1 4000000000 1\n1 1 1\n"),
    ],
)
def test_a_three_line_file_allocates_nothing(service, saved, arguments, body):
    """The cap is on address space, so memory that is reserved and never touched counts too."""
    command = [SPARSECTL, *arguments, saved(f"%%MatrixMarket matrix {body}"), "--endpoint", service.endpoint]
    before = peak_resident(service.process)

    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (5, 5))
        if b"__asan_init" not in SPARSECTL.read_bytes():
            resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))

    done = run(command, status=None, preexec_fn=cap)
    assert done.returncode in (2, 4) and re.search(r"0{9}", done.stderr) and "no memory" not in done.stderr, done.stderr
    assert peak_resident(service.process) < before + MEMORY_CAP


def test_columns(client):
    a, most = client.put(A), limit("columns")
    assert np.allclose(client.solve(a, np.ones((2, most)), options=CG)[0], 1)
    with refused("limit", str(most)):
        client.solve(a, np.ones((2, most + 1)))
    with refused("limit", str(most)):
        client.call("vector_create", rows=2, columns=most + 1)


def test_names_and_texts(client):
    a = client.put(A)
    for key, use in {
        "name": lambda text: client.call("name", handle=a, name=text),
        "tenant": lambda text: client.call("share", matrix=a, tenant=text),
        "text": lambda text: client.solve(a, B, options={"parameters": "restart=9".ljust(len(text), ",")}),
    }.items():
        use("x" * limit(key))
        with refused("limit", str(limit(key))):
            use("x" * (limit(key) + 1))
    client.submit(a, B, {"key": "x" * limit("name")})
    with refused("limit", "key"):
        client.submit(a, B, {"key": "x" * (limit("name") + 1)})
    client.call("destroy", handle=a)


def test_objects_and_a_full_listing(client):
    """Even with the longest names, a listing of all that a tenant may hold fits in a reply."""
    handles = [result.handle for result in repeat(client, {"vector_create": {}}, limit("objects"))]
    with refused("limit", f"{len(handles)} objects"):
        client.call("vector_create")
    repeat(client, lambda i: {"name": {"handle": handles[i], "name": str(i).zfill(limit("name"))}}, len(handles))
    listing = client.call("list")
    assert len(listing.objects) == len(handles) and listing.ByteSize() < limit("reply")
    with refused("limit", str(limit("reply"))):
        repeat(client, {"list": {}}, 1 + limit("reply") // listing.ByteSize())
    repeat(client, lambda i: {"destroy": {"handle": handles[i]}}, len(handles))


def test_buffers_and_readers(client):
    repeat(client, {"buffer_create": {"bytes": 1}}, limit("buffers"))
    with refused("limit", "shared buffers"):
        client.call("buffer_create", bytes=1)
    a = client.put(A, "a")
    repeat(client, lambda i: {"share": {"matrix": a, "tenant": f"t{i}"}}, limit("readers"))
    with refused("limit", "shared with at most"):
        client.call("share", matrix=a, tenant="last")
    client.call("destroy", handle=a)


def test_clients(client):
    eventually(lambda: client.status()["clients"] == 1)
    assert client.welcome.lease_seconds == limit("lease")
    for session in range(1, limit("clients")):
        client.request({"ping": {}}, session=session)
    with refused("limit", "--max-clients"):
        client.request({"ping": {}}, session=limit("clients"))
    for session in range(1, limit("clients")):
        client.request({"goodbye": {}}, session=session)


@pytest.mark.slow
def test_tenants(tmp_path):
    flags = ["--listen", "tcp://127.0.0.1:*", "--connection-file", tmp_path / "connection"]
    with Daemon(1, *flags) as daemon, Client(daemon.endpoint) as owner:
        daemon.connection = tmp_path / "connection"
        owner.names()
        for number in range(1, limit("tenants")):
            with tenant_client(daemon, owner, f"t{number}") as tenant:
                tenant.names()
        with tenant_client(daemon, owner, "last") as tenant, refused("limit", "tenants"):
            tenant.names()


@pytest.mark.slow
def test_unfinished_and_running_jobs(client):
    a = client.put(laplacian(20_000))
    b = client.vector(np.ones(20_000))
    endless = {"options": {"method": "gmres", "preconditioner": "none"}, "tolerances": {"max_iterations": 10**9}}
    repeat(client, {"solve": {"handle": a, "b": {"vector": b}, "submit": {}, **endless}}, limit("unfinished"))
    with refused("limit", "queue is full"):
        client.submit(a, b)
    eventually(lambda: client.status()["queue"]["running"] == limit("running"))
    assert client.status()["queue"]["queued"] == limit("unfinished") - limit("running")


@pytest.mark.slow
def test_finished_jobs_and_their_listing(service, client):
    with contextlib.ExitStack() as stack:
        tenants = [stack.enter_context(tenant_client(service, client, name)) for name in ("ada", "bob", "eve")]
        for tenant, count in zip(tenants, (limit("finished"), limit("finished"), 64)):
            a = tenant.put(A)
            for _ in range(count // 64):
                last = repeat(tenant, {"solve": {"handle": a, "b": {"array": B}, "options": CG, "submit": {}}}, 64)[-1]
                for other in (client, *tenants):
                    other.call("ping")
                assert 86_000 < tenant.poll(last.jobs[0].job, 60).expires_in <= 86_400
        with refused("limit", "finished jobs"):
            tenants[0].submit(tenants[0].put(A), B)
        assert len(client.call("job_list").jobs) == limit("listed")


def test_the_welcome_agrees_with_the_page(client):
    welcome = client.welcome
    assert (welcome.header_bytes, welcome.frame_bytes) == (limit("header"), limit("frame"))
    assert [welcome.frames, welcome.message_bytes] == stated(LIMITS["arrays"])
    assert (welcome.commands, welcome.window_requests) == (limit("commands"), limit("requests"))
    assert welcome.window_bytes == limit("window")


def test_headers(client):
    def names(length):
        return [{"open": {"name": "x" * length}}] * limit("commands")

    with refused("(not_found|invalid|limit)", "name"):
        client.request(*names(limit("header") // limit("commands") - 16))
    with refused("limit", "header"):
        client.request(*names(limit("header") // limit("commands")))
    with refused("limit", "commands"):
        client.request(*names(1), {"list": {}})


def test_a_header_that_decodes_to_too_much(client):
    """Its id is lost with it."""
    client.send({"zero_rows": {"rows": [{}] * (limit("header") // 2 - 100)}})
    with refused("invalid"):
        client.receive(0)


def test_arrays(client):
    count, frames = limit("frame") // 8, limit("arrays", 1) // limit("frame")
    x = client.call("vector_create", rows=count + 1).handle
    for command, values in (("vector_write", np.ones), ("vector_read", expect)):
        for size, most in ((count, frames), (1, limit("arrays"))):
            client.request(*[{command: {"vector": x, "values": values(size)}}] * most)
            with refused("limit"):
                client.request(*[{command: {"vector": x, "values": values(size)}}] * (most + 1))
    with refused("limit"):
        client.read(x, count + 1)
    rows = [np.zeros(count, "i8")] * (limit("zeroed") // limit("frame"))
    client.call("zero_rows", matrix=client.put(A), rows=rows)


def test_an_oversize_frame_costs_only_its_connection(service, client):
    with Client(service.endpoint) as sender:
        monitor = sender.socket.get_monitor_socket(zmq.EVENT_DISCONNECTED)
        sender.send({"list": {}}, frames=[bytes(2 * limit("frame"))])
        assert monitor.poll(60_000)
        sender.socket.disable_monitor()
        monitor.close()


def test_requests_under_way(client):
    slow = SlowSystem(client)
    job = slow.submit()
    polls = [client.send({"job_poll": {"job": job, "seconds": 60}}) for _ in range(limit("requests"))]
    with refused("limit", "under way"):
        client.names()
    client.call("job_cancel", job=job)
    assert all(client.receive(poll).results[0].jobs[0].job == job for poll in polls)


def deaf_client(service, vector, reads):
    client = Client(service.endpoint, backlog=1)
    for _ in range(reads):
        client.send({"vector_read": {"vector": vector, "values": expect(limit("frame") // 8)}})
    return client


def test_a_client_that_never_reads_is_held_to_its_window(service, client):
    x = client.call("vector_create", rows=limit("frame") // 8).handle
    before = peak_resident(service.process)
    with deaf_client(service, x, 3 * limit("unread")) as deaf:
        dropped = "dropped_replies_total"
        eventually(lambda: client.metric(dropped) > 0 and not client.read(x, 1).any())
        assert peak_resident(service.process) < before + limit("window") + MEMORY_CAP
        deaf.socket.close()


@pytest.mark.slow
def test_many_clients_that_never_read_are_held_to_their_tenants_window(service, client):
    x = client.call("vector_create", rows=limit("frame") // 8).handle
    count, before = limit("window", 1) // limit("window") * 3 // 2, peak_resident(service.process)
    with tenant_client(service, client, "bystander") as bystander:
        a = bystander.put(A)
        deaf = [deaf_client(service, x, limit("window") // limit("frame")) for _ in range(count)]
        for _ in range(count):
            assert np.allclose(bystander.solve(a, B)[0], 1)
        eventually(lambda: peak_resident(service.process) > 0.9 * limit("window", 1))
        assert np.allclose(bystander.solve(a, B)[0], 1)
        assert 0.5 < (peak_resident(service.process) - before) / limit("window", 1) < 1.1
    for each in deaf:
        each.socket.close()
    eventually(lambda: client.status()["queue"]["requests"] == 0)


def test_the_path_of_a_socket(service):
    longest = f"{service.folder}/".ljust(limit("path"), "s")
    with Daemon(listen=f"ipc://{longest}") as daemon:
        daemon.ctl("status")
    assert str(limit("path")) in run([SPARSED, "--listen", f"ipc://{longest}s", "--backend", "cpu"], status=2).stderr


@pytest.mark.parametrize("rank", [0, 1])
def test_an_endless_message_is_cut_off_at_a_rank_s_own_endpoint(rank):
    values = np.arange(100_000.0)
    with Daemon(2, "--shipment-size", 1, backend="cpu") as daemon, ShippingClient(daemon.endpoint) as client:
        vector = client.vector(0 * values)
        shipment = client.call("shipment_open", target=vector, count=values.size).shipment
        before = peak_resident_bytes(daemon)
        with (
            at_rank(client, shipment.ranks[rank]) as sender,
            sender.socket.get_monitor_socket(zmq.EVENT_DISCONNECTED) as monitor,
        ):
            sender.socket.send_multipart([b"header"] + [zmq.Frame(bytes(limit("frame")))] * 250, copy=False)
            is_cut_off = monitor.poll(30_000)
            sender.socket.disable_monitor()
        assert is_cut_off and peak_resident_bytes(daemon) < before + MEMORY_CAP
        client.write(vector, values)
        assert np.array_equal(client.read(vector, values.size), values)
