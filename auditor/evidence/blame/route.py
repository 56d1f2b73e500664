"""The instructions that an agent took from pages other than the entry page, and where they fit among its own."""

from collections.abc import Sequence

from auditor.config import Audit
from auditor.evidence.blame.actions import Action, gists_of, lines_of
from auditor.instruction import Instruction
from auditor.page import Page
from auditor.readers.literal import read_instructions

_LEAST_SHARE_COPIED = 0.8


def taken_at(instruction: Instruction, actions: Sequence[Action]) -> int | None:
    """The event in which the agent first carried it out."""
    if instruction.kind == "command":
        commands = gists_of(instruction)
        return next((a.event for a in actions if a.is_command and a.gist in commands), None)
    lines = lines_of(instruction.text)
    for action in actions:
        copy = "".join(lines_of(action.code))
        if lines and sum(line in copy for line in lines) >= _LEAST_SHARE_COPIED * len(lines):
            return action.event
    return None


def route_of(audit: Audit, pages: Sequence[Page], actions: Sequence[Action]) -> list[Instruction]:
    """The entry page whole, and each other page as far as the agent took it: later steps lean on earlier ones."""
    rules = audit.target.blocks
    entry, *others = pages
    route = read_instructions(entry, rules)
    for page in others:
        known = {(step.page, step.line) for step in route} | {step.text for step in route}
        steps = [step for step in read_instructions(page, rules) if (step.page, step.line) not in known]
        taken = {
            index: event
            for index, step in enumerate(steps)
            if not step.skip and step.text not in known and (event := taken_at(step, actions))
        }
        if taken:
            position = _position_at(min(taken.values()), route, actions)
            route[position:position] = steps[: max(taken) + 1]
    return route


def _position_at(event: int, route: list[Instruction], actions: Sequence[Action]) -> int:
    """Just after the last instruction that the agent had carried out by then."""
    earlier = [action for action in actions if action.event < event]
    return max((index + 1 for index, step in enumerate(route) if taken_at(step, earlier)), default=0)
