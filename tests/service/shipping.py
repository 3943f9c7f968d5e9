"""Shipments for the bare client: one piece at a time, on sockets of its own."""

import contextlib

import numpy as np
import scipy.sparse

from service.wire import TYPES, Client, expect

VALUES, ROW_OFFSETS, INDICES = range(3)
PIECE_BYTES = 1 << 20


@contextlib.contextmanager
def at_rank(client, where, keys=None):
    """The same client, or one with other keys, at a rank's own endpoint."""
    address = {"endpoint": where.endpoint}
    if where.public_key:
        public, secret = keys or client.keys
        address |= {"server_key": where.public_key, "public_key": public.decode(), "secret_key": secret.decode()}
    visitor = Client(address, hello=False)
    visitor.session, visitor.instance = client.session, client.instance
    with visitor.socket:
        yield visitor


def owners(shipment):
    """The position in `ranks` of each element's rank."""
    return np.repeat(np.array(shipment.run_ranks), np.array(shipment.run_lengths))


def send_piece(visitor, shipment, data, **fields):
    piece = {"ticket": shipment.ticket, "bytes": len(data), **fields}
    return visitor.request({"piece": piece}, frames=[data])


def fill(client, shipment, *arrays, ranks=None):
    for rank in set(shipment.run_ranks) if ranks is None else ranks:
        with at_rank(client, shipment.ranks[rank]) as visitor:
            for number, array in enumerate(arrays):
                share = array.ravel("F")[owners(shipment) == rank].tobytes()
                for offset in range(0, len(share), PIECE_BYTES):
                    send_piece(visitor, shipment, share[offset : offset + PIECE_BYTES], array=number, offset=offset)


def fetch(client, shipment):
    arrays = [np.empty(sum(shipment.run_lengths), TYPES[number]) for number in shipment.types]
    for rank in set(shipment.run_ranks):
        held = owners(shipment) == rank
        with at_rank(client, shipment.ranks[rank]) as visitor:
            for number, array in enumerate(arrays):
                share, size = b"", held.sum() * array.itemsize
                while len(share) < size:
                    fields = {"array": number, "offset": len(share), "bytes": min(PIECE_BYTES, size - len(share))}
                    visitor.call("piece", ticket=shipment.ticket, **fields)
                    share += visitor.frames[0]
                array[held] = np.frombuffer(share, array.dtype)
    return arrays


def filled(client, target, *arrays, **fields):
    """The handle of a shipment that is ready for its commit, or zero if the daemon has made none."""
    result = client.call("shipment_open", target=target, type=TYPES.index(arrays[0].dtype), **fields)
    if result.handle:
        fill(client, result.shipment, *arrays)
    return result.handle


def ship(client, target, *arrays, **fields):
    handle = filled(client, target, *arrays, **fields)
    return handle and client.call("shipment_commit", handle=handle)


class ShippingClient(Client):
    """Its matrices and vectors go and come by shipments, wherever the daemon makes them."""

    def put(self, a, name=None, **storage):
        shape = {"type": TYPES.index(a.dtype), "rows": a.shape[0], "cols": a.shape[1], "storage": storage}
        begun = self.call("upload_begin", shape=shape, entries=a.nnz, row_type=5, col_type=5)
        rows, cols = a.row.astype("i4"), a.col.astype("i4")
        if not begun.sample_step or not a.nnz:
            return self.named(self.finish_upload(begun.handle, a), name)
        assert ship(self, begun.handle, rows, cols, content=INDICES, samples=rows[:: begun.sample_step])
        assert ship(self, begun.handle, a.data)
        return self.named(self.call("upload_finish", handle=begun.handle).handle, name)

    def write(self, vector, values, first=0):
        if not ship(self, vector, values, first=first, count=values.size):
            super().write(vector, values, first)

    def read(self, vector, count, dtype=float):
        result = self.call("vector_read", vector=vector, values=expect(count, dtype), ship=True)
        return self._fetch(result)[0] if result.handle else super().read(vector, count, dtype)

    def get(self, matrix):
        result = self.call("matrix_read", handle=matrix, rows=-1, ship=True)
        if not result.HasField("shipment"):
            return super().get(matrix)
        rows, cols, values = self._fetch(result)
        return scipy.sparse.coo_matrix((values, (rows, cols)), (result.rows.rows, result.rows.cols)).toarray()

    def _fetch(self, result):
        arrays = fetch(self, result.shipment)
        self.call("destroy", handle=result.handle)
        return arrays
