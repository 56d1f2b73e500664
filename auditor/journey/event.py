"""The base classes of events, and helpers to find events in a journey."""

from collections.abc import Iterable
from typing import ClassVar, TypeVar

from auditor.record import Record

READER = "reader"
"""The sandbox in which the audited reader works, and in which the checks then run."""
PRECHECK = "precheck"
"""The untouched sandbox in which the checks are tried beforehand."""
CONTROL = "control"
"""The literal replay that runs beside an agent."""
CONFIRM = "confirm"
"""The clean state in which a replay's failures are tried again."""


def confirming(sandbox: str) -> str:
    """Returns the name under which the failures of a replay are tried again."""
    return CONFIRM if sandbox in (READER, CONTROL) else f"{CONFIRM}-{sandbox}"


class Event(Record):
    id: int = 0
    """Its position in the journey, from 1. The journey sets it."""
    at: float = 0
    """Seconds since the run began. The journey sets it."""


class SandboxEvent(Event):
    sandbox: str
    """Which of the run's sandboxes, by its purpose: one of the names above, or an experiment's own."""
    opens_sandbox: ClassVar[bool] = False


E = TypeVar("E", bound=Event)
S = TypeVar("S", bound=SandboxEvent)


def every(kind: type[E], events: Iterable[Event]) -> list[E]:
    return [event for event in events if isinstance(event, kind)]


def first(kind: type[E], events: Iterable[Event]) -> E | None:
    return next((event for event in events if isinstance(event, kind)), None)


def within(sandbox: str, kind: type[S], events: Iterable[Event]) -> list[S]:
    """Returns a sandbox's events of one kind. If it was opened more than once, only the last opening counts."""
    found: list[S] = []
    for event in events:
        if isinstance(event, SandboxEvent) and event.sandbox == sandbox:
            if event.opens_sandbox:
                found.clear()
            if isinstance(event, kind):
                found.append(event)
    return found
