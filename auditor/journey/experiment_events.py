"""Events of the auditor's experiments: replays with one thing changed."""

from typing import Literal

from auditor.journey.event import Event, SandboxEvent
from auditor.record import Record
from auditor.steps import Failure


class AgentStep(Record):
    event: int
    text: str
    """A command, or what the file at `path` holds."""
    path: str = ""


class StepsTried(SandboxEvent):
    """The replay, with steps of the agent's own put in before an instruction that had failed."""

    type: Literal["steps_tried"] = "steps_tried"
    failed: int
    """The event in which the instruction failed without them."""
    steps: tuple[AgentStep, ...]
    passed: bool


class FixTried(SandboxEvent):
    """The replay of a changed page. Lines are numbered as they were before any change."""

    type: Literal["fix_tried"] = "fix_tried"
    failed: int | None
    """The event in which the instruction first failed. None if another fault had hidden that."""
    summary: str
    problem: str
    """Why the change was not enough, or nothing."""


class Fix(Record):
    page: str
    line: int
    summary: str
    changes: str
    """The lines that go and come, marked as in a diff."""
    mends: tuple[int, ...]
    """The events of the first replay whose failures it ends."""
    trial: int


class PatchVerified(Event):
    """Each one holds all that was verified before it."""

    type: Literal["patch_verified"] = "patch_verified"
    diff: str
    fixes: tuple[Fix, ...] = ()
    still_failing: tuple[Failure, ...] = ()


class FixingEnded(Event):
    type: Literal["fixing_ended"] = "fixing_ended"
    cut_short: str = ""
    """Why changes were left untried, if any were."""


ExperimentEvent = StepsTried | FixTried | PatchVerified | FixingEnded
