"""Writes and reads `journey.jsonl`: one event to a line, redacted before it goes anywhere."""

import json
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from auditor.config import Audit
from auditor.errors import RunEndedError, RunError, UsageError
from auditor.journey.agent_events import AgentEvent
from auditor.journey.event import E, Event
from auditor.journey.experiment_events import ExperimentEvent
from auditor.journey.inspection_events import InspectionEvent
from auditor.journey.replay_events import ReplayEvent
from auditor.journey.run_events import RunEnded, RunEvent, RunStarted
from auditor.migrations import upgrade_event
from auditor.redaction import HIDDEN, Redactor

Listener = Callable[[Event], None]
M = TypeVar("M", bound=BaseModel)

_OWN_NAMES = ("sandbox", "run_id", "config_hash")


class Journey:
    """A run's event log. It is thread-safe, and `RunEnded` is always its last event."""

    def __init__(self, file: Path, redactor: Redactor, listener: Listener | None = None) -> None:
        self.redactor = redactor
        self.ended = threading.Event()
        """Set when the run ends. Wait on it instead of sleeping, so that an interrupted run stops at once."""
        self._file, self._listener = file, listener
        self._events: list[Event] = []
        self._unwritten = bytearray()
        self._lock = threading.RLock()
        self._began = time.monotonic()

    @property
    def events(self) -> list[Event]:
        """The events as they were stored, so that judging them now or from the file gives the same result."""
        with self._lock:
            return list(self._events)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._began

    def record(self, event: E) -> E:
        """Stores the event with secrets scrubbed. Returns it unscrubbed, with its id and time filled in."""
        clean = scrub_fields(event, self.redactor.scrub)
        with self._lock:
            if self.ended.is_set():
                raise RunEndedError("the run has ended")
            stamp = {"id": len(self._events) + 1, "at": round(self.elapsed, 3)}
            stored = clean.model_copy(update=stamp)
            self._events.append(stored)
            if isinstance(event, RunEnded):
                self.ended.set()
            self._append(stored)
            if self._listener:
                self._listener(stored)
        return event.model_copy(update=stamp)

    def _append(self, event: Event) -> None:
        """Appends an event to the file. Bytes that a full disk refused are written first next time, so none is lost."""
        self._unwritten += event.model_dump_json().encode() + b"\n"
        try:
            with self._file.open("ab", buffering=0) as lines:
                while self._unwritten:
                    del self._unwritten[: lines.write(bytes(self._unwritten))]
        except OSError as error:
            raise RunError(f"{self._file.name} could not be written: {error.strerror}") from error


@contextmanager
def scratch_journey(secrets: Sequence[str], listener: Listener | None) -> Iterator[Journey]:
    """Yields a journey that is thrown away afterwards."""
    with TemporaryDirectory() as folder:
        yield Journey(Path(folder, "journey.jsonl"), Redactor(secrets), listener)


def read_journey(file: Path, limit: int | None = None) -> list[Event]:
    """Reads a journey's events, or only its first `limit`. Half an event at the end, left by a kill, is ignored."""
    events: list[Event] = []
    try:
        with file.open("rb") as lines:
            is_first_format = False
            for stored in (json.loads(line) for line in islice(lines, limit) if line.endswith(b"\n") and line.strip()):
                is_first_format = is_first_format or (
                    not events and stored["type"] == "run_started" and stored["schema_version"] == 1
                )
                events.append(_any_event().validate_python(upgrade_event(stored) if is_first_format else stored))
    except OSError as error:
        raise UsageError(f"{file}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError):
        raise UsageError(f"{file}: event {len(events) + 1} is damaged, or is from a newer readiness-audit") from None
    if not events or not isinstance(events[0], RunStarted):
        raise UsageError(f"{file}: holds no run")
    return events


@cache
def _any_event() -> TypeAdapter[Event]:
    kinds = RunEvent | AgentEvent | ReplayEvent | InspectionEvent | ExperimentEvent
    return TypeAdapter(Annotated[kinds, Field(discriminator="type")])


def _scrub(value: Any, scrub: Callable[[str], str]) -> Any:
    if type(value) is str:
        # A model can send half a surrogate pair, which no encoding can store.
        return scrub(value.encode(errors="replace").decode())
    if isinstance(value, Audit):
        return _scrub_audit(value, scrub)
    if isinstance(value, BaseModel):
        return scrub_fields(value, scrub)
    if isinstance(value, dict):
        return {_scrub(key, scrub): _scrub(item, scrub) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_scrub(item, scrub) for item in value)
    return value


def _scrub_audit(audit: Audit, scrub: Callable[[str], str]) -> Audit:
    """Scrubs an audit. The mask loses its brackets where they would make a name, such as a host, invalid."""
    scrubbed = scrub_fields(audit, scrub)
    if scrubbed != audit:
        try:
            Audit.model_validate(scrubbed.model_dump())
        except ValidationError:
            return scrub_fields(audit, lambda text: scrub(text).replace(HIDDEN, HIDDEN.strip("[]")))
    return scrubbed


def scrub_fields(record: M, scrub: Callable[[str], str]) -> M:
    """Returns a copy of the record with all its text scrubbed, at any depth."""
    return record.model_copy(update={name: _scrub(getattr(record, name), scrub) for name in _free_text(type(record))})


@cache
def _free_text(kind: type[BaseModel]) -> list[str]:
    """Returns the names of the fields to scrub. Fixed values of the format are kept, even if a secret equals one."""
    return [
        name
        for name, field in kind.model_fields.items()
        if name not in _OWN_NAMES and Literal not in map(get_origin, [field.annotation, *get_args(field.annotation)])
    ]
