"""Events of every run, whoever the reader is."""

from datetime import datetime
from typing import ClassVar, Literal

from auditor.addresses import Connection
from auditor.config import Audit
from auditor.config.service_spec import ServiceSpec
from auditor.errors import PageProblem
from auditor.journey.event import Event, SandboxEvent
from auditor.page import Page
from auditor.stops import Stop
from auditor.text import one_line

Actor = Literal["reader", "setup", "check", "auditor"]
"""On whose behalf something was done in a sandbox. `auditor` marks our own commands."""


class RunStarted(Event):
    type: Literal["run_started"] = "run_started"
    schema_version: Literal[2] = 2
    run_id: str
    started_at: datetime
    tool_version: str
    audit: Audit
    config_hash: str
    fail_under: int = 0
    """The run's `--fail-under`."""
    writes_patch: bool = True
    """The run's `--fix`. In format 1, only such a run has a patch."""


class PageRead(Event):
    """A page was read for the first time. The first such event is the entry page, narrowed to any named section."""

    type: Literal["page_read"] = "page_read"
    page: Page


class PagesOrdered(Event):
    """A tutorial's folders were put in the order of their navigation."""

    type: Literal["pages_ordered"] = "pages_ordered"
    sources: tuple[str, ...]
    """What gave each folder's order."""
    left_out: tuple[str, ...]
    """Their pages that the navigation does not list."""


class PageFailed(Event):
    type: Literal["page_failed"] = "page_failed"
    url: str
    problem: PageProblem
    detail: str


class ImagePulling(Event):
    """Recorded when an image pull begins, and every few seconds while it lasts."""

    type: Literal["image_pulling"] = "image_pulling"
    image: str
    downloaded_bytes: int
    layers_done: int
    layers: int


class SandboxOpened(SandboxEvent):
    type: Literal["sandbox_opened"] = "sandbox_opened"
    opens_sandbox: ClassVar[bool] = True
    backend: str
    image: str | None
    tools: dict[str, str]
    logs_hosts: bool
    prepared_for: str = ""
    """If it starts from a checkpoint that pages share: the page whose run made that, and the commands that follow."""


class SandboxClosed(SandboxEvent):
    type: Literal["sandbox_closed"] = "sandbox_closed"
    usd: float | None
    problem: str = ""
    """Set if we could not confirm that the sandbox has ended."""


class ServiceStarted(SandboxEvent):
    """A service answers on the sandbox's localhost, unless there is a `problem`."""

    type: Literal["service_started"] = "service_started"
    service: ServiceSpec
    is_from_page: bool = False
    """It stands in for a page's own `docker run`, and has that command's settings."""
    image: str | None = None
    """Null if it runs inside the sandbox."""
    version: str = ""
    problem: str = ""
    """Why it did not start."""

    @property
    def description(self) -> str:
        service = self.service
        name = service.name or service.image or f"`{one_line(service.command or '', 60)}`"
        image = f"({self.image})" if self.image and self.image != name else ""
        return " ".join(filter(None, [name, self.version, image, f"on port {service.local_port}"]))


class RepositoryCloned(SandboxEvent):
    type: Literal["repository_cloned"] = "repository_cloned"
    commit: str
    files: tuple[str, ...]
    """Tracked paths, up to a limit."""


class CheckoutOffered(SandboxEvent):
    """The build of the checkout stood in for a package. It is recorded once the reader has stopped."""

    type: Literal["checkout_offered"] = "checkout_offered"
    package: str
    version: str
    was_installed: bool


class CommandStarted(SandboxEvent):
    type: Literal["command_started"] = "command_started"
    actor: Actor
    command: str


class CommandRan(SandboxEvent):
    type: Literal["command_ran"] = "command_ran"
    actor: Actor
    command: str
    exit_code: int | None
    """None when it was stopped, or is still running in the background."""
    stdout: str
    stderr: str
    output_bytes: int
    """The size of the whole output, even if its middle was dropped."""
    seconds: float
    timed_out: bool = False
    limit: str = ""
    """The sandbox's limit that it ran into: memory, processes or disk."""
    background: bool = False
    connections: tuple[Connection, ...] = ()
    """The connections that the sandbox asked the egress proxy for while the command ran."""

    @property
    def ok(self) -> bool:
        return self.exit_code == 0

    @property
    def output(self) -> str:
        return "\n".join(stream.rstrip("\n") for stream in (self.stdout, self.stderr) if stream.strip())


class FileWritten(SandboxEvent):
    type: Literal["file_written"] = "file_written"
    actor: Actor
    path: str
    """An absolute path in the sandbox."""
    text: str


class FileEdited(Event):
    """What a command of the agent's, such as `sed`, made of a file. It is worked out once the agent has stopped."""

    type: Literal["file_edited"] = "file_edited"
    event: int
    command: str
    path: str
    text: str


class SandboxRestored(SandboxEvent):
    """An open sandbox was put back to a checkpoint, and goes on under this name."""

    type: Literal["sandbox_restored"] = "sandbox_restored"
    opens_sandbox: ClassVar[bool] = True


class HostContacted(SandboxEvent):
    """The first connection of its kind from this sandbox."""

    type: Literal["host_contacted"] = "host_contacted"
    connection: Connection


class ReaderStarted(Event):
    type: Literal["reader_started"] = "reader_started"
    version: str


class ReaderStopped(Event):
    type: Literal["reader_stopped"] = "reader_stopped"
    stop: Stop


class CheckRan(SandboxEvent):
    type: Literal["check_ran"] = "check_ran"
    index: int
    passed: bool
    output: str


class PackagesListed(SandboxEvent):
    type: Literal["packages_listed"] = "packages_listed"
    versions: dict[str, str]


class RunEnded(Event):
    type: Literal["run_ended"] = "run_ended"
    stop: Stop
    detail: str = ""
    traceback: str = ""
    """The full traceback, if an error of our own ended the run."""


RunEvent = (
    RunStarted
    | PageRead
    | PagesOrdered
    | PageFailed
    | ImagePulling
    | SandboxOpened
    | SandboxClosed
    | ServiceStarted
    | RepositoryCloned
    | CheckoutOffered
    | CommandStarted
    | CommandRan
    | FileWritten
    | FileEdited
    | SandboxRestored
    | HostContacted
    | ReaderStarted
    | ReaderStopped
    | CheckRan
    | PackagesListed
    | RunEnded
)
