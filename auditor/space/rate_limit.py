"""One run at a time, and a rest for each user between theirs."""

import math
import threading

from auditor.errors import UsageError
from auditor.scorecard import Scorecard
from auditor.space.visitors import Clock

COOLDOWN_SECONDS = 600


class RateLimit:
    def __init__(self, cooldown_seconds: float, clock: Clock) -> None:
        self._cooldown, self._clock = cooldown_seconds, clock
        self._holder: str | None = None
        self._resting_until: dict[str, float] = {}
        self._lock = threading.RLock()

    def obstacle(self, user: str) -> str:
        """Why this user cannot start a run now, or nothing."""
        with self._lock:
            wait = self._resting_until.get(user, 0) - self._clock()
            if wait > 0:
                minutes, seconds = divmod(math.ceil(wait), 60)
                return f"You can run another audit in {minutes} min {seconds} s."
            return "" if self._holder is None else "An audit is running, and only one runs at a time."

    def enter(self, user: str) -> None:
        with self._lock:
            if obstacle := self.obstacle(user):
                raise UsageError(obstacle)
            self._holder = user

    def leave(self, *, spent: bool) -> None:
        with self._lock:
            now = self._clock()
            self._resting_until = {user: until for user, until in self._resting_until.items() if until > now}
            if spent and self._holder is not None:
                self._resting_until[self._holder] = now + self._cooldown
            self._holder = None


def spends_a_turn(card: Scorecard) -> bool:
    """An unknown cost counts as a cost."""
    return card.status != "invalid" or card.usage.model_usd != 0 or card.usage.sandbox_usd != 0
