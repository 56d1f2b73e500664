"""The HTTP proxy through which everything leaves a local sandbox. It decides, records, and only then connects."""

import http.client
import io
import re
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from functools import partial
from http import HTTPStatus
from typing import TYPE_CHECKING, Literal, NamedTuple
from urllib.parse import urlsplit

from auditor.addresses import Connection, Resolver, is_public, resolve
from auditor.proxies import authority, proxy_for
from auditor.sandbox.contract import SandboxSpec
from auditor.sandbox.package_settings import PackageSettings, read_package_settings
from auditor.sandbox.package_sources import PackageSources, endpoint

if TYPE_CHECKING:
    from auditor.sandbox.interception import Interceptor

_MAX_HEAD_BYTES = 2**16
_CONNECT_SECONDS = 15
_LINGER_SECONDS = 30
_ANSWER_SECONDS = 60
_LOOKUPS_AT_ONCE = 16
_MAX_ANSWERS = 1000
_HOST = re.compile(r"[a-z0-9_.:-]{1,253}")
_LINE_BREAK = re.compile(r"[\r\n]+")
_TUNNEL_IS_OPEN = b"HTTP/1.1 200 Connection established\r\n\r\n"
_NOT_FORWARDED = {"host", "connection", "proxy-connection", "proxy-authorization", "keep-alive"}


def _dial(address: str, port: int) -> socket.socket:
    return socket.create_connection((address, port), timeout=_CONNECT_SECONDS)


class Outside:
    """DNS, connections and package settings on the host's side, shared by all of a back end's sandboxes."""

    def __init__(
        self,
        *,
        resolver: Resolver = resolve,
        dial: Callable[[str, int], socket.socket] = _dial,
        settings: PackageSettings | None = None,
    ) -> None:
        self.dial, self._resolver, self._given = dial, resolver, settings
        self._settings: dict[str, PackageSettings] = {}
        self._asking = threading.Lock()
        self._answers: dict[tuple[str, int], tuple[float, list[str]]] = {}
        self._turns = [threading.Lock() for _ in range(_LOOKUPS_AT_ONCE)]

    def resolve(self, host: str, port: int) -> list[str]:
        """Resolves a host, with a cache and a limit on parallel lookups, since name servers drop bursts."""
        with self._turns[hash(host) % _LOOKUPS_AT_ONCE]:
            expires, addresses = self._answers.get((host, port), (0, []))
            if expires <= time.monotonic():
                addresses = self._resolver(host, port)
                if len(self._answers) >= _MAX_ANSWERS:
                    self._answers.clear()
                self._answers[host, port] = (time.monotonic() + _ANSWER_SECONDS, addresses)
            return addresses

    def settings(self, *, online: bool, language: str = "") -> PackageSettings:
        if not online:
            return PackageSettings()
        with self._asking:
            if language not in self._settings:
                self._settings[language] = self._given or read_package_settings(language)
            return self._settings[language]


@dataclass(frozen=True)
class _Request:
    method: str
    url: str
    host: str
    port: int
    headers: Message
    rest: bytes
    """What has already arrived after the headers."""

    @property
    def is_only_a_head(self) -> bool:
        """True for a plain HTTP request with no body and no upgrade."""
        more = ("Content-Length", "Transfer-Encoding", "Upgrade")
        return self.method != "CONNECT" and not any(name in self.headers for name in more)

    def forwarded(self, *, to_proxy: bool) -> bytes:
        """Returns the request to send on.

        It asks to close the connection, since the next request may be for another host.
        """
        parts = urlsplit(self.url)
        origin = f"http://{authority(self.host, self.port)}" if to_proxy else ""
        kept = [(name, value) for name, value in self.headers.items() if name.lower() not in _NOT_FORWARDED]
        lines = [
            f"{self.method} {origin}{parts.path or '/'}{'?' * bool(parts.query)}{parts.query} HTTP/1.1",
            f"Host: {parts.netloc.rpartition('@')[2]}",
            f"Connection: {'Upgrade' if 'Upgrade' in self.headers else 'close'}",
            *(f"{name}: {_LINE_BREAK.sub(' ', value)}" for name, value in kept),
        ]
        return "\r\n".join([*lines, "", ""]).encode("latin-1")


class _Route(NamedTuple):
    server: socket.socket
    to_proxy: bool = False
    """Whether `server` is the host's proxy itself, and no tunnel through it."""


class _RefusedError(Exception):
    pass


class EgressProxy:
    def __init__(
        self, spec: SandboxSpec, sources: PackageSources, outside: Outside, interceptor: "Interceptor | None" = None
    ) -> None:
        self._spec, self._sources, self._outside, self._interceptor = spec, sources, outside, interceptor

    def serve(self, client: socket.socket) -> None:
        try:
            request = _read_request(client)
        except (ValueError, http.client.HTTPException):
            _answer(client, HTTPStatus.BAD_REQUEST, "This is the sandbox's HTTP proxy.")
            return
        if request.host in self._sources.relayed:
            self._relay(client, request)
        elif interceptor := self._interceptor_of(request):
            self._intercept(client, request, interceptor)
        elif route := self._connect(client, request):
            with route.server as server:
                server.settimeout(None)
                if request.method == "CONNECT":
                    client.sendall(_TUNNEL_IS_OPEN)
                else:
                    server.sendall(request.forwarded(to_proxy=route.to_proxy))
                # The proxy would take any further bytes as another request, which we have not checked.
                if route.to_proxy:
                    _pour(server, client)
                else:
                    server.sendall(request.rest)
                    _splice(client, server)

    def _interceptor_of(self, request: _Request) -> "Interceptor | None":
        """Returns the interceptor for a tunnel to a host and port that a secret is bound to. Never for plain HTTP."""
        is_bound = self._interceptor and (request.host, request.port) in self._interceptor.endpoints
        return self._interceptor if is_bound and request.method == "CONNECT" else None

    def _intercept(self, client: socket.socket, request: _Request, interceptor: "Interceptor") -> None:
        is_source = self._is_source(request)

        def report(problem: str) -> None:
            self._record(request.host, request.port, "failed" if problem else "connected", problem, is_source)

        def reconnect() -> socket.socket:
            try:
                return self._open(request, is_source).server
            except _RefusedError as refusal:
                raise OSError(str(refusal)) from None

        if route := self._connect(client, request):
            with route.server as server:
                client.sendall(_TUNNEL_IS_OPEN)
                interceptor.carry(client, server, (request.host, request.port), reconnect=reconnect, report=report)

    def _is_source(self, request: _Request) -> bool:
        return self._spec.network != "none" and self._sources.includes(request.host, request.port)

    def _connect(self, client: socket.socket, request: _Request) -> _Route | None:
        is_source = self._is_source(request)
        try:
            route = self._open(request, is_source)
        except _RefusedError as refusal:
            self._turn_away(client, request.host, request.port, "refused", str(refusal), is_source)
        except (OSError, UnicodeError) as error:
            self._turn_away(client, request.host, request.port, "failed", str(error), is_source)
        else:
            self._record(request.host, request.port, "connected", "", is_source)
            return route
        return None

    def _open(self, request: _Request, is_source: bool) -> _Route:
        if interceptor := self._interceptor_of(request):
            return _Route(interceptor.secure(self._route(request, is_source, is_trusted=True).server, request.host))
        return self._route(request, is_source, is_trusted=is_source or self._is_listed(request.host))

    def _route(self, request: _Request, is_source: bool, *, is_trusted: bool) -> _Route:
        """Connects if the host is allowed. A name that is not is never looked up, since a lookup can leak data."""
        if self._spec.network == "none":
            raise _RefusedError('the network is "none"')
        if self._spec.network == "packages" and not is_trusted:
            raise _RefusedError("it is neither a package source nor an allowed host")
        proxy = proxy_for(request.url)
        if proxy is None:
            return _Route(_dial_any(self._outside.dial, self._checked_addresses(request, is_source), request.port))
        # The proxy may find another address for a name than we did, so it is given only names that the user chose.
        tunnel = partial(proxy.tunnel, seconds=_CONNECT_SECONDS)
        try:
            addresses = self._checked_addresses(request, is_source)
        except OSError:
            if not is_trusted:
                raise OSError(
                    "its address cannot be checked here, and only a host that an audit lists is left to the proxy"
                ) from None
        if not is_trusted:
            return _Route(_dial_any(tunnel, addresses, request.port))
        # Many proxies open tunnels to port 443 alone. But outside one, an error page could quote the proxy's login.
        if request.is_only_a_head and not proxy.login:
            return _Route(proxy.connect(_CONNECT_SECONDS), to_proxy=True)
        return _Route(tunnel(request.host, request.port))

    def _checked_addresses(self, request: _Request, is_source: bool) -> list[str]:
        addresses = self._outside.resolve(request.host, request.port)
        if not is_source and not all(map(is_public, addresses)):
            raise _RefusedError("its address is not public")
        return addresses

    def _is_listed(self, host: str) -> bool:
        patterns = (pattern.lower() for pattern in self._spec.allowed_hosts)
        return any(host.endswith(pattern[1:]) if pattern.startswith("*.") else host == pattern for pattern in patterns)

    def _relay(self, client: socket.socket, request: _Request) -> None:
        from auditor.sandbox.relay import is_package_request, relay

        source = self._sources.relayed[request.host]
        host, port = endpoint(source.url)
        if not is_package_request(source, request.method, urlsplit(request.url).path):
            self._turn_away(client, host, port, "refused", "a package source serves only downloads", True)
            return
        answered = threading.Event()

        def on_answer() -> None:
            answered.set()
            self._record(host, port, "connected", "", True)

        try:
            relay(client, self._sources, request.method, request.url, request.headers, on_answer)
        except ConnectionError as error:
            if not answered.is_set():
                self._turn_away(client, host, port, "failed", str(error), True)

    def _turn_away(
        self,
        client: socket.socket,
        host: str,
        port: int,
        outcome: Literal["refused", "failed"],
        reason: str,
        is_source: bool,
    ) -> None:
        self._record(host, port, outcome, reason, is_source)
        if outcome == "refused":
            _answer(client, HTTPStatus.FORBIDDEN, f"The sandbox refused {host}: {reason}.")
        else:
            _answer(client, HTTPStatus.BAD_GATEWAY, f"The sandbox could not reach {host}: {reason}.")

    def _record(
        self, host: str, port: int, outcome: Literal["connected", "refused", "failed"], reason: str, is_source: bool
    ) -> None:
        self._spec.on_connection(
            Connection(host=host, port=port, outcome=outcome, package_source=is_source, reason=reason)
        )


def _dial_any(dial: Callable[[str, int], socket.socket], addresses: list[str], port: int) -> socket.socket:
    if not addresses:
        raise OSError("it has no address")
    for address in addresses[:-1]:
        with suppress(OSError):
            return dial(address, port)
    return dial(addresses[-1], port)


def _read_request(client: socket.socket) -> _Request:
    received = b""
    while b"\r\n\r\n" not in received:
        if len(received) > _MAX_HEAD_BYTES or not (more := client.recv(_MAX_HEAD_BYTES)):
            raise ValueError("no request")
        received += more
    head, _, rest = received.partition(b"\r\n\r\n")
    first_line, _, fields = head.partition(b"\r\n")
    method, target, _ = first_line.decode("ascii").split()
    url = f"https://{target}" if method == "CONNECT" else target
    host, port = endpoint(url)
    if not _HOST.fullmatch(host) or not (method == "CONNECT" or url.lower().startswith("http://")):
        raise ValueError("no host")
    return _Request(method, url, host, port, http.client.parse_headers(io.BytesIO(fields)), rest)


def _answer(client: socket.socket, status: HTTPStatus, text: str) -> None:
    body = f"{text}\n".encode()
    head = f"HTTP/1.1 {status.value} {status.phrase}\r\nContent-Length: {len(body)}\r\nConnection: close\r\n\r\n"
    client.sendall(head.encode() + body)


def _splice(client: socket.socket, server: socket.socket) -> None:
    downward = threading.Thread(target=_pour, args=(server, client), daemon=True)
    downward.start()
    _pour(client, server)
    downward.join(_LINGER_SECONDS)
    with suppress(OSError):
        server.shutdown(socket.SHUT_RDWR)
    downward.join()


def _pour(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while chunk := source.recv(2**17):
            sink.sendall(chunk)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)
