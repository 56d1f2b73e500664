"""An HTTPS API on loopback that wants a key, and gives it back in every way that it can."""

import base64
import gzip
import json
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import quote, urlsplit

import pytest

API_KEY = "ak_live_7Qz/9fK+2mXw4Lp8Rt6Vb3Nc5Hd1"


class KeyedApi(ThreadingHTTPServer):
    def __init__(self):
        import trustme

        super().__init__(("127.0.0.1", 0), _Handler)
        authority, self._tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("api.test", "eu.api.test", "other.test").configure_cert(self._tls)
        self.certificate, self.requests = authority.cert_pem.bytes().decode(), []
        self.go_on = threading.Event()

    def finish_request(self, request, address):
        with suppress(OSError), self._tls.wrap_socket(request, server_side=True) as secured:
            super().finish_request(secured, address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(
            SimpleNamespace(path=self.path, headers=self.headers, body=body, port=self.client_address[1])
        )
        given = self.headers.get("Authorization", "")
        match urlsplit(self.path).path:
            case "/me":
                self._answer(200 if given == f"Bearer {API_KEY}" else 401, f"hello {given}\n".encode())
            case "/escaped":
                forms = [quote(given, safe=""), json.dumps(given).replace("/", "\\/")]
                self._answer(200, " ".join(forms).encode(), {"X-Seen": given}, reason=given)
            case "/encoded":
                self._answer(200, b"%s %s" % (base64.b64encode(API_KEY.encode()), API_KEY.encode().hex().encode()))
            case "/gzip":
                self._answer(200, gzip.compress(given.encode()), {"Content-Encoding": "gzip"})
            case "/unreadable":
                self._answer(200, given.encode()[::-1], {"Content-Encoding": "reversed"})
            case "/away":
                self._answer(307, b"", {"Location": f"https://other.test/me?key={quote(API_KEY)}"})
            case "/cut":
                self._answer(200, b"half\n", {"Content-Length": 10})
                self.close_connection = True
            case "/events":
                self._stream(f"data: {given}\n\n".encode())
            case path:
                if path == "/go-on":
                    self.server.go_on.set()
                self._answer(200, b"ok\n")
                self.close_connection = path == "/hang-up"

    do_POST = do_HEAD = do_GET  # noqa: N815

    def _answer(self, status, body, headers=None, reason=None):
        self.send_response(status, reason)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body * (self.command != "HEAD"))

    def _stream(self, event):
        """Sends an event byte by byte, and ends only once the client has shown that it has it."""
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for byte in event:
            self.wfile.write(b"1\r\n%c\r\n" % byte)
        self.wfile.write(b"4\r\n%s\r\n0\r\n\r\n" % (b"live" if self.server.go_on.wait(5) else b"late"))

    def log_message(self, *_):
        pass


@pytest.fixture
def keyed_api():
    with KeyedApi() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
