"""Events of a literal replay."""

from typing import Literal

from auditor.instruction import Attempt, Instruction
from auditor.journey.event import Event, SandboxEvent


class StepsPlanned(Event):
    """What the docs ask for, before any of it is tried. A later one replaces it."""

    type: Literal["steps_planned"] = "steps_planned"
    steps: tuple[Instruction, ...]


class InstructionTried(SandboxEvent):
    type: Literal["instruction_tried"] = "instruction_tried"
    attempt: Attempt


ReplayEvent = StepsPlanned | InstructionTried
