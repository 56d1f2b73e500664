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
    """A replay with some of the agent's own steps inserted before a step that had failed."""

    type: Literal["steps_tried"] = "steps_tried"
    failed: int
    """The id of the event in which the step failed without them."""
    steps: tuple[AgentStep, ...]
    passed: bool


class FixTried(SandboxEvent):
    """The replay of a changed page. Lines are numbered as they were before any change."""

    type: Literal["fix_tried"] = "fix_tried"
    failed: int | None
    """The id of the event in which the step first failed. None if another fault had hidden the failure."""
    summary: str
    problem: str
    """Why the change was not enough, or "" if it was."""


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


ExperimentEvent = StepsTried | FixTried | PatchVerified | FixingEnded
