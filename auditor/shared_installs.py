"""Lets the pages of a site share an install. A sandbox goes back to a checkpoint from before any page's own steps."""

import threading
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from auditor.ecosystems import invocations_in
from auditor.ecosystems.protocol import Role
from auditor.errors import SandboxError
from auditor.journey.event import READER, SandboxEvent, within
from auditor.journey.replay_events import StepTried
from auditor.journey.run_events import SandboxOpened
from auditor.reasons import Reason
from auditor.replay import Checkpoint
from auditor.replay.origins import Origins
from auditor.replay.replayer import only_prepares
from auditor.steps import Attempt, Step
from auditor.workspace import Checkpoint as SavedState
from auditor.workspace import Workspace, Workspaces

REUSE_SECONDS = 1800
"""How long a sandbox is handed on. It lives that much longer than one run's."""
_PLACE_IN_THE_PAGE = {
    **dict.fromkeys("id page line end_line lines shown_on block section guess main_path ends_block".split(), True),
    "shown": {"line", "end_line"},
}

Install = tuple[str, ...]
"""What each of a page's first steps does, up to its install."""


def install_of(steps: Sequence[Step]) -> Install:
    """Returns the steps that another page may share: none that uses the product, or that follows one left untested."""
    # A notebook's cell runs in its kernel, which no checkpoint holds.
    leading = takewhile(
        lambda step: step.is_side_track or (only_prepares(step) and not (step.skip or step.cell)), steps
    )
    taken = [step for step in leading if not step.skip]
    end = max((count for count, step in enumerate(taken, 1) if _installs(step)), default=0)
    return tuple(step.model_dump_json(exclude=_PLACE_IN_THE_PAGE) for step in taken[:end])  # type: ignore[arg-type]


class _Stage(NamedTuple):
    """A checkpoint, and the record of how it came about."""

    install: Install
    saved: SavedState
    page: str
    events: list[SandboxEvent]
    attempts: list[Attempt]
    has_fetched_checkout: bool


@dataclass
class _Kept:
    workspace: Workspace
    conditions: object
    opened_at: float
    stages: list[_Stage]
    """After the set-up, and then perhaps after an install."""


class SharedSandboxes:
    """The sandboxes that a site's runs hand on to each other. There are never more than there are workers."""

    def __init__(self, installs: Collection[Install]) -> None:
        """`installs` are those that several pages have, and that are therefore worth a checkpoint."""
        self._installs = installs
        self._idle: list[_Kept] = []
        self._is_closed = False
        self._lock = threading.Lock()

    @contextmanager
    def open(self, workspaces: Workspaces, page: str, steps: Sequence[Step]) -> Iterator["HeadStart"]:
        """Opens the reader's sandbox. It is handed on only if the run ends in the ordinary way."""
        install = own if (own := install_of(steps)) in self._installs else ()
        with ExitStack() as held:
            if kept := self._take(workspaces.conditions, install):
                held.enter_context(workspaces.take_over(kept.workspace, kept.stages[-1].page))
                start = HeadStart(kept, page, install, steps, is_new=False)
            else:
                now = time.monotonic()
                kept = _Kept(held.enter_context(workspaces.open(READER)), workspaces.conditions, now, [])
                start = HeadStart(kept, page, install, steps, is_new=True)
            yield start
            with self._lock:
                if kept.stages and not self._is_closed and workspaces.release(kept.workspace):
                    self._idle.append(kept)

    def close(self) -> None:
        with self._lock:
            self._is_closed, idle, self._idle = True, self._idle, []
        for kept in idle:
            _close(kept)

    def _take(self, conditions: object, install: Install) -> _Kept | None:
        with self._lock:
            if not self._idle:
                return None
            kept = max(self._idle, key=lambda each: (each.conditions == conditions, each.stages[-1].install == install))
            self._idle.remove(kept)
        kept.stages = [stage for stage in kept.stages if stage.install in ((), install)]
        is_fit = kept.conditions == conditions and time.monotonic() - kept.opened_at < REUSE_SECONDS
        with suppress(SandboxError):
            if is_fit and kept.workspace.restore(kept.stages[-1].saved, READER):
                kept.workspace.sandbox.forget_after(kept.stages[-1].saved.number)
                kept.workspace.has_fetched_checkout = kept.stages[-1].has_fetched_checkout
                return kept
        _close(kept)
        return None


class HeadStart:
    """A page's sandbox, with whatever it can take from the pages before it."""

    def __init__(self, kept: _Kept, page: str, install: Install, steps: Sequence[Step], *, is_new: bool) -> None:
        self.workspace = kept.workspace
        self._kept, self._page, self._install = kept, page, install
        self._attempts: list[Attempt] = []
        if is_new:
            self._save(())
        new_ids = {} if is_new else {old.id: self.workspace.journey.record(old).id for old in kept.stages[-1].events}
        self.checkpoints = [_for_steps(stage, steps, new_ids) for stage in kept.stages]
        """The sandbox is as the last of these has it."""

    def note(self, attempt: Attempt) -> bool:
        """Takes each attempt of the first replay, and saves the install once it is done. It never stops the replay."""
        if not attempt.step.skip:
            self._attempts.append(attempt)
            is_due = len(self._attempts) == len(self._install) and len(self._kept.stages) == 1
            if is_due and all(map(_worked, self._attempts)):
                self._save(self._install)
        return False

    def _save(self, install: Install) -> None:
        if any(service.problem for service in self.workspace.services):
            return  # Each page has to meet that at its own step.
        # A checkpoint holds no process, so one that the set-up started would be lost.
        if not self.workspace.has_processes and (saved := self.workspace.checkpoint()):
            events = within(READER, SandboxEvent, self.workspace.journey.events)
            facts = [event for event in events if not isinstance(event, SandboxOpened | StepTried)]
            fetched = self.workspace.has_fetched_checkout
            self._kept.stages.append(_Stage(install, saved, self._page, facts, list(self._attempts), fetched))


def _for_steps(stage: _Stage, steps: Sequence[Step], new_ids: dict[int, int]) -> Checkpoint:
    """Returns the checkpoint as if this page's own steps had led to it."""
    waiting, attempts = list(stage.attempts), list[Attempt]()
    for step in takewhile(lambda _: waiting, steps):
        if step.skip:
            attempts.append(Attempt(step=step, outcome="skipped", why=step.skip))
        else:
            done = waiting.pop(0)
            cited = tuple(new_ids[old] for old in done.events if old in new_ids)
            attempts.append(done.model_copy(update={"step": step, "events": cited}))
    return Checkpoint(tuple(attempts), Origins(), stage.saved)


def _installs(step: Step) -> bool:
    return any(invocations_in(step.text, Role.INSTALL, Role.BUILD_FROM_SOURCE, Role.MAKE_ENVIRONMENT))


def _worked(attempt: Attempt) -> bool:
    return attempt.outcome == "passed" or (attempt.why is not None and attempt.why.reason is Reason.PROVIDED)


def _close(kept: _Kept) -> None:
    with suppress(SandboxError):  # It ends by itself when its lifetime is over.
        kept.workspace.close()
