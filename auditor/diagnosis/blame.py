"""What is wrong with a step, and how sure that is."""

from dataclasses import dataclass

from auditor.diagnosis.finding_words import LATEST, OFFER, Doubt, Problem
from auditor.journey.experiment_events import Change
from auditor.reasons import Reason
from auditor.scorecard import Blame


@dataclass(frozen=True)
class Cause:
    problem: Problem
    doubt: Doubt | None = None
    name: str = ""
    owner: str = ""
    offer: str = ""
    """What was most likely meant."""
    detail: object = ""
    """For the doubt's sentence."""
    is_decisive: bool = False
    """No guess of ours, and no step left out, could have caused it."""
    cure: tuple[Change, ...] = ()
    """The changes that prove it, where the error did not."""

    @property
    def blame(self) -> Blame:
        return "undetermined" if self.doubt else "environment" if self.problem.kind == "blocked" else "docs"

    @property
    def untested(self) -> Reason | None:
        return self.doubt.untested if self.doubt else Reason.ENVIRONMENT if self.blame == "environment" else None

    def in_words(self, *, for_check: bool) -> tuple[str, str]:
        """Returns the summary and the suggestion."""
        suggestion = (for_check and self.problem.suggestion_for_check) or self.problem.suggestion
        if self.offer and "{offer}" not in suggestion + self.problem.summary:
            suggestion = LATEST if self.problem is Problem.NO_SUCH_VERSION else OFFER
        return self.problem.summary.format_map(vars(self)), suggestion.format_map(vars(self))
