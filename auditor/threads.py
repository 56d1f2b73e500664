"""Work that must never keep the program from ending."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from auditor.errors import RunEndedError

T = TypeVar("T")
_POLL_SECONDS = 0.05


def in_background(work: Callable[[], T]) -> Future[T]:
    """Python waits for an executor's threads at exit, however stuck they are. It does not wait for this one."""
    future: Future[T] = Future()

    def settle() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=settle, daemon=True).start()
    return future


def finish_within(seconds: float, ended: threading.Event, work: Callable[[], T]) -> T:
    """Raises `TimeoutError`, or `RunEndedError` as soon as the run ends. The work is then abandoned."""
    deadline = time.monotonic() + seconds
    outcome = in_background(work)
    while not wait([outcome], _POLL_SECONDS).done:
        if ended.is_set():
            raise RunEndedError("the run has ended")
        if time.monotonic() >= deadline:
            raise TimeoutError
    return outcome.result()
