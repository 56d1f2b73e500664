"""Events of a literal replay."""

from typing import Literal

from auditor.journey.event import Event, SandboxEvent
from auditor.steps import Attempt, Plan


class PlanMade(Event):
    """The first is the run's own. Later ones are of other pages that an agent read."""

    type: Literal["plan_made"] = "plan_made"
    plan: Plan


class RouteChosen(Event):
    """The steps to replay, where an agent took some from other pages."""

    type: Literal["route_chosen"] = "route_chosen"
    step_ids: tuple[str, ...]


class StepTried(SandboxEvent):
    type: Literal["step_tried"] = "step_tried"
    attempt: Attempt


ReplayEvent = PlanMade | RouteChosen | StepTried
