"""A model's opinion of a stored run or suite. `schemas/explanation.schema.json` is generated from this."""

from datetime import datetime
from typing import Literal

from auditor.record import Record
from auditor.scorecard import Usage

ClaimKind = Literal["answer", "cause", "grade", "configuration", "change"]
Culprit = Literal["docs", "reader", "product", "environment", "task"]
EditOutcome = Literal["verified", "failed", "not_tried"]


class Citation(Record):
    place: str
    """`RUN/journey:ID` for an event. Else a line, as in `RUN/pages/README.md:12`."""
    text: str
    """The start of what stands there."""


class Grade(Record):
    found_the_api: bool
    called_it_correctly: bool
    is_complete: bool


class Claim(Record):
    """An opinion. Only its citations were checked, and only for being there."""

    kind: ClaimKind
    subject: str = ""
    """The question, the failure, the run that is graded, or a change's title."""
    text: str
    evidence: tuple[Citation, ...]
    runs: tuple[str, ...]
    """The runs whose journey or solution it cites. Changes are ranked by their number."""
    cause: Culprit | None = None
    grade: Grade | None = None


class ProposedEdit(Record):
    place: str
    reason: str
    changes: str
    """The removed and added lines, marked as in a diff."""
    outcome: EditOutcome
    detail: str
    """What the trial showed, or why there was none."""


class Explanation(Record):
    schema_version: Literal[1] = 1
    made_at: datetime
    run_ids: tuple[str, ...]
    model: str
    """Empty if there was nothing to ask."""
    claims: tuple[Claim, ...]
    edits: tuple[ProposedEdit, ...]
    dropped: int
    """How many claims were refused for what they cited."""
    left_open: tuple[str, ...]
    """What was asked and not answered, or not asked for lack of room."""
    stopped_early: str = ""
    usage: Usage
