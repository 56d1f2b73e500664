"""Frees the ports that ended servers leave in TIME_WAIT, where the next server would find its address in use."""

from __future__ import annotations

import socket
import struct
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_TIME_WAIT, _LISTENING = "06", "0A"
_MAPPED_IPV4 = bytes(10) + b"\xff\xff"
_FIRST_EPHEMERAL_PORT = 32_768


class Address(NamedTuple):
    host: str
    port: int

    def new_socket(self) -> socket.socket:
        return socket.socket(socket.AF_INET6 if ":" in self.host else socket.AF_INET)


def free_ports() -> bool:
    """Ends the TIME_WAIT of local connections. True if servers can bind their ports again."""
    # Asking for the same connection again draws a reset, which ends the wait. Nothing is listening at either end.
    for near, far in _waiting():
        with suppress(OSError), far.new_socket() as client:
            client.setblocking(False)
            client.bind(far)
            client.connect(near)
    return all(_can_bind(near) for near in {near for near, _ in _waiting()} if near.port < _FIRST_EPHEMERAL_PORT)


def _waiting() -> list[tuple[Address, Address]]:
    """Returns both ends of each closed connection between the sandbox's own processes."""
    rows = []
    for table in ("/proc/net/tcp", "/proc/net/tcp6"):
        with suppress(OSError):
            rows += [line.split()[1:4] for line in Path(table).read_text().splitlines()[1:]]
    served = {_address(near).port for near, _, state in rows if state == _LISTENING}
    pairs = [(_address(near), _address(far)) for near, far, state in rows if state == _TIME_WAIT]
    return [(near, far) for near, far in pairs if near.host == far.host and not served & {near.port, far.port}]


def _address(text: str) -> Address:
    host, _, port = text.partition(":")
    packed = b"".join(struct.pack("=I", int(host[at : at + 8], 16)) for at in range(0, len(host), 8))
    packed = packed[-4:] if packed.startswith(_MAPPED_IPV4) else packed
    return Address(socket.inet_ntop(socket.AF_INET if len(packed) == 4 else socket.AF_INET6, packed), int(port, 16))


def _can_bind(address: Address) -> bool:
    """True if the address can be bound. In TIME_WAIT that needs the last server to have set SO_REUSEADDR too."""
    with suppress(OSError), address.new_socket() as server:
        server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        server.bind(address)
        return True
    return False
