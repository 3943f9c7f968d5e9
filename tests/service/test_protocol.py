"""Wrong requests get an error that names the cause, change nothing, and leave the daemon serving."""

import numpy as np
import pytest

from wire import Client, expect, laplacian, message, refused

A = laplacian(6)
ONES = np.ones(6)


@pytest.fixture
def client(any_daemon):
    with Client(any_daemon.endpoint) as client:
        client.a = client.put(A)
        yield client
        assert np.array_equal(client.get(client.a), A.toarray())


def multiply(client, x, y=None, **fields):
    return {"multiply": {"matrix": client.a, "x": {"array": x}, "y": {"array": y or expect(6)}, **fields}}


def test_malformed_envelopes(client):
    for junk in (b"\xff\xff\xff", b"\x0a\x7f"):
        client.socket.send(junk)
        with refused("invalid", "not a sparsed Request"):
            client.receive(0)
    for envelope, status, cause in [
        ({"version": 2}, "unsupported", "version 2"),
        ({"instance": client.instance ^ 1}, "stale", "another run"),
        ({"instance": 0}, "stale", "another run"),
        ({"session": 0}, "invalid", "no session"),
        ({"commands": []}, "invalid", "no command"),
        ({"commands": [{}]}, "invalid", "empty"),
        ({"commands": [{"ping": {}}, {"list": {}}]}, "invalid", "only command"),
        ({"commands": [{"list": {}}] * 65}, "limit", "65 commands"),
        ({"commands": [{"remove": {"name": "n" * 70_000}}]}, "limit", "header"),
        ({"frames": [b"x"] * 65}, "limit", "65 arrays"),
        ({"frames": [bytes(4 << 20)] * 5}, "limit", "5 arrays"),
        ({"durable": True}, "invalid", "--state-dir"),
    ]:
        with refused(status, cause):
            client.request({"list": {}}, **envelope)


def test_an_unknown_field_is_not_ignored(client):
    request = message("Request")(version=1, id=77, instance=client.instance, session=client.session)
    request.commands.add().shift.MergeFromString(b"\xf8\x01\x01")
    client.socket.send(request.SerializeToString())
    with refused("unsupported", "field 31 of Shift"):
        client.receive(77)


def test_wrong_operands(client):
    for command, status, cause in [
        (multiply(client, np.ones(5)), "invalid", "x has 5 elements.*6"),
        (multiply(client, ONES, expect(7)), "invalid", "y has 7 elements.*6"),
        (multiply(client, ONES.astype("f4")), "invalid", "f32.*f64"),
        (multiply(client, np.array([1, 1, np.nan, 1, 1, 1])), "invalid", "x: .*2"),
        (multiply(client, np.ones(6 * 1025), expect(6 * 1025)), "limit", "1024 columns"),
        (multiply(client, expect(6)), "invalid", "no array frame"),
        (multiply(client, expect(-6)), "invalid", "count"),
        (multiply(client, {"type": 9, "count": 6}), "invalid", "no type"),
        (multiply(client, ONES, operation=3), "invalid", "no operation"),
        (multiply(client, ONES, alpha={"re": np.inf}), "invalid", "infinite"),
        (multiply(client, ONES, alpha={"im": 1}), "invalid", "complex"),
        (multiply(client, ONES, beta={"re": 1}), "invalid", "present y"),
        (multiply(client, ONES, matrix=0), "not_found", "no object"),
        (multiply(client, ONES, matrix=client.a + 10**6), "not_found", "no object"),
        (multiply(client, ONES, matrix=client.a ^ 1 << 60), "stale", "another run"),
        (multiply(client, ONES, matrix=client.vector(ONES)), "invalid", "a vector, where a matrix"),
        ({"update": {"target": client.a, "values": {"array": ONES}}}, "invalid", "6 values.*16 entries"),
        ({"update": {"target": client.a, "values": {"array": A.data * np.inf}}}, "invalid", "Inf"),
        ({"update": {"target": client.a}}, "invalid", "missing"),
        ({"solve": {"handle": client.a, "b": {"array": ONES}, "options": {"method": "gc"}}}, "invalid", "gc"),
        ({"solve": {"handle": client.a, "b": {"array": ONES}, "tolerances": {"rtol": -1}}}, "invalid", "rtol"),
        ({"vector_create": {"rows": -1}}, "invalid", "rows"),
        ({"vector_create": {"rows": 10**12}}, "limit", "rows"),
        ({"vector_create": {"rows": 1, "type": 4}}, "invalid", "i64"),
        ({"vector_read": {"vector": client.vector(ONES), "first": 4, "values": expect(3)}}, "invalid", "vector of 6"),
        ({"save": {}}, "invalid", "--state-dir"),
    ]:
        with refused(status, cause):
            client.request(command)
    with refused("invalid", "frame has 47 bytes"):
        client.request(multiply(client, expect(6)), frames=[bytes(47)])


@pytest.mark.parametrize("name", ["../x", "a/b", ".hidden", "-rf", "", "two\nlines", "escape\x1b[2J"])
def test_bad_names(client, name):
    with refused("invalid"):
        client.call("name", handle=client.a, name=name)
    with refused("(invalid|not_found)"):
        client.open(name)


def test_names(client):
    with refused("limit", "128"):
        client.named(client.a, "n" * 129)
    name = "Steifigkeit für α=0.5 " + "n" * 100
    first = client.put(A, name)
    second = client.put(2 * A, name)
    assert client.open(name) == second and name in client.names()
    with refused("not_found"):
        client.call("describe", handle=first)
    with refused("invalid", "is a matrix, not a vector"):
        client.open(name, kind=1)
    client.call("remove", name=name)
    with refused("not_found", "nothing is named"):
        client.open(name)


def test_broken_uploads(client):
    rows, cols = A.row.astype("i4"), A.col.astype("i4")
    before = client.status()["objects"]
    for chunks, cause in [
        ([{"first": 3, "rows": rows[3:], "cols": cols[3:]}], "starts at 3"),
        ([{"rows": np.tile(rows, 2), "cols": np.tile(cols, 2)}], "more than the 16"),
        ([{"rows": rows}], "announced"),
        ([{"rows": rows.astype("i8"), "cols": cols}], "i64"),
        ([{"row_offsets": rows}], "row offsets"),
        ([{}], "one of"),
        ([{"values": {"array": A.data}}], "0 came"),
        ([{"rows": rows + 1, "cols": cols}, {"values": {"array": A.data}}], "6"),
        ([{"rows": rows, "cols": cols}, {"values": {"array": A.data.astype("f4")}}], "f32"),
    ]:
        upload = client.begin_upload(A)
        with refused("invalid", cause):
            client.request(*({"upload_chunk": {"upload": upload, **chunk}} for chunk in chunks))
        with refused("not_found"):
            client.call("upload_finish", handle=upload)
    with refused("invalid", "0 of the upload's 16 values"):
        client.call("upload_finish", handle=client.begin_upload(A))
    with refused("limit", "1000000000000 rows"):
        client.call("upload_begin", shape={"rows": 10**12, "cols": 1}, entries=1, row_type=4, col_type=4)
    unfilled = client.call("upload_begin", purpose=3, shape={"rows": 3, "cols": 2}, entries=6).handle
    with refused("invalid", "an upload, where a vector"):
        client.read(unfilled, 6)
    with refused("invalid", "0 of the upload's 6"):
        client.call("upload_finish", handle=unfilled)
    with refused("invalid", "all its elements"):
        client.call("upload_begin", purpose=3, shape={"rows": 3, "cols": 2}, entries=5)
    assert client.status()["objects"] == before


def test_commands_stop_at_the_first_failure(client):
    v = client.vector(ONES)
    double = {"axpby": {"x": v, "y": v}}
    with refused("not_found") as failure:
        client.request(double, multiply(client, ONES), {"destroy": {}}, double)
    results = failure.value.reply.results
    assert len(results) == 2 and np.array_equal(client.array(results[1]), A @ ONES)
    assert np.array_equal(client.read(v, 6), 2 * ONES)


def test_buffer_bounds(client):
    buffer = client.call("buffer_create", bytes=64).handle
    for offset, cause in [(24, "past the end"), (2**64 - 8, "past the end"), (4, "aligned")]:
        with refused("invalid", cause):
            client.request(multiply(client, {**expect(6), "buffer": buffer, "offset": offset}))
    with refused("no_memory", "needs"):
        client.call("buffer_create", bytes=1 << 60)


def test_a_client_that_never_reads_harms_nobody(daemon):
    with Client(daemon.endpoint) as other, Client(daemon.endpoint, backlog=1) as deaf:
        count = 1 << 19
        big = other.call("vector_create", rows=count).handle
        requests = []
        for _ in range(40):
            requests.append(deaf.send({"vector_read": {"vector": big, "values": expect(count)}}))
            assert not other.read(big, 1).any()
        with refused("limit", "unread replies"):
            for request in requests:
                deaf.receive(request)
