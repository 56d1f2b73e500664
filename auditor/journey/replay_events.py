"""Events of a literal replay."""

from typing import Literal

from auditor.journey.event import Event, SandboxEvent
from auditor.steps import Attempt, Plan


class PlanMade(Event):
    """A plan was drafted. The first is the run's own; later ones are for other pages that an agent read."""

    type: Literal["plan_made"] = "plan_made"
    plan: Plan


class RouteChosen(Event):
    """Lists the steps to replay, when an agent took some of them from other pages."""

    type: Literal["route_chosen"] = "route_chosen"
    step_ids: tuple[str, ...]


class StepTried(SandboxEvent):
    type: Literal["step_tried"] = "step_tried"
    attempt: Attempt


ReplayEvent = PlanMade | RouteChosen | StepTried
