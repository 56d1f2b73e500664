"""A company's HTTP proxy, on loopback. It takes every request to one loopback port."""

import base64
import select
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote, urlsplit

import pytest


class Proxy(ThreadingHTTPServer):
    def __init__(self, monkeypatch):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.port, self.requests = self.server_port, []
        self._monkeypatch = monkeypatch

    def use(self, far_port, no_proxy="", login="me:p@ss/word"):
        self.far_port, self.login = far_port, login
        url = f"http://{quote(login, safe=':')}@127.0.0.1:{self.port}" if login else f"127.0.0.1:{self.port}"
        for name, value in {"HTTP_PROXY": url, "HTTPS_PROXY": url, "NO_PROXY": no_proxy}.items():
            self._monkeypatch.setenv(name, value)
            self._monkeypatch.delenv(name.lower(), raising=False)


class _Handler(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        if self._is_admitted():
            with socket.create_connection(("127.0.0.1", self.server.far_port)) as far, suppress(OSError):
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                other = {far: self.connection, self.connection: far}
                while chunk := (ready := select.select(other, [], [])[0][0]).recv(2**16):
                    other[ready].sendall(chunk)

    def do_GET(self):
        if self._is_admitted():
            target = urlsplit(self.path)._replace(scheme="", netloc="").geturl()
            with socket.create_connection(("127.0.0.1", self.server.far_port)) as far, far.makefile("rb") as answer:
                far.sendall(f"GET {target} HTTP/1.0\r\nHost: {self.headers['Host']}\r\n\r\n".encode())
                self.wfile.write(answer.read())
            # As a careless proxy would, it serves a second request that has already arrived.
            self.connection.setblocking(False)
            self.close_connection = not self.rfile.peek()
            self.connection.setblocking(True)

    def _is_admitted(self):
        self.server.requests.append(f"{self.command} {self.path}")
        login = self.server.login
        if not login or self.headers["Proxy-Authorization"] == f"Basic {base64.b64encode(login.encode()).decode()}":
            return True
        self.send_error(407)
        return False

    def log_message(self, *_):
        pass


@pytest.fixture
def proxy(monkeypatch):
    with Proxy(monkeypatch) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
