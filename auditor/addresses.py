"""Decides which network addresses untrusted text may send us to. Used by the docs browser and the egress proxy."""

import ipaddress
import socket
from collections.abc import Callable
from typing import Literal

from auditor.record import Record

Resolver = Callable[[str, int], list[str]]
"""Resolves a host and port to IP addresses. Raises OSError when the name is unknown."""

# IPv6 ranges whose last 32 bits are an IPv4 address: mapped, compatible, translated and NAT64.
_CARRIERS_OF_IPV4 = [ipaddress.ip_network(n) for n in ("::ffff:0:0/96", "::/96", "::ffff:0:0:0/96", "64:ff9b::/96")]


class Connection(Record):
    """One request from a sandbox to the egress proxy."""

    host: str
    port: int
    outcome: Literal["connected", "refused", "failed"]
    """`refused` means that the proxy blocked it; `failed` means that an allowed host could not be reached."""
    package_source: bool = False
    reason: str = ""


def resolve(host: str, port: int) -> list[str]:
    return list(dict.fromkeys(str(info[4][0]) for info in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)))


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        if ip.is_site_local:
            return False
        if any(ip in carrier for carrier in _CARRIERS_OF_IPV4):
            ip = ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF)
        elif ip.sixtofour:
            ip = ip.sixtofour
    return ip.is_global and not ip.is_multicast and not ip.is_reserved
