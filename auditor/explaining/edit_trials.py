"""Runs a proposed edit in a clean sandbox, from what the run stored. No file of the user's is changed."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from auditor import shell
from auditor.actions import actions_of
from auditor.audit.run import Run
from auditor.config import Runtime, Target
from auditor.config.additions import confine_checkout
from auditor.config.readers import CODING_KEYS
from auditor.config.suite import MODEL_KEYS
from auditor.diagnosis.failure_cases import Replay
from auditor.diagnosis.journey_facts import pages_read, plans_of
from auditor.drafting.rehearsal import open_run
from auditor.ecosystems import invocations_in
from auditor.ecosystems.protocol import Role
from auditor.errors import AuditError
from auditor.experiments.checks import Result, run_check
from auditor.explaining.stored_runs import PAGES, SOLUTION, StoredRun
from auditor.explanation import EditOutcome
from auditor.journey.event import CONTROL, READER, SandboxEvent, every, within
from auditor.journey.experiment_events import FixTried
from auditor.journey.log import Listener
from auditor.journey.replay_events import PlanMade, RouteChosen
from auditor.journey.run_events import CommandRan, FileWritten, PageRead, RunStarted
from auditor.page import Code
from auditor.repair import Documents
from auditor.repair.edits import Edit
from auditor.repair.faults import Candidate, Fault
from auditor.repair.fix_trials import FixTrials
from auditor.repair.guards import gives_away_a_check, is_honest_addition, is_honest_replacement, is_honest_rewrite
from auditor.sandbox.contract import REPOSITORY
from auditor.steps import Step
from auditor.text import find_word, one_line
from auditor.trials import NoMoreTrialsError, Trials, without_timeouts
from auditor.workspace import Workspace

_NOT_A_FIX = "It could pass by skipping the work: it drops a call, adds control flow, or spells out a result."
_NOT_SEEN_AGAIN = "Without the edit, the failure did not happen again as it had."


class Trial(NamedTuple):
    outcome: EditOutcome
    detail: str


def try_edit(
    stored: StoredRun, file: str, line: int, new: Sequence[str], base: Path | None, listener: Listener | None
) -> Trial:
    """`base` is the folder of the audit's TOML, if the user has named it."""
    edit = Edit(file.partition("/")[2], line, stored.files[file][line].rstrip(), "\n".join(new))
    if obstacle := next(_obstacles(stored, file, edit, base), ""):
        return Trial("not_tried", obstacle)
    try:
        with _run_again(stored, base or Path(), listener) as run:
            return (_edit_page if file.startswith(PAGES) else _edit_solution)(stored, edit, run)
    except (AuditError, NoMoreTrialsError) as error:
        return Trial("not_tried", f"The trial could not be made: {error}.")


def _obstacles(stored: StoredRun, file: str, edit: Edit, base: Path | None) -> Iterator[str]:
    runtime, pages = stored.audit.runtime, pages_read(stored.events)
    if edit.new.rstrip() == edit.old:
        yield "It changes nothing."
    if file.startswith(PAGES):
        if not Replay(stored.events).cases:
            yield "No step of the page failed, so only another run could show whether it helps."
        if any(isinstance(block, Code) and block.source != page.url for page in pages for block in page.blocks):
            yield "The pages include other files, which the run did not store whole."
    elif not file.startswith(SOLUTION):
        yield "Only another run could show whether it helps."
    elif all(check.passed for check in stored.card.checks) or not stored.audit.target.validation_commands:
        yield "No check failed."
    # A run's folder may be someone else's, so it never chooses which keys or files of this machine are used.
    if runtime.secrets:
        yield "The audit has secrets, which `explain` never passes on."
    if (runtime.template or runtime.checkout) and not base:
        yield "The audit has a template or a checkout. Name its TOML's folder with `--base`."
    for install in invocations_in(edit.new.replace("$ ", "", 1), Role.INSTALL, Role.FETCH_AND_RUN):
        for package in (package for package in install.packages if package not in _known_packages(stored)):
            yield f"Neither the page nor the reader installed `{package}`, so its name may be a guess."
    if _spells_out_a_result(edit, stored.audit.target):
        yield _NOT_A_FIX


def _known_packages(stored: StoredRun) -> set[str]:
    planned = (step.packages for plan in plans_of(stored.events) for step in plan.steps)
    return set(stored.card.provenance.installed_versions).union(*planned)


def _spells_out_a_result(edit: Edit, target: Target) -> bool:
    """The model has seen the checks, and so could pass them by printing what they look for."""
    wanted = [check.equals or check.contains or "" for check in target.short_checks]
    commands = (shell.commands_in(check) for check in target.validation_commands if isinstance(check, str))
    wanted += (word for each in commands for command in each for word in command.words[1:])
    is_new = (find_word(text, edit.new) and not find_word(text, edit.old) for text in map(one_line, wanted) if text)
    return any(is_new) or gives_away_a_check(edit.old, edit.new, target)


@contextmanager
def _run_again(stored: StoredRun, base: Path, listener: Listener | None) -> Iterator[Run]:
    """Opens a run with the stored pages and plan, and with no reader."""
    audit = stored.audit
    keys = audit.runtime.model_dump(exclude={*MODEL_KEYS, *CODING_KEYS}) | {"reader": "literal"}
    runtime = Runtime.model_validate(keys | ({"sandbox_backend": "auto"} if keys["sandbox_backend"] == "hf" else {}))
    confine_checkout(runtime, base)
    target = audit.target.model_copy(update={"in_order": False})
    with open_run(audit.model_copy(update={"runtime": runtime, "target": target}), base, listener) as run:
        for event in stored.events:
            if isinstance(event, RunStarted | PageRead | PlanMade):
                run.journey.record(event)
        run.pages = [page.model_copy(update={"local": False}) for page in pages_read(stored.events)]
        run.plan = plans_of(stored.events)[0]
        yield run


def _edit_page(stored: StoredRun, edit: Edit, run: Run) -> Trial:
    entries = [entry for route in every(RouteChosen, stored.events)[-1:] for entry in route.entries]
    docs = Documents(
        run.audit, run.options.base, plans_of(stored.events), run.pages, actions_of(stored.events), entries
    )
    edited = next(
        (step for step in docs.route if step.page == edit.page and step.line <= edit.line <= step.last_line), None
    )
    if not edited:
        return Trial("not_tried", "That line is in no step, so only another run could show whether it helps.")
    with closing(Trials(run.audit.runtime, run.open_workspaces(), run.journey)) as trials:
        trials.replay(CONTROL, without_timeouts(docs.route, Replay(stored.events).attempts))
        fixes = FixTrials(docs, trials, run.journey)
        later = (case for case in fixes.kept.replay.cases if len(case.earlier) >= docs.route.index(edited))
        if not (case := next(later, None)):
            return Trial("not_tried", _NOT_SEEN_AGAIN)
        if not _is_honest(edit, edited, fault := fixes.fault(case, fixes.kept)):
            return Trial("not_tried", _NOT_A_FIX)
        if not fixes.run(case, fault.step, [Candidate("", [edit])], is_final=True):
            return Trial("not_tried", "The page's source cannot take that edit.")
    if problem := every(FixTried, run.journey.events)[-1].problem:
        return Trial("failed", f"With it, {problem}")
    return Trial("verified", f"{case.failure.page}:{case.failure.line} failed without it, and passed with it.")


def _is_honest(edit: Edit, step: Step, fault: Fault) -> bool:
    added = "\n".join(line for line in edit.new.split("\n") if line.rstrip() != edit.old)
    if added != edit.new:
        return is_honest_addition(fault, added)
    return is_honest_replacement(fault, edit.old, edit.new, "shell" if step.kind == "command" else step.language)


def _edit_solution(stored: StoredRun, edit: Edit, run: Run) -> Trial:
    if not is_honest_rewrite(edit.old, edit.new):
        return Trial("not_tried", _NOT_A_FIX)
    workspaces, lines = run.open_workspaces(), stored.files[SOLUTION + edit.page]

    def checks_with(line: str) -> list[Result]:
        with workspaces.open(READER) as workspace:
            _repeat_the_reader(stored, workspace)
            text = "".join(f"{each}\n" for each in (lines | {edit.line: line}).values())
            workspace.write(f"{REPOSITORY}/{edit.page}", text)
            return [run_check(check, workspace) for check in stored.audit.target.validation_commands]

    if [result.passed for result in checks_with(edit.old)] != [check.passed for check in stored.card.checks]:
        return Trial("not_tried", _NOT_SEEN_AGAIN)
    for number, result in enumerate(checks_with(edit.new), 1):
        if not result.passed:
            return Trial("failed", f"With it, check {number} failed: {one_line(result.output, 400)}")
    return Trial("verified", "The reader's work failed its checks without it, and passed them all with it.")


def _repeat_the_reader(stored: StoredRun, workspace: Workspace) -> None:
    for event in within(READER, SandboxEvent, stored.events):
        match event:
            case FileWritten(actor="reader"):
                workspace.write(event.path, event.text)
            case CommandRan(actor="reader", background=False, timed_out=False):
                workspace.run(event.command)
