"""Counts an agent's turns, and pairs each tool call with the result that a later request brings."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Protocol

from auditor.journey.agent_events import ModelCalled, ToolCalled
from auditor.journey.log import Journey
from auditor.models.meter import LimitReachedError
from auditor.models.proxy.dialect import Call, Reply, Result
from auditor.stops import Stop


class Witness(Protocol):
    """An observer of an agent's tools, which knows more about them than the requests show."""

    def catch_up(self) -> None:
        """Blocks until everything that the tools have done so far is recorded."""

    def judge(self, call: Call, result: Result) -> bool:
        """True if the call succeeded, which not every protocol reports."""


class Conversation:
    """One agent's calls to its model. It is thread-safe, since sub-agents call the model in parallel."""

    def __init__(self, journey: Journey, max_steps: int, witness: Witness | None) -> None:
        self._journey, self._max_steps, self._witness = journey, max_steps, witness
        self._waiting: dict[str, tuple[int, Call]] = {}
        self._lock = threading.Lock()
        self._under_way = 0
        self.steps = 0
        self.last_words = ""
        self._answered_at: float | None = None

    @property
    def seconds_at_rest(self) -> float:
        """The seconds since a reply that called no tool, or 0 if the agent has made another request."""
        answered_at = self._answered_at
        return time.monotonic() - answered_at if answered_at and not self._under_way else 0

    @contextmanager
    def step(self) -> Iterator[None]:
        with self._lock:
            if self.steps + self._under_way >= self._max_steps:
                raise LimitReachedError(Stop.OUT_OF_STEPS)
            self._under_way += 1
        try:
            yield
        finally:
            with self._lock:
                self._under_way -= 1

    def record_reply(self, reply: Reply, *, is_step: bool, usd: float | None, seconds: float) -> None:
        """Records a reply. One that is not a turn, such as a request for a title, is billed but recorded as step 0."""
        read, written, cached = reply.tokens[:3] if reply.tokens else (None, None, None)
        with self._lock:
            if is_step:
                self.steps += 1
                self.last_words, self._answered_at = reply.text, None if reply.calls else time.monotonic()
                self._waiting |= {call.id: (self.steps, call) for call in reply.calls}
            self._journey.record(
                ModelCalled(
                    step=self.steps if is_step else 0,
                    text=reply.text,
                    tools=tuple(call.tool for call in reply.calls),
                    input_tokens=read,
                    output_tokens=written,
                    cached_tokens=cached,
                    usd=usd,
                    seconds=round(seconds, 3),
                )
            )

    def awaits(self, tool: str) -> bool:
        """True if the model called this tool, with or without a namespace, and the result has not arrived yet."""
        with self._lock:
            return any(call.tool.replace(".", "__") == tool.replace(".", "__") for _, call in self._waiting.values())

    def record_results(self, results: Iterable[Result]) -> None:
        if self._witness:
            self._witness.catch_up()
        # Some servers give every call the same id, and then the latest result is the one that is new.
        latest = {result.id: result for result in results}
        with self._lock:
            for identifier in [identifier for identifier in self._waiting if identifier in latest]:
                (step, call), result = self._waiting.pop(identifier), latest[identifier]
                ok = self._witness.judge(call, result) if self._witness else result.ok
                self._journey.record(
                    ToolCalled(step=step, tool=call.tool, arguments=call.arguments, ok=ok, result=result.text)
                )
