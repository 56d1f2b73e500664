"""What got the agent past the failure, where that is fit to print."""

import difflib
from collections.abc import Iterator, Sequence
from dataclasses import replace

from auditor.diagnosis.agent.actions import Action, actions_of
from auditor.diagnosis.agent.agent_comparison import AgentComparison
from auditor.diagnosis.agent.workaround import workaround_in
from auditor.diagnosis.failure_cases import FailureCase
from auditor.ecosystems import install_in
from auditor.journey.event import Event, every
from auditor.journey.experiment_events import AgentStep, StepsTried
from auditor.repair.candidates import is_import, with_imports
from auditor.repair.edits import Addition, Edit, whole_word
from auditor.repair.faults import Candidate, Fault, numbered_lines
from auditor.repair.guards import is_honest_addition, is_honest_replacement
from auditor.repair.install_fixes import installing

_ALIKE = 0.7


def agent_fixes_for(fault: Fault, first: FailureCase, events: Sequence[Event]) -> Iterator[Candidate]:
    """`first` is how the step failed before any change."""
    if not first.replay.has_agent:
        return
    if fault.failure.symptom == "wrong_output" and reader_printed(fault.failure.quote, events):
        yield from _rewritten_lines(fault, actions_of(events))
    for trial in every(StepsTried, events):
        if (
            trial.failed == first.tried.id
            and trial.passed
            and all(is_honest_addition(fault, s.text) for s in trial.steps)
        ):
            edits = [edit for step in trial.steps for edit in _as_a_step(fault, step)]
            yield Candidate("Add the step that the reader needed.", edits)
    # An earlier change may have moved the failure on to another statement.
    case = replace(first, failure=fault.failure)
    workaround = workaround_in(AgentComparison(case, actions_of(events)))
    if workaround and workaround.how == "replace":
        yield from _replacement(fault, workaround.text)
    if workaround and workaround.how == "add":
        yield from _additions(fault, workaround.text.split("\n"))


def reader_printed(text: str, events: Sequence[Event]) -> bool:
    """If an agent got the output that the page shows, it is the example that is wrong."""
    runs = (action.ran for action in actions_of(events) if action.ran and not action.only_looks)
    return any(whole_word(text.strip()).search(ran.stdout) for ran in runs)


def _rewritten_lines(fault: Fault, actions: Sequence[Action]) -> Iterator[Candidate]:
    """Wrong output points to no statement, so each line that the agent wrote otherwise is tried."""
    ours = [line for step in fault.steps if step.kind != "command" for line in numbered_lines(step)]
    written = {line.strip() for action in actions if action.is_code for line in action.code.split("\n")}
    novel = sorted(written - {line.text.strip() for line in ours})
    for line in reversed(ours):
        for theirs in difflib.get_close_matches(line.text.strip(), novel, n=1, cutoff=_ALIKE):
            place = {"page": line.page, "line": line.number, "quote": line.text}
            if is_honest_replacement(
                replace(fault, case=replace(fault.case, failure=fault.failure.model_copy(update=place))), theirs
            ):
                yield Candidate("Write it as the reader did.", [line.changed_to(theirs)], by_likeness=True)


def _as_a_step(fault: Fault, step: AgentStep) -> Iterator[Edit | Addition]:
    if step.path:
        return fault.step_before(step.text, path=step.path)
    if (install := install_in(step.text)) and install.requirements:
        return installing(fault, [each.text for each in install.requirements], install.ecosystem)
    return fault.step_before(step.text)


def _replacement(fault: Fault, text: str) -> Iterator[Candidate]:
    old, new = [line for line in fault.statement if line.text.strip()], text.split("\n")
    if fault.failure.symptom == "error" and len(old) == len(new) and is_honest_replacement(fault, text):
        edits = [
            line.changed_to(ours) for line, ours in zip(old, new, strict=True) if line.text.strip() != ours.strip()
        ]
        yield Candidate("Write it as the reader did.", edits, by_likeness=True)


def _additions(fault: Fault, lines: list[str]) -> Iterator[Candidate]:
    """One line at a time, so that no more is asked of the page than it needs; then all of them."""
    if fault.holder.kind == "command" or not is_honest_addition(fault, "\n".join(lines)):
        return
    for added in [*([line] for line in lines), lines]:
        imports, rest = (
            [each for each in added if is_import(each, fault)],
            [each for each in added if not is_import(each, fault)],
        )
        edits = [*with_imports(fault, imports), *(line.under(rest) for line in fault.statement[:1] if rest)]
        yield Candidate("Add what the reader added.", edits)
