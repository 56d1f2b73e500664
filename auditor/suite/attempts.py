"""The attempts at one of a suite's runs, and which of them speaks of the docs."""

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
    """True if `--resume` keeps the run. Making one that is not verified again could only try for a luckier result."""
    return card.status != "invalid" or card.stop is Stop.NOT_VERIFIED


def _is_outage(card: Scorecard) -> bool:
    """A blocked step is retried too, but it is a part of the docs that was not seen to work."""
    return POLICIES[card.stop].retried and card.stop is not Stop.ENVIRONMENT_BLOCKED


def _is_still_blocked(earlier: Scorecard, retry: Scorecard) -> bool:
    """True if the retry passed by leaving out a step that the earlier attempt needed and could not run."""
    blocked = {(step.page, step.text) for step in earlier.steps if step.outcome == "blocked" and step.main_path}
    left_out = {(step.page, step.text) for step in retry.untested_steps}
    return earlier.stop is Stop.ENVIRONMENT_BLOCKED and not blocked.isdisjoint(left_out)
