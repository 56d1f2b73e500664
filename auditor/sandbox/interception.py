"""Ends the sandbox's TLS to the hosts that secrets are bound to, and carries each request on over TLS of our own."""

import socket
import ssl
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain

import h11
import httpx
import trustme

from auditor.credentials import BoundSecret
from auditor.errors import UsageError
from auditor.proxies import authority
from auditor.sandbox.key_swap import KeySwap

_HANDSHAKE_SECONDS = 15
_SILENCE_SECONDS = 600
_MAX_FILLED_BODY_BYTES = 2**20
_READABLE_ENCODINGS = {"", "identity", "gzip", "deflate"}
_FRAMING = (b"content-length", b"transfer-encoding")


class _NotCarriedError(Exception):
    """A request or its answer could not be carried. The message quotes neither, since they may hold a key."""


class Interceptor:
    def __init__(self, secrets: Sequence[BoundSecret], trusted: str) -> None:
        """`trusted` has the certificates that this machine trusts, besides the system's."""
        self._secrets = secrets
        self.endpoints = {endpoint for secret in secrets for endpoint in secret.endpoints}
        # The authority's key signs this one certificate, and is then dropped.
        issuer = trustme.CA(organization_name="readiness-audit", organization_unit_name="sandbox", path_length=0)
        self.certificate = issuer.cert_pem.bytes().decode()
        self._inward = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            issuer.issue_cert(*{host for host, _ in self.endpoints}).configure_cert(self._inward)
        except UnicodeError as error:
            raise UsageError(f"runtime.secrets: no certificate can name that host: {error}") from None
        self._outward = ssl.create_default_context()
        if trusted:
            self._outward.load_verify_locations(cadata=trusted)
        for context in (self._inward, self._outward):
            context.set_alpn_protocols(["http/1.1"])

    def secure(self, server: socket.socket, host: str) -> socket.socket:
        """Starts TLS with the real host. Raises OSError unless its certificate holds."""
        try:
            return self._outward.wrap_socket(server, server_hostname=host)
        except ssl.SSLCertVerificationError as error:
            raise OSError(f"its certificate was not accepted: {error.verify_message.rstrip('.')}") from None

    def carry(
        self,
        client: socket.socket,
        server: socket.socket,
        endpoint: tuple[str, int],
        *,
        reconnect: Callable[[], socket.socket],
        report: Callable[[str], None],
    ) -> None:
        """Serves a tunnel to its end. `report` gets "" for each request, and the reason if the tunnel is given up.

        It is then dropped with no answer, since `curl` would exit 0 on any.
        """
        client.settimeout(_HANDSHAKE_SECONDS)
        try:
            client = self._inward.wrap_socket(client, server_side=True)
        except OSError:
            report("the client did not accept the sandbox's certificate")
            return
        near, far = _Peer(client, h11.Connection(h11.SERVER)), _Peer(server, h11.Connection(h11.CLIENT))
        swap = KeySwap(self._secrets, endpoint)
        try:
            while request := _next_request(near, endpoint):
                report("")
                if not far.is_ready():
                    far.socket.close()
                    far = _Peer(reconnect(), h11.Connection(h11.CLIENT))
                _pass_request(request, near, far, swap)
                _pass_answer(request, near, far, swap)
        except _NotCarriedError as error:
            report(str(error))
        except (OSError, h11.ProtocolError, httpx.DecodingError):
            if not near.has_left:
                report("the exchange broke off, or was not HTTP/1.1")
        finally:
            far.socket.close()
            client.close()


class _Peer:
    """One side's socket, and the state of HTTP on it."""

    def __init__(self, connection: socket.socket, http: h11.Connection) -> None:
        self.socket, self.http = connection, http
        self.has_left = False
        connection.settimeout(_SILENCE_SECONDS)

    def receive(self) -> object:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(self.socket.recv(2**16))
        return event

    def body(self) -> Iterator[bytes]:
        while isinstance(event := self.receive(), h11.Data):
            yield bytes(event.data)

    def send(self, event: h11.Event) -> None:
        try:
            self.socket.sendall(self.http.send(event) or b"")
        except OSError:
            self.has_left = True
            raise

    def send_message(self, head: h11.Event, body: Iterable[bytes]) -> None:
        self.send(head)
        for chunk in filter(None, body):
            self.send(h11.Data(data=chunk))
        self.send(h11.EndOfMessage())

    def start_next_cycle(self) -> bool:
        """True if the connection may carry a further request."""
        if self.http.our_state is self.http.their_state is h11.DONE:
            self.http.start_next_cycle()
        return self.http.our_state is self.http.their_state is h11.IDLE

    def is_ready(self) -> bool:
        """Like `start_next_cycle`, but also notices that a server has closed the connection while it was idle."""
        self.socket.setblocking(False)
        try:
            self.socket.recv(1)
        except OSError as error:
            return isinstance(error, ssl.SSLWantReadError) and self.start_next_cycle()
        finally:
            self.socket.settimeout(_SILENCE_SECONDS)
        return False


def _next_request(near: _Peer, endpoint: tuple[str, int]) -> h11.Request | None:
    request = None
    with suppress(OSError):
        request = near.start_next_cycle() and near.receive()
    if not isinstance(request, h11.Request):
        return None
    headers, own = dict(request.headers), authority(*endpoint).encode()
    if b"upgrade" in headers or request.http_version > b"1.1":
        raise _NotCarriedError("WebSockets and HTTP/2 are not carried")
    if all(name in headers for name in _FRAMING):
        raise _NotCarriedError("the request gives its length in two ways")
    # A server that many sites share would hand the key to the one that is named.
    if headers.get(b"host", b"").lower() not in (own, own.rpartition(b":")[0]) or not request.target.startswith(b"/"):
        raise _NotCarriedError("the request names another host than its connection")
    return request


def _pass_request(request: h11.Request, near: _Peer, far: _Peer, swap: KeySwap) -> None:
    if near.http.they_are_waiting_for_100_continue:
        near.send(h11.InformationalResponse(status_code=100, headers=[]))
    start, rest = bytearray(), near.body()
    while len(start) <= _MAX_FILLED_BODY_BYTES and (chunk := next(rest, None)) is not None:
        start += chunk
    body, replaced = bytes(start), [b"accept-encoding", b"expect"]
    added = [(b"Accept-Encoding", b"identity")]
    if 0 < len(body) <= _MAX_FILLED_BODY_BYTES:
        body = swap.fill_body(body)
        replaced += _FRAMING
        added.append((b"Content-Length", b"%d" % len(body)))
    kept = [
        (name, swap.fill_header(text)) for name, text in request.headers.raw_items() if name.lower() not in replaced
    ]
    head = h11.Request(method=request.method, target=swap.fill_target(request.target), headers=kept + added)
    far.send_message(head, chain([body], rest))


def _pass_answer(request: h11.Request, near: _Peer, far: _Peer, swap: KeySwap) -> None:
    while isinstance(answer := far.receive(), h11.InformationalResponse):
        pass
    if not isinstance(answer, h11.Response):
        raise _NotCarriedError("the host gave no answer")
    headers, body = answer.headers.raw_items(), far.body()
    if request.method != b"HEAD":
        decoded = httpx.Response(answer.status_code, headers=headers, content=body)
        encodings = decoded.headers.get_list("Content-Encoding", split_commas=True)
        if not _READABLE_ENCODINGS.issuperset(map(str.lower, encodings)):
            raise _NotCarriedError("the answer is compressed in a way that cannot be searched for the key")
        # The length may change, so h11 is left to send chunks.
        headers = [(name, text) for name, text in headers if name.lower() not in (*_FRAMING, b"content-encoding")]
        body = decoded.iter_bytes()
    headers = [(swap.hide(name), swap.hide(text)) for name, text in headers]
    head = h11.Response(status_code=answer.status_code, reason=swap.hide(answer.reason), headers=headers)
    near.send_message(head, swap.hide_in_stream(body))
