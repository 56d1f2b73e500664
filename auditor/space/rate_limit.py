"""Allows one run at a time, and makes each user wait between theirs."""

import math
import threading

from auditor.errors import UsageError
from auditor.scorecard import Scorecard
from auditor.space.visitors import Clock
from auditor.text import count

COOLDOWN_SECONDS = 600


class MustWaitError(UsageError):
    """No run can start now, but one can later."""


class RateLimit:
    def __init__(self, cooldown_seconds: float, clock: Clock) -> None:
        self._cooldown, self._clock = cooldown_seconds, clock
        self._holder: str | None = None
        self._held_until = 0.0
        self._cooldown_ends: dict[str, float] = {}
        self._lock = threading.RLock()

    def wait_for(self, user: str) -> str:
        """Says how long this user must wait at most. Empty if they can start a run now."""
        with self._lock:
            free_at = self._cooldown_ends.get(user, 0)
            if self._holder is None:
                return f"You can run another audit in {self._time_until(free_at)}." if free_at > self._clock() else ""
            free_at = max(free_at, self._held_until + (self._cooldown if user == self._holder else 0))
            return f"An audit is running, and only one runs at a time. The wait is {self._time_until(free_at)} at most."

    def acquire(self, user: str, max_total_seconds: float) -> None:
        with self._lock:
            if wait := self.wait_for(user):
                raise MustWaitError(wait)
            self._holder, self._held_until = user, self._clock() + max_total_seconds

    def release(self, *, start_cooldown: bool) -> None:
        with self._lock:
            now = self._clock()
            self._cooldown_ends = {user: end for user, end in self._cooldown_ends.items() if end > now}
            if start_cooldown and self._holder is not None:
                self._cooldown_ends[self._holder] = now + self._cooldown
            self._holder = None

    def _time_until(self, moment: float) -> str:
        return count(max(1, math.ceil((moment - self._clock()) / 60)), "minute")


def starts_cooldown(card: Scorecard) -> bool:
    """True if the run got a sandbox or called a model. An unknown cost counts as a cost."""
    return card.provenance.backend is not None or card.usage.model_usd != 0
