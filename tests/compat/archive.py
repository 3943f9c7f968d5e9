"""A daemon whose objects belong to one tenant, whichever user runs it."""

import contextlib

import sparsed
from support import Daemon


@contextlib.contextmanager
def archive_client(ranks, state, scratch):
    scratch.mkdir(exist_ok=True)
    with (
        Daemon(ranks, "--state-dir", state, "--listen", "tcp://127.0.0.1:*") as daemon,
        sparsed.connect(daemon.endpoint) as owner,
    ):
        owner.admit(sparsed.make_key(scratch / "key"), "archive")
        owner.write_invitation(scratch / "invitation")
        with sparsed.connect(scratch / "invitation", key_file=scratch / "key") as client:
            yield client
