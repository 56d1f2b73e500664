"""A comparison in sentences."""

from collections.abc import Iterator

from auditor.exit_codes import ExitCode
from auditor.reports.wording import Headline, Tone, kind_name, standing
from auditor.suite.comparison import CellChange, Comparison, FindingChange, RateChange, TokenChange
from auditor.suite.statistics import MOST_RUNS_ADVISED
from auditor.text import count


def verdict(comparison: Comparison) -> Headline:
    compared = f"{count(len(comparison.cells), 'cell')} compared."
    if regressions := sum(cell.regressed for cell in comparison.cells):
        return Headline("bad", f"Regression in {count(regressions, 'cell')}", compared)
    if comparison.exit_code is ExitCode.INVALID:
        return Headline("warning", "No verdict", f"{compared} Results are missing.")
    return Headline("good", "No regression shown", compared)


def sentences(cell: CellChange) -> Iterator[tuple[Tone, str]]:
    yield _rate("Runs completed", cell.pass_rate)
    if cell.scores:
        yield "neutral", f"Median score: {cell.scores[0]:g} → {cell.scores[1]:g}."
    if cell.tokens:
        yield _tokens(cell.tokens)
    yield from (_rate(f"The reader {words}", change) for words, change in cell.assertions.items())
    yield from map(_finding, cell.findings)
    for difference in cell.differences:
        yield "neutral", f"Differed: {difference.what}, {difference.old} → {difference.new}"
    if not cell.differences:
        yield "neutral", "Nothing that is recorded differed."
    if not cell.gates:
        yield "neutral", "An arm with no docs never gates."


def _rate(subject: str, change: RateChange) -> tuple[Tone, str]:
    old, new = change.old, change.new
    lead = f"{subject}: {old.hits}/{old.runs} → {new.hits}/{new.runs}"
    if old.rate == new.rate:
        return "neutral", f"{lead}."
    if change.beyond_noise:
        return ("bad", f"{lead}, a regression.") if change.regressed else ("good", f"{lead}, an improvement.")
    needed = f"about {change.runs_needed}" if change.runs_needed else f"over {MOST_RUNS_ADVISED}"
    return "warning", f"{lead}, which may be noise (p = {change.p:.2g}). It would take {needed} runs a side to tell."


def _tokens(change: TokenChange) -> tuple[Tone, str]:
    lead = f"Median tokens: {change.old:,.0f} → {change.new:,.0f}"
    if change.regressed:
        return "bad", f"{lead}, a regression (p = {change.p:.2g})."
    if change.past_tolerance:
        return "warning", f"{lead}, past the tolerance, but it may be noise (p = {change.p:.2g})."
    return "neutral", f"{lead}."


def _finding(change: FindingChange) -> tuple[Tone, str]:
    finding, old, new = change.finding, change.old, change.new
    tone: Tone = "bad" if change.regressed else "good" if change.state == "fixed" else "warning"
    what = f"{kind_name(finding)} at {finding.place} ({standing(finding)[1].lower()})"
    runs = f"{old.hits}/{old.runs} → {new.hits}/{new.runs} runs"
    return tone, f"{change.state.capitalize()}: {what}, in {runs}. {finding.summary}"
