"""Puts a comparison into sentences."""

from collections.abc import Iterator

from auditor.exit_codes import ExitCode
from auditor.reports.wording import VERDICTS, Headline, Tone, kind_name, standing
from auditor.scorecard import Verdict
from auditor.suite.comparison import CellChange, Comparison, RateChange, TokenChange
from auditor.suite.finding_changes import MARKS, FindingChange
from auditor.suite.statistics import MAX_RUNS_ADVISED
from auditor.text import count


def verdict(comparison: Comparison) -> Headline:
    """Returns the headline, with both verdicts first. It is green only if the newer one is Passed."""
    lead, compared = _from_to(comparison.verdicts), f"{count(len(comparison.cells), 'cell')} compared."
    if regressions := sum(cell.regressed for cell in comparison.cells):
        return Headline("bad", f"{lead}: regression in {count(regressions, 'cell')}", compared)
    if comparison.exit_code is ExitCode.INVALID:
        return Headline("warning", f"{lead}: a regression cannot be ruled out", compared)
    return Headline(
        "good" if comparison.verdicts[1] == "passed" else "warning", f"{lead}: no regression shown", compared
    )


def sentences(cell: CellChange) -> Iterator[tuple[Tone, str]]:
    if cell.gates:
        yield "warning" if cell.is_in_doubt else "neutral", f"{_from_to(cell.verdicts)}. {cell.verdict_reason}".strip()
    if any(map(any, cell.steps)):
        worked, failed, not_tested = (f"{old} → {new}" for old, new in zip(*cell.steps, strict=True))
        yield "neutral", f"Steps: worked {worked}, failed {failed}, not tested {not_tested}."
    if cell.pass_rate:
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
    needed = f"about {change.runs_needed}" if change.runs_needed else f"over {MAX_RUNS_ADVISED}"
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
    return tone, f"{MARKS[change.state]}: {what}, in {runs}. {finding.summary} {_caveat(change)}".strip()


def _caveat(change: FindingChange) -> str:
    if change.state == "not_reached":
        return "NEW did not test it, so it may still be there."
    if change.uncovered:
        return "An earlier fault hid it in OLD, so it is no regression."
    if change.is_new_failure and not change.regressed:
        return "Nothing differed, so the agent may have met it by chance."
    return ""


def _from_to(verdicts: tuple[Verdict, Verdict]) -> str:
    return " → ".join(VERDICTS[each] for each in verdicts)
