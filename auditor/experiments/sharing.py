"""Runs experiments that do not depend on the reader only once, and copies them into each journey that needs them."""

import threading
from collections.abc import Callable, Collection, Sequence

from auditor.config import Audit
from auditor.config.suite import MODEL_KEYS
from auditor.errors import RunEndedError
from auditor.journey.event import Event, SandboxEvent
from auditor.journey.log import Journey
from auditor.journey.replay_events import StepTried
from auditor.journey.run_events import SandboxClosed, SandboxOpened, SandboxRestored

_POLL_SECONDS = 0.05


class Experiments:
    """Experiments shared by the runs of one TOML file.

    Only events are shared, so no run can affect another's sandbox.
    """

    def __init__(self) -> None:
        self._made: dict[object, list[SandboxEvent]] = {}
        self._turns: dict[object, threading.Lock] = {}

    def once(self, question: object, sandboxes: Collection[str], journey: Journey, make: Callable[[], bool]) -> None:
        """Calls `make` unless another run already has, in which case its events are copied into this journey.

        `make` works in `sandboxes`, and returns whether its result may be shared. If not, the next run calls it again.
        """
        turn = self._turns.setdefault(question, threading.Lock())
        while not turn.acquire(timeout=_POLL_SECONDS):
            if journey.ended.is_set():
                raise RunEndedError("the run has ended")
        try:
            if question in self._made:
                _copy(self._made[question], journey)
                return
            begun = len(journey.events)
            if make():
                events = journey.events[begun:]
                self._made[question] = [e for e in events if isinstance(e, SandboxEvent) and e.sandbox in sandboxes]
        finally:
            turn.release()


def conditions_of(audit: Audit) -> str:
    """Returns a key made of every part of the audit that can affect an experiment."""
    unrelated = {"reader", "no_docs", *MODEL_KEYS}
    return audit.target.model_dump_json(exclude={"name"}) + audit.runtime.model_dump_json(exclude=unrelated)


def _copy(events: Sequence[Event], journey: Journey) -> None:
    new_ids: dict[int, int] = {}
    for event in events:
        changes: dict[str, object] = {}
        if isinstance(event, StepTried):
            cited = tuple(new_ids[old] for old in event.attempt.events if old in new_ids)
            changes["attempt"] = event.attempt.model_copy(update={"events": cited})
        # The run that opened the sandbox has the bill.
        copy = (
            SandboxRestored(sandbox=event.sandbox)
            if isinstance(event, SandboxOpened)
            else event.model_copy(update=changes)
        )
        if not isinstance(event, SandboxClosed):
            new_ids[event.id] = journey.record(copy).id
