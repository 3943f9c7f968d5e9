"""One ZeroMQ socket to a daemon, with the monitor that tells why it fails."""

from __future__ import annotations

import functools
import os
import secrets
import sys
from collections.abc import Sequence
from typing import Any

import zmq

from sparsed._address import Address
from sparsed._errors import DeniedError, InvalidError, UnreachableError

_BAD_HANDSHAKE = zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL | zmq.EVENT_DISCONNECTED
_EVENTS = _BAD_HANDSHAKE | zmq.EVENT_HANDSHAKE_FAILED_AUTH | zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_CONNECT_RETRIED
_LAST_REPLY_MILLISECONDS = 50


@functools.cache
def _context(process: int) -> zmq.Context[zmq.Socket[bytes]]:
    """A context for each process, since a forked child cannot use its parent's."""
    context = zmq.Context()
    context.set(zmq.MAX_SOCKETS, 16384)
    return context


def _is_forbidden(endpoint: str) -> bool:
    path = endpoint.removeprefix("ipc://")
    return os.path.exists(path) and not os.access(path, os.W_OK)


class Channel:
    """Belongs to one thread at a time. Closing it drops what it has not sent."""

    def __init__(self, address: Address, timeout: float) -> None:
        self._address = address
        self.endpoint = address.endpoint
        self._socket = _context(os.getpid()).socket(zmq.DEALER)
        self._socket.linger = 0
        self._monitor = self._socket.get_monitor_socket(_EVENTS, f"inproc://{secrets.token_hex(16)}")
        self._poller = zmq.Poller()
        self._poller.register(self._socket, zmq.POLLIN)
        self._poller.register(self._monitor, zmq.POLLIN)
        try:
            self._connect()
            self._await_handshake(timeout)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._socket.disable_monitor()
        self._monitor.close(linger=0)
        self._socket.close()

    def is_broken(self) -> bool:
        """After the handshake, every event means that the connection has ended."""
        return bool(self._monitor.poll(0))

    def send(self, header: bytes, frames: Sequence[Any] = ()) -> None:
        """Large frames are not copied, and must stay as they are until the reply comes."""
        try:
            self._socket.send_multipart([header, *frames], zmq.DONTWAIT, copy=False)
        except zmq.Again:
            raise self._lost() from None

    def receive(self, seconds: float) -> list[memoryview] | None:
        """The frames of the next reply, or None if none comes in time."""
        ready = [socket for socket, _ in self._poller.poll(max(1, round(1000 * seconds)))]
        if not ready:
            return None
        # The monitor can overtake a daemon's last reply.
        if self._socket not in ready and not self._socket.poll(_LAST_REPLY_MILLISECONDS):
            raise self._lost()
        return [frame.buffer for frame in self._socket.recv_multipart(copy=False)]

    def _lost(self) -> UnreachableError:
        return UnreachableError(f"the daemon at {self._address.endpoint} has gone; the request may or may not have run")

    def _connect(self) -> None:
        address = self._address
        try:
            self._socket.routing_id = secrets.token_hex(16).encode()
            self._socket.ipv6 = address.endpoint.startswith("tcp://[")
            if address.server_key:
                self._socket.curve_serverkey = address.server_key.encode()
                self._socket.curve_publickey = address.public_key.encode()
                self._socket.curve_secretkey = address.secret_key.encode()
            self._socket.connect(address.endpoint)
        except zmq.ZMQError as error:
            raise InvalidError(f"cannot use the endpoint {address.endpoint}: {os.strerror(error.errno or 0)}") from None

    def _await_handshake(self, timeout: float) -> None:
        endpoint = self._address.endpoint
        if not self._monitor.poll(max(1, round(1000 * timeout))):
            raise UnreachableError(f"no daemon at {endpoint} answered in {timeout:g} s")
        event = int.from_bytes(self._monitor.recv_multipart()[0][:2], sys.byteorder)
        if event == zmq.EVENT_HANDSHAKE_SUCCEEDED:
            return
        if endpoint.startswith("ipc://") and (event == zmq.EVENT_HANDSHAKE_FAILED_AUTH or _is_forbidden(endpoint)):
            raise DeniedError(f"the daemon at {endpoint} does not admit this user; its owner can set --socket-mode")
        if event == zmq.EVENT_HANDSHAKE_FAILED_AUTH:
            who = f"the key {self._address.public_key}" if self._address.public_key else "this user"
            raise DeniedError(f"the daemon at {endpoint} does not admit {who}; ask its administrator")
        if event & _BAD_HANDSHAKE and endpoint.startswith("tcp://"):
            cause = "the server key is wrong" if self._address.server_key else "it needs keys"
            raise DeniedError(f"{endpoint} refused the handshake: {cause}, or it is no daemon; use its connection file")
        raise UnreachableError(f"no daemon is listening at {endpoint}")
