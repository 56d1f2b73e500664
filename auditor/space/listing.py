"""Fills, filters and sorts the table of runs, and lays out a target's history as a plot."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from auditor.exit_codes import ExitCode
from auditor.hub.row import Row
from auditor.reports.wording import VERDICTS, Tone, dollars
from auditor.scorecard import Verdict
from auditor.scoring import READY
from auditor.space.run_store import ListedRun
from auditor.text import count, one_line

MAX_LISTED = 200
MAX_PLOTTED = 60
MAX_SERIES = 8
ANY_VERDICT = "Any"
_UNENDED = {"running": "It has not ended yet.", "killed": "Killed before its end."}
_MARKS: dict[Verdict, str] = {"fails": "✕", "not_verified": "?", "passed": "✓"}
"""From worst to best."""


def _rank(row: Row) -> tuple[int, ...]:
    """A sort key that puts worse runs first: by the verdict, then the score, then the defects."""
    return list(_MARKS).index(row.verdict), 100 if row.score is None else row.score, -(row.proven_defects or 0)


ORDERS: dict[str, Callable[[Row], tuple[object, ...]]] = {
    "Worst first": lambda row: (_had_no_docs(row), _rank(row)),
    "Best first": lambda row: (_had_no_docs(row), [-part for part in _rank(row)]),
    "Newest first": lambda row: (),
    "By target": lambda row: (row.target.casefold(),),
    "Dearest first": lambda row: (-(_cost_of(row) or 0),),
}


class Result(NamedTuple):
    tone: Tone
    words: str
    mark: str = "–"
    """The symbol for the result in the plot."""


class Cells(NamedTuple):
    """All the text that the table shows of a run, which is also all that the filter searches."""

    result: str
    target: str
    note: str
    score: str
    arm: str
    started: str
    cost: str


class Series(NamedTuple):
    """The runs of one task by one arm, oldest first."""

    label: str
    runs: list[ListedRun]


class Point(NamedTuple):
    x: float
    """From 0 to 100, left to right."""
    score: int
    tone: Tone


def result_of(run: ListedRun) -> Result:
    """Returns a run's verdict. As in a report, it is green only if the command exits with 0 and the docs are Ready."""
    row = run.row
    if run.state == "running":
        return Result("neutral", "Running")
    if _had_no_docs(row):
        return Result("neutral", "No docs")
    is_ready = row.exit_code == ExitCode.OK and (row.score is None or row.score >= READY)
    tones: dict[Verdict, Tone] = {
        "fails": "bad",
        "not_verified": "neutral",
        "passed": "good" if is_ready else "warning",
    }
    return Result(tones[row.verdict], VERDICTS[row.verdict], _MARKS[row.verdict])


def cells_of(run: ListedRun) -> Cells:
    row = run.row
    return Cells(
        result=result_of(run).words,
        target=row.target,
        note=_UNENDED.get(run.state) or one_line(_note_on(row), 120),
        score="" if row.score is None else f"{row.score}/100",
        arm=run.arm,
        started=f"{row.started_at:%Y-%m-%d %H:%M}",
        cost=dollars(_cost_of(row)),
    )


def selection(runs: Sequence[ListedRun], order: str, words: str = "", verdict: str = ANY_VERDICT) -> list[ListedRun]:
    """Returns the runs that match the verdict and all the words, sorted, with those still running first."""
    found = [run for run in runs if verdict in (ANY_VERDICT, result_of(run).words) and _shows(run, words)]
    newest_first = sorted(found, key=lambda run: run.row.started_at, reverse=True)
    return sorted(newest_first, key=lambda run: (run.state != "running", ORDERS[order](run.row)))


def history_of(runs: Sequence[ListedRun], shown: Sequence[ListedRun], target: str) -> list[Series]:
    """Returns a series for each arm and task in `shown`, so that another model or task never looks like progress."""
    series: dict[tuple[str, str], list[ListedRun]] = {
        (run.arm, run.row.target_key): [] for run in shown if run.row.target == target and run.state != "running"
    }
    for run in sorted(runs, key=lambda run: run.row.started_at):
        if run.state != "running":
            series.get((run.arm, run.row.target_key), []).append(run)
    uses = Counter(arm for arm, _ in series)
    return [
        Series(arm if uses[arm] == 1 else f"{arm} (task {key[:6]})", own[-MAX_PLOTTED:])
        for (arm, key), own in sorted(series.items())
    ]


def score_points(runs: Sequence[ListedRun]) -> list[Point]:
    """Returns a point for each run that has a score, in line with that run's mark."""
    return [
        Point(100 * (index + 0.5) / len(runs), run.row.score, result_of(run).tone)
        for index, run in enumerate(runs)
        if run.row.score is not None
    ]


def _had_no_docs(row: Row) -> bool:
    """True for a valid run with no docs, which gives no verdict on them."""
    return row.mode == "no_docs" and row.status != "invalid"


def _note_on(row: Row) -> str:
    notes = [
        f"{count(row.proven_defects, 'proven defect')}." if row.proven_defects else "",
        "The task was not completed." if row.status == "incomplete" else "",
        "" if _had_no_docs(row) else row.verdict_reason,
    ]
    return " ".join(filter(None, notes))


def _shows(run: ListedRun, words: str) -> bool:
    text = " ".join(cells_of(run)).casefold()
    return all(word in text for word in words.casefold().split())


def _cost_of(row: Row) -> float | None:
    return None if row.model_usd is None or row.sandbox_usd is None else row.model_usd + row.sandbox_usd
