"""Runs the page's commands and requests its addresses. A command that may be a server is watched."""

import re
import shlex
from collections.abc import Sequence
from itertools import takewhile

from auditor import shell
from auditor.ecosystems import invocation_of, parse_error, scaffolds
from auditor.ecosystems.parsed_error import ErrorKind, complains
from auditor.ecosystems.protocol import Role
from auditor.journey.run_events import CommandRan
from auditor.outputs import compare
from auditor.reasons import Reason, why
from auditor.replay.next_steps import next_steps_in
from auditor.replay.observing import LOST_STATUS, Observer, attempt_of, not_compared
from auditor.replay.origins import Origin
from auditor.replay.servers import Server, Servers
from auditor.sandbox.keyboard import TOOK_DEFAULTS, WAITING, misses_a_terminal, on_a_terminal
from auditor.steps import Attempt, Step
from auditor.text import LOCAL_URL, one_line, printable
from auditor.workspace import Workspace

_ENDING_ROLES = (Role.INSTALL, Role.BUILD_FROM_SOURCE, Role.MAKE_ENVIRONMENT, Role.PREPARE, Role.BUILD)
_ENDING_WORDS = frozenset(["install", "add", "init", "create", "new", "download", "--help", "--version"])
_CHANGES_THE_TERMINAL = frozenset(["cd", "export", "source", "."])
_PROMPT_AND_ANSWER = re.compile(r"(.*?[:?>]) (.*)")
_MAX_ANSWERS = 8
_SECONDS_TO_WATCH = 5
_MAX_PROMPT_LENGTH = 200
_SECONDS_FOR_UNASKED_RUN = 20
# Bash reports only the last status of a pipe or a list. 141 is a writer whose reader, such as `head`, has had enough.
# `set -T` carries the trap into subshells, which report through a file. Functions and sourced scripts are left alone.
_WATCH_STATUSES = (
    "__lost=/tmp/.lost-$$-$RANDOM __depth=${#BASH_SOURCE[@]} __level=$BASH_SUBSHELL; "
    """__note='for __each in "${PIPESTATUS[@]}"; do """
    "((__each == 0 || __each == 141 || ${#BASH_SOURCE[@]} > __depth)) || : >$__lost; done'; set -T; "
    """trap "$__note"'; ((BASH_SUBSHELL == __level)) || { __level=$BASH_SUBSHELL; trap "$__note" EXIT; }' DEBUG;"""
)
_TELL_STATUSES = (
    "__last=$?; trap - DEBUG; set +T; if [[ -e $__lost ]]; then rm $__lost; "
    f"((__last)) || printf '\\n{LOST_STATUS}\\n' >&2; fi; (exit $__last)"
)
# curl exits with 0 whatever the server answers.
_NOTE_REFUSALS = (
    'curl() { local said status; said=$(mktemp); command curl -D "$said" "$@"; status=$?; '
    'sed -n \'s/^HTTP[^ ]* \\([45][0-9][0-9]\\).*/[status \\1]/p\' "$said" >&2; rm "$said"; return $status; }'
)
_REFUSAL = re.compile(r"\[status (\d+)\]$")
_LAST_PROMPT = re.compile(r"[^\n]*[:?] ?([(\[].*[)\]]:?)? $")


class ShellSteps:
    def __init__(self, workspace: Workspace, observer: Observer) -> None:
        self._workspace, self._observer, self._servers = workspace, observer, Servers(workspace)

    def run(self, step: Step, *, timeout: float, patience: float) -> Attempt:
        commands = shell.commands_in(step.text)
        if shell.first_command(step.text).program in ("curl", "wget", "http") and LOCAL_URL.search(step.text):
            self._servers.bring_up_to_date(patience)
            ran = self._workspace.run(
                f"({_NOTE_REFUSALS}\n{_script_for(step.text)}\n)", shown_as=step.text, timeout=patience
            )
            return self._failure_in_logs(step, ran) or _unless_refused(self._observer.observe(step, ran), ran)
        if slow := self._build_ahead(commands, timeout):
            return self._observer.observe(step, slow)
        if scaffolds(step.text):
            return self._run_on_a_terminal(step, timeout)
        if step.answers:
            ran = self._run(step, patience, list(step.answers))
            wants_one = not ran.ok and misses_a_terminal(ran.output)
            return self._run_on_a_terminal(step, patience) if wants_one else self._observe_answered(step, ran)
        if all(map(_ends_by_itself, commands)) and not step.is_server:
            return self._observe_or_ask_again(step, self._run(step, timeout), timeout)
        seconds = min(patience, _SECONDS_FOR_UNASKED_RUN) if step.implied and not step.from_plan else patience
        seconds = min(seconds, _SECONDS_TO_WATCH) if step.never_ends else seconds
        script = _script_for(step.text.removesuffix(" &"))
        outcome = self._servers.launch(script, step.text, seconds, runs_on=step.is_server or step.text.endswith(" &"))
        self._keep_moves(step, outcome)
        if isinstance(outcome, Server):
            return self._try_server(step, outcome)
        if answered := self._with_shown_answers(step, outcome, patience):
            return self._observe_answered(step, answered)
        return self._observe_or_ask_again(step, outcome, patience)

    def visit(self, step: Step, *, follows_server: bool, patience: float) -> Attempt:
        """Only an address that the page tells its reader to open, just after starting a server, has to be there."""
        must_answer = step.from_plan or (follows_server and not step.guess)
        if not self._servers.running and not step.from_plan:
            return Attempt(step=step, outcome="skipped", why=why(Reason.MENTIONED))
        self._servers.bring_up_to_date(patience)
        ran, status = self._servers.request(step.text)
        if failed := self._failure_in_logs(step, ran):
            return failed
        # A server need have nothing at its root, unless the page sends its reader there.
        is_bare_root = step.from_plan and step.text.rstrip("/").count("/") == 2
        if status not in (0, 0 if is_bare_root else 404) and status < 500:
            return attempt_of(step, None, ran)
        if not must_answer and status < 500:
            return Attempt(step=step, outcome="skipped", why=why(Reason.MENTIONED), events=(ran.id,))
        words = f"The server answered with status {status}." if status else parse_error(ran.stderr).text
        return attempt_of(step, Origin.of_all(step).failure(words), ran)

    def note_changed_files(self) -> None:
        self._servers.outdated = True

    def stop_servers(self) -> None:
        self._servers.stop()

    def _run(self, step: Step, timeout: float, answers: list[str] | None = None) -> CommandRan:
        typed = "".join(f"{answer}\n" for answer in answers or ()).encode()
        return self._workspace.run(_script_for(step.text), shown_as=step.text, timeout=timeout, stdin=typed)

    def _build_ahead(self, commands: Sequence[shell.Command], timeout: float) -> CommandRan | None:
        """Gives a build as much time as an install, apart from the program's own. Returns it if it ran out."""
        moves = [each.text for each in takewhile(lambda each: each.program == "cd", commands)]
        for command in commands[len(moves) :]:
            if (invocation := invocation_of(command)) and invocation.build:
                script = " && ".join([*moves, f"{shlex.join(['env', *command.variables])} {invocation.build}"])
                ran = self._workspace.run_aside(script, shown_as=invocation.build, timeout=timeout, actor="auditor")
                return ran if ran.timed_out else None
        return None

    def _try_server(self, step: Step, server: Server) -> Attempt:
        """A broken server often stays up. Only a request, or its log, tells."""
        if not server.ports:
            log, news = self._servers.read_log(server)
            return not_compared(self._observer.observe_log(step, news, log), Reason.NOT_PROMISED)
        url = f"http://localhost:{server.ports[0]}/"
        ran, status = self._servers.request(url)
        log, news = self._servers.read_log(server)
        # What is not an HTTP server may well complain about being sent HTTP.
        attempt = self._observer.observe_log(step, news if status // 100 in (2, 5) else "", log, ran)
        return not_compared(attempt.model_copy(update={"urls": (url,)}), Reason.NOT_PROMISED)

    def _failure_in_logs(self, step: Step, ran: CommandRan) -> Attempt | None:
        logs = map(self._servers.read_log, self._servers.running)
        return next(
            (each for log, news in logs if (each := self._observer.observe_log(step, news, log, ran)).failure), None
        )

    def _with_shown_answers(self, step: Step, ran: CommandRan, patience: float) -> CommandRan | None:
        """The transcript shows each answer beside its prompt. The real program tells us which lines are prompts."""
        lines = map(_PROMPT_AND_ANSWER.match, step.shown.text.split("\n") if step.shown else [])
        prompts, answers = filter(None, lines), list[str]()
        while not ran.ok and parse_error(ran.output).kind is ErrorKind.NEEDS_INPUT and len(answers) < _MAX_ANSWERS:
            typed = next((line for line in prompts if ran.stdout.rstrip().endswith(line[1])), None)
            if typed is None:
                break
            answers.append(typed[2])
            ran = self._run(step, patience, answers)
        return ran if answers else None

    def _keep_moves(self, step: Step, outcome: Server | CommandRan) -> None:
        """A watched command has a shell of its own, but the `cd` in `acme new app && cd app` must last."""
        for command in shell.commands_in(step.text) if isinstance(outcome, Server) or outcome.ok else ():
            if command.program in _CHANGES_THE_TERMINAL:
                self._workspace.run(command.text, actor="auditor")

    def _observe_or_ask_again(self, step: Step, ran: CommandRan, patience: float) -> Attempt:
        """A command that stopped at a question, or for want of a terminal, is run again on one."""
        attempt, error = self._observer.observe(step, ran), parse_error(ran.output)
        # Some programs take the end of their input for a wish to leave, and exit with 0.
        ends_at_a_question = _LAST_PROMPT.search(printable(ran.stdout)[-_MAX_PROMPT_LENGTH:]) and not ran.stderr.strip()
        has_failed = attempt.outcome != "passed" and not ran.ok
        says_so = error.kind is ErrorKind.NEEDS_INPUT or misses_a_terminal(
            error.text if error.is_in_the_text else ran.output
        )
        wants_one = not ran.timed_out and (ends_at_a_question or (has_failed and says_so))
        return self._run_on_a_terminal(step, patience) if wants_one else attempt

    def _run_on_a_terminal(self, step: Step, seconds: float) -> Attempt:
        shown = step.shown.text if step.shown else ""
        script = on_a_terminal(_script_for(step.text), step.answers, shown=shown, takes_defaults=True)
        outcome = self._servers.launch(script, step.text, seconds, runs_on=step.is_server)
        self._keep_moves(step, outcome)
        if isinstance(outcome, Server):
            outcome.gives_way = scaffolds(step.text)
            return self._try_server(step, outcome)
        # What a default leads to is not what the page is answerable for, unless the fault is in the code itself.
        error = parse_error(outcome.output)
        is_explained = error.is_in_the_text or error.kind in (ErrorKind.NO_SERVICE, ErrorKind.REGISTRY_DOWN)
        if WAITING in outcome.stderr or (TOOK_DEFAULTS in outcome.stderr and not is_explained):
            return Attempt(step=step, outcome="skipped", why=why(Reason.NEEDS_INPUT), events=(outcome.id,))
        if outcome.ok and step.leaves_next_steps and (line := next_steps_in(outcome.output)):
            return self._follow_next_steps(step, line, seconds)
        return self._observe_answered(step, outcome)

    def _follow_next_steps(self, step: Step, line: str, seconds: float) -> Attempt:
        outcome = self._servers.launch(line, line, seconds)
        if not isinstance(outcome, Server):
            return self._observe_answered(step, outcome)
        outcome.gives_way = True
        return self._try_server(step, outcome)

    def _observe_answered(self, step: Step, ran: CommandRan) -> Attempt:
        """A terminal would have echoed the answers, so the output cannot be held against the page's."""
        attempt = self._observer.observe(step.but(shown=None) if ran.ok else step, ran)
        return not_compared(attempt.model_copy(update={"step": step}))


def _unless_refused(attempt: Attempt, ran: CommandRan) -> Attempt:
    """Output that cannot be compared is still wrong if the server refused, and the page does not say so."""
    shown, refusal = attempt.step.shown, _REFUSAL.search(ran.stderr.rstrip())
    if (
        not (shown and refusal and attempt.why)
        or refusal[1] in shown.text
        or complains(shown.text)
        or compare(ran.stdout, shown.text) == "same"
    ):
        return attempt
    if refusal[1] in ("401", "403") or "authorization" in attempt.step.text.lower():
        return attempt  # The page's sample token cannot be this server's.
    error = f"The server answered with status {refusal[1]}. {one_line(ran.stdout, 300)}".strip()
    return attempt_of(attempt.step, Origin.of_all(attempt.step).failure(error), ran)


def _script_for(line: str) -> str:
    """Has the line add a note to standard error if a part of it fails and the whole does not."""
    script = shell.parse(line)
    can_lose_one = any(not each.decides and not each.in_background for each in script.commands)
    return f"{_WATCH_STATUSES} {line}\n{_TELL_STATUSES}" if can_lose_one and not script.handles_failure else line


def _ends_by_itself(command: shell.Command) -> bool:
    invocation = invocation_of(command)
    if invocation and invocation.role in _ENDING_ROLES:
        return True
    return command.program in {"", "eval", *shell.ORDINARY_TOOLS} or not _ENDING_WORDS.isdisjoint(command.words[1:4])
