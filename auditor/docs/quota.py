"""Tracks how many more requests a site will take, from the rate-limit headers of its responses."""

import re
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from http import HTTPStatus

_RESERVED_SHARE = 0.25
"""The share of a site's allowance that is kept for the pages that readers ask for."""
_FIRST_PAUSE_SECONDS = 2
_USUAL_WINDOW_SECONDS = 60
_MAX_PAUSE_SECONDS = 3600
_REFUSAL_REMEMBERED_SECONDS = 300
_NUMBER = r"(\d{1,15}(?:\.\d+)?)"


@dataclass
class _Window:
    remaining: float
    size: float
    ends: float


class Quota:
    """One origin's rate limit. It is thread-safe."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self.taken = 0
        """Requests so far."""
        self._windows: dict[str, _Window] = {}
        self._paused_until = self._refused_at = float("-inf")
        self._next_pause = _FIRST_PAUSE_SECONDS

    def take(self, *, sparing: bool) -> float:
        """Counts one request and returns 0, or returns the seconds until one may be made."""
        with self._lock:
            now = self._clock()
            self._windows = {name: window for name, window in self._windows.items() if window.ends > now}
            share = _RESERVED_SHARE if sparing else 0
            spent = [window.ends for window in self._windows.values() if window.remaining <= share * window.size]
            if wait := max([now, self._paused_until, *spent]) - now:
                return wait
            self.taken += 1
            for window in self._windows.values():
                window.remaining -= 1
            return 0

    def note(self, status: int, headers: Mapping[str, str], *, number: int) -> bool:
        """Records the response to request `number`.

        True if it is a rate-limit refusal. Header names are in lower case.
        """
        with self._lock:
            now, asked = self._clock(), _retry_after(headers)
            name, window = _tightest_window(headers, now)
            if window:
                window.size = max(window.size, self._windows.get(name, window).size)
                self._windows[name] = window
                asked = window.ends - now if asked is None and window.remaining == 0 else asked
                window.remaining -= self.taken - number  # A slow response does not count the requests made since.
            may_be_a_limit = status in (HTTPStatus.FORBIDDEN, HTTPStatus.SERVICE_UNAVAILABLE)
            if status != HTTPStatus.TOO_MANY_REQUESTS and not (may_be_a_limit and asked is not None):
                self._next_pause = _FIRST_PAUSE_SECONDS
                return False
            if asked is None:
                asked, self._next_pause = self._next_pause, min(2 * self._next_pause, _USUAL_WINDOW_SECONDS)
            self._paused_until, self._refused_at = max(self._paused_until, now + asked), now
            return True

    @property
    def was_exceeded(self) -> bool:
        """True if we were rate-limited recently. Firewalls then often answer 403, with no reason given."""
        return self._clock() < self._refused_at + _REFUSAL_REMEMBERED_SECONDS


def _retry_after(headers: Mapping[str, str]) -> float | None:
    value = headers.get("retry-after", "").strip()
    if re.fullmatch(_NUMBER, value):
        return _seconds(float(value))
    with suppress(ValueError, OverflowError):
        return _seconds(parsedate_to_datetime(value).timestamp())
    return None


def _tightest_window(headers: Mapping[str, str], now: float) -> tuple[str, _Window | None]:
    """Parses `RateLimit: "pages";r=5;t=30`, the older `remaining=5, reset=30`, or `[X-]RateLimit-Remaining: 5`."""
    stated = headers.get("ratelimit", "")
    policies = stated.split(",") if ";" in stated else [stated]

    def number(policy: str, short: str, long: str) -> float | None:
        own_header = headers.get(f"ratelimit-{long}") or headers.get(f"x-ratelimit-{long}", "")
        found = re.search(rf"\b(?:{short}|{long})={_NUMBER}", policy) or re.match(_NUMBER, own_header)
        return float(found[1]) if found else None

    left = {policy: count for policy in policies if (count := number(policy, "r", "remaining")) is not None}
    if not left:
        return "", None
    policy = min(left, key=left.__getitem__)
    size = number(f"{policy};{headers.get('ratelimit-policy', '')}", "q", "limit") or left[policy] + 1
    reset = number(policy, "t", "reset")
    ends = now + (_USUAL_WINDOW_SECONDS if reset is None else _seconds(reset))
    return policy.partition(";")[0].strip() if ";" in policy else "", _Window(left[policy], size, ends)


def _seconds(number: float) -> float:
    """Converts a reset value to seconds from now. Sites give a duration, or a Unix time in seconds or milliseconds."""
    if number > 1e9:
        number = (number / 1000 if number > 1e12 else number) - time.time()
    return min(max(number, 0), _MAX_PAUSE_SECONDS)
