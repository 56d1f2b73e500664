"""A finding as plain text, for places that take no markup."""

from auditor.reports.suite.suite_wording import finding_title
from auditor.reports.wording import suggestion_label
from auditor.summary import Cell, FindingTally
from auditor.text import printable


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
