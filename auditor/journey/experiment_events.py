"""Events of the auditor's experiments: replays with one thing changed."""

from typing import Literal

from auditor.journey.event import Event, SandboxEvent
from auditor.record import Record
from auditor.steps import Failure

ChangeKind = Literal["correction", "value", "import", "code", "install", "step", "file", "output"]
"""The first two rewrite a line: its code, or only its quoted text. `output` rewrites what is shown. The rest add."""
STEP_KINDS = ("install", "step", "file")


class Change(Record):
    kind: ChangeKind
    new: str
    """The line, the command, or what the file at `path` holds."""
    old: str = ""
    path: str = ""
    page: str = ""
    line: int = 0
    """The line that it rewrites, or that it goes above."""
    event: int | None = None
    """The agent's action that it is taken from."""


class FixTried(SandboxEvent):
    """The replay of a changed page. Lines are numbered as they were before any change."""

    type: Literal["fix_tried"] = "fix_tried"
    failed: int | None
    """The event in which the step failed without the change."""
    summary: str
    changes: tuple[Change, ...] = ()
    problem: str
    """Why the change was not enough, or nothing."""
    is_past_the_failure: bool = False
    """The failing statement passed, although something else then failed. That is a proof, but no patch."""
    refutes: bool = False
    """In format 1, where a cure was repeated with and without its steps: the repeat did not go as the cure had."""
    is_final: bool = True
    """False while the changes are still being cut down."""


class ReleasesTried(Event):
    """The step that failed passes with an earlier release of a package."""

    type: Literal["releases_tried"] = "releases_tried"
    failed: int
    package: str
    is_product: bool
    """The page installs it by name. Otherwise the product depends on it."""
    last_good: str
    first_bad: str
    """Empty if the next release could not be tried."""
    changelog: tuple[str, ...] = ()
    """What that release's notes say about the name in the error."""


class Fix(Record):
    page: str
    line: int
    summary: str
    changes: str
    """The removed and added lines, marked as in a diff."""
    mends: tuple[int, ...]
    """The ids of the first replay's failures that it fixes."""
    trial: int


class PatchVerified(Event):
    """A patch that passed its replay. Each one includes all the fixes verified before it."""

    type: Literal["patch_verified"] = "patch_verified"
    diff: str
    fixes: tuple[Fix, ...] = ()
    still_failing: tuple[Failure, ...] = ()


class FixingEnded(Event):
    type: Literal["fixing_ended"] = "fixing_ended"
    cut_short: str = ""
    """Why changes were left untried, if any were."""


ExperimentEvent = FixTried | ReleasesTried | PatchVerified | FixingEnded
