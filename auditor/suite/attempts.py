"""The attempts at one of a suite's runs, and which of them gives its verdict."""

from collections.abc import Sequence
from typing import NamedTuple

from auditor.scorecard import Scorecard
from auditor.stops import POLICIES, Stop


class Attempts(NamedTuple):
    path: str
    last: Scorecard
    earlier: tuple[Scorecard, ...] = ()

    @property
    def is_valid(self) -> bool:
        return self.last.status != "invalid"

    @property
    def deciding(self) -> Scorecard | None:
        """The attempt that gives the run its verdict. None if the run was lost to an outage."""
        if self.last.verdict == "passed":
            return next((card for card in self.earlier if _is_still_blocked(card, self.last)), self.last)
        return None if _is_outage(self.last) else self.last


def all_cards(runs: Sequence[Attempts]) -> list[Scorecard]:
    return [card for run in runs for card in (*run.earlier, run.last)]


def is_settled(card: Scorecard) -> bool:
    """True if `--resume` keeps the run. A run that is not verified is kept, since repeating it only tries for luck."""
    return card.status != "invalid" or card.stop is Stop.NOT_VERIFIED


def _is_outage(card: Scorecard) -> bool:
    """True if an outage ended the run. A blocked step is retried too, but it still counts against the verdict."""
    return POLICIES[card.stop].retried and card.stop is not Stop.ENVIRONMENT_BLOCKED


def _is_still_blocked(earlier: Scorecard, retry: Scorecard) -> bool:
    """True if the retry passed by leaving out a step that the earlier attempt needed and could not run."""
    blocked = {(step.page, step.text) for step in earlier.steps if step.outcome == "blocked" and step.main_path}
    left_out = {(step.page, step.text) for step in retry.untested_steps}
    return earlier.stop is Stop.ENVIRONMENT_BLOCKED and not blocked.isdisjoint(left_out)
