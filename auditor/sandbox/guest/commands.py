"""Runs Bash text, and reaps whatever it leaves behind."""

from __future__ import annotations

import os
import select
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from auditor.sandbox.guest.capture import Capture, describe
from auditor.sandbox.guest.processes import adopt_orphans, file_in_memory, kill_tree
from auditor.sandbox.guest.watch import Watch

KEPT_BYTES = 2**17
_REPOSITORY = "/workspace/repo"
# The text comes by descriptor: arguments are limited in size, and `pkill -f` would match them and kill its own shell.
_LOADER = 'IFS= read -r -d "" -u 3 __text; exec 3<&-; eval "$__text"'


class Shells:
    def __init__(self, bash: str, env: dict[str, str], watch: Watch) -> None:
        self._bash, self._env, self._watch = bash, env, watch
        self._waiting: dict[int, int] = {}
        self._spawned = threading.Condition()

    def run(self, text: bytes, stdin: bytes, env: dict[str, str], timeout: float) -> tuple[dict[str, Any], bytes]:
        started = time.monotonic()
        (out, out_end), (err, err_end) = os.pipe(), os.pipe()
        given = [_in_memory(stdin) if stdin else os.open(os.devnull, os.O_RDONLY), out_end, err_end, _in_memory(text)]
        pid, ended = self.spawn(["--noprofile", "--norc", "-c", _LOADER], given, env)
        streams = {out: Capture(KEPT_BYTES), err: Capture(KEPT_BYTES)}
        pipes = _Pipes(streams)
        timed_out = not pipes.read_until(ended, started + timeout)
        if timed_out:
            kill_tree(pid)
        exit_code = os.read(ended, 1)[0]
        os.close(ended)
        pipes.read_what_is_there()
        sizes, body = describe(list(streams.values()))
        pipes.discard_the_rest()
        last_words = b"".join((stream.head + stream.tail)[-4096:] for stream in streams.values())
        limit = self._watch.stopped_since(started) or (self._watch.explain_failure(last_words) if exit_code else "")
        return {"exit_code": None if timed_out else exit_code, "limit": limit, "sizes": sizes}, body

    def spawn(self, arguments: list[str], descriptors: list[int], env: dict[str, str]) -> tuple[int, int]:
        """Starts Bash and takes over the descriptors. Returns its pid, and a pipe that will yield its exit code."""
        ended, ended_end = os.pipe()
        with self._spawned:
            pid = _fork()
            if not pid:
                self._become_bash(arguments, descriptors, {**self._env, **env})
            self._waiting[pid] = ended_end
            self._spawned.notify()
        for descriptor in set(descriptors):
            os.close(descriptor)
        return pid, ended

    def reap(self) -> None:
        while True:
            try:
                pid, status = os.wait()
            except ChildProcessError:
                with self._spawned:
                    self._spawned.wait_for(lambda: self._waiting)
                continue
            with self._spawned:
                ended = self._waiting.pop(pid, None)
            if ended is not None:
                code = 128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
                os.write(ended, bytes([code]))
                os.close(ended)

    def _become_bash(self, arguments: list[str], descriptors: list[int], env: dict[str, str]) -> None:
        try:
            os.setsid()
            adopt_orphans()
            for number, descriptor in enumerate(descriptors):
                os.dup2(descriptor, number)
            for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
                signal.signal(ignored_by_python, signal.SIG_DFL)
            with suppress(OSError):  # A reader may have removed it, and still needs a shell.
                os.makedirs(_REPOSITORY, exist_ok=True)  # noqa: PTH103
                os.chdir(_REPOSITORY)
            os.execve(self._bash, ["bash", *arguments], env)
        except (OSError, ValueError) as error:
            os.write(2, f"bash: {error}\n".encode())
        finally:
            os._exit(126)


class _Pipes:
    def __init__(self, streams: dict[int, Capture]) -> None:
        self._open = dict(streams)
        self._poll = select.poll()
        for pipe in streams:
            self._poll.register(pipe, select.POLLIN)

    def read_until(self, ended: int, deadline: float) -> bool:
        self._poll.register(ended, select.POLLIN)
        has_ended = False
        while not has_ended and (seconds := deadline - time.monotonic()) > 0:
            has_ended = ended in self._read(seconds)
        self._poll.unregister(ended)
        return has_ended

    def read_what_is_there(self) -> None:
        self._read(0)

    def discard_the_rest(self) -> None:
        """Keeps draining the pipes, so that what the command left running neither blocks nor gets SIGPIPE."""
        self._open = {pipe: Capture(1) for pipe in self._open}
        self._read(0)
        if self._open:
            in_background(self._read_to_the_end)

    def _read_to_the_end(self) -> None:
        while self._open:
            self._read(60)

    def _read(self, seconds: float) -> list[int]:
        ready = [descriptor for descriptor, _ in self._poll.poll(seconds * 1000)]
        for pipe in ready:
            if pipe in self._open and not self._open[pipe].read(pipe):
                self._poll.unregister(pipe)
                del self._open[pipe]
                os.close(pipe)
        return ready


def in_background(work: Callable[..., object], *arguments: Any) -> None:
    """Starts a thread, retrying while a fork bomb holds every task, until the watch ends it."""
    while True:
        try:
            return threading.Thread(target=work, args=arguments, daemon=True).start()
        except RuntimeError:
            time.sleep(0.05)


def _fork() -> int:
    while True:
        try:
            return os.fork()
        except BlockingIOError:
            time.sleep(0.05)


def _in_memory(data: bytes) -> int:
    descriptor = file_in_memory()
    with os.fdopen(descriptor, "wb", closefd=False) as file:
        file.write(data)
    os.lseek(descriptor, 0, os.SEEK_SET)
    return descriptor
