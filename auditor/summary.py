"""The conclusions of a suite. `schemas/summary.schema.json` is generated from this."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from auditor.config.reference import Level
from auditor.exit_codes import ExitCode
from auditor.migrations import upgrade_summary
from auditor.record import Record
from auditor.scorecard import DocsGaps, Finding, Status, StepResult, Verdict

FolderName = Annotated[str, Field(pattern=r"^[^./\\]+$")]


class Gate(Record):
    fail_under: int = 0
    """The lowest median score that a cell may have."""
    min_pass_rate: int = 100
    """The lowest percentage of a cell's valid runs that must complete the task."""


class Shard(Record):
    index: int = Field(ge=1)
    count: int = Field(ge=1)

    def __str__(self) -> str:
        return f"{self.index}/{self.count}"


class CellOutline(Record):
    """One audit under one arm."""

    name: FolderName
    """Its runs are in `runs/<name>-<n>/`."""
    audit: str
    reader: str
    variant: str = ""
    baseline: str | None = None
    """For a variant: the name of the cell that it varies."""
    no_docs: bool = False
    """The reader gets no docs. Such a cell has no score, and does not affect the exit code."""
    config_hash: str
    page_hash: str | None = None
    """The hash of a local entry page, so that runs from before and after an edit are never counted together."""
    additions_hash: str | None = None
    """The hash of the template, skills and other files that the audit adds, for the same reason."""
    docs_root: str = ""
    """The prefix that turns a local page's name into its path, when the docs are not in a repository."""
    level: Level | None = None
    tags: tuple[str, ...] = ()

    @property
    def arm(self) -> str:
        return " · ".join(filter(None, [self.reader, self.variant]))

    @property
    def title(self) -> str:
        return f"{self.audit} ({self.arm})" if self.arm else self.audit


class SiteOutline(Record):
    """What a suite knows besides its cells, when each of those is one page of a site."""

    name: str
    """The pages and folders that were named."""
    nothing_to_run: tuple[str, ...] = ()
    """Pages with no step, for which no run was made."""
    changed_since: str = ""
    unchanged: int = 0
    """How many pages `--changed-since` left out."""


class Outline(Record):
    """The runs that a suite planned, and the thresholds that they must meet."""

    schema_version: Literal[2] = 2
    suite_id: FolderName
    started_at: datetime
    repeat: int
    shard: Shard | None = None
    gate: Gate
    cells: tuple[CellOutline, ...]
    site: SiteOutline | None = None


class Spread(Record):
    median: float
    low: float
    high: float


class PassRate(Record):
    rate: float
    low: float
    high: float
    """`low` and `high` are Wilson's 95% interval."""
    pass_k: tuple[float, ...]
    """For k from 1: the chance that k runs in a row all pass."""


class Spending(Record):
    """The total over every attempt, including invalid ones. A value is null if it is unknown."""

    tokens: int | None
    usd: float | None
    seconds: float


class FindingTally(Record):
    finding: Finding
    """The finding as the first of these runs reported it."""
    file: str | None
    """A local page's path from the top of its repository."""
    runs: tuple[str, ...]
    """The paths of the runs that have it."""


class StepTally(Record):
    step: StepResult
    """The step with its worst outcome in any run."""
    file: str | None
    """A local page's path from the top of its repository."""
    runs: int
    """How many runs had that outcome."""


class Cell(CellOutline):
    verdict: Verdict
    """`fails` if any run does. `passed` only if every run was made, and each that has a verdict passed."""
    verdict_reason: str = ""
    """Why the verdict is `not_verified`."""
    verdicts: dict[Verdict, int]
    """The number of runs with each verdict. A run that was lost to an outage has none."""
    steps: tuple[StepTally, ...] = ()
    """Empty in results of format 1."""
    planned: int
    valid: int
    passed: int
    """The valid runs that completed the task."""
    invalid: int
    """Attempts with no score, retried or not. They count only towards `spent`."""
    invalid_reason: str | None
    left_out: int = 0
    """Invalid attempts that do not count towards the verdict either: outages, and those that a retry replaced."""
    left_out_reason: str | None = None
    skip_reason: str | None
    """Why some or all of its runs were not made."""
    pass_rate: PassRate | None
    p_against_baseline: float | None = None
    """For a variant: Fisher's two-sided test of its pass rate against the audit as written."""
    score: Spread | None
    tokens: Spread | None
    usd: Spread | None
    seconds: Spread | None
    spent: Spending
    findings: tuple[FindingTally, ...]
    failed_assertions: dict[str, int]
    """For each assertion, the number of valid runs in which it failed."""
    gaps: tuple[DocsGaps, ...] = ()
    """One for each valid run of an audit with a reference solution."""
    has_nothing_to_run: bool = False
    """A page of a site whose run found no step to take. It does not affect the exit code."""
    warnings: tuple[str, ...] = ()
    checkout: str | None = None
    """The package and version, if its runs installed the build of a checkout."""
    exit_code: ExitCode = ExitCode.OK
    objection: str = ""
    """Why it does not pass the gate."""

    @property
    def proven_defects(self) -> list[FindingTally]:
        return [tally for tally in self.findings if tally.finding.is_proven_defect]

    @property
    def failures(self) -> list[FindingTally]:
        """The findings at which a step fails as written, whether or not the cause is proven."""
        return [tally for tally in self.findings if tally.finding.fails]

    @property
    def untested_steps(self) -> list[StepTally]:
        """The steps that were not tested, with those on the main path first."""
        return sorted((tally for tally in self.steps if tally.step.is_untested), key=lambda t: not t.step.main_path)

    @property
    def judged(self) -> int:
        """How many runs have a verdict."""
        return sum(self.verdicts.values())

    @property
    def gates(self) -> bool:
        """True if the cell affects the exit code. Cells with no docs, and those of other shards, do not."""
        return self.planned > 0 and not self.no_docs and not self.has_nothing_to_run


class RunEntry(Record):
    run_id: str
    path: str
    verdict: Verdict
    status: Status
    score: int | None
    exit_code: ExitCode | None = None
    """The exit code that this run would have by itself. Null in results of format 1."""
    cell: str


class AssertionFailures(Record):
    kind: str
    runs: tuple[str, ...]
    descriptions: tuple[str, ...]


class ToolChoice(Record):
    """A tool that some arms used and others never did."""

    tool: str
    arm: str
    runs_using: int
    valid: int
    calls: int


class Summary(Outline):
    verdict: Verdict
    """The worst verdict of any cell, leaving out arms with no docs."""
    cells: tuple[Cell, ...]
    runs: tuple[RunEntry, ...]
    """The last attempt at each run that has ended."""
    interrupted: bool
    """The suite was stopped early, or is still running."""
    exit_code: ExitCode
    spent: Spending
    assertion_failures: tuple[AssertionFailures, ...]
    tool_choices: tuple[ToolChoice, ...]

    @model_validator(mode="before")
    @classmethod
    def _upgrade(cls, stored: Any) -> Any:
        try:
            return upgrade_summary(stored) if isinstance(stored, dict) else stored
        except (KeyError, TypeError) as error:
            raise ValueError("not a summary of format 1") from error

    def runs_of(self, cell: CellOutline) -> list[RunEntry]:
        return [run for run in self.runs if run.cell == cell.name]
