"""The sandbox that every back end opens: a supervisor inside, the egress proxy outside, and one link between them."""

import os
import queue
import select
import socket
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from auditor.config.service_spec import ServiceSpec
from auditor.ecosystems import ECOSYSTEMS, ecosystems_in_sandbox
from auditor.errors import FileError, FileProblem, SandboxError
from auditor.sandbox.contract import (
    MAX_FILE_BYTES,
    CommandResult,
    Limit,
    SandboxFacts,
    SandboxSpec,
    Service,
    ServiceFacts,
    split_output,
)
from auditor.sandbox.egress_proxy import EgressProxy, Outside
from auditor.sandbox.guest.home import HOME
from auditor.sandbox.guest.wire import CHUNK_BYTES, pack
from auditor.sandbox.limits import Limits
from auditor.sandbox.link import Link, Transport
from auditor.sandbox.package_settings import PackageSettings
from auditor.sandbox.package_sources import PackageSources
from auditor.sandbox.service_runner import Containers, ServiceRunner
from auditor.sandbox.shipping import guest_program

SUPERVISOR_ARGUMENTS = ["-I", "-S", "-c", "import sys; exec(eval(sys.stdin.buffer.readline()))"]
_MODULES = (
    *("wire", "capture", "processes", "watch", "commands", "files", "home"),
    *("trees", "contents", "ports", "checkpoints", "service_processes", "supervisor"),
)
_GRACE_SECONDS = 30
_COPYING_SECONDS = 300
_TERMINAL_TUNNEL = 0

Reply = TypeVar("Reply", bound=BaseModel)


class _Facts(BaseModel):
    tools: dict[str, str]


class _Ended(BaseModel):
    exit_code: int | None
    limit: Limit = ""
    sizes: list[tuple[int, int, int]] = []


class _Listening(BaseModel):
    port: int


class _Saved(BaseModel):
    number: int | None


class _YesOrNo(BaseModel):
    answer: bool


class _Transferred(BaseModel):
    problem: FileProblem | None = None
    detail: str = ""


class SupervisedSandbox:
    def __init__(
        self,
        start: Callable[[], Transport],
        spec: SandboxSpec,
        *,
        backend: str,
        image: str | None,
        limits: Limits,
        outside: Outside | None,
        user: int | None = None,
        containers: Containers | None = None,
    ) -> None:
        """Starts the supervisor.

        `user` is given where no engine confines it; it then takes that user and limits itself. With no `outside` there
        is no egress proxy: the sandbox is a hosted machine, with a network of its own. With no `containers`, services
        run inside.
        """
        self._proxy: EgressProxy | None = None
        self._terminals: queue.SimpleQueue[socket.socket] = queue.SimpleQueue()
        self._services: dict[str, Service] = {}
        self._env: dict[str, str] = {}
        ecosystems = ecosystems_in_sandbox(spec.language)
        is_online = spec.network != "none"
        settings = outside.settings(online=is_online, language=spec.language) if outside else PackageSettings()
        spec.on_credentials(settings.credentials)
        interceptor, certificates = None, settings.certificates
        if spec.bound_secrets:
            from auditor.sandbox.interception import Interceptor

            interceptor = Interceptor(spec.bound_secrets, settings.certificates)
            certificates += interceptor.certificate
        setup = {
            "hosted": not outside,
            "user": user,
            "max_tasks": limits.max_tasks,
            "cpus": limits.cpus,
            "memory_bytes": limits.memory_bytes,
            "checkpoint_bytes": limits.checkpoint_bytes,
            "processes": limits.processes,
            "lifetime_seconds": spec.lifetime_seconds,
            "needs": [
                each.needs._asdict() | {"runtime": each.runtime, "variables": dict(each.needs.variables)}
                for each in ecosystems
            ],
            "provided": {} if spec.network == "none" else _scripts_of_tools(),
        }
        greeting = f"{guest_program(*_MODULES)!a}\n".encode() + pack(setup, certificates.encode())
        self._link = Link(start(), greeting, self._serve)
        self._runner = ServiceRunner(partial(self._link.ask, patience=_GRACE_SECONDS), self._env, backend, containers)
        try:
            tools = self._ask(_Facts, {"kind": "facts"})[0].tools
            self.facts = SandboxFacts(backend=backend, image=image, tools=tools, logs_hosts=bool(outside))
            if outside and is_online:
                settings = settings.completed_by(self, spec.language)
            sources = PackageSources(settings)
            for path, text in sources.files.items():
                self.write(f"{HOME}/{path}", text.encode())
            self._env.update({**sources.variables, **spec.env})
            self._proxy = EgressProxy(spec, sources, outside, interceptor) if outside else None
        except BaseException:
            self.close()
            raise

    def run(
        self, command: str, *, timeout: float, env: Mapping[str, str] | None = None, stdin: bytes = b""
    ) -> CommandResult:
        request = {"kind": "run", "timeout": timeout, "env": {**self._env, **(env or {})}}
        text = command.replace("\0", "").encode(errors="replace")  # Bash drops NULs too.
        ended, data = self._ask(_Ended, request, text + b"\0" + stdin, patience=timeout + _GRACE_SECONDS)
        stdout, stderr = split_output(ended.sizes, data)
        return CommandResult(
            exit_code=ended.exit_code,
            stdout=stdout,
            stderr=stderr,
            timed_out=ended.exit_code is None,
            limit=ended.limit,
        )

    def read(self, path: str, *, limit: int = MAX_FILE_BYTES) -> bytes:
        return self._transfer({"kind": "read", "path": path, "limit": min(limit, MAX_FILE_BYTES)})

    def write(self, path: str, data: bytes) -> None:
        if len(data) > MAX_FILE_BYTES:
            raise FileError(path, "too_large", f"Larger than the limit of {MAX_FILE_BYTES:,} bytes")
        self._transfer({"kind": "write", "path": path}, data)

    def start_service(self, service: ServiceSpec) -> ServiceFacts:
        return self._runner.start(service)

    def checkpoint(self) -> int | None:
        if self._runner.were_used():
            return None
        return self._ask(_Saved, {"kind": "checkpoint"}, patience=_COPYING_SECONDS)[0].number

    def restore(self, checkpoint: int) -> bool:
        self._runner.stop()
        restored = self._ask(_YesOrNo, {"kind": "restore", "number": checkpoint}, patience=_COPYING_SECONDS)[0]
        return restored.answer and self._runner.start_again()

    def forget_after(self, checkpoint: int) -> None:
        self._ask(_YesOrNo, {"kind": "forget_after", "number": checkpoint})

    def has_processes(self) -> bool:
        return self._ask(_YesOrNo, {"kind": "has_processes"})[0].answer

    def offer(self, service: str, serve: Service) -> int:
        self._services[service] = serve
        return self._ask(_Listening, {"kind": "listen", "service": service})[0].port

    def interact(self, command: str, *, keyboard: int, screen: int) -> int:
        size = os.get_terminal_size(screen) if os.isatty(screen) else os.terminal_size((80, 24))
        request = {"kind": "interact", "rows": size.lines, "columns": size.columns, "env": self._env}
        with ThreadPoolExecutor(1) as pool:
            ended = pool.submit(self._ask, _Ended, request, command.encode(), patience=None)
            try:
                with self._terminals.get(timeout=_GRACE_SECONDS) as terminal, _raw(keyboard):
                    _attend(terminal, keyboard, screen)
            except queue.Empty:
                self.close()
            return ended.result()[0].exit_code or 0

    def close(self) -> float | None:
        self._link.close()
        self._runner.stop()
        return 0.0

    def _transfer(self, request: dict[str, Any], body: bytes = b"") -> bytes:
        reply, data = self._ask(_Transferred, request, body)
        if reply.problem:
            raise FileError(request["path"], reply.problem, reply.detail)
        return data

    def _ask(
        self, shape: type[Reply], request: dict[str, Any], body: bytes = b"", patience: float | None = _GRACE_SECONDS
    ) -> tuple[Reply, bytes]:
        reply, data = self._link.ask(request, body, patience=patience)
        try:
            return shape.model_validate(reply), data
        except ValidationError:
            raise SandboxError("the sandbox sent an answer that makes no sense") from None

    def _serve(self, tunnel: int, service: str, connection: socket.socket) -> None:
        if tunnel == _TERMINAL_TUNNEL:
            self._terminals.put(connection.dup())
        elif serve := self._services.get(service):
            serve(connection)
        elif self._proxy:
            self._proxy.serve(connection)


def _scripts_of_tools() -> dict[str, dict[str, str]]:
    """Returns each provided program's script, under the runtime that it needs."""
    return {
        each.runtime: {program: tool.script(program) for tool in each.tools for program in tool.programs}
        for each in ECOSYSTEMS
    }


@contextmanager
def _raw(keyboard: int) -> Iterator[None]:
    """Puts the keyboard in raw mode, so that every key goes to the sandbox, Ctrl-C included."""
    import termios
    import tty

    with ExitStack() as stack:
        if os.isatty(keyboard):
            stack.callback(termios.tcsetattr, keyboard, termios.TCSADRAIN, termios.tcgetattr(keyboard))
            tty.setraw(keyboard, termios.TCSANOW)
        yield


def _attend(terminal: socket.socket, keyboard: int, screen: int) -> None:
    sources = [terminal.fileno(), keyboard]
    with os.fdopen(screen, "wb", closefd=False) as shown:
        while True:
            if keyboard not in select.select(sources, [], [])[0]:
                if not shown.write(terminal.recv(CHUNK_BYTES)):
                    return
                shown.flush()
            elif keys := os.read(keyboard, CHUNK_BYTES):
                terminal.sendall(keys)
            else:
                terminal.sendall(b"\x04")  # Ctrl-D, which is how a person ends their input.
                sources.remove(keyboard)
