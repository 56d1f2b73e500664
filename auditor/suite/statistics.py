"""The few formulas that a suite needs. The tests compare each with SciPy's."""

from collections import Counter
from collections.abc import Sequence
from math import comb, sqrt
from statistics import NormalDist
from typing import NamedTuple

_Z = NormalDist().inv_cdf(0.975)
MAX_RUNS_ADVISED = 200
_ROUND_NUMBERS = (*range(1, 13), 15, 20, 25, 30, 40, 50, 75, 100, 150, MAX_RUNS_ADVISED)


class Share(NamedTuple):
    hits: int
    runs: int

    @property
    def rate(self) -> float:
        return self.hits / self.runs


def wilson_interval(share: Share) -> tuple[float, float]:
    hits, runs = share
    centre = (hits + _Z**2 / 2) / (runs + _Z**2)
    reach = _Z * sqrt(hits * (runs - hits) / runs + _Z**2 / 4) / (runs + _Z**2)
    return (centre - reach if hits else 0.0, centre + reach if hits < runs else 1.0)


def pass_k(share: Share, k: int) -> float:
    """Returns the unbiased estimate of the chance that k runs all pass."""
    return comb(share.hits, k) / comb(share.runs, k)


def fisher_lower(old: Share, new: Share) -> float:
    """Returns Fisher's one-sided p: the chance of so few hits in `new` if both rates were the same."""
    ways = _ways(old, new)
    return sum(ways[: new.hits + 1]) / sum(ways)


def fisher_two_sided(old: Share, new: Share) -> float:
    ways = _ways(old, new)
    return sum(way for way in ways if way <= ways[new.hits]) / sum(ways)


def runs_to_tell(higher: Share, lower: Share, alpha: float) -> int | None:
    """Returns about how many runs each side would need for these rates to differ significantly."""
    for runs in _ROUND_NUMBERS:
        scaled = (Share(round(share.rate * runs), runs) for share in (higher, lower))
        if runs > min(higher.runs, lower.runs) and fisher_lower(*scaled) < alpha:
            return runs
    return None


def mann_whitney_higher(old: Sequence[float], new: Sequence[float]) -> float:
    """Returns the one-sided Mann-Whitney p, by the normal approximation corrected for ties and continuity."""
    total, pairs = len(old) + len(new), len(old) * len(new)
    wins = sum((after > before) + (after == before) / 2 for after in new for before in old)
    ties = sum(size**3 - size for size in Counter([*old, *new]).values())
    variance = pairs / 12 * (total + 1 - ties / (total * (total - 1)))
    return 1 - NormalDist().cdf((wins - pairs / 2 - 0.5) / sqrt(variance)) if variance > 0 else 1.0


def _ways(old: Share, new: Share) -> list[int]:
    """Returns, for each number of hits that `new` might have had, the ways to distribute all the hits."""
    hits = old.hits + new.hits
    return [comb(new.runs, taken) * comb(old.runs, hits - taken) for taken in range(min(hits, new.runs) + 1)]
