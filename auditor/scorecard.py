"""The conclusions of one run. `schemas/scorecard.schema.json` is generated from this."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field, model_validator

from auditor.exit_codes import ExitCode
from auditor.migrations import upgrade_scorecard
from auditor.reasons import Outcome, Reason
from auditor.record import Record
from auditor.stops import Stop

Verdict = Literal["passed", "fails", "not_verified"]
Status = Literal["complete", "incomplete", "invalid"]
Mode = Literal["audit", "check", "no_docs"]
Blame = Literal["docs", "reader", "environment", "undetermined"]
DefectKind = Literal[
    "broken_example",
    "wrong_output",
    "missing_prerequisite",
    "unsupported_assumption",
    "stale",
    "version_mismatch",
    "ambiguous",
    "dead_link",
    "unreadable_page",
    "hard_to_find",
]
FindingKind = Literal[DefectKind, "reader_mistake", "reader_stopped", "blocked"]


class CellPlace(Record):
    """A place in a notebook, as Jupyter shows it."""

    number: int
    """From 1, counting cells of every kind."""
    line: int
    end_line: int
    """Both count from the top of the cell."""

    def __str__(self) -> str:
        return f"cell {self.number}, line {self.line}"


class Finding(Record):
    kind: FindingKind
    blame: Blame
    proven: bool = False
    """It failed as the page wrote it, and again from a clean state, for a reason inside the page or its product."""
    page: str | None = None
    line: int | None = None
    end_line: int | None = None
    cell: CellPlace | None = None
    quote: str = ""
    """The page's own words."""
    summary: str
    error: str = ""
    suggestion: str = ""
    basis: str = ""
    """Why the blame falls where it does, or why it cannot be placed."""
    fails: bool = False
    """A step failed here as the page wrote it, and the environment does not explain that. The cause may be unknown."""
    fix_verified: bool = False
    """This step passed with the suggestion. Under `--fix`, it is in `fix.patch`."""
    events: tuple[int, ...] = ()
    """The ids of the journey events that are its evidence."""
    points: int = 0
    """The points that it took off the score."""

    @property
    def is_proven_defect(self) -> bool:
        return self.proven and self.blame == "docs"

    @property
    def place(self) -> str:
        """The location as `page:line`, which editors and terminals can link to."""
        return _place(self) if self.line else self.page or ""


class Category(Record):
    name: str
    points: int
    max_points: int


class Check(Record):
    criterion: str
    command: str
    passed: bool
    passed_before: bool
    """The check passed before anything was done, so it earns no points."""
    output: str = ""


class StepResult(Record):
    """The result of one step of a page."""

    page: str
    line: int
    end_line: int
    cell: CellPlace | None = None
    kind: Literal["command", "file", "code", "words"]
    text: str
    """Its first line, or the path of the file that it saves."""
    outcome: Outcome
    """`not_compared` means that the step passed, but its output was not compared with the page's."""
    reason: Reason | None = None
    explanation: str = ""
    """The reason in words. For a step that failed, the error."""
    main_path: bool = False
    tested_by: Literal["replay", "reader"] | None = None
    settled_by: str = ""
    """For a step that was not tested, the plan entry that would get it tested or skipped, as TOML."""

    @property
    def worked(self) -> bool:
        return self.outcome in ("passed", "not_compared")

    @property
    def is_untested(self) -> bool:
        return self.outcome in ("blocked", "not_tested")

    @property
    def place(self) -> str:
        return _place(self)


def _place(of: Finding | StepResult) -> str:
    return f"{of.page}:{of.line}" + (f" ({of.cell})" if of.cell else "")


class Skipped(Record):
    page: str
    line: int
    text: str
    reason: str


class Coverage(Record):
    """How much of the page was tried. Steps that do not apply, such as alternatives, are not counted."""

    ran: int
    total: int
    skipped: tuple[Skipped, ...] = ()


class Trace(Record):
    """Where one of an agent's commands or files came from."""

    event: int
    text: str
    """The command, or the file's path."""
    origin: Literal["docs", "docs_changed", "repository", "error", "nothing"]
    """`docs_changed` is a block of the docs with lines of the reader's own."""
    page: str | None = None
    line: int | None = None


class Assertion(Record):
    kind: str
    """Its key under `[assertions]`."""
    description: str
    passed: bool | None
    """Null if the reader records too little to decide."""
    detail: str
    question: str = ""
    """What `explain` asks if it failed."""


class DocsGaps(Record):
    """The product's names that the audit's reference solution uses, and that were found on no page."""

    names: tuple[str, ...]
    used: tuple[str, ...]
    """Those of them that the reader's commands or files have all the same."""
    pages: int
    """How many pages were searched."""
    is_partial: bool
    """Other pages, or text that is generated when the site is built, may mention them."""


class Diagnosis(Record):
    """An observation about the reader's behaviour. It does not affect the score."""

    id: str
    summary: str
    events: tuple[int, ...]


class Usage(Record):
    """What the run consumed. A value is null if it is unknown."""

    input_tokens: int | None
    output_tokens: int | None
    cached_tokens: int | None
    model_usd: float | None
    sandbox_usd: float | None
    steps: int
    seconds: float

    @property
    def tokens(self) -> int | None:
        if self.input_tokens is None or self.output_tokens is None:
            return None
        return self.input_tokens + self.output_tokens


class Provenance(Record):
    tool_version: str
    rubric_version: int
    reader: str
    reader_version: str | None
    persona: str | None
    model: str | None
    provider: str | None
    backend: str | None
    image: str | None
    sandbox_tools: dict[str, str]
    """What the sandbox provided, with versions."""
    checkout: str | None = None
    """The package and version that were built from the checkout and installed. Null if only releases were."""
    services: tuple[str, ...] = ()
    """The services that ran on its localhost, each with its port."""
    network: str
    hosts: tuple[str, ...] | None
    """Hosts that the sandboxes asked for. Null where the back end keeps no log."""
    commit: str | None
    page_hashes: dict[str, str]
    installed_versions: dict[str, str]
    config_hash: str


class Scorecard(Record):
    schema_version: Literal[2] = 2
    run_id: str
    name: str
    docs_url: str
    mode: Mode
    started_at: datetime
    verdict: Verdict
    """Whether the docs were seen to work, regardless of whose fault a failure is."""
    verdict_reason: str = ""
    """Why the verdict is `not_verified`."""
    status: Status
    invalid_reason: str | None = None
    stop: Stop
    interrupted_command: str = ""
    """The command that was running when the run was interrupted."""
    score: int | None = Field(ge=0, le=100)
    """Null when invalid, from `check`, and for a run with no docs."""
    fail_under: int = 0
    """The run's `--fail-under`: a lower score exits with 4."""
    categories: tuple[Category, ...]
    checks: tuple[Check, ...]
    findings: tuple[Finding, ...]
    steps: tuple[StepResult, ...] = ()
    """In the order in which they were taken. Empty in results of format 1."""
    coverage: Coverage | None
    traces: tuple[Trace, ...] = ()
    assertions: tuple[Assertion, ...] = ()
    gaps: DocsGaps | None = None
    """Null without a reference solution. It does not affect the score."""
    diagnoses: tuple[Diagnosis, ...] = ()
    tool_use: dict[str, int] = Field(default_factory=dict)
    """How often the reader called each tool."""
    warnings: tuple[str, ...] = ()
    """Problems that need the user's attention, such as a billed sandbox that may still be running."""
    usage: Usage
    provenance: Provenance

    @model_validator(mode="before")
    @classmethod
    def _upgrade(cls, stored: Any) -> Any:
        try:
            return upgrade_scorecard(stored) if isinstance(stored, dict) else stored
        except (KeyError, TypeError) as error:
            raise ValueError("not a scorecard of format 1") from error

    @property
    def proven_defects(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.is_proven_defect]

    @property
    def failed_steps(self) -> list[StepResult]:
        return [step for step in self.steps if step.outcome == "failed"]

    @property
    def untested_steps(self) -> list[StepResult]:
        """The steps that were not tested, with those on the main path first."""
        return sorted((step for step in self.steps if step.is_untested), key=lambda step: not step.main_path)

    @property
    def failed_assertions(self) -> list[Assertion]:
        return [assertion for assertion in self.assertions if assertion.passed is False]

    def scores_under(self, least: int) -> bool:
        return self.score is not None and self.score < least

    def exit_code(self, fail_under: int | None = None) -> ExitCode:
        """Returns the command's exit code for this run. `fail_under` overrides the run's own threshold."""
        if self.stop is Stop.INTERRUPTED:
            return ExitCode.INTERRUPTED
        if self.status != "complete":
            return ExitCode.INVALID if self.status == "invalid" else ExitCode.INCOMPLETE
        if self.verdict == "fails":
            return ExitCode.INCOMPLETE if self.mode == "check" and not self.proven_defects else ExitCode.DEFECT
        too_low = self.scores_under(self.fail_under if fail_under is None else fail_under)
        return ExitCode.DEFECT if self.failed_assertions or too_low else ExitCode.OK
