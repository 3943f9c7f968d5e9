"""What a Python client does on one of the cluster's hosts: visitor.py DEED CONNECTION_FILE ROWS."""

import sys
import time

import numpy as np

import sparsed
from service.shipping import at_rank, fill, send_piece
from service.wire import Client, refused


def travel(connection, rows, shared=False):
    """Two vectors go there and back."""
    with sparsed.connect(connection) as client:
        values, back = (client.shared_array(rows) if shared else np.empty(rows) for _ in range(2))
        for sign in (1, -1):
            values[:] = sign * np.arange(rows)
            client.vector(values).read(out=back)
            np.testing.assert_array_equal(back, sign * np.arange(rows))


def misuse_tickets(connection, rows):
    with Client(connection) as client:
        vector = client.call("vector_create", rows=rows).handle
        used, idle = (client.call("shipment_open", target=vector, count=rows).shipment for _ in range(2))
        with at_rank(client, used.ranks[-1]) as visitor:
            with refused("denied", "wrong"):
                send_piece(visitor, used, bytes(8), ticket=bytes(16))
            fill(client, used, np.ones(rows))
            with refused("denied", "has been used"):
                send_piece(visitor, used, bytes(8))
            time.sleep(client.welcome.lease_seconds + 0.1)
            with refused("denied", "expired"):
                send_piece(visitor, idle, bytes(8))
        assert not client.read(vector, rows).any()


DEEDS = {"travel": travel, "share": lambda *words: travel(*words, shared=True), "misuse": misuse_tickets}

if __name__ == "__main__":
    DEEDS[sys.argv[1]](sys.argv[2], int(sys.argv[3]))
