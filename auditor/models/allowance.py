"""What the runs of a suite share: a dollar cap, and pauses for the provider's rate limit."""

import math
import threading
import time

from auditor.errors import RunEndedError

_POLL_SECONDS = 0.02


class Allowance:
    """A thread-safe budget. Reserve the most that a call can cost, then settle what it did cost."""

    def __init__(self, max_usd: float | None = None, *, spent_usd: float = 0) -> None:
        self._max_usd = math.inf if max_usd is None else max_usd
        self._reservations: list[float] = []
        self._paused_until = 0.0
        self._lock = threading.Lock()
        self.spent_usd = spent_usd
        self.exhausted = False
        """True once a call has been refused, which means that the suite's cap stopped some run."""

    def reserve(self, least: float, most: float, ended: threading.Event) -> float | None:
        """Reserves as much of `most` as the cap leaves, and returns the amount.

        Returns None if that is under `least`.

        Calls under way usually cost far less than they reserved, so it waits for them before taking less or refusing.
        """
        while True:
            with self._lock:
                free = self._max_usd - self.spent_usd - sum(self._reservations)
                if free >= most or not self._reservations:
                    if free < least:
                        self.exhausted = True
                        return None
                    self._reservations.append(reserved := min(free, most))
                    return reserved
            if ended.wait(_POLL_SECONDS):
                raise RunEndedError("the run has ended")

    def settle(self, reserved: float, spent: float) -> None:
        with self._lock:
            self._reservations.remove(reserved)
            self.spent_usd += spent

    def pause(self, seconds: float) -> None:
        """Asks every run to hold its next call."""
        with self._lock:
            self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    @property
    def pause_left(self) -> float:
        return max(self._paused_until - time.monotonic(), 0)
