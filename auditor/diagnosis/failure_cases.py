"""A replay as the journey has it, and each of its failures with all that is known about it."""

import difflib
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile

from auditor.actions import Action, actions_of
from auditor.config import Runtime
from auditor.diagnosis.agent.quotes import TESTED_BY_RUNNING, Passage, echoes, locate
from auditor.diagnosis.dependencies import Dependencies, Suspicion
from auditor.ecosystems import ECOSYSTEMS, analyze, ecosystem_of, install_in, parse_error
from auditor.ecosystems.parsed_error import ErrorKind, ParsedError
from auditor.ecosystems.protocol import Ecosystem
from auditor.journey.agent_events import FindingReported
from auditor.journey.event import CONTROL, READER, Event, confirming, every, first, within
from auditor.journey.experiment_events import FixTried, ReleasesTried
from auditor.journey.replay_events import PlanMade, StepTried
from auditor.journey.run_events import CommandRan, PageRead, RepositoryCloned, RunStarted, SandboxOpened
from auditor.outputs import compare
from auditor.page import Code, Prose
from auditor.replay.origins import code_behind
from auditor.replay.replayer import installs_in_setup
from auditor.steps import AcceptedFault, Attempt, Failure, Step, error_gist
from auditor.text import LOCAL_URL, words_in

_BLOCKS_IN_FIRST_EXAMPLE = 3


class Replay:
    """The replay that counts, or the one in the named sandbox. A failure that only follows from another is skipped."""

    def __init__(self, events: Sequence[Event], sandbox: str = "") -> None:
        sandbox = sandbox or (READER if within(READER, StepTried, events) else CONTROL)
        self.events, self.sandbox = events, sandbox
        self.commands = {event.id: event for event in every(CommandRan, events)}
        self.setup = installs_in_setup(within(READER, CommandRan, events) or within(sandbox, CommandRan, events))
        self.pages = [read.page for read in every(PageRead, events)]
        opened, start, made = first(SandboxOpened, events), first(RunStarted, events), first(PlanMade, events)
        runtime = start.audit.runtime if start else Runtime()
        self.tools = opened.tools if opened else {}
        self.accepted = made.plan.accepted if made else ()
        self.is_check = bool(start and start.audit.is_check)
        self.has_agent = runtime.has_agent
        self.hears_reports = runtime.reader == "agent"
        """Only our own agent is asked to report each fault, so only its silence says something."""
        self.has_repository = first(RepositoryCloned, events) is not None
        self.forbids_repeats = bool(runtime.secrets) and not runtime.replay_with_secrets
        self.bound_secrets, self.bound_endpoints = list(runtime.bound_secrets), runtime.bound_endpoints
        self.is_offline = runtime.network == "none"
        self.logs_hosts = opened is None or opened.logs_hosts
        reaches_services = runtime.network == "public" or (runtime.network == "packages" and runtime.allowed_hosts)
        self.may_call_out_unseen = bool(reaches_services) and not self.logs_hosts
        """With no host log, any step may have depended on an outside service."""

        seconds = within(confirming(sandbox), StepTried, events)
        last_try = max((tried.id for tried in within(sandbox, StepTried, events)), default=0)
        # A second try that came before this replay is of an earlier one. Format 1 has no plan, and other ids.
        again = {tried.attempt.step.id: tried for tried in seconds if tried.id > last_try or not made}
        self.tried: list[StepTried] = []
        self.attempts: list[Attempt] = []
        self.cases: list[FailureCase] = []
        dependencies = Dependencies(tries_fragments=self.has_agent)
        for tried in within(sandbox, StepTried, events):
            error = self.error_of(tried.attempt) if tried.attempt.failure else None
            attempt, suspicion = dependencies.record(tried.attempt, error)
            if attempt.failure and error:
                earlier = self.attempts[:]
                self.cases.append(
                    FailureCase(self, tried, attempt.failure, error, earlier, again.get(attempt.step.id), suspicion)
                )
            self.tried.append(tried.model_copy(update={"attempt": attempt}))
            self.attempts.append(attempt)

    @cached_property
    def cures(self) -> list[FixTried]:
        """The trials in which a change made a step pass."""
        return [
            trial for trial in every(FixTried, self.events) if trial.changes and trial.is_final and not trial.problem
        ]

    @cached_property
    def new_cases(self) -> "list[FailureCase]":
        """In a trial, the failures that its change has brought to light."""
        if self.sandbox in (READER, CONTROL):
            return self.cases
        earlier = ["", *takewhile(self.sandbox.__ne__, (cure.sandbox for cure in self.cures))]
        known = {case.identity for sandbox in earlier for case in Replay(self.events, sandbox).cases}
        return [case for case in self.cases if case.identity not in known]

    @cached_property
    def all_cases(self) -> "list[FailureCase]":
        """Its own failures, and then those that were hidden behind a fault."""
        return [*self.cases, *(case for cure in self.cures for case in Replay(self.events, cure.sandbox).new_cases)]

    @cached_property
    def actions(self) -> list[Action]:
        return actions_of(self.events)

    @cached_property
    def reports(self) -> list[tuple[FindingReported, Passage]]:
        """What the agent reported, where its quote is in the docs. Of reports with one quote, the last counts."""
        latest = {tuple(report.quote.split()): report for report in every(FindingReported, self.events)}
        located = ((report, locate(report.quote, self.pages)) for report in latest.values())
        return [(report, passage) for report, passage in located if passage]

    def error_of(self, attempt: Attempt) -> ParsedError:
        """Parses the stored output, so that old runs gain from better parsers."""
        outputs = [self.commands[id].output for id in attempt.events if id in self.commands]
        error = parse_error("\n".join(outputs) or (attempt.failure.error if attempt.failure else ""))
        path = attempt.failure.missing_path if attempt.failure else ""
        return replace(error, kind=ErrorKind.MISSING_FILE, name=path) if path else error

    @cached_property
    def prose_words(self) -> set[str]:
        """A tab's label counts too: it names what its reader is taken to have."""
        blocks = [block for page in self.pages for block in page.blocks]
        texts = [block.text for block in blocks if isinstance(block, Prose)]
        texts += (block.tab.label for block in blocks if isinstance(block, Code) and block.tab)
        return words_in("\n".join(texts).lower().replace("_", "-"))

    @cached_property
    def source(self) -> str:
        return "\n".join(page.source for page in self.pages)


@dataclass(frozen=True)
class FailureCase:
    replay: Replay
    tried: StepTried
    failure: Failure
    error: ParsedError
    earlier: list[Attempt]
    again: StepTried | None = None
    suspicion: Suspicion | None = None
    """An earlier step that it may have needed."""

    @property
    def step(self) -> Step:
        return self.tried.attempt.step

    @cached_property
    def holder(self) -> Step:
        """The file or code that holds the failing line, which an earlier step may have saved."""
        steps = [self.step, *(attempt.step for attempt in reversed(self.earlier) if attempt.outcome != "skipped")]
        holders = (step for step in steps if step.kind in ("file", "code") and step.page == self.failure.page)
        return next((step for step in holders if self.failure.line in step.lines), self.step)

    @cached_property
    def code(self) -> list[Step]:
        """The step, and the page's code that it ran, or that answered it."""
        is_a_request = self.step.kind != "code" and LOCAL_URL.search(self.step.text)
        servers = [attempt.step for attempt in self.earlier if attempt.urls][-1:] if is_a_request else []
        return [
            self.step,
            self.holder,
            *(each for step in [self.step, *servers] for each in code_behind(step, self.done)),
        ]

    @cached_property
    def done(self) -> list[Step]:
        return [attempt.step for attempt in self.earlier if attempt.outcome == "passed"]

    @property
    def runs(self) -> list[CommandRan]:
        """In both sandboxes."""
        ids = [*self.tried.attempt.events, *(self.again.attempt.events if self.again else ())]
        return [self.replay.commands[id] for id in ids if id in self.replay.commands]

    @cached_property
    def output(self) -> str:
        return "\n".join([*(ran.output for ran in self.runs), self.failure.error])

    @property
    def ecosystem(self) -> Ecosystem:
        installs = [install_in(step.text) for step in [*self.done, self.step] if step.packages]
        install = next(reversed([*self.replay.setup, *installs]), None)
        known = ecosystem_of(self.error.language) or ecosystem_of(self.holder.language)
        return known or (install.ecosystem if install else ECOSYSTEMS[0])

    @cached_property
    def installed(self) -> list[str]:
        """Packages that the page, or the audit's set-up, had installed by name when this failed."""
        by_setup = (package for install in self.replay.setup for package in install.packages)
        return [*(package for step in self.done for package in step.packages), *by_setup]

    @property
    def identity(self) -> object:
        """The same in every replay that has this failure, for the same reasons."""
        return self.failure.page, self.failure.line, self.failure.gist, self.suspicion

    @cached_property
    def cure(self) -> FixTried | None:
        trials = [
            *self.replay.cures,
            *(each for each in every(FixTried, self.replay.events) if each.is_past_the_failure and each.is_final),
        ]
        cure = next((trial for trial in trials if trial.failed == self.tried.id), None)
        repeats = (each for each in every(FixTried, self.replay.events) if cure and each.id > cure.id)
        return None if any(each.failed == self.tried.id and each.refutes for each in repeats) else cure

    @cached_property
    def earlier_release(self) -> ReleasesTried | None:
        return next((each for each in every(ReleasesTried, self.replay.events) if each.failed == self.tried.id), None)

    @cached_property
    def is_met_by_agent(self) -> bool:
        """True if one of the agent's own commands ended in this error."""
        ours, outputs = self.error, (action.ran.output for action in self.replay.actions if action.ran)
        if self.failure.symptom == "wrong_output":
            return any(compare(self.failure.error, output) == "same" for output in outputs)
        alike = (
            each for each in map(parse_error, outputs) if (each.kind, each.exception) == (ours.kind, ours.exception)
        )
        return any(
            each.name == ours.name if ours.name else error_gist(each.text) == error_gist(ours.text) for each in alike
        )

    @cached_property
    def is_reported(self) -> bool:
        """True if the agent reported a fault in this step or in the code that it ran, or told of its error."""
        spans = [(step.page, step.line, step.last_line) for step in self.code]
        return any(
            echoes(report.summary, self.failure.error)
            or any(
                page == passage.page and line <= passage.end_line and passage.line <= last for page, line, last in spans
            )
            for report, passage in self.replay.reports
            if report.kind in TESTED_BY_RUNNING
        )

    @property
    def accepted(self) -> AcceptedFault | None:
        return next((fault for fault in self.replay.accepted if fault.covers(self.failure, self.step)), None)

    @property
    def in_whole_example(self) -> bool:
        is_never_run = self.step.checks_name and not self.in_first_example  # Then it may well be a sketch.
        return self.holder.whole and self.holder.kind != "command" and not is_never_run

    @property
    def may_have_a_wrong_name(self) -> bool:
        """True if the name that the example lacks may be a slip: it is whole, or the page has that name just once."""
        return self.in_whole_example or self.replay.source.count(self.error.name) == 1

    @property
    def lacks_what_the_plan_names(self) -> bool:
        """True if the error is about a word of a command that the plan gives, and the page does not."""
        return self.step.from_plan and posixpath.basename(self.error.name) in self.step.text.split()

    @property
    def in_first_example(self) -> bool:
        """Later ones are often optional, and lean on what their readers are likely to have."""
        steps = [*(attempt.step for attempt in self.earlier), self.step]
        examples = [step for step in steps if step.kind in ("file", "code") and not step.is_side_track]
        # A settings file often comes first, in a section of its own.
        examples = [step for step in examples if ecosystem_of(step.language)] or examples
        blocks = list(dict.fromkeys(step.block_id for step in examples if step.section == examples[0].section))
        return not examples or self.holder.block_id in blocks[:_BLOCKS_IN_FIRST_EXAMPLE]

    @property
    def is_about_a_value(self) -> bool:
        """True if what lacks the name is an object that the code made, and not something that it imported."""
        imported = {name for step in self.code for name in analyze(step.language, step.text).imported}
        return self.error.owner_is_value and self.error.owner.partition(".")[0] not in imported

    def is_product(self, module: str) -> bool:
        """Packages are often named after their module, with a prefix or a suffix."""
        name = module.lower().replace("_", "-")
        is_a_part = any(name in package.replace(".", "-").split("-") for package in self.installed)
        return is_a_part or bool(difflib.get_close_matches(name, self.installed, cutoff=0.8))

    def prose_mentions(self, name: str) -> bool:
        return words_in(name.lower().replace("_", "-")) <= self.replay.prose_words
