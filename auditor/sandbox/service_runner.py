"""Starts one sandbox's services, waits until each answers, and starts them afresh after a restore."""

import os
import shlex
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from pydantic import BaseModel, ValidationError

from auditor.config.service_spec import ServiceSpec
from auditor.errors import SandboxError, ServiceError
from auditor.known_services import POSTGRES, KnownService
from auditor.sandbox.contract import ServiceFacts

SECONDS_TO_START = 60
_POLL_SECONDS = 0.03
_KEPT_OUTPUT = 600
_NOT_FOUND = 127


class Launch(NamedTuple):
    """What a service's container runs."""

    image: str
    words: list[str]
    env: dict[str, str]
    writable: tuple[str, ...]


class Containers(Protocol):
    """The containers beside one sandbox."""

    def start(self, launch: Launch) -> Callable[[], tuple[bool, str]]:
        """Returns a function that tells whether it has ended, and what it has printed. Raises `ServiceError`."""

    def remove_all(self) -> None: ...


class _Answer(BaseModel):
    listens: bool = False
    exit_code: int | None = None
    log: str = ""
    connections: int | None = None


class ServiceRunner:
    def __init__(
        self,
        ask: Callable[[dict[str, Any], bytes], tuple[dict[str, Any], bytes]],
        env: dict[str, str],
        backend: str,
        containers: Containers | None,
    ) -> None:
        """`ask` puts a request to the supervisor, and `env` is what the sandbox's commands get."""
        self._send, self._env, self._backend, self._containers = ask, env, backend, containers
        self._specs: list[ServiceSpec] = []
        self._connections: int | None = None
        self._were_used = False

    def start(self, spec: ServiceSpec) -> ServiceFacts:
        self._were_used = self.were_used()
        try:
            facts = self._start(spec)
        except ServiceError as error:
            raise ServiceError(f"the service {spec.title} on port {spec.local_port} could not start: {error}") from None
        finally:
            self._connections = self._count()
        self._specs.append(spec)
        return facts

    def were_used(self) -> bool:
        """True if a service may hold data. Any connection that a program in the sandbox has accepted counts."""
        if not self._specs or self._were_used:
            return self._were_used
        return self._connections is None or self._count() != self._connections

    def stop(self) -> None:
        """Removes the containers. What runs inside ends with the sandbox's other processes."""
        if self._containers:
            self._containers.remove_all()

    def start_again(self) -> bool:
        specs, self._specs, self._were_used = self._specs, [], False
        try:
            for spec in specs:
                self.start(spec)
                self._were_used = False
        except ServiceError:
            self._specs, self._were_used = specs, True
            return False
        return True

    def _start(self, spec: ServiceSpec) -> ServiceFacts:
        port, known = spec.local_port, spec.known
        if self._greet(port, b"") is not None:
            raise ServiceError("another program listens on that port")
        words, env = shlex.split(spec.args or ""), spec.env
        if known:
            arguments, env = known.settings(port, env)
            words = [known.program, *words, *arguments]
        image = None
        if spec.command:
            state = self._start_inside(spec, spec.command, {**self._env, "PYTHONUNBUFFERED": "1", **env})
        elif self._containers:
            image = spec.image or _image_of(known)
            writable = (*spec.writable, known.data_folder) if known else spec.writable
            env = {**env, "PGDATA": f"{POSTGRES.data_folder}/cluster"} if known is POSTGRES else env
            state = self._containers.start(Launch(image, words, env, writable))
        elif spec.image:
            raise ServiceError(f"an image needs Docker, and this sandbox is {self._backend}. Use `--sandbox docker`")
        else:
            state = self._start_inside(spec, _script(known, words), env)
        reply = self._await_answer(port, known.greeting(env) if known else b"", known, state)
        version = known.version.search(reply) if known else None
        return ServiceFacts(image=image, version=version[1].decode()[:20] if version else "")

    def _start_inside(self, spec: ServiceSpec, text: str, env: dict[str, str]) -> Callable[[], tuple[bool, str]]:
        port, known = spec.local_port, spec.known
        self._ask({"kind": "start_service", "port": port, "env": env, "has_folder": bool(known)}, text.encode())

        def state() -> tuple[bool, str]:
            answer = self._ask({"kind": "service_state", "port": port})[0]
            if known and answer.exit_code == _NOT_FOUND:
                raise ServiceError(_not_installed(known, self._backend))
            if answer.exit_code == 0:
                raise ServiceError("it ended without listening there. A command must stay in the foreground")
            return answer.exit_code is not None, answer.log

        return state

    def _await_answer(
        self, port: int, greeting: bytes, known: KnownService | None, state: Callable[[], tuple[bool, str]]
    ) -> bytes:
        deadline = time.monotonic() + SECONDS_TO_START
        while (reply := self._greet(port, greeting)) is None or (known and known.not_ready in reply):
            has_ended, log = state()
            if has_ended or time.monotonic() > deadline:
                outcome = "it ended" if has_ended else f"it did not answer there in {SECONDS_TO_START} s"
                raise ServiceError(f"{outcome}, and printed {f'this: {log}' if (log := _end_of(log)) else 'nothing'}")
            time.sleep(_POLL_SECONDS)
        return reply

    def _greet(self, port: int, greeting: bytes) -> bytes | None:
        answer, reply = self._ask({"kind": "greet", "port": port}, greeting)
        return reply if answer.listens else None

    def _count(self) -> int | None:
        return self._ask({"kind": "count_connections"})[0].connections

    def _ask(self, request: dict[str, Any], body: bytes = b"") -> tuple[_Answer, bytes]:
        reply, data = self._send(request, body)
        try:
            return _Answer.model_validate(reply), data
        except ValidationError:
            raise SandboxError("the sandbox sent an answer that makes no sense") from None


def _image_of(known: KnownService | None) -> str:
    assert known
    return os.environ.get(known.image_variable) or f"{known.name}:latest"


def _script(known: KnownService | None, words: list[str]) -> str:
    if known is not POSTGRES:
        return f"exec {shlex.join(words)}"
    entrypoint = Path(__file__).with_name("postgres_entrypoint.sh").read_text("utf-8")
    return f"export PGDATA=$PWD/cluster; set -- {shlex.join(words)}\n{entrypoint}"


def _not_installed(known: KnownService, backend: str) -> str:
    if backend == "bubblewrap":
        advice = f"On Debian or Ubuntu: `sudo apt-get install {known.package}`. Or use `--sandbox docker`"
        return f"`{known.program}` is not among this machine's system programs. {advice}"
    return f"the sandbox's image has no `{known.program}`. Name one that has it, or use `--sandbox docker`"


def _end_of(log: str) -> str:
    """Returns the last lines. A line that is cut may hold a part of a secret, which would not be recognised."""
    log = log.strip()
    return log if len(log) <= _KEPT_OUTPUT else log[-_KEPT_OUTPUT:].partition("\n")[2] or "a very long line"
