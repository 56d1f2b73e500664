"""What every back end offers. A non-zero exit is a result; only a broken sandbox raises `SandboxError`."""

import io
import socket
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol, runtime_checkable

from auditor.addresses import Connection
from auditor.config.service_spec import ServiceSpec
from auditor.config.tables import Network
from auditor.credentials import BoundSecret

WORKSPACE = "/workspace"
REPOSITORY = "/workspace/repo"
MAX_FILE_BYTES = 64 * 2**20

Limit = Literal["", "memory", "processes", "disk"]
Service = Callable[[socket.socket], None]


@dataclass(frozen=True, kw_only=True)
class SandboxSpec:
    run_id: str
    image: str | None = None
    """None takes $READINESS_AUDIT_IMAGE, else the official image for `language`."""
    language: str = "python"
    """The `runtime` of the page's ecosystem."""
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    network: Network = "none"
    allowed_hosts: tuple[str, ...] = ()
    bound_secrets: tuple[BoundSecret, ...] = ()
    """For the egress proxy alone. `env` has their placeholders."""
    lifetime_seconds: float = 3600
    """The sandbox ends by itself after this long, even if we have been killed."""
    on_connection: Callable[[Connection], None] = lambda connection: None
    """Called, from any thread, before the command that asked for the connection learns the outcome."""
    on_credentials: Callable[[list[str]], None] = lambda credentials: None
    """Called with any credentials found in the host's package settings, before they are used."""
    on_pull: Callable[["Pull"], None] = lambda pull: None
    """Called when an image has to be pulled, and every few seconds while that lasts."""


class Pull(NamedTuple):
    image: str
    downloaded_bytes: int = 0
    layers_done: int = 0
    layers: int = 0


@dataclass(frozen=True, kw_only=True)
class SandboxFacts:
    backend: str
    image: str | None
    tools: dict[str, str]
    """The tools that quickstarts use and that are on the PATH, with versions where they matter."""
    logs_hosts: bool


class ServiceFacts(NamedTuple):
    image: str | None
    """None if it runs inside the sandbox."""
    version: str


@dataclass(frozen=True)
class Output:
    """One stream. `tail` is empty unless the middle was dropped."""

    head: bytes = b""
    tail: bytes = b""
    total: int = 0

    @property
    def dropped(self) -> int:
        return self.total - len(self.head) - len(self.tail)


def split_output(sizes: Sequence[Sequence[int]], data: bytes) -> tuple[Output, Output]:
    """Splits concatenated bytes into standard output and error, given each one's head, tail and total size."""
    stream = io.BytesIO(data)
    outputs = [Output(stream.read(head), stream.read(tail), total) for head, tail, total in sizes[:2]]
    stdout, stderr, *_ = [
        output if output.dropped else Output(output.head + output.tail, total=output.total)
        for output in (*outputs, Output(), Output())
    ]
    return stdout, stderr


@dataclass(frozen=True, kw_only=True)
class CommandResult:
    exit_code: int | None
    """None when it was stopped."""
    stdout: Output
    stderr: Output
    timed_out: bool = False
    limit: Limit = ""
    """The sandbox's limit that the command ran into."""


class Sandbox(Protocol):
    """An isolated machine. It is thread-safe, and `close` makes calls in progress raise."""

    @property
    def facts(self) -> SandboxFacts: ...

    def run(
        self, command: str, *, timeout: float, env: Mapping[str, str] | None = None, stdin: bytes = b""
    ) -> CommandResult:
        """Runs Bash text in a fresh shell in REPOSITORY. It returns when the shell exits; what it detached lives on."""

    def read(self, path: str, *, limit: int = MAX_FILE_BYTES) -> bytes:
        """Reads a file.

        The path is absolute or from REPOSITORY, and must stay in WORKSPACE or /tmp. Raises `FileError`.
        """

    def write(self, path: str, data: bytes) -> None:
        """Writes a file, creating missing parents. Raises `FileError`."""

    def start_service(self, service: ServiceSpec) -> ServiceFacts:
        """Returns once it answers on localhost. It ends with the sandbox. Raises `ServiceError`."""

    def checkpoint(self) -> int | None:
        """Saves every file that commands can change, and returns a number for `restore`.

        None if it cannot, or if a service has been used, since its data would not be saved.
        """

    def restore(self, checkpoint: int) -> bool:
        """Ends all that commands started, puts the files back, and starts the services afresh.

        After False, the sandbox's state is unknown.
        """

    def forget_after(self, checkpoint: int) -> None:
        """Frees the checkpoints that were saved after this one, which must just have been restored."""

    def has_processes(self) -> bool:
        """Whether anything that a command started is still running."""

    def close(self) -> float | None:
        """Ends the sandbox and everything in it, and returns what it cost in dollars. It may be called again."""


@runtime_checkable
class Interactive(Protocol):
    """A sandbox that can also give a person a terminal."""

    def interact(self, command: str, *, keyboard: int, screen: int) -> int:
        """Runs Bash text on a pseudo-terminal joined to these descriptors, and returns its exit code."""


@runtime_checkable
class Tunnelled(Protocol):
    """A sandbox that can also reach services of ours, whatever its network."""

    def offer(self, service: str, serve: Service) -> int:
        """Returns a port on this sandbox's own loopback. Each connection to it is served in a thread of its own."""


class Billed(Protocol):
    def close(self) -> float | None:
        """As `Sandbox.close`."""


@runtime_checkable
class Hosted(Protocol):
    """A back end whose machines are billed from before `open` returns, and do not end with this process."""

    def settle(self, run_id: str) -> Sequence[Billed]:
        """Starts to end all of a run's machines, and makes every `close` return promptly.

        Returns the machines that `open` never handed out, because they failed or were still starting.
        """


class Backend(Protocol):
    @property
    def max_sandboxes(self) -> int | None:
        """How many sandboxes one run may open, if each is billed. None for no limit."""

    def open(self, spec: SandboxSpec) -> Sandbox: ...
