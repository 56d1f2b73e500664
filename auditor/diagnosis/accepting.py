"""The plan entries that record a run's failures as known."""

from collections.abc import Sequence

from auditor.config.plan_entry import PlanEntry
from auditor.diagnosis.causes import cause_of
from auditor.diagnosis.failure_cases import Replay
from auditor.journey.event import Event
from auditor.plan.entries import Pointers


def entries_that_accept(events: Sequence[Event], *, names_pages: bool = False) -> list[PlanEntry]:
    """Returns one for each step that fails. A step that was blocked, or may have been misread, is no known fault."""
    replay = Replay(events)
    pointers, entries = Pointers(replay.pages, names_pages=names_pages), []
    for case in replay.cases:
        failure, is_output = case.failure, case.failure.symptom == "wrong_output"
        error = failure.error if is_output else failure.error.strip().partition("\n")[0]
        place = case.step if is_output else failure
        pointer = pointers.to(place.page, place.line, place.end_line)
        if pointer and not case.accepted and not cause_of(case).untested:
            entries.append(PlanEntry.model_validate(pointer | {"accepted": error}))
    return [entry for at, entry in enumerate(entries) if entry not in entries[:at]]
