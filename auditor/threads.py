"""Runs work in background threads that never keep the program from exiting."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from auditor.errors import RunEndedError

T = TypeVar("T")
_POLL_SECONDS = 0.05


def in_background(work: Callable[[], T]) -> Future[T]:
    """Runs `work` in a daemon thread. An executor will not do, since Python waits for its threads at exit."""
    future: Future[T] = Future()

    def settle() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=settle, daemon=True).start()
    return future


def finish_within(seconds: float, ended: threading.Event, work: Callable[[], T]) -> T:
    """Runs `work` with an overall deadline, which the per-read timeouts of HTTP clients do not give.

    Raises `TimeoutError`, or `RunEndedError` as soon as the run ends. The work is then abandoned.
    """
    deadline = time.monotonic() + seconds
    outcome = in_background(work)
    while not wait([outcome], _POLL_SECONDS).done:
        if ended.is_set():
            raise RunEndedError("the run has ended")
        if time.monotonic() >= deadline:
            raise TimeoutError
    return outcome.result()
