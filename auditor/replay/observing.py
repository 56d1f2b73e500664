"""Holds what a step did against what the page says that it does."""

import re
from collections.abc import Iterator

from auditor import shell
from auditor.ecosystems import (
    analyze,
    compiled_ecosystem_of,
    compiled_invocations_in,
    ecosystem_of,
    invocation_of,
    parse_error,
)
from auditor.ecosystems.install_words import parse_requirement
from auditor.ecosystems.parsed_error import LOGGED_EXCEPTION, ErrorKind, ParsedError, complains, error_summary
from auditor.ecosystems.protocol import Role
from auditor.journey.run_events import CommandRan
from auditor.outputs import Comparison, compare, is_value, shows_failure, with_strings_unquoted
from auditor.reasons import Reason, why
from auditor.replay.origins import Origin, Origins, code_behind, first_mention, last_call_into
from auditor.steps import ANY_ERROR, Attempt, Failure, Shown, Step
from auditor.text import LOCAL_URL, printable, words_in
from auditor.workspace import Workspace

LOST_STATUS = "[an earlier command in this line failed]"

# Repeats show most chance, but not what differs between days, machines and releases.
_VARIES = frozenset(
    """ago choice choices cpu cwd dir environ fake faker fit fromtimestamp generate getcwd getenv getpid
    getsizeof getuser glob hash help home hostname id listdir local locale localtime memory nonce now
    perf platform predict rand randint random salt sample secrets shuffle time timeit today train
    tzlocal utcnow uuid version""".split()
)
_PART_OF_A_NAME = re.compile(r"[A-Z]?[a-z]+")
_REFUSED = (ErrorKind.MISSING_PROGRAM, ErrorKind.REJECTED_WORD)
_RUNS_THE_PAGES_CODE = (Role.RUN_FILE, Role.RUN_CODE, Role.LOAD_FILE, Role.FETCH_AND_RUN, Role.RUN_PROJECT)
_MAX_OUTPUT_LENGTH = 600


class Observer:
    def __init__(self, workspace: Workspace, origins: Origins) -> None:
        self._workspace, self._origins = workspace, origins

    def observe(self, step: Step, ran: CommandRan) -> Attempt:
        output = printable(ran.output)
        if ran.timed_out:
            words = f"It was still running after {ran.seconds:.0f} seconds.\n{error_summary(output)}".strip()
            return attempt_of(step, Origin.of_all(step).failure(words).model_copy(update={"symptom": "timeout"}), ran)
        error, code = parse_error(output), code_behind(step, self._origins.steps)
        origin = self._origins.locate(error) or first_mention(error.quoted_name, code)
        if ran.ok and not _crashed_unseen(step, output, error, origin):
            if step.should_fail:
                return attempt_of(
                    step, Origin.of_all(step).failure("It did not fail, as the plan says it should."), ran
                )
            return _with_output_compared(step, ran, code)
        if _is_documented(step, error, output, origin):
            is_a_report = step.must_match and not error.frames  # A linter's, say, which the plan wants compared.
            return _with_output_compared(step, ran, code) if is_a_report else attempt_of(step, None, ran)
        gave_up = (step.implied or step.kind == "code") and not (error.frames or step.cell)
        gave_up = gave_up and not (compiled_ecosystem_of(error.language) and error.kind is not ErrorKind.UNKNOWN)
        lacks_arguments = gave_up and {"usage", "required", "requires", "missing"} & words_in(output.lower())
        if lacks_arguments and step.kind == "code" and step.ends_block:
            return not_compared(attempt_of(step, None, ran))  # A command-line example ends by asking for arguments.
        if error.kind is ErrorKind.NEEDS_INPUT or lacks_arguments:
            reason = Reason.NEEDS_INPUT if error.kind is ErrorKind.NEEDS_INPUT else Reason.NEEDS_ARGUMENTS
            return Attempt(step=step, outcome="skipped", why=why(reason), events=(ran.id,))
        words = error.text.replace(LOST_STATUS, "").strip() or f"It ended with status {ran.exit_code} and no message."
        return attempt_of(step, (origin or Origin.of_all(step)).failure(words), ran, *self._ask_registry(error))

    def observe_log(self, step: Step, news: str, *events: CommandRan) -> Attempt:
        """`news` is what a server has logged since it was last looked at."""
        error = parse_error(news)
        origin = self._origins.locate(error)
        if not (error.frames or LOGGED_EXCEPTION.search(news)) or _is_documented(step, error, news, origin):
            return attempt_of(step, None, *events)
        files = [each for each in self._origins.steps if each.kind == "file"]
        return attempt_of(
            step, (origin or last_call_into(news, files) or Origin.of_all(step)).failure(error.text), *events
        )

    def _ask_registry(self, error: ParsedError) -> Iterator[CommandRan]:
        ecosystem = ecosystem_of(error.language)
        wanted = parse_requirement(error.name) if error.kind is ErrorKind.NO_RELEASE and not error.suggestions else None
        if wanted and ecosystem and (question := ecosystem.registry_question(wanted.name)):
            yield self._workspace.run_aside(question, shown_as=question, actor="auditor")


def attempt_of(step: Step, failure: Failure | None, *events: CommandRan) -> Attempt:
    ids = tuple(sorted(event.id for event in events))
    return Attempt(step=step, outcome="failed" if failure else "passed", failure=failure, events=ids)


def not_compared(attempt: Attempt, reason: Reason = Reason.OTHER_LAYOUT) -> Attempt:
    return (
        attempt.model_copy(update={"why": why(reason)})
        if attempt.outcome == "passed" and attempt.step.shown
        else attempt
    )


def _crashed_unseen(step: Step, output: str, error: ParsedError, origin: Origin | None) -> bool:
    """True if it failed and still exited with 0: in a pipe, in a list, or under a handler that only logs."""
    if LOST_STATUS in output and complains(output.replace(LOST_STATUS, "")):
        return "broken pipe" not in output.lower() and "EPIPE" not in output
    script = shell.parse(step.text if step.kind == "command" else "")
    if script.substitutions and not script.handles_failure and (error.frames or error.kind in _REFUSED):
        return True  # Bash drops the status of `$(…)`.
    if not origin or not {"raise", "throw", "Error", error.exception}.isdisjoint(words_in(origin.quote)):
        return False
    is_expected = bool(origin.warning) or (error.exception != "Error" and error.exception in words_in(origin.step.text))
    return error.is_in_the_text or (bool(error.frames) and not is_expected)


def _is_documented(step: Step, error: ParsedError, output: str, origin: Origin | None) -> bool:
    if step.should_fail or (origin and origin.step.should_fail):
        return True
    warning = " ".join(each.warning for each in filter(None, [Origin.of_all(step), origin]))
    if step.cell and step.kind == "code":
        return _is_stored(step, error) or (not step.shown and shows_failure(error, output, shown="", warning=warning))
    return shows_failure(error, output, shown=step.shown.text if step.shown else "", warning=warning)


def _is_stored(step: Step, error: ParsedError) -> bool:
    """A notebook stores an error as such, so its other output tells of none."""
    is_about_another_name = step.shown and step.raises in step.shown.text and error.name not in step.shown.text
    is_the_same = step.raises == error.exception != "" and not (error.is_in_the_text and is_about_another_name)
    return is_the_same or step.raises == ANY_ERROR


def _with_output_compared(step: Step, ran: CommandRan, code: list[Step]) -> Attempt:
    shown, passed = step.shown, attempt_of(step, None, ran)
    if not shown:
        return passed
    for each in compiled_invocations_in(step.text) if step.kind == "command" else ():
        if toolchain := compiled_ecosystem_of(each.ecosystem.name):  # Its progress is not the program's output.
            shown = _without_chatter(shown, toolchain.chatter)
            ran = ran.model_copy(update={"stderr": toolchain.chatter.sub("", printable(ran.stderr))})
    if not shown.text.strip():
        return not_compared(passed, Reason.NOT_PROMISED)
    if step.kind == "code" and not is_value(shown.text):
        ran = ran.model_copy(update={"stdout": with_strings_unquoted(ran.stdout)})
    real, result = _best_reading(shown.text, ran, strictly=bool(step.must_match))
    if result == "same":
        return passed
    if reason := None if step.must_match else _reason_not_to_compare(step, real, result, code):
        return not_compared(passed, reason)
    # What a sentence announces may be a file that was made. An assignment has no value to show.
    statements = analyze(step.language, step.text).statements
    if not real.strip() and (shown.apart or any(each.kind != "expression" for each in statements[-1:])):
        return not_compared(passed)
    failure = Failure(
        page=step.page,
        line=shown.line,
        end_line=shown.end_line,
        quote=shown.text,
        error=real.strip()[:_MAX_OUTPUT_LENGTH] or "It printed nothing.",
        symptom="wrong_output",
        unlike=result != "differs",
    )
    return attempt_of(step, failure, ran)


def _without_chatter(shown: Shown, chatter: re.Pattern[str]) -> Shown:
    text = chatter.sub("", shown.text).lstrip("\n")
    dropped = shown.text.count("\n") - text.count("\n") if shown.text.endswith(text) else 0
    return shown.model_copy(update={"text": text, "line": shown.line + dropped})


def _reason_not_to_compare(step: Step, real: str, result: Comparison, code: list[Step]) -> Reason | None:
    if result in ("abridged", "other_layout"):
        return Reason(result)
    if step.shown and step.shown.of_several:
        return Reason.OTHER_LAYOUT
    if not _output_is_promised(step):
        return Reason.NOT_PROMISED
    # Output that the page's own code spells out owes nothing to the day or the machine.
    is_spelt_out = set() < words_in(real) <= words_in(" ".join(each.text for each in code))
    data = words_in(" ".join(each.text for each in code if each.kind == "file" and not ecosystem_of(each.language)))
    may_vary = _may_vary(step, data) or (any(_may_vary(each, data) for each in code) and not is_spelt_out)
    return Reason.VARIES if may_vary or step.must_match is False else None


def _best_reading(shown: str, ran: CommandRan, *, strictly: bool) -> tuple[str, Comparison]:
    """A terminal shows both streams, but a page often leaves out what went to the second."""
    printed, both = printable(ran.stdout), printable(ran.output)
    alone = compare(shown, printed, strictly=strictly)
    if alone in ("same", "differs") or printed.strip() == both.strip():
        return printed, alone
    return both, compare(shown, both)


def _may_vary(step: Step, data: set[str]) -> bool:
    info = analyze(step.language, step.text)
    is_an_import = all(statement.kind == "import" for statement in info.statements)
    names = shell.parse(step.text).unquoted if step.kind == "command" else " ".join(info.identifiers)
    # A variable or a column called `id` or `time` is the page's own.
    own = {name.lower() for name in (data if step.kind == "command" else info.defined - info.imported)}
    parts = {part.lower() for part in _PART_OF_A_NAME.findall(names)} - own
    return (step.kind == "command" or not is_an_import) and not _VARIES.isdisjoint(parts)


def _output_is_promised(step: Step) -> bool:
    """Nobody holds a page to the output of `pip install` or `ls`."""
    if step.kind == "code" or LOCAL_URL.search(step.text):
        return True
    command = shell.first_command(step.text)
    if invocation := invocation_of(command):
        return invocation.role in _RUNS_THE_PAGES_CODE
    return command.program not in shell.ORDINARY_TOOLS - {"echo", "cat", "printf"}
