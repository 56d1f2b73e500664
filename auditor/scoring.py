"""The scoring rubric, with fixed weights. Raise RUBRIC_VERSION whenever a number here changes."""

from collections.abc import Sequence
from typing import NamedTuple

from auditor.scorecard import Category, Check, Finding

RUBRIC_VERSION = 2
READY = 90
BEST_WHEN_FAILING = 79
BEST_WHEN_INCOMPLETE = 69
MAX_POINTS_FOR_UNPROVEN = 10

CATEGORIES = {"completion": 40, "examples": 25, "prerequisites": 15, "accuracy": 10, "navigation": 10}


class Cost(NamedTuple):
    category: str
    proven: int
    unproven: int


COSTS = {
    "broken_example": Cost("examples", 15, 3),
    "wrong_output": Cost("examples", 10, 2),
    "missing_prerequisite": Cost("prerequisites", 10, 3),
    "unsupported_assumption": Cost("prerequisites", 8, 2),
    "stale": Cost("accuracy", 5, 2),
    "version_mismatch": Cost("accuracy", 5, 2),
    "ambiguous": Cost("accuracy", 4, 1),
    "dead_link": Cost("navigation", 4, 2),
    "unreadable_page": Cost("navigation", 4, 3),
    "hard_to_find": Cost("navigation", 4, 2),
}


class Score(NamedTuple):
    total: int
    categories: tuple[Category, ...]
    findings: tuple[Finding, ...]
    """The same findings, each with the points that it cost."""


def score(checks: Sequence[Check], findings: Sequence[Finding]) -> Score:
    points = CATEGORIES | {"completion": _completion(checks)}
    charged = [0] * len(findings)
    left_for_unproven = MAX_POINTS_FOR_UNPROVEN
    for index in _chargeable(findings):
        finding = findings[index]
        category = COSTS[finding.kind].category
        charge = min(_price(finding), points[category])
        if not finding.proven:
            charge = min(charge, left_for_unproven)
            left_for_unproven -= charge
        points[category] -= charge
        charged[index] = charge
    return Score(
        total=min(sum(points.values()), _ceiling(checks, findings)),
        categories=tuple(Category(name=name, points=points[name], max_points=CATEGORIES[name]) for name in points),
        findings=tuple(f.model_copy(update={"points": cost}) for f, cost in zip(findings, charged, strict=True)),
    )


def is_complete(checks: Sequence[Check]) -> bool:
    return all(check.passed for check in checks) and any(not check.passed_before for check in checks)


def _completion(checks: Sequence[Check]) -> int:
    counted = [check.passed for check in checks if not check.passed_before]
    return CATEGORIES["completion"] * sum(counted) // len(counted) if counted else 0


def _price(finding: Finding) -> int:
    if not (finding.blame == "docs" or finding.fails) or finding.kind not in COSTS:
        return 0
    if finding.proven:
        return COSTS[finding.kind].proven
    return COSTS[finding.kind].unproven if finding.quote else 0


def _chargeable(findings: Sequence[Finding]) -> list[int]:
    """Returns the indexes of the findings that cost points: one for each line and category.

    Proven and costlier findings are preferred, so that adding a finding never raises the score.
    """
    priced = [index for index, finding in enumerate(findings) if _price(finding)]
    defects: dict[object, int] = {}
    for index in sorted(priced, key=lambda index: (not findings[index].proven, -_price(findings[index]))):
        finding = findings[index]
        defects.setdefault((COSTS[finding.kind].category, finding.page, finding.line), index)
    return list(defects.values())


def _ceiling(checks: Sequence[Check], findings: Sequence[Finding]) -> int:
    if not is_complete(checks):
        return BEST_WHEN_INCOMPLETE
    if any(finding.is_proven_defect or finding.fails for finding in findings):
        return BEST_WHEN_FAILING
    return sum(CATEGORIES.values())
