"""Caches sites' responses and tracks their rate limits, so that browsers which share it make fewer requests."""

import sys
import threading
import time
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple
from weakref import WeakValueDictionary

from auditor.docs import page_limits
from auditor.docs.quota import Quota

_MAX_ORIGINS = 256
_MAX_ANSWERS = 5000

Key = tuple[str, str]
"""A checked URL, and the Accept header that it was requested with."""


class Answer(NamedTuple):
    """The response to one request. Redirects are cached one by one, so that each browser's guard sees every hop."""

    status: int
    location: str | None = None
    media_type: str = ""
    text: str = ""
    shareable: bool = False


class WebCache:
    """A thread-safe cache of responses, limited in age and size."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._answers: dict[Key, tuple[float, int, Answer]] = {}
        """Each response with its expiry and size, oldest first."""
        self._bytes = 0
        self._asking: WeakValueDictionary[Key, threading.Lock] = WeakValueDictionary()
        self._quotas = lru_cache(_MAX_ORIGINS)(lambda origin: Quota(clock))

    def quota(self, origin: str) -> Quota:
        with self._lock:
            return self._quotas(origin)

    def answer(self, key: Key, ask: Callable[[], Answer]) -> Answer:
        """Returns the cached response, or calls `ask`. Threads that want the same page at once share one request."""
        with self._lock:
            turn = self._asking.setdefault(key, threading.Lock())
        with turn:
            with self._lock:
                self._trim()
                if key in self._answers:
                    return self._answers[key][2]
            answer = ask()
            if answer.shareable:
                size = sum(map(sys.getsizeof, [*key, answer.location, answer.media_type, answer.text]))
                with self._lock:
                    self._answers[key] = (self._clock() + page_limits.CACHE_SECONDS, size, answer)
                    self._bytes += size
                    self._trim()
            return answer

    def _trim(self) -> None:
        while self._answers:
            oldest = next(iter(self._answers))
            expires, size, _ = self._answers[oldest]
            if (
                expires > self._clock()
                and self._bytes <= page_limits.CACHE_BYTES
                and len(self._answers) <= _MAX_ANSWERS
            ):
                return
            del self._answers[oldest]
            self._bytes -= size
