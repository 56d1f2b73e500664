"""Holds what happened against what the page says. Whose fault a failure is, is decided later, from the journey."""

import re
from collections.abc import Iterator

from auditor.instruction import Attempt, Failure, Instruction, Shown
from auditor.journey.run_events import CommandRan
from auditor.readers.literal.outputs import Comparison, compare
from auditor.readers.literal.python_source import without_comments
from auditor.readers.literal.running import errors
from auditor.readers.literal.running.claims import claims_in, real_values
from auditor.readers.literal.running.corrections import correction_for, installed_twin_of
from auditor.readers.literal.running.sources import Place, Sources, raising_package
from auditor.readers.literal.running.statuses import LOST_STATUS
from auditor.readers.literal.shell_source import LOCAL_URL, ORDINARY_TOOLS, PACKAGE_MANAGERS, program_of
from auditor.reasons import Reason, Why, why
from auditor.workspace import Workspace

_VARIES = re.compile(
    r"""(?<![a-z])(?:
          rand\w* | shuffle | sample | choices? | fake\w* | uuid\w* | secrets | salt | nonce | generate\w*  # by chance
        | now | utcnow | today | time | ago | timeit | perf_counter | tzlocal | local | fromtimestamp      # by clock
        | version | platform | locale | environ | getenv | get\w*(?:cwd|pid|sizeof|user|hostname) | home   # by machine
        | cpu\w* | memory\w* | (?:id|hash|dir|help)(?=\() | listdir | glob
        | fit | train | predict\w*                                                                         # by training
    )(?![a-z])""",
    re.I | re.X,
)
_COMMENT = re.compile(r"(?:^|\s)(?:#|//).*")
_NO_VERSIONS = re.compile(r"the requirement (?P<name>\w[\w.-]*).*from versions: none")
_CALLS_IT_WRONG = re.compile(r"❌|\b(wrong|incorrect|bad|don't|(won't|doesn't|not) work|will fail|this fails)\b", re.I)
"""As against talk of errors that the example handles."""
_QUOTED_TEXT = re.compile(r"""\s(["']).+\1""")
_OUTSIDE_INPUT = re.compile(r"[$`*~/<]|\w\.[a-z]{1,4}\b(?!\()")
"""Variables, other commands, paths and files."""
_LINES_IN_SHORT_ANSWER = 3
_LONGEST_OUTPUT = 600


class Judge:
    def __init__(self, workspace: Workspace, sources: Sources) -> None:
        self._workspace, self._sources = workspace, sources

    def judge(self, instruction: Instruction, ran: CommandRan) -> Attempt:
        output = errors.plain(ran.output)
        if ran.timed_out:
            error = f"It was still running after {ran.seconds:.0f} seconds.\n{errors.telling_lines(output)}".strip()
            failure = _failure(Place.of_all(instruction), error).model_copy(update={"symptom": "timeout"})
        elif ran.ok and not self._crashed_unseen(instruction, output):
            return self._with_output(instruction, ran)
        elif self._is_documented(instruction, output):
            return _attempt(instruction, None, ran)
        elif reason := _why_it_was_no_test(instruction, output):
            return Attempt(instruction=instruction, outcome="skipped", why=reason, events=(ran.id,))
        else:
            place = self._sources.locate(output) or Place.of_all(instruction)
            said = LOST_STATUS.sub("", output).strip()
            failure = self._error(instruction, place, said or f"It ended with status {ran.exit_code} and no message.")
        return _attempt(instruction, failure, ran, *self._ask_registry(output))

    def judge_log(self, instruction: Instruction, news: str, *events: CommandRan) -> Attempt:
        """`news` is what a server has logged since it was last looked at."""
        news = errors.plain(news)
        if not errors.logs_an_error(news) or self._is_documented(instruction, news):
            return _attempt(instruction, None, *events)
        place = self._sources.locate(news) or self._sources.entry_point(news) or Place.of_all(instruction)
        return _attempt(instruction, self._error(instruction, place, news), *events)

    def _is_documented(self, instruction: Instruction, output: str) -> bool:
        shown = instruction.shown.text if instruction.shown else ""
        places = filter(None, [Place.of_all(instruction), self._sources.locate(output)])
        return errors.is_documented(output, shown=shown, warning=" ".join(place.warning for place in places))

    def _crashed_unseen(self, instruction: Instruction, output: str) -> bool:
        """True if it failed and still exited with 0: in a pipe, in a list, or under a handler that only logs."""
        if LOST_STATUS.search(output) and errors.complains(output) and not re.search("Broken ?[Pp]ipe|EPIPE", output):
            return True
        programs = self._programs_behind(instruction)
        source = "\n".join(step.text for step in programs)
        if not errors.has_traceback(output):
            # Only the message was logged.
            wrong = errors.WRONG_NAME.search(output)
            return bool(wrong and (wrong["quoted"] or wrong["called"]) in source and not _said(instruction, wrong[0]))
        error, place = errors.telling_lines(output), self._sources.locate(output)
        if not place:
            return not instruction.packages and bool(programs) and errors.is_never_intended(error)
        if re.search(r"\b(raise|throw|new \w*Error)\b|Error\(", place.quote):
            return False
        name = re.split(r"[:\s]", error)[0].rpartition(".")[2]
        is_expected = bool(place.warning) or (name != "Error" and name in source)
        return errors.is_never_intended(error) or not is_expected

    def _programs_behind(self, instruction: Instruction) -> list[Instruction]:
        if instruction.kind == "code":
            return [step for step in self._sources.instructions if step.block == instruction.block]
        return self._sources.run_by(instruction.text)

    def _doubt(self, instruction: Instruction, place: Place, error: str) -> dict[str, object]:
        steps = (instruction, place.instruction, *self._sources.run_by(instruction.text))
        warning = place.warning or instruction.warning
        doubts = [(step.guess, Reason.OUR_GUESS) for step in steps]
        wrong = errors.WRONG_NAME.search(error)
        caveats = " ".join([warning, *(step.placeholder for step in steps)])
        if not wrong or (wrong["quoted"] or wrong["called"]) in caveats or _CALLS_IT_WRONG.search(warning):
            doubts = [*((_unfilled(step), Reason.READERS_OWN) for step in steps), *doubts]
            doubts.append((warning and f"The page may mean it to fail: “{warning}”", Reason.MAY_BE_MEANT))
        return _first_doubt(doubts)

    def _ask_registry(self, output: str) -> Iterator[CommandRan]:
        """pip says the same of a name that does not exist as of an index that is down, unless it is asked for more."""
        if unknown := _NO_VERSIONS.search(output):
            question = f"python3 -m pip index versions -vv {unknown['name']}"
            answer = f"{question} 2>&1 | grep -i -m 3 -e 'could not fetch' -e 'different python'"
            yield self._workspace.run_aside(answer, shown_as=question, actor="auditor")

    def _error(self, instruction: Instruction, place: Place, output: str) -> Failure:
        error, package = errors.telling_lines(output), raising_package(output)
        undefined = errors.UNDEFINED_NAME.search(error)
        details = {"raised_in": package, **self._doubt(instruction, place, error)}
        if undefined and not package:
            details["correction"] = correction_for(undefined["name"], place, self._sources, self._workspace)
        elif unknown := errors.UNKNOWN_PROGRAM.search(error):
            details["correction"] = installed_twin_of(unknown["name"], self._workspace)
        return _failure(place, error).model_copy(update=details)

    def _with_output(self, instruction: Instruction, ran: CommandRan) -> Attempt:
        programs, printed = self._programs_behind(instruction), errors.plain(ran.stdout)
        results = [
            (shown, real, compare(shown.text, real))
            for program in programs
            for shown, real in real_values(program, printed)
        ]
        if shown := instruction.shown:
            results.append((shown, *_best_reading(shown.text, ran)))
        wrong = next((result for result in results if result[2] in ("differs", "unlike")), None)
        excuse = wrong and _why_it_may_differ(instruction, programs, *wrong)
        if wrong and not excuse:
            return _attempt(instruction, _wrong_output(instruction, programs, *wrong), ran)
        unsure = (Reason(result) for _, _, result in results if result in ("abridged", "other_layout"))
        if len(results) < sum(len(list(claims_in(program))) for program in programs):
            excuse = excuse or Reason.OTHER_LAYOUT
        reason = excuse or next(unsure, None)
        return _attempt(instruction, None, ran).model_copy(update={"why": why(reason) if reason else None})


def _best_reading(shown: str, ran: CommandRan) -> tuple[str, Comparison]:
    """A terminal shows both streams, but a page often leaves out what went to the second."""
    printed, both = errors.plain(ran.stdout), errors.plain(ran.output)
    alone = compare(shown, printed)
    if alone in ("same", "differs") or printed.strip() == both.strip():
        return printed, alone
    return both, compare(shown, both)


def _why_it_may_differ(
    instruction: Instruction, programs: list[Instruction], shown: Shown, real: str, result: Comparison
) -> Reason | None:
    if shown is instruction.shown and not _output_is_promised(instruction):
        return Reason.NOT_PROMISED
    if any(map(_may_vary, (instruction, *programs))):
        return Reason.VARIES
    # What a sentence announces may be a file that was made, or what a browser shows.
    return Reason.OTHER_LAYOUT if result == "unlike" and shown.apart and not real.strip() else None


def _may_vary(step: Instruction) -> bool:
    is_python = step.language == "python"
    return bool(_VARIES.search(without_comments(step.text) if is_python else _COMMENT.sub("", step.text)))


def _wrong_output(
    instruction: Instruction, programs: list[Instruction], shown: Shown, real: str, result: Comparison
) -> Failure:
    steps = (instruction, *programs)
    doubts = [(_unfilled(step), Reason.READERS_OWN) for step in steps]
    if result == "differs" and not programs and not _has_all_its_input(instruction, real):
        doubts.append(("The output may depend on data or on the machine.", Reason.VARIES))
    doubts += ((step.guess, Reason.OUR_GUESS) for step in steps)
    failure = Failure(
        page=instruction.page,
        line=shown.line,
        end_line=shown.end_line,
        quote=shown.text,
        error=real.strip()[:_LONGEST_OUTPUT] or "It printed nothing.",
        symptom="wrong_output",
        unlike=result == "unlike",
    )
    return failure.model_copy(update=_first_doubt(doubts))


def _first_doubt(doubts: list[tuple[str, Reason]]) -> dict[str, object]:
    return next(({"doubt": words, "doubt_reason": reason} for words, reason in doubts if words), {})


def _said(instruction: Instruction, words: str) -> bool:
    return bool(instruction.shown and words in instruction.shown.text)


def _unfilled(step: Instruction) -> str:
    return step.placeholder and f"The example has a placeholder, `{step.placeholder}`, which we did not fill in."


def _has_all_its_input(command: Instruction, printed: str) -> bool:
    """A short answer to text that is spelt out in the command, as in `acme shout "hi"`."""
    is_short = len(printed.strip().splitlines()) <= _LINES_IN_SHORT_ANSWER
    return is_short and bool(_QUOTED_TEXT.search(command.text)) and not _OUTSIDE_INPUT.search(command.text)


def _output_is_promised(instruction: Instruction) -> bool:
    """Nobody holds a page to the output of `pip install` or `ls`."""
    if instruction.kind == "code" or LOCAL_URL.search(instruction.text):
        return True
    tools = (ORDINARY_TOOLS | PACKAGE_MANAGERS | {"pytest"}) - {"echo", "cat"}
    return program_of(instruction.text) not in tools and not instruction.packages


def _why_it_was_no_test(instruction: Instruction, output: str) -> Why | None:
    if errors.WANTS_INPUT.search(output):
        return why(Reason.NEEDS_INPUT)
    if instruction.implied and not errors.has_traceback(output) and re.search(r"usage|required|missing", output, re.I):
        return why(Reason.NEEDS_ARGUMENTS)
    return None


def _failure(place: Place, error: str) -> Failure:
    (line, end_line), source = place.span, place.instruction
    whole = source.whole and source.kind != "command"
    return Failure(
        page=source.page, line=line, end_line=end_line, quote=place.quote, error=error, in_whole_example=whole
    )


def _attempt(instruction: Instruction, failure: Failure | None, *events: CommandRan) -> Attempt:
    ids = tuple(sorted(event.id for event in events))
    return Attempt(instruction=instruction, outcome="failed" if failure else "passed", failure=failure, events=ids)
