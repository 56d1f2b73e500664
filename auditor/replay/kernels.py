"""Carries out the steps of a notebook's cells, in an IPython kernel that lives on in the sandbox."""

from auditor import shell
from auditor.ecosystems import ecosystem_of, install_in
from auditor.ecosystems.protocol import SESSION_DIED, SESSION_TIMED_OUT, Entry
from auditor.ecosystems.python.ipython_setup import ipython
from auditor.ecosystems.python.ipython_source import IPYTHON
from auditor.journey.run_events import CommandRan
from auditor.reasons import Reason, Why, why
from auditor.replay.observing import Observer, attempt_of
from auditor.replay.origins import Origin, Origins, lines_from
from auditor.steps import Attempt, Step
from auditor.text import one_line
from auditor.workspace import Workspace

_GRACE_SECONDS = 10
_MAX_LOG_LENGTH = 200


class Kernel:
    def __init__(self, workspace: Workspace, origins: Origins, observer: Observer) -> None:
        self._workspace, self._origins, self._observer = workspace, origins, observer
        self._notebook = ""
        self._entered: list[Entry] = []
        self._count = 0
        self._is_provided = False
        self._no_ipython: Why | None = None
        self._lost: Why | None = None

    def takes(self, step: Step) -> bool:
        """Until a cell has changed anything, an install is the same in the terminal, and a checkpoint can hold it."""
        if not step.cell or step.skip:
            return False
        only_installs = step.kind == "command" and all(install_in(each.text) for each in shell.commands_in(step.text))
        is_started = bool(self._entered) and step.shown_on == self._notebook
        return is_started or not only_installs or any(sign in step.text for sign in "{$")

    def provide(self) -> None:
        if not self._is_provided:
            self._is_provided = True
            ran = self._workspace.run_aside(ipython().ensure, shown_as="get IPython", actor="auditor")
            if not ran.ok:
                log = one_line(ran.stderr.strip().rpartition("\n")[2], _MAX_LOG_LENGTH)
                advice = "Allow the package registry, or use an image that has it"
                self._no_ipython = why(Reason.ENVIRONMENT, f"IPython could not be installed ({log}). {advice}.")

    def enter(self, step: Step, seconds: float) -> Attempt:
        if step.shown_on != self._notebook:
            self.stop()
            self._notebook, self._lost = step.shown_on, None
        if reason := self._no_ipython or self._lost:
            return Attempt(step=step, outcome="skipped", why=reason)
        self._count += 1
        entry = Entry(
            source=step.magic + step.text,
            name=f".cell-{self._count}",
            echo=True,
            seconds=seconds,
            typed="".join(f"{answer}\n" for answer in step.answers),
            settle=step.ends_block,
            in_kernel=True,
        )
        self._entered.append(entry)
        if step.kind != "command":
            above = self._origins.lines_of(step.path) if step.edit == "append" else []
            self._origins.record(step.path or entry.name, [*above, *lines_from(step)])
        ran = self._send(step, entry)
        if ran.timed_out or ran.exit_code == SESSION_DIED:
            self._lost = why(Reason.NEEDS_STEP, step.line)  # The cells so far have gone with the kernel.
        if ran.exit_code == SESSION_DIED and not ran.limit:
            return Attempt(step=step, outcome="skipped", why=why(Reason.OTHER, "it ended the kernel"), events=(ran.id,))
        return self._observed(step, ran)

    def enter_afresh(self, step: Step, seconds: float) -> Attempt:
        """Enters the last step again, in a new kernel that is given all those before it."""
        *earlier, entry = self._entered
        return self._observed(step, self._send(step, entry._replace(seconds=seconds), earlier))

    def stop(self) -> None:
        if self._entered:
            command, stdin = _request(Entry("", "", echo=False, seconds=0, fresh=True, in_kernel=True))
            self._workspace.look(command, stdin=stdin)
        self._entered = []

    def _send(self, step: Step, entry: Entry, earlier: list[Entry] | None = None) -> CommandRan:
        command, stdin = _request(entry, earlier)
        timeout = entry.seconds + _GRACE_SECONDS
        return self._workspace.run_aside(command, shown_as=step.text, timeout=timeout, stdin=stdin)

    def _observed(self, step: Step, ran: CommandRan) -> Attempt:
        if step.kind == "file":
            return attempt_of(step, None if ran.ok else Origin.of_all(step).failure(ran.stderr), ran)
        timed_out = ran.timed_out or ran.exit_code == SESSION_TIMED_OUT
        return self._observer.observe(step, ran.model_copy(update={"timed_out": timed_out}))


def _request(entry: Entry, earlier: list[Entry] | None = None) -> tuple[str, bytes]:
    python = ecosystem_of(IPYTHON)
    assert python
    return python.enter(entry, earlier)
