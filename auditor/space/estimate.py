"""Estimates what a run may cost, before it starts."""

from auditor.config import Runtime
from auditor.models.meter import Prices, Tokens
from auditor.sandbox.hf.prices import estimate_usd

# Assumptions, not measurements: an ordinary page, and a history that is sent again at each turn.
_FIRST_MESSAGE_TOKENS = 4000
_TOKENS_ADDED_BY_A_TURN = 700
_REPLY_TOKENS = 300


def estimate(runtime: Runtime, prices: Prices) -> str:
    turns = runtime.max_steps
    read = sum(_FIRST_MESSAGE_TOKENS + turn * _TOKENS_ADDED_BY_A_TURN for turn in range(turns))
    model = min(prices.of(Tokens(read, turns * _REPLY_TOKENS)), runtime.max_cost_usd)
    said = (
        f"About ${model:.2f} for the model if it takes all {turns} turns; it is stopped at ${runtime.max_cost_usd:.2f}."
    )
    if runtime.sandbox_backend != "hf":
        return said
    minutes, sandboxes = runtime.max_run_seconds / 60, estimate_usd(runtime.max_run_seconds)
    return f"{said} Sandboxes add up to ${sandboxes:.2f} in {minutes:.0f} minutes."
