"""What follows from steps that failed or were left out, so that one cause is not reported as many."""

import difflib
import re
from dataclasses import dataclass, field

from auditor.instruction import Attempt, Failure, Instruction
from auditor.readers.literal.python_source import Names, imports_in, names_in
from auditor.readers.literal.running.errors import UNDEFINED_NAME, WRONG_NAME
from auditor.readers.literal.shell_source import LOCAL_URL
from auditor.reasons import Reason, Why, why

_NOT_INSTALLED = re.compile(
    r"No module named|command not found|Cannot find (module|package)|could not determine executable"
)
_MOVES = re.compile(r"(^|&&\s*)(cd|git clone)\s")
_MISSING_METHOD = re.compile(r"'[A-Z](?!oneType)\w+' object has no attribute")
_NEARLY_THE_SAME = 0.8
_MOST_BLOCKS_BETWEEN_MENTIONS = 3


@dataclass
class _Variable:
    section: str
    last_block: int
    """Which of the page's blocks, by count, last mentioned it."""
    defined_in: set[int] = field(default_factory=set)

    def may_be_another(self, section: str, block: int) -> bool:
        """Long pages use one name for many things, and fragments count on the reader to know which."""
        elsewhere = section != self.section
        if len(self.defined_in) > 1:
            return elsewhere or max(self.defined_in) < block - 1
        return elsewhere and block - self.last_block > _MOST_BLOCKS_BETWEEN_MENTIONS


class Consequences:
    def __init__(self) -> None:
        self._lost: dict[str, Attempt] = {}
        """Names that a step would have defined."""
        self._disturbed: dict[str, Attempt] = {}
        """Names of things that a step would perhaps have changed."""
        self._gaps: list[Attempt] = []
        """Commands and files that the page counts on, and that did not happen."""
        self._variables: dict[str, _Variable] = {}
        self._imported_from: dict[str, set[str]] = {}
        self._blocks: dict[int, int] = {}

    def forestall(self, instruction: Instruction) -> Attempt | None:
        """Commands are not run in the wrong folder."""
        for gap in self._gaps:
            if (
                gap.instruction.kind == "command"
                and gap.instruction.block == instruction.block
                and _MOVES.search(gap.instruction.text)
            ):
                return _blocked(Attempt(instruction=instruction, outcome="skipped"), gap)
        return None

    def weigh(self, attempt: Attempt, *, made_good: bool = False) -> Attempt:
        """`made_good`: it failed, and we then did what it was meant to do."""
        self._blocks.setdefault(attempt.instruction.block, len(self._blocks))
        if failure := attempt.failure:
            attempt = self._reconsider(attempt, failure)
        if not (attempt.instruction.is_side_track or (attempt.instruction.scratch and attempt.instruction.skip)):
            self._remember(attempt, failure, made_good=made_good)
        return attempt

    def _reconsider(self, attempt: Attempt, failure: Failure) -> Attempt:
        instruction = attempt.instruction
        statement = failure.quote if failure.symptom == "error" else instruction.text
        used = sorted(names_in(statement).used) if instruction.kind == "code" else []
        undefined = UNDEFINED_NAME.search(failure.error) if not failure.raised_in else None
        if cause := self._cause_of(attempt, failure, [undefined["name"]] if undefined else used):
            return _blocked(attempt, cause)
        if undefined and (starred := self._lost.get("*")):
            return _blocked(attempt, starred)
        if undefined and not failure.correction and not failure.in_whole_example:
            return _skipped(attempt, why(Reason.FRAGMENT, f"which uses `{undefined['name']}` without defining it"))
        if failure.doubt:
            return attempt
        doubt, reason = self._doubt_about(instruction, failure, used)
        return attempt.model_copy(
            update={"failure": failure.model_copy(update={"doubt": doubt, "doubt_reason": reason})}
        )

    def _cause_of(self, attempt: Attempt, failure: Failure, names: list[str]) -> Attempt | None:
        causes = [self._lost[name] for name in names if name in self._lost]
        causes += self._failed_imports_behind(attempt.instruction, failure)
        if _NOT_INSTALLED.search(failure.error):
            causes += [gap for gap in self._gaps if gap.instruction.packages or " install" in gap.instruction.text]
        if LOCAL_URL.search(attempt.instruction.text) and re.search(r"connect", failure.error, re.I):
            causes += [gap for gap in self._gaps if gap.instruction.kind != "words"][-1:]
        return next(iter(causes), None)

    def _failed_imports_behind(self, instruction: Instruction, failure: Failure) -> list[Attempt]:
        """What an import failed to bind may be misspelt there, or leave a built-in of the same name in its place."""
        lost = [name for name, cause in self._lost.items() if name in names_in(cause.instruction.text).imported]
        words = re.findall(r"(?<![\w.])[A-Za-z_]\w*", failure.quote) if instruction.kind == "code" else []
        return [self._lost[name] for name in lost if difflib.get_close_matches(name, words, cutoff=_NEARLY_THE_SAME)]

    def _doubt_about(self, instruction: Instruction, failure: Failure, used: list[str]) -> tuple[str, Reason]:
        lacks_a_method = _MISSING_METHOD.search(failure.error)
        disturbed = [] if lacks_a_method else [self._disturbed[name] for name in used if name in self._disturbed]
        near = [gap for gap in self._gaps if _may_need(instruction, failure, gap.instruction)]
        # What leans on an example that was not run is no test. A name that is wrong may be wrong all the same.
        leaning = Reason.OUR_GUESS if lacks_a_method or WRONG_NAME.search(failure.error) else Reason.READERS_OWN
        for gap in [*disturbed, *near]:
            reason = leaning if gap in disturbed else Reason.OUR_GUESS
            return f"It may need the step at line {gap.instruction.line}, which {_fate(gap)}.", reason
        for name in used:
            if len(self._imported_from.get(name, ())) > 1 and not failure.in_whole_example:
                return f"The page imports `{name}` in more than one way, and may mean another here.", leaning
            variable = self._variables.get(name)
            if variable and variable.may_be_another(instruction.section, self._blocks[instruction.block]):
                return f"We took `{name}` from an earlier example, and the page may mean another.", leaning
        return "", Reason.OUR_GUESS

    def _remember(self, attempt: Attempt, failure: Failure | None, *, made_good: bool) -> None:
        instruction = attempt.instruction
        ran_to_its_end = attempt.outcome == "passed" or (failure is not None and failure.symptom == "wrong_output")
        happened = ran_to_its_end or made_good
        if instruction.kind == "code" and instruction.language == "python" and instruction.text:
            # The imports at the top of a block ran, unless it is they that failed.
            imports_ran = failure is not None and not re.search(r"\bimport\b", failure.quote)
            self._remember_names(attempt, happened=happened, imports_ran=imports_ran)
        elif not happened and not instruction.implied:
            self._gaps.append(attempt)

    def _remember_names(self, attempt: Attempt, *, happened: bool, imports_ran: bool) -> None:
        instruction = attempt.instruction
        names = names_in(instruction.text)
        if instruction.fresh:
            self._lost, self._disturbed, self._variables = {}, {}, {}
        tainted = [self._lost.get(name) or self._disturbed.get(name) for name in sorted(names.free)]
        for name in names.defined:
            self._lost.pop(name, None)
            self._disturbed.pop(name, None)
        if not happened:
            self._lost |= dict.fromkeys(names.defined - (names.imported if imports_ran else set()), attempt)
            # `lib.configure(...)` changes `lib`; `thing = lib.make(...)` most likely does not.
            changed = names.used & self._variables.keys() if names.defined - names.imported else names.used
            self._disturbed |= dict.fromkeys(changed, attempt)
        elif cause := attempt if instruction.placeholder else next(filter(None, tainted), None):
            self._disturbed |= dict.fromkeys(names.defined - names.imported, cause)
        self._note_mentions(instruction, names)

    def _note_mentions(self, instruction: Instruction, names: Names) -> None:
        block = self._blocks[instruction.block]
        for module, name in imports_in(instruction.text):
            self._imported_from.setdefault(name, set()).add(module if f"from {module} " in instruction.text else "")
        for name in names.defined - names.imported:
            variable = self._variables.setdefault(name, _Variable(instruction.section, block))
            variable.section = instruction.section
            variable.defined_in.add(block)
        for name in (names.defined | names.used) & self._variables.keys():
            self._variables[name].last_block = block


def _may_need(instruction: Instruction, failure: Failure, gap: Instruction) -> bool:
    """True if the step that was left out could have prevented this failure."""
    if not gap.text:
        return True  # A block that we could not read may have held anything.
    wrong = WRONG_NAME.search(failure.error) or UNDEFINED_NAME.search(failure.error)
    if wrong and not failure.raised_in and gap.kind != "file" and not _NOT_INSTALLED.search(failure.error):
        # Signing in or starting a service gives no module a new name. An install, or an edit that names it, may.
        names = re.findall(r"[\w$]+", " ".join(re.findall(r"'([^']+)'", failure.error) or wrong[0].split()[:2]))
        is_about_it = not set(names).isdisjoint(re.findall(r"[\w$]+", gap.text))
        return is_about_it or bool(gap.packages) or " install" in gap.text
    return instruction.kind != "code" or gap.section == instruction.section


def _blocked(attempt: Attempt, cause: Attempt) -> Attempt:
    line = cause.blocked_by or (cause.failure or cause.instruction).line
    failed = bool(cause.failure or cause.blocked_by)
    skipped = _skipped(attempt, why(Reason.NEEDS_STEP, f"{line}, which {'failed' if failed else 'was skipped'}"))
    return skipped.model_copy(update={"blocked_by": line if failed else None})


def _skipped(attempt: Attempt, reason: Why) -> Attempt:
    return Attempt(instruction=attempt.instruction, outcome="skipped", why=reason, events=attempt.events)


def _fate(attempt: Attempt) -> str:
    if attempt.instruction.kind == "words":
        return "is given in words"
    return "failed" if attempt.failure else "has a placeholder" if attempt.outcome == "passed" else "was skipped"
