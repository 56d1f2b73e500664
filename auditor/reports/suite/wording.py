"""The sentences and tables that every report of a suite shares."""

from typing import NamedTuple

from auditor.exit_codes import ExitCode
from auditor.reports.wording import Headline, Tone, dollars, kind_name, standing
from auditor.summary import Cell, FindingTally, Spread, Summary
from auditor.text import count

_SIGNIFICANT = 0.05
_SHOWN_K = (1, 3, 5, 10)
_HEADLINES: dict[ExitCode, tuple[Tone, str]] = {
    ExitCode.OK: ("good", "Passed"),
    ExitCode.INCOMPLETE: ("bad", "Not ready"),
    ExitCode.DEFECT: ("bad", "Needs work"),
    ExitCode.INVALID: ("warning", "No verdict"),
    ExitCode.INTERRUPTED: ("neutral", "Interrupted"),
}


class Panel(NamedTuple):
    audits: list[str]
    rows: dict[str, list[Cell | None]]
    """For each arm, its cell of each audit."""


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def verdict(summary: Summary) -> Headline:
    tone, headline = _HEADLINES[summary.exit_code]
    gating = [cell for cell in shown_cells(summary) if not cell.no_docs]
    passing = sum(cell.exit_code is ExitCode.OK for cell in gating)
    valid, invalid = sum(cell.valid for cell in summary.cells), sum(cell.invalid for cell in summary.cells)
    shard = f"Shard {summary.shard}: " if summary.shard else ""
    detail = f"{shard}{valid} of {count(sum(cell.planned for cell in summary.cells), 'run')} gave a result."
    if invalid:
        detail += f" Left out of the figures: {count(invalid, 'invalid attempt')}."
    if summary.interrupted:
        detail += " `--resume` makes the rest."
    if valid:
        detail += " A range of percentages is where the true pass rate lies, with 95% confidence."
    of_several = f": {passing} of {len(gating)} cells passed" if len(gating) > 1 else ""
    return Headline(tone, headline + of_several, detail)


def shown_cells(summary: Summary) -> list[Cell]:
    """A shard has nothing to say of the other shards' cells."""
    return [cell for cell in summary.cells if cell.planned]


def panel(summary: Summary) -> Panel:
    cells = {(cell.arm, cell.audit): cell for cell in shown_cells(summary)}
    audits = list(dict.fromkeys(audit for _, audit in cells))
    return Panel(audits, {arm: [cells.get((arm, audit)) for audit in audits] for arm, _ in cells})


def tone_of(cell: Cell) -> Tone:
    return "neutral" if cell.no_docs else _HEADLINES[cell.exit_code][0]


def cell_lines(cell: Cell) -> list[str]:
    """The result first, then what qualifies it."""
    if not cell.pass_rate:
        return ["skipped" if cell.skip_reason else "no valid run", *_caveats(cell)]
    interval = f"{cell.pass_rate.low:.0%}–{cell.pass_rate.high:.0%}"
    score = [f"score {_spread(cell.score, 'g')}"] if cell.score else []
    return [f"{cell.passed}/{cell.valid} completed ({interval})", *score, *_caveats(cell)]


def notes(summary: Summary) -> list[tuple[Cell, str]]:
    return [(cell, note) for cell in shown_cells(summary) if (note := " ".join(filter(None, _notes_on(cell))))]


def finding_title(tally: FindingTally, cell: Cell) -> str:
    frequency = f"in {len(tally.runs)} of {count(cell.valid, 'run')}"
    return f"{standing(tally.finding)[1]}: {kind_name(tally.finding)}, {frequency}"


def spending_sentence(summary: Summary) -> str:
    spent = summary.spent
    tokens = "tokens unknown" if spent.tokens is None else count(spent.tokens, "token")
    return f"In all: {spent.seconds:,.0f} s of runs · {tokens} · {dollars(spent.usd)}"


def statistics_table(summary: Summary) -> Table:
    rows = [
        [
            cell.title,
            ", ".join(f"k={k}: {cell.pass_rate.pass_k[k - 1]:.0%}" for k in _SHOWN_K if k <= cell.valid),
            _spread(cell.tokens, ",.0f"),
            dollars(cell.usd.median if cell.usd else None),
            _spread(cell.seconds, ".1f"),
        ]
        for cell in summary.cells
        if cell.pass_rate
    ]
    return Table("Per run: median and range", ["Cell", "pass^k", "Tokens", "Cost", "Seconds"], rows)


def behaviour_tables(summary: Summary) -> list[Table]:
    assertions = [
        [group.kind, str(len(group.runs)), "; ".join(f"the reader {words}" for words in group.descriptions)]
        for group in summary.assertion_failures
    ]
    tools = [
        [choice.tool, choice.arm, f"{choice.runs_using} of {choice.valid}", str(choice.calls)]
        for choice in summary.tool_choices
    ]
    tables = [
        Table("Failed assertions", ["Kind", "Runs", "Expected"], assertions),
        Table("Tools that only some arms used", ["Tool", "Arm", "Runs", "Calls"], tools),
    ]
    return [table for table in tables if table.rows]


def _caveats(cell: Cell) -> list[str]:
    caveats = {
        count(len(cell.proven_defects), "proven defect"): cell.proven_defects,
        count(len(cell.failed_assertions), "failed assertion"): cell.failed_assertions,
        f"{cell.invalid} invalid": cell.invalid,
        "partly skipped": cell.skip_reason and cell.valid,
    }
    return [words for words, applies in caveats.items() if applies]


def _notes_on(cell: Cell) -> list[str]:
    skipped = f"skipped: {cell.skip_reason}" if cell.skip_reason else ""
    invalid = f"left out as invalid: {cell.invalid_reason}" if cell.invalid and (cell.valid or cell.no_docs) else ""
    remarks = dict.fromkeys(filter(None, [cell.objection, skipped, invalid, _against_baseline(cell)]))
    return [f"{remark[0].upper()}{remark[1:].rstrip('.')}." for remark in remarks]


def _against_baseline(cell: Cell) -> str:
    if (p := cell.p_against_baseline) is None:
        return ""
    lead = f"with no docs, the task was completed in {cell.passed} of {count(cell.valid, 'run')}. "
    finding = "differs from" if p < _SIGNIFICANT else "cannot be told from"
    return f"{lead if cell.no_docs else ''}Its pass rate {finding} that of the audit as written (p = {p:.2g})"


def _spread(spread: Spread | None, form: str) -> str:
    if not spread:
        return "unknown"
    median, low, high = (format(value, form) for value in (spread.median, spread.low, spread.high))
    return median if low == high else f"{median} ({low}–{high})"
