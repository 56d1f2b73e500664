"""Events of a literal replay."""

from typing import Literal

from auditor.config.plan_entry import PlanEntry
from auditor.journey.event import Event, SandboxEvent
from auditor.steps import Attempt, Plan, Step


class PlanMade(Event):
    """A plan was drafted. The first is the run's own; later ones are for other pages that an agent read."""

    type: Literal["plan_made"] = "plan_made"
    plan: Plan


class RouteChosen(Event):
    """The steps to replay, where an agent read the pages otherwise than the rules did. The last one counts."""

    type: Literal["route_chosen"] = "route_chosen"
    steps: tuple[Step, ...]
    entries: tuple[PlanEntry, ...] = ()
    """What the agent's journey adds to the plan."""


class StepTried(SandboxEvent):
    type: Literal["step_tried"] = "step_tried"
    attempt: Attempt


ReplayEvent = PlanMade | RouteChosen | StepTried
