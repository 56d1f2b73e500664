"""What Jobs cost. Nothing here needs the Hub's client, so a page can show an estimate at once."""

import math

MAX_SANDBOXES = 4
"""The most that one run opens: the reader's, and three more."""
BASIC_FLAVOR = "cpu-basic"
BASIC_USD_PER_MINUTE = 0.01 / 60
_PORT_USD_PER_MINUTE = 0.01 / 60
"""Every Sandbox exposes its control server's port."""


def cost_usd(seconds: float, usd_per_minute: float = BASIC_USD_PER_MINUTE) -> float:
    """Returns the cost of one Sandbox. Each minute that has begun is billed."""
    return round(max(1, math.ceil(seconds / 60)) * (usd_per_minute + _PORT_USD_PER_MINUTE), 6)


def estimate_usd(run_seconds: float) -> float:
    """Returns the most that a run of this length can spend on `cpu-basic` Sandboxes."""
    return round(MAX_SANDBOXES * cost_usd(run_seconds), 6)
