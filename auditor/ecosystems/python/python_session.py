"""Runs inside the sandbox, on Python 3.9 or later: a live interpreter, and the client that each statement starts.

The client lends the interpreter its own stdout and stderr, so a statement's output is that of an ordinary command.
"""

import __future__

import ast
import importlib
import io
import json
import linecache
import os
import signal
import socket
import struct
import sys
import threading
import traceback
import types
from contextlib import suppress
from typing import Any

ADDRESS = "\0readiness-audit-interpreter"
TIMED_OUT = 124
DIED = 70
THREAD_ERRORS: "list[BaseException]" = []
"""Kept for the end of a statement, since what is printed between two statements is lost."""


class TimedOut(BaseException):
    pass


def main() -> int:
    request = json.load(sys.stdin)
    if "earlier" in request:
        return run_alone(request)
    address = ADDRESS + "-kernel" * request["in_kernel"]
    if request["fresh"]:
        stop(address)
    if not request["source"]:
        return 0
    connection = connect(address) or start(address)
    socket.send_fds(connection, [b"."], [1, 2])
    connection.sendall(json.dumps({**request, "cwd": os.path.realpath("."), "env": dict(os.environ)}).encode() + b"\n")
    status = connection.recv(1)
    return status[0] if status else DIED


def run_alone(request: "dict[str, Any]") -> int:
    """Runs a statement in this process, after those that led up to it. The live interpreter is left as it is."""
    namespace = new_namespace()
    streams = [os.dup(1), os.dup(2)]
    silence(1, 2)
    for name, source in request["earlier"]:
        run({**request, "source": source, "name": name, "echo": False}, namespace)
    silence(1, 2)
    for stream, kept in enumerate(streams, 1):
        os.dup2(kept, stream)
    status = run(request, namespace)
    silence(1, 2)
    os._exit(status)


def new_namespace() -> "dict[str, Any]":
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    sys.argv = ["example.py"]
    sys.path.insert(0, "")
    os.environ.setdefault("MPLBACKEND", "Agg")
    threading.excepthook = lambda crash: THREAD_ERRORS.extend(filter(None, [crash.exc_value]))
    return vars(module)


def connect(address: str) -> "socket.socket | None":
    connection = socket.socket(socket.AF_UNIX)
    return None if connection.connect_ex(address) else connection


def stop(address: str) -> None:
    if connection := connect(address):
        pid, _, _ = struct.unpack("3i", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
        os.killpg(pid, signal.SIGKILL)
        with suppress(ConnectionError):
            connection.recv(1)  # Returns once the address is free.


def start(address: str) -> socket.socket:
    ready, announce = os.pipe()
    if not os.fork():
        os.setsid()
        silence(0, 1, 2)
        listener = socket.socket(socket.AF_UNIX)
        listener.bind(address)
        listener.listen()
        os.close(announce)
        serve(listener)
    os.close(announce)
    os.read(ready, 1)
    return connect(address) or sys.exit(DIED)


def serve(listener: socket.socket) -> None:
    namespace, folder, interpreter = new_namespace(), "", os.getpid()
    while True:
        with listener.accept()[0] as connection:
            for stream, lent in enumerate(socket.recv_fds(connection, 1, 2)[1], 1):
                os.dup2(lent, stream)
                os.close(lent)
            request = json.loads(connection.makefile("rb").readline())
            os.environ.update(request["env"])
            if request["cwd"] != folder:
                os.chdir(folder := request["cwd"])
            importlib.invalidate_caches()
            status = run(request, namespace)
            silence(1, 2)
            if os.getpid() != interpreter:
                os._exit(status)  # The example forked.
            connection.sendall(bytes([status]))


def run(request: "dict[str, Any]", namespace: "dict[str, Any]") -> int:
    if request["typed"]:
        sys.stdin = io.StringIO(request["typed"])
    signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, request["seconds"])
    try:
        execute(request["source"], request["name"], namespace, echo=request["echo"])
    except TimedOut:
        return TIMED_OUT
    except SystemExit as ending:
        if ending.code and not isinstance(ending.code, int):
            print(ending.code, file=sys.__stderr__)
        return 1 if ending.code else 0
    except BaseException as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_globals is globals():
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames, file=sys.__stderr__)
        return 1
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        while THREAD_ERRORS:
            if not isinstance(crash := THREAD_ERRORS.pop(), SystemExit):
                traceback.print_exception(type(crash), crash, crash.__traceback__, file=sys.__stderr__)
    return 0


def execute(source: str, name: str, namespace: "dict[str, Any]", *, echo: bool) -> None:
    linecache.cache[name] = (len(source), None, f"{source}\n".splitlines(keepends=True), name)
    if "__file__" in source:  # Only then, since libraries take its absence to mean an interactive session.
        namespace["__file__"] = os.path.realpath("example.py")
    tree = ast.parse(source, name)
    last = tree.body[-1]
    if echo and isinstance(last, ast.Expr):
        tree.body[-1] = ast.copy_location(ast.Assign([ast.Name("__value__", ast.Store())], last.value), last)
    # As at a prompt, a `__future__` import holds for all that follows.
    futures = {each.compiler_flag for each in namespace.values() if type(each) is __future__._Feature}
    code = compile(ast.fix_missing_locations(tree), name, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT | sum(futures))
    if awaiting := eval(code, namespace):
        import asyncio

        namespace.setdefault("__loop__", asyncio.new_event_loop()).run_until_complete(awaiting)
    if (value := namespace.pop("__value__", None)) is not None:
        sys.displayhook(value)


def give_up(*_: object) -> None:
    raise TimedOut


def silence(*streams: int) -> None:
    with suppress(ValueError):
        sys.stdout.flush()
        sys.stderr.flush()
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in streams:
        os.dup2(nowhere, stream)
    os.close(nowhere)


if __name__ == "__main__":
    sys.exit(main())
