"""Enters Python statements, one instruction at a time, into an interpreter that lives on in the sandbox."""

import json
import shlex
from importlib.resources import files

from auditor.instruction import Attempt, Instruction
from auditor.journey.run_events import CommandRan
from auditor.readers.literal.running.judging import Judge
from auditor.readers.literal.running.sources import Sources
from auditor.workspace import Workspace

_TIMED_OUT = 124
_GRACE_SECONDS = 5


class Interpreter:
    def __init__(self, workspace: Workspace, sources: Sources, judge: Judge) -> None:
        self._workspace, self._sources, self._judge = workspace, sources, judge
        # The page's own modules must not shadow the ones that the driver imports.
        driver = "import sys; del sys.path[0]\n" + files(__package__).joinpath("driver.py").read_text()
        self._client = f"python3 -c {shlex.quote(driver)}"
        self._entered = 0
        self._session: list[str] = []
        self._running = self._wedged = False

    def enter(self, code: Instruction, seconds: float) -> Attempt:
        self._entered += 1
        fresh = code.fresh or self._wedged
        self._session = [*([] if fresh else self._session), code.text]
        ran = self._send(code, seconds, fresh=fresh)
        self._running, self._wedged = True, ran.timed_out
        return self._judged(code, ran)

    def enter_afresh(self, code: Instruction, seconds: float) -> Attempt:
        """Enters the last statement again, in a new interpreter that is given all those before it."""
        return self._judged(code, self._send(code, seconds, earlier=self._session[:-1]))

    def stop(self) -> None:
        if self._running:
            self._workspace.look(self._client, stdin=json.dumps({"fresh": True, "source": ""}).encode())
        self._running = False
        self._session = []

    def _send(self, code: Instruction, seconds: float, **how: object) -> CommandRan:
        name = f"<example {self._entered}>"
        self._sources.add(name, code)
        request = {"source": code.text, "name": name, "echo": bool(code.shown), "seconds": seconds, **how}
        return self._workspace.run_aside(
            self._client, shown_as=code.text, timeout=seconds + _GRACE_SECONDS, stdin=json.dumps(request).encode()
        )

    def _judged(self, code: Instruction, ran: CommandRan) -> Attempt:
        timed_out = ran.timed_out or ran.exit_code == _TIMED_OUT
        return self._judge.judge(code, ran.model_copy(update={"timed_out": timed_out}))
