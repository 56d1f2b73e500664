"""Opens a run's sandboxes, and makes sure that they end."""

import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace

from auditor.config import Audit
from auditor.config.service_spec import WantedService
from auditor.errors import RunEndedError, RunError, SandboxError
from auditor.journey.log import Journey
from auditor.journey.run_events import (
    SandboxClosed,
    SandboxOpened,
)
from auditor.sandbox.contract import (
    Backend,
    Billed,
    Hosted,
    SandboxSpec,
)
from auditor.workspace.checkout import Checkout
from auditor.workspace.preparation import prepare
from auditor.workspace.recording import Workspace

_STARTING_SECONDS = 2
"""Enough to start a container, but Ctrl-C must not wait for an image to be pulled."""


class Workspaces:
    """Opens a run's sandboxes, each prepared the same way, and sees to it that they all end."""

    def __init__(
        self,
        audit: Audit,
        backend: Backend,
        spec: SandboxSpec,
        journey: Journey,
        template: bytes = b"",
        services: Sequence[WantedService] = (),
        checkout: Checkout | None = None,
    ) -> None:
        """`template` is a tar archive of files for the repository."""
        self._audit, self._backend, self._spec, self._journey = audit, backend, spec, journey
        self._template, self._services, self._checkout = template, services, checkout
        self._live: set[Workspace] = set()
        self._released: set[Workspace] = set()
        self._opened = self._opening = 0
        self._closed = False
        self._changed = threading.Condition()

    @property
    def can_replay(self) -> bool:
        """True if another sandbox may be opened for a replay, which repeats side effects and may cost money."""
        runtime, most = self._audit.runtime, self._backend.max_sandboxes
        return (not runtime.secrets or runtime.replay_with_secrets) and (most is None or self._opened < most)

    @property
    def conditions(self) -> object:
        """Equal for two runs whose sandboxes are made and prepared alike."""
        target = self._audit.target
        spec = replace(self._spec, run_id="")
        added = self._template, self._services, self._checkout
        return spec, self._audit.runtime, target.repository_url, target.repository_ref, added

    @contextmanager
    def open(self, name: str) -> Iterator[Workspace]:
        workspace = self._create(name)
        try:
            self._journey.record(SandboxOpened(sandbox=name, **vars(workspace.facts)))
            prepare(workspace, self._audit, self._template, self._services, self._checkout)
            yield workspace
        finally:
            self._close(workspace)

    @contextmanager
    def take_over(self, workspace: Workspace, prepared_for: str) -> Iterator[None]:
        """Goes on in a sandbox that another run has released, and that is back at a checkpoint."""
        with self._changed:
            self._live.add(workspace)
        try:
            workspace.record_in(self._journey)
            facts = vars(workspace.facts)
            self._journey.record(SandboxOpened(sandbox=workspace.name, prepared_for=prepared_for, **facts))
            yield
        finally:
            self._close(workspace)

    def release(self, workspace: Workspace) -> bool:
        """Leaves an unbilled sandbox open for another run. False if this run has ended, and so has closed it."""
        with self._changed:
            if self._closed:
                return False
            self._journey.record(SandboxClosed(sandbox=workspace.opened_as, usd=0.0))
            self._live.remove(workspace)
            self._released.add(workspace)
            return True

    def close(self) -> None:
        """Closes every sandbox, from any thread.

        It waits briefly for any that is starting; a slower one closes later.
        """
        deadline = time.monotonic() + _STARTING_SECONDS
        with self._changed:
            self._closed = True
            live = list(self._live)
        unused = self._backend.settle(self._spec.run_id) if isinstance(self._backend, Hosted) else ()
        with ThreadPoolExecutor() as pool:
            list(pool.map(self._close, live))
        for number, machine in enumerate(unused, 1):
            closed = _closed(f"unused-{number}", machine)
            with suppress(RunError):
                self._journey.record(closed)
        with self._changed:
            self._changed.wait_for(lambda: not self._opening, deadline - time.monotonic())

    def _create(self, name: str) -> Workspace:
        with self._changed:
            if self._closed:
                raise RunEndedError("the run has ended")
            self._opened += 1
            self._opening += 1
        try:
            timeout = self._audit.runtime.command_timeout_seconds
            workspace = Workspace(name, self._backend, self._spec, self._journey, timeout)
            with self._changed:
                self._live.add(workspace)
                too_late = self._closed
            if too_late:
                self._close(workspace)
                raise RunEndedError("the run has ended")
            return workspace
        finally:
            with self._changed:
                self._opening -= 1
                self._changed.notify_all()

    def _close(self, workspace: Workspace) -> None:
        if workspace in self._released:
            return
        closed = _closed(workspace.opened_as, workspace)
        with self._changed, suppress(RunError):
            if workspace in self._live:
                self._live.remove(workspace)
                self._journey.record(closed)


def _closed(name: str, machine: Billed) -> SandboxClosed:
    try:
        return SandboxClosed(sandbox=name, usd=machine.close())
    except SandboxError as error:
        return SandboxClosed(sandbox=name, usd=None, problem=str(error))
