"""Filters and sorts runs, and lays out a target's history as a plot."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from auditor.hub.row import Row
from auditor.reports.wording import Tone
from auditor.scoring import READY
from auditor.space.run_store import ListedRun

MAX_LISTED = 200
MAX_PLOTTED = 60


def _standing(row: Row) -> int:
    """A check has no score, so it ranks first or last by whether it proved anything."""
    return row.score if row.score is not None else -(row.proven_defects or 0) or 100


ORDERS: dict[str, Callable[[Row], tuple[object, ...]]] = {
    "Worst first": lambda row: (row.status == "invalid", _standing(row)),
    "Best first": lambda row: (row.status == "invalid", -_standing(row)),
    "Newest first": lambda row: (),
    "By target": lambda row: (row.target.casefold(),),
    "Dearest first": lambda row: (-(cost_of(row) or 0),),
}


class Point(NamedTuple):
    x: float
    """From 0 to 100, left to right."""
    y: float
    """From 0 to 100, top to bottom."""
    value: int
    row: Row


class Trend(NamedTuple):
    measure: str
    ticks: dict[int, float]
    points: list[Point]


def selection(runs: Sequence[ListedRun], words: str, order: str) -> list[ListedRun]:
    wanted = words.casefold().split()
    found = [run for run in runs if all(word in _searched(run.row) for word in wanted)]
    newest_first = sorted(found, key=lambda run: run.row.started_at, reverse=True)
    return sorted(newest_first, key=lambda run: ORDERS[order](run.row))


def trend_of(runs: Sequence[ListedRun], target_key: str) -> Trend:
    """Invalid runs say nothing about the docs, so they are no part of it."""
    valid = (run.row for run in runs if run.row.target_key == target_key and run.row.status != "invalid")
    rows = sorted(valid, key=lambda row: row.started_at)[-MAX_PLOTTED:]
    is_scored = any(row.score is not None for row in rows)
    values = [(row.score if is_scored else row.proven_defects) or 0 for row in rows]
    top = 100 if is_scored else max([1, *values])
    points = [
        Point(100 * (index + 0.5) / len(rows), 100 - 100 * value / top, value, row)
        for index, (row, value) in enumerate(zip(rows, values, strict=True))
    ]
    ticks = {value: 100 - 100 * value / top for value in (0, top // 2, top)}
    return Trend("Score" if is_scored else "Proven defects", ticks, points)


def tone_of(row: Row) -> Tone:
    if row.status == "invalid":
        return "neutral"
    if row.mode == "no_docs":
        return "neutral"
    if row.score is None:
        return "bad" if row.proven_defects else "warning" if row.findings else "good"
    return "bad" if row.status == "incomplete" else "good" if row.score >= READY else "warning"


def cost_of(row: Row) -> float | None:
    return None if row.model_usd is None or row.sandbox_usd is None else row.model_usd + row.sandbox_usd


def _searched(row: Row) -> str:
    return " ".join(filter(None, [row.target, row.docs_url, row.status, row.reader, row.model, row.run_id])).casefold()
