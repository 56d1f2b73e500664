"""The sentences that every report of a site shares. A site is a suite in which each cell is one page."""

from collections import Counter
from typing import NamedTuple

from auditor.exit_codes import ExitCode
from auditor.reports.wording import VERDICTS, Headline, Tone, dollars, tally, verdict_tone
from auditor.scorecard import Finding, StepResult
from auditor.summary import Cell, Summary
from auditor.text import count

_WORST_FIRST = ("fails", "not_verified", "passed")


class PageRow(NamedTuple):
    cell: Cell
    tone: Tone
    verdict: str
    counts: str
    run: str
    """The path of its run, if one was made."""

    @property
    def remark(self) -> str:
        """Why it did not pass, where no finding says so."""
        return "" if self.cell.verdict == "fails" else self.cell.objection


def site_verdict(summary: Summary) -> Headline:
    assert summary.site
    site, rows, idle = summary.site, page_rows(summary), len(idle_pages(summary))
    lead = VERDICTS[summary.verdict] + (" (interrupted)" if summary.interrupted else "")
    unchanged = f"{count(site.unchanged, 'page')} did not change since `{site.changed_since}`." * bool(site.unchanged)
    if not rows and site.changed_since:
        headline = f"Nothing to check: {'no changed page has a step to run' if idle else 'no page has changed'}"
        return Headline("neutral", headline, unchanged)
    if not rows:
        return Headline("neutral", f"{lead}: {count(idle, 'page')} with nothing to run", "No page has a step to run.")
    verdicts = Counter(row.cell.verdict for row in rows)
    counts = f"{verdicts['passed']} passed, {verdicts['fails']} failed, {verdicts['not_verified']} not verified"
    headline = f"{lead}: of {count(len(rows) + idle, 'page')}, {counts}" + f", {idle} with nothing to run" * bool(idle)
    proven = sum(finding.is_proven_defect for finding, _ in findings_of(summary))
    defects = f"{count(proven, 'proven defect')} in the docs." * bool(proven)
    builds = [row.cell.checkout for row in rows if row.cell.checkout]
    checkout = f"{count(len(builds), 'page')} tested the checkout ({builds[0]}), not a release." if builds else ""
    detail = " ".join(filter(None, [f"{tally(all_steps(summary))}.", defects, checkout, unchanged]))
    is_all_good = all(row.tone == "good" for row in rows)
    tone = verdict_tone(summary.verdict, None, summary.exit_code if is_all_good else ExitCode.DEFECT)
    return Headline(tone, headline, detail)


def page_rows(summary: Summary) -> list[PageRow]:
    """Returns the pages that had something to run: the worst first, and then by their paths."""
    runs, rows = {run.cell: run for run in summary.runs}, []
    for cell in sorted(summary.cells, key=lambda cell: (_WORST_FIRST.index(cell.verdict), cell.audit)):
        run = runs.get(cell.name)
        score = run.score if run else None
        counts = tally([each.step for each in cell.steps]) if cell.steps else ""
        verdict = VERDICTS[cell.verdict] + ("" if score is None else f", {score}/100")
        if cell.gates:
            tone = verdict_tone(cell.verdict, score, cell.exit_code)
            rows.append(PageRow(cell, tone, verdict, counts, run.path if run else ""))
    return rows


def idle_pages(summary: Summary) -> list[str]:
    listed = summary.site.nothing_to_run if summary.site else ()
    return sorted([*listed, *(cell.audit for cell in summary.cells if cell.has_nothing_to_run)])


def findings_of(summary: Summary) -> list[tuple[Finding, PageRow]]:
    """Returns each finding with its page, failures first. One in a file that several pages include comes once."""
    seen: dict[object, tuple[Finding, PageRow]] = {}
    for row in page_rows(summary):
        for each in row.cell.findings:
            finding = each.finding.model_copy(update={"page": each.file or each.finding.page})
            seen.setdefault((finding.place or row.run, finding.summary, finding.error, finding.proven), (finding, row))
    return sorted(seen.values(), key=lambda pair: (not pair[0].fails, not pair[0].proven))


def untested_steps(summary: Summary) -> list[StepResult]:
    """Returns them with those on a main path first."""
    tallies = (each for row in page_rows(summary) for each in row.cell.untested_steps)
    steps = dict.fromkeys(each.step.model_copy(update={"page": each.file or each.step.page}) for each in tallies)
    return sorted(steps, key=lambda step: not step.main_path)


def all_steps(summary: Summary) -> list[StepResult]:
    return [each.step for cell in summary.cells if cell.gates for each in cell.steps]


def warnings_of(summary: Summary) -> list[str]:
    return list(dict.fromkeys(warning for cell in summary.cells for warning in cell.warnings))


def time_sentence(summary: Summary) -> str:
    spent = summary.spent
    return f"{spent.seconds:,.0f} s over {count(len(summary.runs), 'page')} · {dollars(spent.usd)}"
