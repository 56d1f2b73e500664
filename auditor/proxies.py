"""Finds the HTTP proxy that this machine's environment names. Used by the docs browser and the egress proxy."""

import base64
import http.client
import ipaddress
import socket
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

_MAX_HEAD_BYTES = 2**16


@dataclass(frozen=True)
class Proxy:
    host: str
    port: int
    login: str | None = field(repr=False)
    """`user:password`. It is sent only to the proxy, and never appears in a message."""

    @property
    def url(self) -> str:
        return f"http://{authority(self.host, self.port)}"

    @property
    def headers(self) -> dict[str, str]:
        return {"Proxy-Authorization": f"Basic {base64.b64encode(self.login.encode()).decode()}"} if self.login else {}

    def connect(self, seconds: float) -> socket.socket:
        try:
            return socket.create_connection((self.host, self.port), timeout=seconds)
        except OSError as error:
            raise OSError(f"the proxy cannot be reached: {error}") from error

    def tunnel(self, host: str, port: int, seconds: float) -> socket.socket:
        """Opens a CONNECT tunnel to the host through this proxy. Raises OSError on failure."""
        target = authority(host, port)
        lines = [f"CONNECT {target} HTTP/1.1", f"Host: {target}", *map(": ".join, self.headers.items())]
        with ExitStack() as on_failure:
            server = on_failure.enter_context(self.connect(seconds))
            server.sendall("\r\n".join([*lines, "", ""]).encode())
            head = b""
            # Read byte by byte, because whatever follows the headers belongs to the tunnel.
            while not head.endswith((b"\n\r\n", b"\n\n")):
                if len(head) > _MAX_HEAD_BYTES or not (byte := server.recv(1)):
                    raise OSError("the proxy gave no answer")
                head += byte
            code = head.partition(b" ")[2][:3]
            status = int(code) if code.isdigit() else 0
            if status // 100 != 2:
                raise OSError(f"the proxy answered {status} {http.client.responses.get(status, '')}".strip())
            on_failure.pop_all()
        return server


def proxy_for(url: str) -> Proxy | None:
    """Returns the proxy for a URL, from HTTPS_PROXY, HTTP_PROXY and NO_PROXY. Raises OSError if one is malformed."""
    from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

    settings, target = getproxies_environment(), urlsplit(url)
    scheme, host = target.scheme, (target.hostname or "").rstrip(".")
    port = target.port or (443 if scheme == "https" else 80)
    if not (setting := settings.get(scheme)) or host == "localhost":
        return None
    if proxy_bypass_environment(f"{host}:{port}", settings) or _is_direct_address(host, settings.get("no", "")):
        return None
    with suppress(ValueError):
        parts = urlsplit(setting if "://" in setting else f"http://{setting}")
        if parts.scheme == "http" and parts.hostname:
            login = parts.username and f"{unquote(parts.username)}:{unquote(parts.password or '')}"
            return Proxy(parts.hostname, parts.port or 80, login)
    raise OSError(f"{scheme.upper()}_PROXY must be like http://proxy.example.com:3128")


def authority(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _is_direct_address(host: str, no_proxy: str) -> bool:
    """True if the host is an IP address that bypasses the proxy: loopback, or in a NO_PROXY range like 10.0.0.0/8."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return False
    for entry in no_proxy.split(","):
        with suppress(ValueError):
            if address in ipaddress.ip_network(entry.strip(), strict=False):
                return True
    return address.is_loopback
