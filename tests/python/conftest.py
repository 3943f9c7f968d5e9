"""Clients of the shared daemons."""

import pytest

import sparsed
from sparsed._link import Link


@pytest.fixture
def client(daemon):
    with sparsed.connect(daemon.endpoint) as connected:
        yield connected


@pytest.fixture
def any_client(any_daemon):
    with sparsed.connect(any_daemon.endpoint) as connected:
        yield connected


@pytest.fixture
def sent(monkeypatch):
    """The messages that clients send, apart from pings and the freeing of garbage."""
    messages, seal = [], Link.seal

    def record(link, message, instance):
        if not message.tolerant and message.request.commands[0].WhichOneof("kind") != "ping":
            messages.append(message)
        return seal(link, message, instance)

    monkeypatch.setattr(Link, "seal", record)
    return messages
