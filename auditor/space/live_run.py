"""A run that someone is watching from a browser."""

import secrets
import threading
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

from auditor.journey.event import Event
from auditor.reports.narration import Narrator
from auditor.scorecard import Scorecard
from auditor.space.audit_form import RunSpec

_MAX_LINES = 200


@dataclass(kw_only=True, eq=False)
class LiveRun:
    spec: RunSpec
    folder: Path
    tab: str
    """The browser tab that started it. Closing that tab stops it."""
    owner: str | None
    """The signed-in account that pays, if there is one."""
    key: str = field(default_factory=lambda: secrets.token_urlsafe(16))
    cancel: threading.Event = field(default_factory=threading.Event)
    done: threading.Event = field(default_factory=threading.Event)
    card: Scorecard | None = None
    problem: str = ""
    """Why there is no scorecard, or why publishing failed."""
    published_at: str = ""
    _narrator: Narrator = field(default_factory=Narrator)
    _lines: deque[tuple[float, str]] = field(default_factory=lambda: deque(maxlen=_MAX_LINES))

    def listen(self, event: Event) -> None:
        if line := self._narrator.tell(event):
            self._lines.append((event.at, line))

    @property
    def lines(self) -> list[tuple[float, str]]:
        return list(self._lines.copy())

    @property
    def tally(self) -> str:
        return self._narrator.tally
