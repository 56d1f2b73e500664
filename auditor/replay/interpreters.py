"""Enters code into an interpreter that lives on in the sandbox, one for each language."""

from collections import defaultdict
from itertools import count
from posixpath import dirname

from auditor.ecosystems import ecosystem_of
from auditor.ecosystems.protocol import SESSION_NO_VALUE, SESSION_TIMED_OUT, Ecosystem, Entry
from auditor.journey.run_events import CommandRan
from auditor.replay.observing import Observer, attempt_of, not_compared
from auditor.replay.origins import Origins, lines_from
from auditor.steps import Attempt, Step
from auditor.workspace import Workspace

_GRACE_SECONDS = 5


class Interpreters:
    def __init__(self, workspace: Workspace, origins: Origins, observer: Observer) -> None:
        self._workspace, self._origins, self._observer = workspace, origins, observer
        self._entered: dict[Ecosystem, list[Entry]] = defaultdict(list)
        self._stuck: set[Ecosystem] = set()
        self._numbers = count(1)

    def enter(self, step: Step, seconds: float) -> Attempt:
        ecosystem = ecosystem_of(step.language)
        assert ecosystem
        entry = Entry(
            source=step.text,
            name=f".example-{next(self._numbers)}",
            echo=bool(step.shown),
            seconds=seconds,
            fresh=step.fresh or ecosystem in self._stuck,
            typed="".join(f"{answer}\n" for answer in step.answers),
            settle=step.ends_block,
            language=step.language,
            only_types=step.only_types,
        )
        self._origins.record(entry.name, lines_from(step))
        if step.checks_types:
            return self._observed(step, self._send(ecosystem.check_types(entry, dirname(step.path)), step, seconds))
        self._entered[ecosystem] = [*([] if entry.fresh else self._entered[ecosystem]), entry]
        ran = self._send(ecosystem.enter(entry), step, seconds)
        self._stuck = self._stuck | {ecosystem} if ran.timed_out else self._stuck - {ecosystem}
        return self._observed(step, ran)

    def enter_afresh(self, step: Step, seconds: float) -> Attempt:
        """Enters the last step again, in a new interpreter that is given all those before it."""
        ecosystem = ecosystem_of(step.language)
        assert ecosystem
        *earlier, entry = self._entered[ecosystem]
        return self._observed(step, self._send(ecosystem.enter(entry, earlier), step, seconds))

    def close_servers(self) -> bool:
        """Returns whether an interpreter could have had one."""
        running = [ecosystem for ecosystem in self._entered if ecosystem.closes_servers]
        for ecosystem in running:
            name = f".example-{next(self._numbers)}"
            command, stdin = ecosystem.enter(Entry(ecosystem.closes_servers, name, echo=False, seconds=_GRACE_SECONDS))
            self._workspace.look(command, stdin=stdin)
        return bool(running)

    def stop(self) -> None:
        while self._entered:
            command, stdin = self._entered.popitem()[0].enter(Entry("", "", echo=False, seconds=0, fresh=True))
            self._workspace.look(command, stdin=stdin)

    def _send(self, request: tuple[str, bytes], step: Step, seconds: float) -> CommandRan:
        command, stdin = request
        return self._workspace.run_aside(command, shown_as=step.text, timeout=seconds + _GRACE_SECONDS, stdin=stdin)

    def _observed(self, step: Step, ran: CommandRan) -> Attempt:
        if ran.exit_code == SESSION_NO_VALUE:
            return not_compared(attempt_of(step, None, ran))
        timed_out = ran.timed_out or ran.exit_code == SESSION_TIMED_OUT
        return self._observer.observe(step, ran.model_copy(update={"timed_out": timed_out}))
