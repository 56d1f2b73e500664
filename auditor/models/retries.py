"""Retries failed model requests, and ends the run when retrying will not help."""

import random
import time
from collections.abc import Callable
from typing import TypeVar

from auditor.errors import ModelRefusedError, ModelUnavailableError, NoCreditError, RunEndedError
from auditor.journey.agent_events import ModelRetried
from auditor.journey.log import Journey
from auditor.models.allowance import Allowance
from auditor.models.failures import EmptyReplyError, RequestFailedError
from auditor.models.meter import LimitReachedError
from auditor.stops import Stop

MAX_ATTEMPTS = 5
_FIRST_WAIT_SECONDS = 0.5
_RATE_LIMIT_FACTOR = 8
"""Quotas are by the minute, so the four waits after a 429 add up to one."""
_MAX_RETRY_AFTER_SECONDS = 120

T = TypeVar("T")


class Retries:
    def __init__(self, journey: Journey, allowance: Allowance, *, timeout: float, run_seconds: float) -> None:
        self._journey, self._allowance = journey, allowance
        self._timeout, self._run_seconds = timeout, run_seconds
        self.has_answered = False

    def call(self, attempt: Callable[[float], T]) -> T:
        """Calls `attempt` with its timeout until it succeeds, retrying when it raises `RequestFailedError`."""
        self._hold(0)
        if self._time_left <= 0:
            raise LimitReachedError(Stop.OUT_OF_TIME)
        attempts, seconds_failing = 0, 0.0
        last_failure: RequestFailedError | None = None
        while True:
            attempts += 1
            began = time.monotonic()
            try:
                result = attempt(min(self._timeout, self._time_left))
            except RequestFailedError as failure:
                seconds_failing += time.monotonic() - began
                last_failure = failure
                self._recover(failure, attempts, seconds_failing)
            except LimitReachedError:
                if isinstance(last_failure, EmptyReplyError):  # Empty replies are billed, and can use up the cap.
                    raise ModelUnavailableError(f"{last_failure} (the cost cap allows no more tries)") from None
                raise
            else:
                self.has_answered = True
                return result

    @property
    def _time_left(self) -> float:
        return max(self._run_seconds - self._journey.elapsed, 0)

    def _recover(self, failure: RequestFailedError, attempts: int, seconds_failing: float) -> None:
        """Waits until the next attempt is due, or raises a `RunError` if there should be none."""
        if failure.cause == "no_credit":
            raise NoCreditError(failure.reason)
        if failure.cause == "context_full" and self.has_answered:
            raise LimitReachedError(Stop.CONTEXT_FULL)
        if failure.cause not in ("passing", "rate_limit"):
            raise ModelRefusedError(failure.reason)
        # If time ran out while the provider was failing, that is the provider's fault and must not cost the docs
        # points.
        if self._time_left <= 0 and attempts == 1 and self.has_answered:
            raise LimitReachedError(Stop.OUT_OF_TIME)
        wait = self._backoff(failure, attempts) if failure.retry_after is None else failure.retry_after
        if wait > min(_MAX_RETRY_AFTER_SECONDS, self._time_left):
            raise ModelUnavailableError(f"{failure.reason} (no time to wait {wait:.0f} s and try again)")
        if failure.cause == "rate_limit":
            self._allowance.pause(wait)
        if attempts == MAX_ATTEMPTS or seconds_failing >= 2 * self._timeout:
            raise ModelUnavailableError(f"{failure.reason} (tried {attempts} times)")
        self._journey.record(ModelRetried(reason=failure.reason, wait_seconds=round(wait, 3)))
        self._hold(wait)

    def _backoff(self, failure: RequestFailedError, attempts: int) -> float:
        first = min(_FIRST_WAIT_SECONDS, self._timeout / 100)  # A short timeout asks for quick failure.
        factor = _RATE_LIMIT_FACTOR if failure.cause == "rate_limit" else 1
        return first * factor * 2.0 ** (attempts - 1) * random.uniform(1, 1.25)

    def _hold(self, seconds: float) -> None:
        """Waits this long, and then for as long as any run's 429 has paused the suite."""
        while not self._journey.ended.wait(seconds):
            if not (seconds := self._allowance.pause_left):
                return
            if seconds > self._time_left:
                raise ModelUnavailableError("the provider's rate limit outlasts max_run_seconds")
        raise RunEndedError("the run has ended")
