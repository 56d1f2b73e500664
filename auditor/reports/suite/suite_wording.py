"""The sentences and tables that every report of a suite shares."""

from collections import Counter, defaultdict
from typing import NamedTuple

from auditor.exit_codes import ExitCode
from auditor.reports.suite.site_wording import site_verdict
from auditor.reports.suite.task_tables import task_tables
from auditor.reports.wording import (
    VERDICTS,
    Headline,
    TextTable,
    Tone,
    dollars,
    kind_name,
    readiness,
    standing,
    suggestion_label,
    tally,
    verdict_tone,
)
from auditor.scorecard import StepResult
from auditor.summary import Cell, FindingTally, RunEntry, Spread, Summary
from auditor.text import count, one_line, printable

RANGES = "The percentages are where the true pass rate lies, with 95% confidence. A score is a median, with its range."
_SIGNIFICANT = 0.05
_SHOWN_K = (1, 3, 5, 10)
_GRAVEST_FIRST = (ExitCode.INCOMPLETE, ExitCode.DEFECT, ExitCode.INVALID, ExitCode.OK)
_MAX_STEP_LENGTH = 60


class Panel(NamedTuple):
    audits: list[str]
    rows: dict[str, list[Cell | None]]
    """For each arm, its cell of each audit."""


class Mark(NamedTuple):
    """The symbol for one run in the panel."""

    tone: Tone
    symbol: str
    words: str


def verdict(summary: Summary) -> Headline:
    """Returns the headline: the verdict, the counts and the worst cell's score. It is green only on exit 0."""
    if summary.site:
        return site_verdict(summary)
    gating, worst = [cell for cell in summary.cells if cell.gates], worst_cell(summary)
    lead = VERDICTS[summary.verdict] + (" (interrupted)" if summary.interrupted else "")
    if not worst:
        return Headline("neutral", lead, f"No run had the docs. {_extent(summary)}")
    if len(gating) == 1:
        headline, objection = lead + _counts_and_score(worst), worst.objection
    else:
        verdicts = Counter(cell.verdict for cell in gating)
        counts = f"{verdicts['passed']} passed, {verdicts['fails']} failed, {verdicts['not_verified']} not verified"
        headline, objection = f"{lead}: of {len(gating)} cells, {counts}{_readiness(worst)}", _about_the_worst(worst)
    tone = verdict_tone(summary.verdict, shown_score(worst), summary.exit_code)
    return Headline(tone, headline, f"{objection} {_extent(summary)}".strip())


def worst_cell(summary: Summary) -> Cell | None:
    def worst_first(cell: Cell) -> tuple[float, ...]:
        score = shown_score(cell)
        return cell.verdict != "fails", _GRAVEST_FIRST.index(cell.exit_code), score is None, score or 0

    return min((cell for cell in summary.cells if cell.gates), key=worst_first, default=None)


def shown_score(cell: Cell) -> int | None:
    """Returns the median score, or the lowest if a run failed the gate. None if the cell is not verified."""
    if not cell.score:
        return None
    if cell.verdict == "fails" or cell.exit_code is ExitCode.INCOMPLETE:
        return int(cell.score.low)
    return int(cell.score.median) if cell.verdict == "passed" else None


def cell_headline(cell: Cell) -> str:
    """Returns a cell's headline, worded like a single run's."""
    return VERDICTS[cell.verdict] + _counts_and_score(cell)


def gate_failures(cell: Cell) -> list[str]:
    """Says in a few words why a cell whose verdict is Passed failed the gate. Empty for any other cell."""
    if cell.verdict != "passed" or cell.exit_code is ExitCode.OK:
        return []
    if cell.exit_code is ExitCode.INCOMPLETE:
        return ["task not completed"]
    return ["assertion failed" if cell.failed_assertions else "score too low"]


def steps_of(cell: Cell) -> list[StepResult]:
    return [each.step for each in cell.steps]


def shown_cells(summary: Summary) -> list[Cell]:
    """Returns the cells that have runs, which leaves out those of other shards."""
    return [cell for cell in summary.cells if cell.planned]


def panel(summary: Summary) -> Panel:
    cells = {(cell.arm, cell.audit): cell for cell in shown_cells(summary)}
    audits = list(dict.fromkeys(audit for _, audit in cells))
    return Panel(audits, {arm: [cells.get((arm, audit)) for audit in audits] for arm, _ in cells})


def tone_of(cell: Cell) -> Tone:
    return "neutral" if cell.no_docs else verdict_tone(cell.verdict, shown_score(cell), cell.exit_code)


def run_mark(run: RunEntry, cell: Cell) -> Mark:
    is_complete = run.status == "complete"
    task = "" if run.status == "invalid" else f"task {'' if is_complete else 'not '}completed"
    if cell.no_docs:
        return Mark("neutral", "✓" if is_complete else "✗" if task else "–", task or "invalid")
    words = ", ".join(filter(None, [VERDICTS[run.verdict], task]))
    symbol = "✗" if run.verdict == "fails" or run.status == "incomplete" else "✓" if run.verdict == "passed" else "–"
    return Mark(verdict_tone(run.verdict, run.score, run.exit_code), symbol, words)


def cell_lines(cell: Cell) -> list[str]:
    """Returns a cell's lines in the panel: the verdict first, then its counts and caveats."""
    lines = (
        []
        if cell.no_docs
        else [
            ", ".join([VERDICTS[cell.verdict], *gate_failures(cell)]),
            tally(steps_of(cell)) if cell.steps else "",
        ]
    )
    if cell.pass_rate:
        lines.append(f"{cell.passed}/{cell.valid} completed ({cell.pass_rate.low:.0%}–{cell.pass_rate.high:.0%})")
    elif cell.skip_reason or cell.no_docs:
        lines.append("skipped" if cell.skip_reason else "no valid run")
    if cell.score:
        lines.append(f"score {_spread(cell.score, 'g')}")
    return [*filter(None, lines), *_caveats(cell)]


def notes(summary: Summary) -> list[tuple[Cell, str]]:
    return [(cell, note) for cell in shown_cells(summary) if (note := " ".join(filter(None, _notes_on(cell))))]


def finding_title(seen: FindingTally, cell: Cell) -> str:
    frequency = f", in {len(seen.runs)} of {count(cell.judged, 'run')}" if cell.arm else ""
    return f"{standing(seen.finding)[1]}: {kind_name(seen.finding)}{frequency}"


def spending_sentence(summary: Summary) -> str:
    spent = summary.spent
    tokens = "tokens unknown" if spent.tokens is None else count(spent.tokens, "token")
    return f"In all: {spent.seconds:,.0f} s of runs · {tokens} · {dollars(spent.usd)}"


def statistics_table(summary: Summary) -> TextTable:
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
    return TextTable("Per run: median and range", ["Cell", "pass^k", "Tokens", "Cost", "Seconds"], rows)


def tables(summary: Summary) -> list[TextTable]:
    """Returns the tables that follow the findings in a written report."""
    return [
        table
        for table in (
            *task_tables(summary),
            untested_table(summary),
            *behaviour_tables(summary),
            statistics_table(summary),
        )
        if table.rows
    ]


def untested_table(summary: Summary) -> TextTable:
    """Lists each untested step once, with those on the main path first."""
    cells: dict[tuple[bool, str, str, str], list[Cell]] = defaultdict(list)
    for cell in summary.cells:
        for step in (each.step for each in cell.untested_steps if cell.gates):
            cells[step.main_path, step.place, one_line(step.text, _MAX_STEP_LENGTH), why_untested(step)].append(cell)
    rows = [
        [*row, its[0].title if len(its) == 1 else count(len(its), "cell")]
        for (_, *row), its in sorted(cells.items(), key=lambda item: not item[0][0])
    ]
    return TextTable("Not tested", ["Place", "Step", "Why", "In"], rows)


def why_untested(step: StepResult) -> str:
    return f"{_sentence(step.explanation)}{' It is on the main path.' if step.main_path else ''}"


def behaviour_tables(summary: Summary) -> list[TextTable]:
    assertions = [
        [group.kind, str(len(group.runs)), "; ".join(f"the reader {words}" for words in group.descriptions)]
        for group in summary.assertion_failures
    ]
    tools = [
        [choice.tool, choice.arm, f"{choice.runs_using} of {choice.valid}", str(choice.calls)]
        for choice in summary.tool_choices
    ]
    tables = [
        TextTable("Failed assertions", ["Kind", "Runs", "Expected"], assertions),
        TextTable("Tools that only some arms used", ["Tool", "Arm", "Runs", "Calls"], tools),
    ]
    return [table for table in tables if table.rows]


def _counts_and_score(cell: Cell) -> str:
    return (f": {tally(steps_of(cell))}" if cell.steps else "") + _readiness(cell)


def _readiness(cell: Cell) -> str:
    score = shown_score(cell)
    return "" if score is None else f". {readiness(score, is_complete=cell.exit_code is not ExitCode.INCOMPLETE)}"


def _about_the_worst(cell: Cell) -> str:
    if tone_of(cell) == "good":
        return ""
    variant = f", in the variant {cell.variant}" if cell.variant else ""
    return f"The worst result is for {cell.audit}, with the reader {cell.reader}{variant}. {cell.objection}".strip()


def _extent(summary: Summary) -> str:
    """Says how much of the suite the verdict rests on."""
    judged, left_out = sum(cell.judged for cell in summary.cells), sum(cell.left_out for cell in summary.cells)
    shard = f"Shard {summary.shard}: " if summary.shard else ""
    words = f"{shard}{judged} of {count(sum(cell.planned for cell in summary.cells), 'run')} gave a result."
    if left_out:
        words += f" Left out: {count(left_out, 'invalid attempt')}."
    if summary.interrupted:
        words += " `--resume` makes the rest."
    return words


def _caveats(cell: Cell) -> list[str]:
    unverified = 0 if cell.no_docs else cell.verdicts.get("not_verified", 0)
    caveats = {
        f"{count(unverified, 'run')} not verified": 0 < unverified < cell.judged,
        count(len(cell.proven_defects), "proven defect"): cell.proven_defects,
        count(len(cell.failed_assertions), "failed assertion"): cell.failed_assertions,
        f"{count(cell.left_out, 'attempt')} left out": cell.left_out,
        "partly skipped": cell.skip_reason and cell.valid,
    }
    return [words for words, applies in caveats.items() if applies]


def _notes_on(cell: Cell) -> list[str]:
    is_explained = cell.gates and cell.verdict == "not_verified"
    skipped = f"skipped: {cell.skip_reason}" if cell.skip_reason and not is_explained else ""
    left_out = f"left out: {cell.left_out_reason}" if cell.left_out and (cell.judged or cell.no_docs) else ""
    return [_sentence(remark) for remark in (cell.objection, skipped, left_out, _against_baseline(cell))]


def _sentence(words: str) -> str:
    return words and f"{words[0].upper()}{words[1:].rstrip('.')}."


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


def account_of(tally: FindingTally, cell: Cell) -> str:
    finding = tally.finding
    parts = {
        "The docs say": finding.quote,
        "What happened": finding.error,
        suggestion_label(finding): finding.suggestion,
    }
    place = f", at {finding.place}" if finding.place else ""
    lines = [finding.summary, *(f"{label}: {words}" for label, words in parts.items() if words)]
    return printable("\n".join([*lines, f"{finding_title(tally, cell)}{place}."]))
