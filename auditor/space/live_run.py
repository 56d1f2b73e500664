"""A run that was started from the app: whose it is, how far it has come, and its result."""

import secrets
import threading
from collections import deque
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from auditor.journey.event import Event
from auditor.journey.run_events import SandboxOpened
from auditor.reports.narration import Narrator
from auditor.scorecard import Scorecard
from auditor.space.audit_form import RunSpec

_MAX_LINES = 200


class Upload(NamedTuple):
    """An attempt to publish a run."""

    url: Future[str]
    deadline: float


@dataclass(kw_only=True, eq=False)
class LiveRun:
    spec: RunSpec
    folder: Path
    tab: str
    """The browser tab that started it. Closing that tab stops it."""
    account: str | None
    """The signed-in account that pays, if there is one."""
    key: str = field(default_factory=lambda: secrets.token_urlsafe(16))
    """Identifies the run in download links and button requests."""
    cancel: threading.Event = field(default_factory=threading.Event)
    done: threading.Event = field(default_factory=threading.Event)
    has_sandbox: bool = False
    card: Scorecard | None = None
    problem: str = ""
    """Why there is no scorecard."""
    upload: Upload | None = None
    _narrator: Narrator = field(default_factory=Narrator)
    _lines: deque[tuple[float, str]] = field(default_factory=lambda: deque(maxlen=_MAX_LINES))

    def listen(self, event: Event) -> None:
        self.has_sandbox |= isinstance(event, SandboxOpened)
        if line := self._narrator.tell(event):
            self._lines.append((event.at, line))

    @property
    def lines(self) -> list[tuple[float, str]]:
        return list(self._lines.copy())

    @property
    def tally(self) -> str:
        return self._narrator.tally
