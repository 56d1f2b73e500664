"""Runs the page's commands. Any that is not known to end is watched, since it may be a server."""

import re

from auditor.instruction import Attempt, Instruction
from auditor.journey.run_events import CommandRan
from auditor.readers.literal.running.errors import WANTS_INPUT
from auditor.readers.literal.running.judging import Judge
from auditor.readers.literal.running.servers import Server, Servers
from auditor.readers.literal.running.statuses import noting_lost_statuses
from auditor.readers.literal.shell_source import LOCAL_URL, ORDINARY_TOOLS, program_of, steps_of
from auditor.reasons import Reason, why
from auditor.workspace import Workspace

_ENDS_BY_ITSELF = re.compile(
    r"""^(\S+\ +){0,3}(install|add|i|ci|sync|init|create|venv|pip3?|download)(\s|$) | \s--(help|version)\b
        | ^eval\  | ^\w+="?(\$\(|`)""",
    re.X,
)
_CHANGES_THE_TERMINAL = {"cd", "export", "source", "."}
_MOST_ANSWERS = 8
_SECONDS_FOR_UNASKED_RUN = 20


class Commands:
    def __init__(self, workspace: Workspace, judge: Judge) -> None:
        self._workspace, self._judge, self._servers = workspace, judge, Servers(workspace)

    def run(self, command: Instruction, *, timeout: float, patience: float) -> Attempt:
        if program_of(command.text) in ("curl", "wget", "http") and LOCAL_URL.search(command.text):
            return self._request(command, patience)
        if all(map(_ends_by_itself, steps_of(command.text))):
            return self._judge.judge(command, self._run(command, timeout))
        seconds = min(patience, _SECONDS_FOR_UNASKED_RUN) if command.implied else patience
        outcome = self._servers.launch(command.text, seconds)
        # A watched command has a shell of its own, but the `cd` in `acme new app && cd app` must last.
        if isinstance(outcome, Server) or outcome.ok:
            for step in steps_of(command.text):
                if program_of(step) in _CHANGES_THE_TERMINAL:
                    self._workspace.run(step, actor="auditor")
        if isinstance(outcome, Server):
            return self._visit(command, outcome)
        ran, was_answered = self._with_typed_answers(command, outcome, patience)
        if not (was_answered and ran.ok and command.shown):
            return self._judge.judge(command, ran)
        # A terminal would have echoed the answers, so this output cannot be held against the page's.
        attempt = self._judge.judge(command.model_copy(update={"shown": None}), ran)
        unsure = None if attempt.failure else why(Reason.OTHER_LAYOUT)
        return attempt.model_copy(update={"instruction": command, "why": attempt.why or unsure})

    def note_changed_files(self) -> None:
        self._servers.outdated = True

    def stop_servers(self) -> None:
        self._servers.stop()

    def _run(self, command: Instruction, timeout: float, typed: str = "") -> CommandRan:
        script = noting_lost_statuses(command.text)
        return self._workspace.run(script, shown_as=command.text, timeout=timeout, stdin=typed.encode())

    def _visit(self, command: Instruction, server: Server) -> Attempt:
        """A broken server often stays up. Only a request, or its log, tells."""
        paths = command.visits or ("/",)
        urls = tuple(f"http://localhost:{port}{path}" for port in server.ports[:1] for path in paths)
        answers = [self._servers.visit(url) for url in urls]
        log, news = self._servers.read_log(server)
        # What is not an HTTP server may well complain about being sent HTTP.
        understood = any(re.search(r"\b[25]\d\d$", answer.stdout) for answer in answers)
        attempt = self._judge.judge_log(command, news if understood else "", log, *answers)
        unsure = why(Reason.OTHER_LAYOUT) if command.shown and not attempt.failure else None
        return attempt.model_copy(update={"urls": urls, "why": unsure})

    def _request(self, command: Instruction, patience: float) -> Attempt:
        self._servers.bring_up_to_date(patience)
        ran = self._run(command, patience)
        for server in self._servers.running:
            log, news = self._servers.read_log(server)
            if (attempt := self._judge.judge_log(command, news, log, ran)).failure:
                return attempt
        return self._judge.judge(command, ran)

    def _with_typed_answers(self, command: Instruction, ran: CommandRan, patience: float) -> tuple[CommandRan, bool]:
        """The transcript shows each answer beside its prompt. The real program tells us which lines are prompts."""
        transcript = command.shown.text.split("\n") if command.shown else []
        answers: list[str] = []
        while not ran.ok and WANTS_INPUT.search(ran.output) and len(answers) < _MOST_ANSWERS:
            asked = ran.stdout.rstrip()
            prompts = ((at, re.match(r"(.*?[:?>]) (.*)", line)) for at, line in enumerate(transcript))
            at, typed = next(((at, line) for at, line in prompts if line and asked.endswith(line[1])), (0, None))
            if typed is None:
                break
            answers.append(f"{typed[2]}\n")
            del transcript[: at + 1]
            ran = self._run(command, patience, "".join(answers))
        return ran, bool(answers)


def _ends_by_itself(step: str) -> bool:
    program = program_of(step)
    return not program or program in ORDINARY_TOOLS or bool(_ENDS_BY_ITSELF.search(step))
