"""All that an agent did otherwise than the page says, as changes of the page that can be tried one by one."""

import posixpath
import shlex
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import takewhile

from auditor import shell
from auditor.actions import Action, gist, line_gist, relative, without_comment
from auditor.config.plan_entry import PlanEntry
from auditor.diagnosis.agent.agent_comparison import AgentComparison
from auditor.diagnosis.agent.own_steps import bears_on, own_steps
from auditor.diagnosis.agent.subjects import is_named_in, makes_a_file
from auditor.diagnosis.agent.tracing import Tracer
from auditor.diagnosis.journey_facts import start_of
from auditor.ecosystems import analyze
from auditor.ecosystems.parsed_error import ErrorKind
from auditor.journey.experiment_events import STEP_KINDS, ChangeKind
from auditor.page import Code, Prose
from auditor.plan.alignment import Hunk, align, is_closer_to_another, likeness, replaced_parts
from auditor.plan.entries import Pointers, places_in
from auditor.redaction import HIDDEN
from auditor.repair.edits import Edit
from auditor.repair.faults import Candidate, Fault, numbered_lines, swapped
from auditor.repair.guards import is_honest_addition, is_honest_replacement
from auditor.repair.install_fixes import installing
from auditor.steps import Step
from auditor.text import LOCAL_URL, one_line, words_in

_ENOUGH_OF_A_BLOCK = 0.4
_A_VARIANT = 0.6
_AS_GOOD = 0.02
_MAX_CHANGES = 24
_COMFORTS = frozenset(["-q", "-qq", "--quiet", "--silent", "-s", "-sS", "-fsS"])


def changes_by_agent(fault: Fault) -> list[Candidate]:
    """Returns the likeliest first. Of two changes of one line, the agent's later one comes first."""
    if not fault.case.replay.actions:
        return []
    changes = _Changes(fault)
    unique = {
        (each.kind, each.change.line, each.change.new.strip()): each
        for each in reversed([*changes.of_code(), *changes.of_commands(), *changes.own_steps()])
    }
    usable = [each for each in reversed(unique.values()) if HIDDEN not in each.change.new]
    return sorted(usable, key=lambda each: -relevance(each, fault))[:_MAX_CHANGES]


def relevance(candidate: Candidate, fault: Fault) -> int:
    """2 if it changes the failing statement, 1 if it shares a name with the error, and else 0."""
    change, failure = candidate.change, fault.failure
    if candidate.kind in STEP_KINDS:
        return int(bool(candidate.action and bears_on(fault.case, candidate.action)))
    if change.old and change.page == failure.page and failure.line <= change.line <= failure.end_line:
        return 2
    different = words_in(change.old) ^ words_in(change.new)
    return int(
        bool(different & words_in(failure.error) - {"import", "from"}) or fault.case.error.kind is ErrorKind.SYNTAX
    )


def reader_printed(text: str, actions: Sequence[Action]) -> bool:
    """If an agent got the output that the page shows, it is the example that is wrong."""
    runs = (action.ran for action in actions if action.ran and not action.only_looks)
    return any(f" {one_line(text)} " in f" {one_line(ran.stdout)} " for ran in runs)


class _Changes:
    def __init__(self, fault: Fault) -> None:
        self._fault, self._actions, self._pointers = fault, fault.case.replay.actions, Pointers(fault.pages)
        self._blocks = [place.lines for place in places_in(fault.pages) if isinstance(place.part, Code)]
        self._on_the_page = {line_gist(line.text) for block in self._blocks for line in block}

    def of_code(self) -> Iterator[Candidate]:
        fault = self._fault
        behind = {step.block_id for step in fault.case.code}
        ran = [step for step in fault.steps if step.block_id in behind or (step.kind == "file" and not step.scratch)]
        for block_id in dict.fromkeys(step.block_id for step in reversed(ran)):
            steps = [each.step for each in fault.attempts if each.step.block_id == block_id and not each.step.implied]
            steps = [step for step in steps if step.kind in ("file", "code")]
            lines = [line for step in steps for line in step.numbered_lines]
            # A later statement in an interpreter is a step of its own.
            last = max((step.end_line for step in ran if step.block_id == block_id), default=0)
            for action in (each for each in reversed(self._actions) if steps and (each.path or each.is_code)):
                alignment = align(lines, action.code, self._on_the_page)
                is_its_file = action.name and action.name == posixpath.basename(steps[0].path)
                share = alignment.share if block_id == fault.holder.block_id else alignment.close_share
                is_enough = share >= _ENOUGH_OF_A_BLOCK or (is_its_file and alignment.share)
                if is_enough and not is_closer_to_another(lines, action.code, self._blocks):
                    hunks = [
                        *alignment.hunks,
                        *(alignment.indented_otherwise if fault.case.error.kind is ErrorKind.SYNTAX else ()),
                    ]
                    for hunk in (each for each in hunks if (each.old or [each.above or lines[-1]])[0].number <= last):
                        yield from self._from_hunk(hunk, steps, action)

    def of_commands(self) -> Iterator[Candidate]:
        """Yields each word in which a command of the agent's differs from a like one of the page's."""
        fault = self._fault
        planned = [
            each
            for attempt in fault.attempts
            if attempt.step.kind == "command"
            for each in shell.commands_in(attempt.step.text)
        ]
        taken = {action.gist for action in self._actions}
        steps = [step for step in fault.steps if step.kind == "command" and not (step.implied or step.from_plan)]
        if AgentComparison(fault.case, self._actions).faithful_success:  # Then its words are not what the agent cured.
            steps = [step for step in steps if step != fault.step]
        # An earlier example is a test of its own. An earlier preparation may be what went wrong.
        commands = [
            (step, command)
            for step in reversed(steps)
            for command in shell.commands_in(step.text)
            if step in (fault.step, fault.first_to_need_it)
            or (gist(command) not in taken and not LOCAL_URL.search(step.text))
        ]
        for action in reversed(self._actions):
            is_a_look = action.only_looks and "curl" not in action.text
            if not action.ran or is_a_look or action.gist in map(gist, planned):
                continue
            theirs = relative(action.command.bare, action.folder)
            alike = {each.bare: max(likeness(each.bare, theirs), likeness(each.bare, action.gist)) for each in planned}
            for step, command in commands:
                adds_a_package = action.install and step.packages and set(step.packages) < set(action.install.packages)
                if alike[command.bare] >= max(_A_VARIANT, *alike.values()) - _AS_GOOD and not adds_a_package:
                    yield from self._from_words(step, _words(command.bare), _words(theirs), action)

    def own_steps(self) -> Iterator[Candidate]:
        fault = self._fault
        task = start_of(fault.case.replay.events).audit.target.task
        for step in own_steps(AgentComparison(fault.case, self._actions)):
            wanted = step.install.requirements if step.install else ()
            is_there = (
                step.install
                and not step.install.is_global
                and wanted
                and all(each.text.lower() in fault.case.installed for each in wanted)
            )
            if is_there or (makes_a_file(step) and is_named_in(task, step) and not bears_on(fault.case, step)):
                continue
            if step.path or is_honest_addition(fault, step.text) or makes_a_file(step):
                kind: ChangeKind = "install" if step.install else "file" if makes_a_file(step) else "step"
                if step.install and step.install.requirements and not step.install.is_global:
                    edits = installing(fault, [each.text for each in step.install.requirements], step.install.ecosystem)
                else:
                    edits = fault.step_before(step.text, path=step.path)
                yield Candidate(
                    "Add the step that the reader needed.", list(edits), False, kind, step, self._entry_for(step)
                )

    def _from_hunk(self, hunk: Hunk, steps: Sequence[Step], action: Action) -> Iterator[Candidate]:
        page, language, new = steps[0].page, steps[0].language, "\n".join(hunk.new)
        if not hunk.old:
            beside = hunk.above or steps[-1].numbered_lines[-1]
            texts = [new, beside.text.rstrip()] if hunk.above else [beside.text.rstrip(), new]
            kind: ChangeKind = "import" if analyze(language, new.strip()).imports else "code"
            wanted = analyze(language, "\n".join(step.text for step in steps)).free
            is_anothers = line_gist(new) in self._on_the_page and not analyze(language, new.strip()).imported & wanted
            if any(map(str.isalnum, new)) and not is_anothers and is_honest_addition(self._fault, new):
                edit = Edit(page, beside.number, beside.text.rstrip(), "\n".join(texts))
                entry = (
                    self._entry(steps[0], {"given": new.strip()}) if analyze(language, new.strip()).defined else None
                )
                yield Candidate("Add what the reader added.", [edit], False, kind, action, entry)
            return
        olds = [without_comment(line.text) for line in hunk.old]
        old, parts = "\n".join(olds), replaced_parts(olds[0], new) if len(hunk.old) == len(hunk.new) == 1 else {}
        if is_honest_replacement(self._fault, old, new, language):
            # A comment beside the line stays, unless the line goes.
            edits = [Edit(page, hunk.old[0].number, olds[0], new)] if new else []
            edits += (Edit(page, line.number, line.text.rstrip(), "") for line in hunk.old[len(edits) :])
            is_only_text = parts and all(text[0] in "'\"" for pair in parts.items() for text in pair)
            entry = self._fill(steps[0], parts, "\n".join(step.text for step in steps))
            yield Candidate(
                "Write it as the reader did.", edits, True, "value" if is_only_text else "correction", action, entry
            )

    def _from_words(self, step: Step, ours: list[str], theirs: list[str], action: Action) -> Iterator[Candidate]:
        theirs = [word for word in theirs if word not in _COMFORTS]
        if not any(word.startswith(">") for word in ours):  # The agent only kept a log.
            theirs = list(takewhile(lambda word: not word.startswith(">"), theirs))
        for tag, start, end, their_start, their_end in SequenceMatcher(None, ours, theirs, False).get_opcodes():
            # A word that is only added or dropped needs a neighbour to be found by.
            before, after = (0, 0) if tag == "replace" else (1, 0) if start else (0, 1)
            old = " ".join(ours[start - before : end + after])
            new = " ".join(theirs[their_start - before : their_end + after])
            edits = swapped(numbered_lines(step), old, new)[:1] if tag != "equal" and old else []
            if edits and is_honest_replacement(self._fault, edits[0].old, edits[0].new, "shell"):
                is_an_operand = tag == "replace" and start > 0 and self._fault.case.error.kind is ErrorKind.MISSING_FILE
                entry = self._fill(step, {old: new}, step.text)
                yield Candidate(
                    "Write it as the reader did.",
                    edits,
                    True,
                    "value" if is_an_operand else "correction",
                    action,
                    entry,
                )

    def _entry_for(self, step: Action) -> PlanEntry | None:
        """Puts it at the sentence that asks for it, so that the plan loses it if the page does."""
        needing, command = self._fault.first_to_need_it, step.text
        if step.path:
            folder = posixpath.dirname(step.path)
            command = (
                f"mkdir -p {shlex.quote(folder)} && " * bool(folder)
                + f"cat > {shlex.quote(step.path)} <<'END_OF_FILE'\n{step.text.rstrip()}\nEND_OF_FILE"
            )
        trace = Tracer(self._fault.case.replay.events).trace(step)
        sentences = (
            place
            for place in places_in(self._fault.pages)
            if isinstance(place.part, Prose) and place.page == needing.shown_on
        )
        if trace.page == needing.shown_on and any(trace.line == place.part.line < needing.block for place in sentences):
            pointer = self._pointers.to(needing.shown_on, trace.line or 0)
            return PlanEntry.model_validate(pointer | {"run": command}) if pointer else None
        return self._entry(needing, {"before": command})

    def _fill(self, step: Step, parts: Mapping[str, str], block: str) -> PlanEntry | None:
        is_safe = parts and all(
            part[0] in "'\""
            or block.count(part)
            == sum(word == part for word in block.replace("(", " ").replace(")", " ").replace(",", " ").split())
            for part in parts
        )
        return self._entry(step, {"fill": dict(parts)}) if is_safe else None

    def _entry(self, step: Step, said: Mapping[str, object]) -> PlanEntry | None:
        pointer = self._pointers.to(step.page, step.line, step.end_line)
        return PlanEntry.model_validate(pointer | dict(said)) if pointer else None


def _words(command: str) -> list[str]:
    return command.replace("\\\n", " ").split()
