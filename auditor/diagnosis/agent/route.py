"""The steps that an agent took from pages other than the entry page, and where they fit among the plan's."""

from collections.abc import Sequence

from auditor.actions import Action, gists_of, lines_of
from auditor.steps import Plan, Step

_MIN_SHARE_COPIED = 0.8


def taken_at(step: Step, actions: Sequence[Action]) -> int | None:
    """Returns the event in which the agent first carried it out."""
    if step.kind == "command":
        commands = gists_of(step)
        return next((action.event for action in actions if action.is_command and action.gist in commands), None)
    lines = lines_of(step.text)
    for action in actions:
        copy = "".join(lines_of(action.code))
        if lines and sum(line in copy for line in lines) >= _MIN_SHARE_COPIED * len(lines):
            return action.event
    return None


def route_of(plans: Sequence[Plan], actions: Sequence[Action]) -> list[Step]:
    """Returns the first plan whole, and each other as far as the agent took it: later steps lean on earlier ones."""
    route = list(plans[0].steps)
    for plan in plans[1:]:
        known = {(step.page, step.line) for step in route} | {step.text for step in route}
        steps = [step.but(main_path=False) for step in plan.steps if (step.page, step.line) not in known]
        novel = ((at, step) for at, step in enumerate(steps) if not step.skip and step.text not in known)
        taken = {at: event for at, step in novel if step.kind != "visit" and (event := taken_at(step, actions))}
        if taken:
            position = _position_at(min(taken.values()), route, actions)
            route[position:position] = steps[: max(taken) + 1]
    return route


def _position_at(event: int, route: list[Step], actions: Sequence[Action]) -> int:
    """Returns the place just after the last step that the agent had carried out by then."""
    earlier = [action for action in actions if action.event < event]
    return max((at + 1 for at, step in enumerate(route) if taken_at(step, earlier)), default=0)
