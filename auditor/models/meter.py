"""Counts what a run spends on its model, and holds it under the cap. It knows nothing of any client or agent."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from auditor.errors import RunError
from auditor.models.allowance import Allowance
from auditor.stops import Stop

MAX_REPLY_TOKENS = 8192
_MIN_USEFUL_REPLY_TOKENS = 256
_BYTES_PER_TOKEN = 3
"""Prose and code take about four bytes per token, so estimates err on the high side."""


class LimitReachedError(RunError):
    """A cap was reached. This is no fault: the reader catches it and returns its `stop`."""

    def __init__(self, stop: Stop) -> None:
        super().__init__(stop)
        self.stop = stop


class Tokens(NamedTuple):
    input: int
    output: int
    cached: int | None = None
    """The part of `input` that the provider had cached."""
    stored: int = 0
    """The part of `input` that it wrote to its cache."""


class Prices(NamedTuple):
    """Prices in dollars per million tokens."""

    input: float
    output: float
    cached: float | None = None
    stored: float | None = None
    """Where the price of reading or writing the cache is unknown, the input price applies."""

    def of(self, tokens: Tokens) -> float:
        special = [(tokens.cached or 0, self.cached), (tokens.stored, self.stored)]
        difference = sum(count * (price - self.input) for count, price in special if price is not None)
        return (tokens.input * self.input + difference + tokens.output * self.output) / 1e6


STAND_IN_PRICES = Prices(1, 1)
"""Where prices are unknown, each dollar of a cap allows a million tokens."""


@dataclass
class Reservation:
    output_tokens: int
    """The longest reply that the caps can pay for. Ask the model for no more."""
    input_estimate: int
    used: Tokens | None = None
    """None while no reply has come, which costs nothing."""

    def use(self, tokens: Tokens | None, *, reply_bytes: int) -> None:
        self.used = tokens or Tokens(self.input_estimate, reply_bytes // _BYTES_PER_TOKEN)

    @property
    def was_too_small(self) -> bool:
        """True if our cap lowered the reply's length limit and the reply hit it, so the provider is not to blame."""
        return bool(self.used and self.output_tokens <= self.used.output and self.output_tokens < MAX_REPLY_TOKENS)


class Meter:
    """Tracks one run's spending against its caps. It is thread-safe."""

    def __init__(
        self, prices: Prices | None, max_usd: float, ended: threading.Event, allowance: Allowance | None = None
    ) -> None:
        self._prices, self._ended = prices, ended
        self._rates = prices or STAND_IN_PRICES
        self._caps = [Allowance(max_usd), *([allowance] if allowance else [])]

    def usd(self, tokens: Tokens | None) -> float | None:
        """Returns what a call cost, or None if that is not known exactly."""
        return self._prices.of(tokens) if self._prices and tokens else None

    @contextmanager
    def reserve(self, request_bytes: int, max_reply_tokens: int = MAX_REPLY_TOKENS) -> Iterator[Reservation]:
        """Reserves budget for one call, and settles it afterwards.

        Raises `LimitReachedError` if a cap cannot pay for it.
        """
        input_estimate = request_bytes // _BYTES_PER_TOKEN
        least = self._rates.of(Tokens(input_estimate, min(_MIN_USEFUL_REPLY_TOKENS, max_reply_tokens)))
        most = self._rates.of(Tokens(input_estimate, max_reply_tokens))
        reservation = Reservation(max_reply_tokens, input_estimate)
        held: list[tuple[Allowance, float]] = []
        try:
            for cap in self._caps:
                if (granted := cap.reserve(least, most, self._ended)) is None:
                    raise LimitReachedError(Stop.OUT_OF_BUDGET)
                held.append((cap, granted))
                if granted < most:
                    for_output = granted - self._rates.of(Tokens(input_estimate, 0))
                    reservation.output_tokens = int(for_output / self._rates.of(Tokens(0, 1)))
                    most = granted
            yield reservation
        finally:
            for cap, granted in held:
                cap.settle(granted, self._rates.of(reservation.used) if reservation.used else 0)
