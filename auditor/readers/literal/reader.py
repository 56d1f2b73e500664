"""The literal reader: one replay, and a second in a fresh sandbox for whatever failed."""

from collections.abc import Sequence

from auditor.config import Audit
from auditor.instruction import Attempt, Instruction
from auditor.journey.event import CONFIRM
from auditor.journey.replay_events import StepsPlanned
from auditor.page import Page
from auditor.readers.literal.reading import read_instructions
from auditor.readers.literal.running import OUT_OF_TIME, replay
from auditor.reasons import Reason, why
from auditor.stops import Stop
from auditor.workspace import Workspace, Workspaces


class LiteralReader:
    version = "literal 2"

    def __init__(self, audit: Audit, workspaces: Workspaces) -> None:
        self._audit, self._workspaces = audit, workspaces

    def follow(self, entry: Page | None, workspace: Workspace) -> Stop:
        instructions = read_instructions(entry, self._audit.target.blocks) if entry else []
        workspace.journey.record(StepsPlanned(steps=tuple(instructions)))
        attempts = self.replay_and_confirm(instructions, workspace)
        return Stop.OUT_OF_TIME if any(attempt.why == OUT_OF_TIME for attempt in attempts) else Stop.FINISHED

    def replay_and_confirm(self, instructions: Sequence[Instruction], workspace: Workspace) -> list[Attempt]:
        """Returns the first replay's attempts, one for each instruction. Both replays are in the journey."""
        deadline = self._audit.runtime.max_run_seconds
        attempts = replay(instructions, workspace, deadline=deadline)
        again = _as_far_as_needed(attempts)
        if again and self._workspaces.can_replay and workspace.journey.elapsed < deadline:
            with self._workspaces.open(CONFIRM) as fresh:
                replay(again, fresh, deadline=deadline)
        return attempts


def _as_far_as_needed(attempts: list[Attempt]) -> list[Instruction]:
    """Up to the last failure. A timeout proves nothing however often it is seen, so none is waited for twice."""
    instructions, needed = [], 0
    for count, attempt in enumerate(attempts, 1):
        instruction = attempt.instruction
        if attempt.failure and attempt.failure.symptom == "timeout":
            instruction = instruction.model_copy(update={"skip": why(Reason.TIMED_OUT)})
        elif attempt.failure:
            needed = count
        instructions.append(instruction)
    return instructions[:needed]
