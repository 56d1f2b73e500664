"""A sandbox's first process. It serves the controller over standard input and output, the only way in or out.

When it exits, the kernel ends everything else in the sandbox. It exits when its input ends or its lifetime is over.
On a hosted machine it is the child of the keeper, which then does the ending.
"""

from __future__ import annotations

import fcntl
import itertools
import os
import re
import resource
import signal
import socket
import struct
import sys
import termios
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from auditor.sandbox.guest import files, home
from auditor.sandbox.guest.checkpoints import Checkpoints
from auditor.sandbox.guest.commands import Shells, in_background
from auditor.sandbox.guest.processes import descendants, kill_tree, seal
from auditor.sandbox.guest.service_processes import ServiceProcesses, greet
from auditor.sandbox.guest.watch import Watch
from auditor.sandbox.guest.wire import CHUNK_BYTES, MAX_TUNNELS, Tunnel, pack, unpack

PROXY_PORT = 29_128
"""The egress proxy's port: below the ephemeral range, and not one that tutorials pick."""
_ANY_LENGTH = 2**32
_VERSION = re.compile(r"\d+(?:\.\d+)+")
_SECONDS_TO_LINGER = 0.06
"""A background job's keeper outlasts the job by a moment."""


class Supervisor:
    def __init__(self, setup: dict[str, Any], certificates: bytes) -> None:
        self._sending = threading.Lock()
        self._tunnels: dict[int, Tunnel] = {}
        self._free_tunnels = threading.Semaphore(MAX_TUNNELS)
        self._tunnel_numbers = itertools.count(1)
        self._needs = setup["needs"]
        self._env = {**home.set_up_home(certificates, self._needs), **({} if setup["hosted"] else _proxy_variables())}
        if not self._env["SHELL"]:
            sys.exit("bash is not installed")
        home.provide(setup["provided"], self._env["PATH"])
        watch = Watch(memory_bytes=setup["memory_bytes"], processes=setup["processes"])
        self._shells = Shells(self._env["SHELL"], self._env, watch)
        self._services = ServiceProcesses(self._shells)
        self._checkpoints = Checkpoints(setup["checkpoint_bytes"])
        in_background(_exit_after, watch.patrol, setup["lifetime_seconds"])
        in_background(_exit_after, self._shells.reap)
        if not setup["hosted"]:
            in_background(self._accept, socket.create_server(("127.0.0.1", PROXY_PORT), backlog=1024))

    def serve(self) -> None:
        while True:
            header, body = unpack(sys.stdin.buffer.read, _ANY_LENGTH)
            if "tunnel" not in header:
                in_background(self._answer, header, body)
            elif tunnel := self._tunnels.get(header["tunnel"]):
                tunnel.deliver(header["kind"], body)

    def _answer(self, request: dict[str, Any], body: bytes) -> None:
        try:
            reply, data = getattr(self, "_on_" + request["kind"])(request, body)
        except Exception as error:
            reply, data = {"error": repr(error)}, b""
        self._send(pack({**reply, "request": request["request"]}, data))

    def _on_facts(self, request: dict[str, Any], body: bytes) -> tuple[dict[str, Any], bytes]:
        tools = home.tools(self._env["PATH"], self._needs)
        for needs in self._needs:
            if needs["version_command"] and needs["runtime"] in tools:
                ended, said = self._shells.run(needs["version_command"].encode(), b"", {}, 10)
                tools[needs["runtime"]] = "".join(_VERSION.findall(said.decode(errors="replace"))[:1])[:20]
                if ended["exit_code"]:  # Its libraries may lie outside what the sandbox is shown.
                    tools = {name: version for name, version in tools.items() if name not in needs["tools"]}
        return {"tools": tools}, b""

    def _on_run(self, request: dict[str, Any], body: bytes) -> tuple[dict[str, Any], bytes]:
        text, _, stdin = body.partition(b"\0")
        return self._shells.run(text, stdin, request["env"], request["timeout"])

    def _on_read(self, request: dict[str, Any], body: bytes) -> tuple[dict[str, Any], bytes]:
        try:
            return {}, files.read(request["path"], request["limit"])
        except (OSError, ValueError) as error:
            return files.problem(error, "unreadable"), b""

    def _on_write(self, request: dict[str, Any], body: bytes) -> tuple[dict[str, Any], bytes]:
        try:
            files.write(request["path"], body)
        except (OSError, ValueError) as error:
            return files.problem(error, "read_only"), b""
        return {}, b""

    def _on_checkpoint(self, request: dict[str, Any], body: bytes) -> tuple[dict[str, Any], bytes]:
        return {"number": self._checkpoints.save()}, b""

    def _on_restore(self, request: dict[str, Any], body: bytes) -> tuple[dict[str, Any], bytes]:
        return {"answer": self._checkpoints.restore(request["number"])}, b""

    def _on_forget_after(self, request: dict[str, Any], body: bytes) -> tuple[dict[str, Any], bytes]:
        self._checkpoints.forget_after(request["number"])
        return {"answer": True}, b""

    def _on_has_processes(self, request: dict[str, Any], body: bytes) -> tuple[dict[str, Any], bytes]:
        if descendants() - self._services.pids():
            time.sleep(_SECONDS_TO_LINGER)
        return {"answer": bool(descendants() - self._services.pids())}, b""

    def _on_start_service(self, request: dict[str, Any], body: bytes) -> tuple[dict[str, Any], bytes]:
        self._services.start(request["port"], body.decode(), request["env"], has_folder=request["has_folder"])
        return {}, b""

    def _on_service_state(self, request: dict[str, Any], body: bytes) -> tuple[dict[str, Any], bytes]:
        return self._services.state(request["port"]), b""

    def _on_greet(self, request: dict[str, Any], body: bytes) -> tuple[dict[str, Any], bytes]:
        reply = greet(request["port"], body)
        return {"listens": reply is not None}, reply or b""

    def _on_count_connections(self, request: dict[str, Any], body: bytes) -> tuple[dict[str, Any], bytes]:
        return {"connections": self._services.connections()}, b""

    def _on_listen(self, request: dict[str, Any], body: bytes) -> tuple[dict[str, Any], bytes]:
        listener = socket.create_server(("127.0.0.1", 0))
        in_background(self._accept, listener, request["service"])
        return {"port": listener.getsockname()[1]}, b""

    def _on_interact(self, request: dict[str, Any], body: bytes) -> tuple[dict[str, Any], bytes]:
        screen, terminal = os.openpty()
        fcntl.ioctl(screen, termios.TIOCSWINSZ, struct.pack("4H", request["rows"], request["columns"], 0, 0))
        # Opening the terminal anew makes it the session's own, so that Ctrl-C and job control work.
        text = f"exec <>{os.ttyname(terminal)}; {body.decode()}"
        pid, ended = self._shells.spawn(["--norc", "-c", text], [terminal] * 3, request["env"])
        near, far = socket.socketpair()
        in_background(self._carry, self._announce(0, far), 0)
        in_background(_type, near, os.dup(screen), pid)
        with suppress(OSError):  # A terminal's end shows as an error.
            while chunk := os.read(screen, CHUNK_BYTES):
                near.sendall(chunk)
        near.shutdown(socket.SHUT_WR)
        exit_code = os.read(ended, 1)[0]
        for descriptor in (screen, ended):
            os.close(descriptor)
        return {"exit_code": exit_code}, b""

    def _accept(self, listener: socket.socket, service: str = "") -> None:
        while True:
            self._free_tunnels.acquire()
            connection, _ = listener.accept()
            self._services.own_connections += 1
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            number = next(self._tunnel_numbers)
            in_background(self._carry, self._announce(number, connection, service), number)

    def _announce(self, number: int, connection: socket.socket, service: str = "") -> Tunnel:
        self._tunnels[number] = tunnel = Tunnel(number, connection, self._send)
        self._send(pack({"kind": "open", "tunnel": number, "service": service}))
        return tunnel

    def _carry(self, tunnel: Tunnel, number: int) -> None:
        try:
            tunnel.carry()
        finally:
            del self._tunnels[number]
            if number:
                self._free_tunnels.release()

    def _send(self, message: bytes) -> None:
        with self._sending:
            sys.stdout.buffer.write(message)
            sys.stdout.buffer.flush()


def main() -> None:
    setup, certificates = unpack(sys.stdin.buffer.read, _ANY_LENGTH)
    if os.getpid() != 1 and not setup["hosted"]:  # The watch may signal every process that it can see.
        sys.exit("the supervisor must be the first process of its own namespace")
    if setup["user"]:
        _confine(setup["user"], setup["max_tasks"], setup["cpus"])
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    seal()
    os.umask(0o022)
    # The first process receives only the signals that it handles, so with no handler no command can end it.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    _exit_after(Supervisor(setup, certificates).serve)


def _confine(user: int, max_tasks: int, cpus: int) -> None:
    if os.getuid() == 0:
        os.setgroups([])
        os.setgid(user)
        os.setuid(user)
    with suppress(ValueError):  # The host's own limit is lower still.
        resource.setrlimit(resource.RLIMIT_NPROC, (max_tasks, max_tasks))
    # Sandboxes choose their processors by chance, so that parallel runs spread over a large machine.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0), key=lambda _: os.urandom(4))[:cpus])


def _exit_after(work: Callable[..., object], *arguments: Any) -> None:
    try:
        work(*arguments)
        print("its lifetime is over", file=sys.stderr, flush=True)
    except Exception as error:
        print(repr(error), file=sys.stderr, flush=True)
    finally:
        os._exit(0)


def _type(keyboard: socket.socket, screen: int, shell: int) -> None:
    with keyboard, os.fdopen(screen, "wb", buffering=0) as terminal, suppress(OSError):
        while keys := keyboard.recv(1024):
            terminal.write(keys)
        kill_tree(shell)


def _proxy_variables() -> dict[str, str]:
    proxy, local = f"http://127.0.0.1:{PROXY_PORT}", "localhost,127.0.0.1,::1,0.0.0.0,sandbox"
    variables = {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": local}
    return {**variables, **{name.upper(): value for name, value in variables.items()}, "NODE_USE_ENV_PROXY": "1"}
